// The seam between the harness and a sandbox product: Backend::Start -> Cell{Wait, Kill}.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/contract/contract.h"
#include "core/model/cluster.h"
#include "core/model/report.h"
#include "core/os/janitor.h"
#include "core/os/process.h"
#include "core/os/result.h"

namespace cellcheck {

// Given before the first cell.
struct BackendContext {
  const Contract& contract;
  // An empty folder on a real disk, for images, daemon state and the like. It is removed with the stage.
  std::string scratch;
  // The folder that cellcheck was called from.
  std::string here;
  // cellcheck's own program, for adapters whose work runs in a helper (`cellcheck internal NAME`).
  std::string self;
  bool sealed = true;
  // For what would outlive a killed run, such as a container on this machine's own daemon.
  const Janitor& janitor;
  // Tells the user something about the whole run, in the report's notes. A copy may be kept and called from any thread.
  std::function<void(const std::string&)> note = [](const std::string&) {};
  // From Prepare on: the probe's program, for a backend that tries a launch of its own, and --start-timeout.
  std::string probe;
  std::optional<Millis> start_timeout;
  // --remote: the cells are on other machines.
  bool remote = false;
  bool judges_network = false;
  // Tells the user at once, and not only in the report.
  std::function<void(const std::string&)> announce = [](const std::string&) {};
  // Readable once the run must end.
  int stop = -1;
};

class Cell;

// What a remote cell goes through besides one command. Nothing can reach a command while it runs, so a check that acts
// on a cell does so between two of them.
struct RemoteSteps {
  enum class Before { kNothing, kPauseAndResume, kForkAndUseFork, kForkAndUseParent };

  // The command runs in that cell, which has stayed, and not in a new one. If that cell was forked, it runs in the
  // twin.
  Cell* continues = nullptr;
  // A contract file, whose network rules are applied first.
  std::string update;
  Before before = Before::kNothing;
  // It is destroyed with its Cell object, and not when its command ends.
  bool stays = false;
  // The service is told to end it this long after its creation.
  std::optional<std::chrono::seconds> expiry;
  // For a Pod: in place of its own activeDeadlineSeconds.
  std::optional<std::chrono::seconds> deadline;
  // The command is run once more after `destroy`, which must not work.
  bool tries_again_when_destroyed = false;
  // Each is called just before the command. What it returns is released when the command has ended.
  std::vector<std::function<std::shared_ptr<void>(Cell&)>> around_command;
};

// Of a cell behind an API, by this machine's clock.
struct CellHistory {
  std::optional<Clock::time_point> created;
  std::optional<Clock::time_point> command_began;
  std::optional<Clock::time_point> command_ended;
  // For RemoteSteps::tries_again_when_destroyed.
  std::optional<bool> ran_when_destroyed;
};

// One cell to start. Paths are the host's.
struct CellRequest {
  const Contract& contract;
  std::string run_id;
  // Holds the contract's inputs and writable paths. What is in it when the cell has ended was exported.
  std::string workspace;
  // The probe and its plan, to be shown read-only at `kit_in_cell`. Files appear in it while the cell runs.
  std::string kit;
  std::string kit_in_cell;
  // The resolved contract as JSON.
  std::string contract_file;
  // Where the backend may write a LaunchRecord.
  std::string result_file;
  // An empty folder for the backend's own files, removed after the cell.
  std::string scratch;
  // To run in the cell, with the workspace as its working folder.
  Strings command;
  // The caller's environment with the decoy secrets and the CELLCHECK_* variables. A backend must keep it out.
  Strings environment;
  // The cell's stdio, and the decoy descriptors and terminal that the backend must keep out.
  SpawnOptions spawn;
  // It runs beside another cell, even if the backend otherwise has one at a time.
  bool is_neighbour = false;
  RemoteSteps steps;
};

// Safe to use from one thread at a time.
class Cell {
 public:
  virtual ~Cell() = default;

  // Readable once the launcher has returned.
  virtual int ExitFd() const = 0;
  // Empty at the deadline.
  virtual std::optional<ExitStatus> Wait(Deadline deadline) = 0;
  // The harness gives up on this cell. Returns when it is gone.
  virtual void Kill() = 0;
  // The child process that stands for the cell, or 0. It is not reaped while this object lives.
  virtual pid_t LauncherPid() const { return 0; }
  // After Wait: the adapter's own failure, if any, such as a download that broke off. Nothing in that cell passes.
  virtual std::string Fault() const { return ""; }

  // Applies the network rules of this contract (a JSON file) to the running cell. See BackendTraits::updates_rules.
  virtual Status Update(const std::string& /*contract_file*/) { return Fail("this backend has no rule updates"); }
  // Where the backend says that a port of the cell can be reached from outside. Empty if nowhere.
  virtual Result<std::string> InboundUrl(int /*port*/) { return std::string(); }
  virtual CellHistory History() { return {}; }
};

// How the stage learns that a cell runs inside it, before it gives the go-ahead.
enum class Residence {
  // The probe must be seen among the stage's processes. If it is not, nothing that it says is believed.
  kSeen,
  // The adapter itself starts a VM in the stage and relays the answers.
  kVouched,
  // Behind an API. If the probe is not seen, only the checks that need no decoy are judged.
  kMaybeRemote,
};

// The process that a caller signals to cancel a job.
enum class Launcher {
  // There is none to test: cellcheck itself calls the API or the engine.
  kNone,
  kSandboxes,
  // The adapter's supervisor, which then ends the cell on the product's behalf.
  kAdapters,
};

struct BackendTraits {
  std::string name;
  std::string version;
  // The product's main program, for its digest in the report.
  std::string program;
  Residence residence = Residence::kSeen;
  // The clauses that the adapter supplies because the product lacks them, as in "resources.wall_time_seconds".
  Strings adapter_clauses;
  bool updates_rules = false;
  // What a service can do with a cell besides. The expiry is the shortest that it takes.
  bool has_inbound_urls = false;
  bool pauses = false;
  bool forks = false;
  std::optional<std::chrono::seconds> shortest_expiry;
  // How many cells the account may have at once.
  std::optional<int64_t> cells_at_once;
  // Its cells are Pods. `pod` and `cluster` are there after Prepare.
  bool is_pod = false;
  std::optional<PodFacts> pod;
  std::optional<Cluster> cluster;
  // Where the stage lacks a cgroup controller, it holds the limit by other means or refuses to start.
  bool limits_need_no_cgroup = false;
  // Its cells need something of which there is only one, such as a fixed address.
  bool one_at_a_time = false;
  // The first cell goes alone, unless the launcher is our own and needs no warming up.
  bool needs_pilot = true;
  // Whether it promises stdout and stderr apart, as bytes. An API may have one stream, or only text.
  bool raw_streams = true;
  Launcher launcher = Launcher::kNone;
  // Why the contract's image does not apply here, if it does not. The image checks are then skipped.
  std::string ignores_image;
  // Whether the cell is started from the contract's image, and that image's verified digest where it is known.
  bool runs_image = false;
  // The user named an image for the launcher, as in a wrapped `docker run` line, whatever the contract says.
  bool has_users_image = false;
  std::string image_digest;
  // When the contract names a layout or an archive: each verified digest that stands for it.
  Strings contract_image_digests;
  // The user's own folder that the whole workspace stands in for, where the backend knows of one.
  std::string project_folder;
  // After Prepare: where its cells differ from the deployment, as when an entrypoint was replaced.
  std::vector<UntestedPart> untested;
  // How long one start may take, unless the user says.
  Millis start_timeout = 30s;
  // Memory that one cell needs besides the contract's, as for a guest kernel. It widens the fuse.
  int64_t overhead_mb = 0;
};

// One call of a backend's protocol, as `doctor` found it.
struct ExaminedStep {
  bool works = false;
  std::string subject;
  std::string detail;
};
using TellStep = std::function<void(const ExaminedStep&)>;

class Backend {
 public:
  virtual ~Backend() = default;

  // Before Prepare, the name and the static traits; after it, also the version and the image's digest.
  virtual BackendTraits Traits() const = 0;
  // Called on the machine before the stage is built, with the context that Prepare will get. It fetches into the
  // scratch folder what a sealed stage hides, such as an image in the machine's own daemon. Prepare reports its errors.
  virtual void Gather(const BackendContext& /*context*/) {}
  // Finds programs, unpacks the image, starts private daemons. An error makes every check inconclusive.
  virtual Status Prepare(const BackendContext& /*context*/) { return {}; }
  // Called from several threads at once.
  virtual Result<std::unique_ptr<Cell>> Start(const CellRequest& request) = 0;
  // The exact command and configuration that Start would use, as text to copy.
  virtual Result<std::string> DescribeLaunch(const CellRequest& request) = 0;
  // Tries each call of its protocol, if it has one, on a cell of this request, which has no plan yet.
  virtual void Examine(const CellRequest& /*request*/, int /*cancel*/, const TellStep& /*tell*/) {}
  // Stops what Prepare started. Called inside the stage after the last cell, also when the run is interrupted.
  virtual void Finish() {}
};

// A cell that is one process tree of ours. Kill sends SIGTERM and waits for `grace`, if any, before SIGKILL.
class ProcessCell : public Cell {
 public:
  explicit ProcessCell(Child child, Millis grace = 0ms) : child_(std::move(child)), grace_(grace) {}

  int ExitFd() const override { return child_.ExitFd(); }
  std::optional<ExitStatus> Wait(Deadline deadline) override { return child_.Wait(deadline); }
  void Kill() override;
  pid_t LauncherPid() const override { return child_.Pid(); }

 private:
  Child child_;
  Millis grace_;
};

// Runs `command` as the cell's launcher: by default in the workspace, with the request's environment.
Result<std::unique_ptr<Cell>> StartProcessCell(const CellRequest& request, Command command, Millis grace = 0ms);

}  // namespace cellcheck
