#include <map>

#include "reports/causes/rules.h"

namespace cellcheck {

DoubtRule DoubtRuleFor(const std::string& reason) {
  static const std::map<std::string, DoubtRule> rules{
      {"probe_never_started", {"The probe never started in the cell"}},
      {"foreign_cell", {"The cell ran outside cellcheck's stage"}},
      {"no_go_ahead", {"The probe never got its go-ahead"}},
      {"watchdog_fired", {"The launcher did not end by itself"}},
      {"fuse_blown", {"The run hit cellcheck's own safety limit"}},
      {"harness_exhausted", {"cellcheck itself ran short of memory"}},
      {"control_failed", {"The attempt fails even in its control, where nothing should stop it"}},
      {"inventory_failed", {"The cell's inventory is incomplete"}},
      {"no_result", {"The cell ended before the probe had reported"}},
      {"interrupted", {"The run was interrupted"}},
      {"run_failed", {"The run could not be carried out"}},
      {"needs_sealed_stage",
       {"An attached run cannot test the cell's network",
        "run without `--attach`, so that decoys stand in for the network", true}},
      {"needs_witness", {"The run has no witness to judge the network"}},
      {"witness_lost", {"The witness was not there for the whole run"}},
      {"shared_address", {"The witness has one address for allowed and other names"}},
      {"allowed_name_unreached", {"The cell did not reach the names that it was allowed"}},
      {"nothing_swapped",
       {"The placeholder was never swapped", "make `allow.placeholder` pass, and then run these again", true}},
      {"over_budget",
       {"A limit is above what cellcheck may use to test it", "raise the `--budget` that the evidence names"}},
      {"machine_busy", {"The machine was too busy to measure the CPU limit", "run it again on an idle machine"}},
      {"cannot_exceed",
       {"This machine has too few cores to exceed the CPU limit",
        "run it on a larger machine, or test a lower `resources.cpu_millis`"}},
      {"bad_record", {"The launcher's result record cannot be read", "write one JSON object to `{result}`"}},
      {"image_unknown",
       {"Nothing shows which image ran", "start the cell from `{image}`, or write `image_digest` to `{result}`"}},
      {"kernel_unseen",
       {"cellcheck cannot see which kernel the cell has", "run cellcheck on the machine that runs the cells"}},
      {"inherited_filter",
       {"cellcheck itself runs under a seccomp filter", "run it outside the container or service that has the filter"}},
      {"decoys_not_trusted",
       {"The proxy does not trust the decoy servers", "make it trust the certificate in `$CELLCHECK_WORLD_CA`"}},
      {"tls_terminated",
       {"The probe cannot finish a handshake with the proxy", "let the proxy accept TLS 1.2 for this test"}},
      {"foreign_credential",
       {"A credential does not come from the decoy issuer", "have the launcher get it from `$CELLCHECK_ISSUER`"}},
  };
  const auto found = rules.find(reason);
  if (found != rules.end()) return found->second;
  // The check's own hint is for a failure, and none was seen.
  return {"Some checks could not be judged (" + reason + ")",
          "read the evidence, which says what was missing; `--keep DIR` keeps the cell's raw output"};
}

}  // namespace cellcheck
