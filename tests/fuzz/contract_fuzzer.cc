// A contract that is accepted must read back the same from its resolved form.
#include <cstdlib>

#include "core/contract/contract_file.h"
#include "core/model/launch_record.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellcheck;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (const Result<Contract> contract = ParseContract(bytes, "/nonexistent/contract.yaml")) {
    const std::string resolved = ContractToJson(*contract);
    const Result<Contract> again = ParseContract(resolved, "/nonexistent/contract.json");
    if (!again || ContractToJson(*again) != resolved) std::abort();
  }
  if (const Result<LaunchRecord> record = ParseLaunchRecord(bytes)) LaunchRecordToJson(*record);
  return 0;
}
