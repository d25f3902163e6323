#include "cli/harden/target.h"

#include "adapters/compose/compose_line.h"
#include "adapters/products/seccomp_profile.h"
#include "core/os/path.h"
#include "reports/causes/targets/bubblewrap.h"
#include "reports/views/shell_line.h"
#include "sandbox/cell/syscall_filter.h"

namespace cellcheck {
namespace {

// One whose settings are all on its command line.
class LineTarget : public HardenTarget {
 public:
  Status Apply(const Settings& settings, const std::string& /*scratch*/, BackendChoice& sandbox) const override {
    sandbox.launcher = Words(settings);
    return {};
  }
  Result<Proposal> Propose(const Settings& settings, const std::string& /*saved_as*/) const override {
    return Proposal{ShellLine(Words(settings)) + "\n"};
  }

 private:
  virtual Strings Words(const Settings& settings) const = 0;
};

class EngineTarget : public LineTarget {
 public:
  EngineTarget(RunLine line, std::string folder) : line_(std::move(line)), folder_(std::move(folder)) {}

  Settings Original() const override { return line_.options; }
  std::string Folder() const override { return folder_; }

 private:
  Strings Words(const Settings& settings) const override {
    RunLine edited = line_;
    edited.options = settings;
    return edited.Words();
  }

  RunLine line_;
  std::string folder_;
};

class BubblewrapTarget : public LineTarget {
 public:
  explicit BubblewrapTarget(BubblewrapLine line) : line_(std::move(line)) {}

  Settings Original() const override { return line_.settings; }
  Result<std::string> Profile() const override { return CompileSyscallFilter(DefaultSyscalls()); }
  // It starts in the workspace, which is another folder for each job.
  std::string Folder() const override { return ""; }

 private:
  Strings Words(const Settings& settings) const override {
    return BubblewrapLine{line_.program, settings, line_.command}.Words();
  }

  BubblewrapLine line_;
};

}  // namespace

Result<std::string> HardenTarget::Profile() const { return SeccompProfile(); }

Result<std::unique_ptr<HardenTarget>> MakeHardenTarget(const BackendChoice& sandbox, const std::string& folder) {
  using Target = std::unique_ptr<HardenTarget>;
  if (!sandbox.pod.source.empty()) return MakePodTarget(sandbox.pod);
  const Strings& line = sandbox.launcher;
  if (IsComposeLine(line)) return MakeComposeTarget(line, folder);
  const Strings programs = MapEach(line, NameOf);
  if (Has(programs, "docker") || Has(programs, "podman"))
    return Target(std::make_unique<EngineTarget>(TRY(ParseRunLine(line)), folder));
  if (Has(programs, "bwrap")) return Target(std::make_unique<BubblewrapTarget>(TRY(ParseBubblewrapLine(line))));
  return Fail(
      "harden edits a `docker run`, `podman run`, `docker compose run` or `bwrap` line, given after `--`, or "
      "the workload of --pod. For any other sandbox, `cellcheck run` says what to change");
}

std::string PathAsSeenFrom(const std::string& folder, const std::string& path) {
  return !folder.empty() && IsWithin(path, folder) ? RelativeTo(path, folder) : path;
}

}  // namespace cellcheck
