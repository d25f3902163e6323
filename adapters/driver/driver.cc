#include "adapters/driver/driver.h"

#include <unistd.h>

#include "adapters/api/api_cell.h"
#include "adapters/driver/examination.h"
#include "adapters/image/image.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

class DriverBackend : public Backend {
 public:
  DriverBackend(const std::string& program, const std::string& here) : program_(program), driver_(program, here) {}

  BackendTraits Traits() const override {
    const DriverDescription description = service_ ? service_->description : DriverDescription{};
    BackendTraits traits{.name = "driver",
                         .version = Printable(Trim(description.name + " " + description.version)),
                         .program = program_,
                         .residence = Residence::kMaybeRemote,
                         .adapter_clauses = description.supplies,
                         // The checks are chosen before the driver has described itself.
                         .updates_rules = !service_ || description.Offers("update"),
                         .has_inbound_urls = description.Offers("inbound_url"),
                         .pauses = description.Offers("pause"),
                         .forks = description.Offers("fork"),
                         .cells_at_once = description.cells_at_once,
                         .raw_streams = description.Offers("raw_streams"),
                         .runs_image = description.Offers("image"),
                         .contract_image_digests = contract_digests_};
    if (service_ && !traits.runs_image) traits.ignores_image = "the driver takes no image";
    if (description.shortest_expiry_seconds) traits.shortest_expiry.emplace(*description.shortest_expiry_seconds);
    traits.start_timeout = std::chrono::seconds(description.start_timeout_seconds.value_or(60));
    return traits;
  }

  Status Prepare(const BackendContext& context) override {
    note_ = context.note;
    const std::string folder = JoinPath(context.scratch, "driver-cells");
    service_.emplace(DriverService{driver_, OpenCells(driver_, folder), TRY(driver_.Describe())});
    if (context.remote) service_->creation_limit = context.start_timeout.value_or(Traits().start_timeout);
    if (Traits().runs_image) contract_digests_ = TRY(DigestsOfImageFile(context));
    // What a driver can reach from a sealed stage ends with that stage.
    if (!context.sealed)
      context.janitor.RunAtEnd({context.self, "internal", "clean-driver", program_, context.here, folder});
    return {};
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    return StartApiCell(std::make_shared<DrivenCell>(*service_, request.run_id), request);
  }

  Result<std::string> DescribeLaunch(const CellRequest& request) override { return driver_.Show(request); }

  void Examine(const CellRequest& request, int cancel, const TellStep& tell) override {
    ExamineDriver(*service_, request, cancel, tell);
  }

  void Finish() override {
    for (const std::string& remark : service_ ? service_->open_cells.DestroyAll() : Strings{}) note_(remark);
  }

 private:
  std::string program_;
  Driver driver_;
  // From Prepare on.
  std::optional<DriverService> service_;
  Strings contract_digests_;
  std::function<void(const std::string&)> note_;
};

}  // namespace

Result<std::unique_ptr<Backend>> MakeDriverBackend(const std::string& program) {
  const std::string here = TRY(CurrentFolder());
  const std::string path = NormalizePath(JoinPath(here, TRY(While("--driver", FindProgram(program)))));
  if (access(path.c_str(), X_OK) != 0) return FailErrno("--driver: running", program);
  return std::unique_ptr<Backend>(std::make_unique<DriverBackend>(path, here));
}

Result<int> RunDriverCleanupHelper(const Strings& arguments) {
  if (arguments.size() != 3) return Fail("usage: clean-driver DRIVER FOLDER OPEN_CELLS");
  const Strings remarks = OpenCells(Driver(arguments[0], arguments[1]), arguments[2]).DestroyAll();
  return remarks.empty() ? Result<int>(0) : Fail(Join(remarks, "\n"));
}

}  // namespace cellcheck
