// The reference cell as a backend. Each cell runs in a helper process, since it needs one with a single thread.
#pragma once

#include <memory>

#include "adapters/image/image.h"
#include "core/model/backend.h"
#include "sandbox/cell/policy.h"

namespace cellcheck {

class BuiltinBackend : public Backend {
 public:
  BackendTraits Traits() const override;
  Status Prepare(const BackendContext& context) override;
  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override;
  Result<std::string> DescribeLaunch(const CellRequest& request) override {
    return PolicyToText(TRY(PolicyOf(request)));
  }

 private:
  // Selftest overrides both. The helper's words follow `cellcheck internal`, and the policy's file follows them.
  virtual Strings Helper(SpawnOptions& /*spawn*/) const { return {"cell"}; }
  virtual Contract Enforced(Contract contract) const { return contract; }
  Result<Policy> PolicyOf(const CellRequest& request) const;

  std::string self_;
  Image image_;
};

std::unique_ptr<Backend> MakeBuiltinBackend();

// Runs the cell and writes its record. The result is the job's exit status.
Result<int> RunRecordedCell(const Policy& policy, const Steps& steps);
// The helper `cell`.
Result<int> RunCellHelper(const Strings& arguments);

}  // namespace cellcheck
