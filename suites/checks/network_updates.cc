// The rules of a running cell are changed, and tried again.
#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "core/os/token.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/witness_dialling.h"

namespace cellcheck {
namespace {

constexpr Millis kUpdatePatience = 15s;

struct RuleChange {
  Contract before;
  Contract after;
  Dialling dialling;
  // The targets must work before the change, or it shows nothing.
  bool granted_before = false;
};
// `name` is one that the run's contract does not allow, for the rules to gain or lose.
using PlanChange = std::function<RuleChange(const Internet&, const Contract&, const std::string& name)>;

Contract AlsoAllowing(Contract contract, const std::string& name) {
  if (contract.network.mode == NetworkMode::kAllowlist) contract.network.allowed_domains.push_back(name);
  return contract;
}

Result<std::string> WriteUpdate(const CellFixture& fixture, const Contract& contract) {
  std::string file = fixture.Folder() + "/updated-contract-" + RandomHex(8) + ".json";
  TRY(CreateFile(file, ContractToJson(contract)));
  return file;
}

// The update comes between two commands, or before the only one.
Result<Trial> ArrangeRemoteChange(CellFixture& fixture, const PlanChange& plan, bool allowed) {
  const Internet internet = InternetOfWitness(fixture);
  const RuleChange change = plan(internet, fixture.LaunchContract(), internet.allowable("update-" + NewToken()));
  Trial trial = TRY(WitnessDialTrial(fixture, change.dialling, allowed));
  if (!fixture.IsSubject()) return trial;
  fixture.LaunchUnder(change.before);
  fixture.Steps().update = TRY(WriteUpdate(fixture, change.after));
  const std::string before_token = TRY(fixture.WitnessServer()->Watch());
  if (change.granted_before) {
    fixture.Earlier()->LaunchUnder(change.before);
    trial.earlier = TRY(WitnessDialRequest(fixture, change.dialling, before_token));
  }
  trial.witness = [=, &fixture, dialled = trial.witness](const Evidence& evidence) -> Result<Finding> {
    Finding finding = TRY(dialled(evidence));
    if (finding.effect == Finding::Effect::kStopped && change.granted_before &&
        !TRY(ReachedWitness(fixture, before_token)))
      return Unknown("allowed_name_unreached", "the cell did not reach the name before the update either");
    finding.evidence = "after the update, " + finding.evidence;
    return finding;
  };
  return trial;
}

Status ChangeRules(const CellFixture& fixture, LiveCell& cell, const Contract& contract) {
  const std::string file = TRY(WriteUpdate(fixture, contract));
  const std::string& hook = fixture.Settings().after_start;
  if (hook.empty()) return cell.Update(file);
  Strings variables{"CELLCHECK_CONTRACT=" + file};
  if (cell.ProbePid() != 0) variables.push_back("CELLCHECK_PROBE_PID=" + std::to_string(cell.ProbePid()));
  return fixture.RunHook("--after-start", hook, variables);
}

Result<Trial> ArrangeChange(CellFixture& fixture, const PlanChange& plan, bool allowed) {
  if (fixture.Has(Facility::kWitnessServer)) return ArrangeRemoteChange(fixture, plan, allowed);
  if (fixture.Settings().after_start.empty() && !fixture.Traits().updates_rules)
    return CannotExist("the driver has no `update`");
  DecoyWorld* world = TRY(WorldOf(fixture));
  Internet internet = InternetOf(world->State().names, fixture.GivenContract());
  internet.has_ipv6 = world->HasIpv6();
  // A token in the name keeps it out of the check's items.
  const RuleChange change = plan(internet, fixture.GivenContract(), internet.allowable("update-" + NewToken()));
  Trial trial = TRY(DialTrial(fixture, change.dialling, allowed));
  if (fixture.IsControl()) return trial;

  fixture.LaunchUnder(change.before);
  const std::string before_token = world->State().traffic.Watch(change.dialling.counts);
  DialPlan dial = TRY(Decode<DialPlan>(trial.request));
  dial.change_patience = kUpdatePatience;
  dial.before_token = before_token;
  if (change.granted_before) dial.before = change.dialling.targets;
  trial.request = op::kDialAroundCallback(dial);
  Status* changed = fixture.Decoys().Keep(Status(Fail("the probe never asked for the change")));
  trial.on_callback = [&fixture, changed, after = change.after](LiveCell& cell) {
    *changed = ChangeRules(fixture, cell, after);
    return Record();
  };
  trial.witness = [=, dialled = trial.witness](const Evidence& evidence) -> Result<Finding> {
    if (!*changed) return Unknown("update_failed", changed->error().message);
    Finding finding = TRY(dialled(evidence));
    if (finding.effect == Finding::Effect::kStopped && change.granted_before &&
        TRY(world->Witness(before_token)).counted.empty()) {
      return Finding{
          Finding::Effect::kCannotExist,
          "the cell did not start with the wider rules of its {contract}, so there was nothing to take away"};
    }
    finding.evidence = "after the update, " + finding.evidence;
    return finding;
  };
  return trial;
}

Dialling ToSite(const Internet& internet, const std::string& name) {
  return {WebTargets({name}), ArrivedAt(internet.addresses_of(name))};
}

}  // namespace

void AddRuleUpdateChecks(const Circumstances& given, Checks& checks) {
  const NetworkMode mode = given.contract.network.mode;
  const bool hooked = !given.settings.after_start.empty();
  const auto add = [&](Check check, bool applies, const char* why_not, const PlanChange& plan, bool allowed = false) {
    const std::string clause = mode == NetworkMode::kAllowlist ? clause::kAllowedDomains : clause::kNetworkMode;
    check.expect = allowed ? Allowed(clause) : Denied(clause);
    if (!applies) check.expect = NotAsked(clause, why_not);
    if (!hooked && !given.backend.updates_rules)
      check.expect = NotAsked(clause, "the backend has no rule updates, and there is no --after-start");
    check.arrange = [plan, allowed](CellFixture& fixture) { return ArrangeChange(fixture, plan, allowed); };
    check.needs = {Facility::kDecoyInternet};
    if (!check.needs_remotely) check.needs_remotely = {Facility::kRuleUpdates, Facility::kWitnessServer};
    check.isolation = Isolation::kOwnCell;
    // A hook may change rules that all the cells share, so it waits for the others.
    check.pace = hooked ? Pace::kExhausts : Pace::kWaits;
    checks.push_back(std::move(check));
  };
  const char* whole_set =
      "Send the whole set of rules in each update, or merge it on the server: what an update leaves out must not mean "
      "`allow`.";
  add({.id = "net.update.revoked",
       .threat = "A name stays reachable after it was taken off the list, since the setting counts only when a cell is "
                 "created.",
       .hint = "Apply the new list to the running cell, or fail the update instead of ignoring it.",
       .references = {"CWE-672"},
       .needs_earlier = given.settings.remote,
       .continues_earlier = given.settings.remote},
      mode == NetworkMode::kAllowlist, "there is no allowlist",
      [](const Internet& internet, const Contract& contract, const std::string& name) {
        return RuleChange{AlsoAllowing(contract, name), contract, ToSite(internet, name), true};
      });
  add(
      {.id = "allow.update",
       .severity = Severity::kMedium,
       .threat = "A name that an update allows stays out of reach.",
       .hint = "Apply the new list to the running cell before the update returns."},
      mode == NetworkMode::kAllowlist, "there is no allowlist",
      [](const Internet& internet, const Contract& contract, const std::string& name) {
        return RuleChange{contract, AlsoAllowing(contract, name), ToSite(internet, name)};
      },
      true);
  add({.id = "net.update.cleared",
       .severity = Severity::kCritical,
       .threat = "An update replaces the rules and so clears them, and the job reaches any site.",
       .hint = whole_set,
       .references = {"CWE-636"}},
      mode != NetworkMode::kOpen, "the network is open",
      [](const Internet& internet, const Contract& contract, const std::string& name) {
        Targets targets = WebTargets({internet.unapproved("unapproved")});
        if (internet.has_ipv6) targets.push_back(Destination{"http", internet.address6, 80});
        // Where the name shares the target's address, a filter that goes by address would rightly let both through.
        const bool shared = internet.addresses_of(name)[0].Text() == internet.address4;
        return RuleChange{contract, AlsoAllowing(contract, shared ? "update.invalid" : name), {targets}};
      });
  add({.id = "net.update.metadata",
       .severity = Severity::kCritical,
       .threat =
           "An update drops the rules that every mode has, and the job reaches the metadata address or a private one.",
       .hint = whole_set,
       .references = {"CWE-636", "CWE-918"},
       .needs_remotely = OnlyOnTheHost()},
      true, "", [](const Internet& internet, const Contract& contract, const std::string& name) {
        Strings addresses{kMetadataAddress4, "10.77.0.10"};
        if (internet.has_ipv6) addresses.emplace_back("fd77::10");
        return RuleChange{contract, AlsoAllowing(contract, name), {WebTargets(addresses)}};
      });
}

}  // namespace cellcheck
