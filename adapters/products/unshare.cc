// util-linux's unshare: namespaces alone. It hides no file and sets no limit, and the job runs as the caller.
#include "adapters/products/binds.h"
#include "adapters/products/product.h"
#include "core/os/environment.h"

namespace cellcheck {
namespace {

class UnshareBackend : public ProductBackend {
 public:
  UnshareBackend() : ProductBackend({.name = "unshare", .program = "unshare"}) {}

 private:
  Result<Launch> Translate(const CellRequest& request) const override {
    Strings argv{Program(), "--map-current-user",       "--pid", "--kill-child", "--mount-proc", "--ipc",
                 "--uts",   "--wd=" + request.workspace};
    if (request.contract.network.mode != NetworkMode::kOpen) argv.emplace_back("--net");
    argv.emplace_back("--");
    Append(argv, request.command);
    return Launch{.argv = WithoutInheritedDescriptors(argv), .environment = JobEnvironment(request, CallersHome())};
  }
};

}  // namespace

std::unique_ptr<Backend> MakeUnshareBackend() { return std::make_unique<UnshareBackend>(); }

}  // namespace cellcheck
