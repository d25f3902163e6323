#include "core/os/janitor.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/os/apparmor.h"
#include "core/os/cgroup.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/run_journal.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

// A process that is being killed can still add a file or hold a folder for a moment.
Status RemoveTreePatiently(const std::string& path) {
  // Where nothing may be changed, unlink fails even for a name that is not there.
  if (!Exists(path)) return {};
  Status removed = RemoveTree(path);
  for (const Deadline deadline = After(2s); !removed && !Passed(deadline); removed = RemoveTree(path)) usleep(20'000);
  return removed;
}

Status CarryOut(const Record& order) {
  if (order.type == "tree") return RemoveTreePatiently(order.Text("path"));
  if (order.type == "cgroup") return RemoveCgroup(order.Text("path"));
  if (order.type == "restore") RestoreCgroup(order.Text("path"), order.Texts("controller"));
  if (order.type == "profiles") return UnloadUnusedEngineProfiles(order.Texts("keep"));
  if (order.type == "run") IgnoreFailure(Capture({.argv = order.Texts("arg")}));
  return {};
}

// Newest first, but for v1 freezers: a frozen task would not die, and would keep its other cgroups busy.
std::vector<Record> ParseOrders(std::string_view text) {
  std::vector<Record> orders;
  for (const std::string& line : Split(text, '\n')) {
    std::optional<Record> order = DecodeRecord(line);
    // An order cut short by its writer's death could name a parent of the intended path.
    if (order && order->Has("whole")) orders.push_back(std::move(*order));
  }
  std::reverse(orders.begin(), orders.end());
  std::stable_partition(orders.begin(), orders.end(), [](const Record& order) {
    return order.type == "cgroup" && Exists(order.Text("path") + "/freezer.state");
  });
  return orders;
}

void TellIfFailed(const Status& done) {
  if (done) return;
  IgnoreFailure(WriteAll(STDERR_FILENO, "cellcheck: clean-up failed: " + Printable(done.error().message) + "\n"));
}

int ServeAsJanitor(int lifeline, const RunJournal& journal) {
  // A signal to the caller's group or terminal must not reach it.
  setsid();
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) (void)signal(number, SIG_IGN);
  if (!ReplaceDescriptors(-1, -1, STDERR_FILENO, {lifeline, journal.lock.Get()})) return 1;
  for (const Record& order : ParseOrders(ReadUpTo(lifeline, SIZE_MAX).value_or(""))) TellIfFailed(CarryOut(order));
  if (journal.lock) unlink(journal.path.c_str());
  return 0;
}

// "cellcheck-" and 12 hex digits, perhaps after a dot.
bool IsOwnRandomName(std::string_view name) {
  constexpr std::string_view kPrefix = "cellcheck-";
  if (name.starts_with('.')) name.remove_prefix(1);
  return name.size() == kPrefix.size() + 12 && name.starts_with(kPrefix) &&
         name.find_first_not_of("0123456789abcdef", kPrefix.size()) == std::string_view::npos;
}

Result<Fd> OpenFolderThroughNoLink(const std::string& path) {
  Fd folder = TRY(Open("/", O_PATH));
  for (const std::string& name : Split(path, '/')) {
    folder = TRY(OpenAt(folder.Get(), name, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  }
  return folder;
}

// Time has passed since the order was given, and anyone may have put something else in the place.
Status RemoveIfStillOurs(const Record& order) {
  const std::string path = order.Text("path");
  if (!path.starts_with('/') || !IsOwnRandomName(NameOf(path))) return {};
  const Result<Fd> parent = OpenFolderThroughNoLink(ParentOf(path));
  if (!parent) return {};
  const std::string pinned = JoinPath(PathOfDescriptor(parent->Get()), NameOf(path));
  const std::optional<struct stat> info = Inspect(pinned);
  // A marker belongs to the job's user.
  if (info && S_ISREG(info->st_mode)) return unlink(pinned.c_str()) == 0 ? Status{} : FailErrno("removing", path);
  if (!info || !S_ISDIR(info->st_mode) || info->st_uid != geteuid()) return {};
  if (order.type == "tree") return While(path, RemoveTreePatiently(pinned));
  struct statfs system {};
  const bool is_cgroup = fstatfs(parent->Get(), &system) == 0 &&
                         (system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
  return is_cgroup ? While(path, RemoveCgroup(pinned)) : Status{};
}

// Of the commands, only `SELF internal clean-engine MARK NAME VOLUMES CLIENT...` is still safe later, since it finds
// containers by their run's random label. The volumes have the user's names, and may hold the user's data by now.
Status RemoveAbandonedContainers(Strings argv) {
  if (argv.size() < 7 || argv[1] != "internal" || argv[2] != "clean-engine" || !IsOwnRandomName(argv[4])) return {};
  // A relative path would name another program in this run's folder.
  if (Contains(argv[6], "/") && !argv[6].starts_with('/')) return {};
  argv[0] = TRY(ReadLink("/proc/self/exe"));
  argv[5].clear();
  TRY(While("removing the containers labelled " + argv[4], Output({.argv = argv})));
  return {};
}

void SweepOneRun(std::string_view journal, bool guarded) {
  const std::vector<Record> orders = ParseOrders(journal);
  // What is still running goes first, since it could write again.
  for (const Record& order : orders) {
    if (order.type == "cgroup") TellIfFailed(RemoveIfStillOurs(order));
    if (order.type == "run" && guarded) TellIfFailed(RemoveAbandonedContainers(order.Texts("arg")));
  }
  for (const Record& order : orders) {
    if (order.type == "tree") TellIfFailed(RemoveIfStillOurs(order));
  }
}

}  // namespace

void SweepAbandonedRuns() { TakeAbandonedJournals(SweepOneRun); }

Result<Janitor> Janitor::Start() {
  Pipe lifeline = TRY(MakePipe());
  // A machine with no place for a journal still gets its janitor.
  RunJournal journal = RunJournal::Create().value_or(RunJournal{});
  Janitor janitor;
  janitor.process_ = TRY(Fork([&] { return ServeAsJanitor(lifeline.read.Get(), journal); }));
  if (journal.lock && journal.Publish()) {
    janitor.journal_ = std::move(journal.writer);
    janitor.journal_lock_ = std::move(journal.lock);
  }
  janitor.lifeline_ = std::move(lifeline.write);
  return janitor;
}

void Janitor::RemoveTreeAtEnd(const std::string& path) const { Order(Record("tree").Add("path", path)); }

void Janitor::RemoveCgroupAtEnd(const std::string& path) const { Order(Record("cgroup").Add("path", path)); }

void Janitor::RestoreCgroupAtEnd(const std::string& path, const Strings& enabled_controllers) const {
  Order(Record("restore").Add("path", path).AddAll("controller", enabled_controllers));
}

void Janitor::UnloadEngineProfilesAtEnd() const {
  if (const Result<Strings> loaded = LoadedEngineProfiles()) Order(Record("profiles").AddAll("keep", *loaded));
}

void Janitor::RunAtEnd(const Strings& argv) const { Order(Record("run").AddAll("arg", argv)); }

void Janitor::Finish() {
  lifeline_.Close();
  process_.Wait();
}

void Janitor::Order(const Record& order) const {
  if (!lifeline_) return;
  const std::string line = "\n" + EncodeRecord(order) + " whole=1\n";
  if (journal_) IgnoreFailure(WriteAll(journal_.Get(), line));
  IgnoreFailure(WriteAll(lifeline_.Get(), line));
}

}  // namespace cellcheck
