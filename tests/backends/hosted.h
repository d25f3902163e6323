// Remote runs through the shipped drivers and the vendors' SDKs, on the test hosts of tests/remote/.
#pragma once

#include "tests/support/harness.h"

namespace cellcheck {

class Hosted : public testing::Test {
 protected:
  void SetUp() override;

  // Runs a bash script on the client, in `folder_`. There `remote VERB ...` is cellcheck with the driver and the
  // contract, `witnessed VERB ...` adds the witness, and `cells_made N` waits for that many cells.
  Captured OnClient(const std::string& script, const Strings& faults = {}) const;
  // The same, for a script that writes report.json.
  RunOutcome Judged(const std::string& script, const Strings& faults = {}) const;
  // From the service's own log: "created" or "destroyed".
  int64_t Cells(const std::string& event) const;

  const Scratch folder_;
  std::string driver_ = SourcePath("drivers/e2b.js");
  std::string contract_ = SourcePath("tests/remote/contract.yaml");
  Strings variables_;
};

}  // namespace cellcheck
