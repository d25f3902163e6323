// Runs on the two-node cluster of tests/cluster/.
#pragma once

#include "tests/support/harness.h"

namespace cellcheck {

inline constexpr const char* kClusterPrograms = "/usr/local/share/cellcheck/cluster/bin";

class Kubernetes : public testing::Test {
 protected:
  void SetUp() override;
  // No test may have changed the machine's sysctls.
  void TearDown() override;

  // Runs a bash script in `folder_`, as the admin of a cluster in an outer stage. There:
  //   client COMMAND     runs as tests/cluster/client does
  //   check NAME ARG...  is such a client's `cellcheck run` on the example's contract, and writes NAME.json
  //   vary NAME FILTER   writes NAME.yaml, the example with this jq filter applied to its Pod's spec
  //   left               prints what runs have left in the cluster
  Captured OnCluster(const std::string& script) const;
  // `cellcheck run` on the example's contract, with the cluster as its --stage-setup. The script follows its start.
  RunOutcome Sealed(const Strings& arguments, const std::string& script = "") const;
  // The runs of NAME.json, each with the status of that command.
  std::vector<RunOutcome> Runs(const std::string& name) const;
  RunOutcome Run(const std::string& name) const { return Runs(name).at(0); }
  void Vary(const std::string& name, const std::string& filter) const;
  // Gives the nodes cellcheck's own image.
  void PackImage();

  // The nodes cover /var/lib.
  const Scratch folder_ = IsRoot() ? Scratch("/srv") : Scratch();
  Strings variables_;

 private:
  std::string sysctls_;
};

// "ID: TITLE: FIX" for each, worst first.
Strings CausesInWords(const RunOutcome& run);

}  // namespace cellcheck
