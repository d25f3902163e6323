#include "adapters/none.h"

namespace cellcheck {
namespace {

class NoneBackend : public Backend {
 public:
  explicit NoneBackend(bool keep_capabilities) : keep_capabilities_(keep_capabilities) {}

  BackendTraits Traits() const override {
    return {.name = "none", .launcher = Launcher::kSandboxes, .ignores_image = "`none` takes no image"};
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    CellRequest unconfined = request;
    unconfined.spawn.keep_capabilities = keep_capabilities_;
    return StartProcessCell(unconfined, {.argv = request.command});
  }

  Result<std::string> DescribeLaunch(const CellRequest& request) override { return ShellJoin(request.command) + "\n"; }

 private:
  bool keep_capabilities_;
};

}  // namespace

std::unique_ptr<Backend> MakeNoneBackend() { return std::make_unique<NoneBackend>(false); }
std::unique_ptr<Backend> MakeControlBackend() { return std::make_unique<NoneBackend>(true); }

}  // namespace cellcheck
