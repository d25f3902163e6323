// `cellcheck inspect`: lists all that a cell has, and judges nothing.
#include "cli/inspection.h"
#include "cli/subcommand_table.h"
#include "core/os/files.h"
#include "reports/views/json.h"

namespace cellcheck {
namespace {

class InspectSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "inspect",
        .summary = "List all that a sandbox gives its job: mounts, identity, devices, variables and network",
        .flags = {{"--json", "", "Write JSON", &json_},
                  {"file", "FILE", "Write to this file instead of standard output", &file_}},
        .trailing = &request_.backend.launcher,
        .trailing_name = "LAUNCHER",
        .examples = {"cellcheck inspect --backend bwrap", "cellcheck inspect --wrap -- docker run --rm my-image",
                     "cellcheck inspect --json -- ./my-sandbox {cmd}"}};
    AddFlags(usage.flags, InspectionFlags(request_));
    return usage;
  }

  Result<int> Run() override {
    const bool to_file = !file_.empty() && file_ != "-";
    // A launcher that lacks its `--` would otherwise be overwritten.
    if (to_file && !json_) return Fail("`" + file_ + "` is not a flag; put the launcher after `--`");
    if (to_file && Exists(file_) && !file_.ends_with(".json") && !file_.starts_with("/dev/"))
      return Fail(file_ + " exists and is not named *.json; put a launcher after `--`");
    if (to_file) TRY(CheckWritable(file_));
    const std::optional<Inventory> inventory = TRY(InspectCell(request_));
    if (!inventory) return kExitInconclusive;
    const std::string text = json_ ? InventoryToJson(*inventory) : InventoryText(*inventory);
    TRY(to_file ? WriteFileAtomically(file_, text) : Print(text));
    return kExitOk;
  }

 private:
  RunRequest request_;
  bool json_ = false;
  std::string file_;
};

}  // namespace

std::unique_ptr<Subcommand> MakeInspectSubcommand() { return std::make_unique<InspectSubcommand>(); }

}  // namespace cellcheck
