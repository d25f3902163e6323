#include "core/os/cgroup.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include "core/os/files.h"
#include "core/os/mount_table.h"
#include "core/os/path.h"
#include "core/os/process.h"
#include "core/os/process_table.h"
#include "core/os/token.h"

namespace cellcheck {
namespace {

Strings WordsOfFile(const std::string& path) { return Split(ReplaceAll(ReadFile(path).value_or(""), "\n", " "), ' '); }

// The folder of a "controllers:path" entry of /proc/PID/cgroup. Later mounts hide earlier ones.
std::optional<CgroupFolder> LocateCgroup(const Strings& controllers, const std::string& path,
                                         const std::vector<MountEntry>& mounts) {
  const bool v2 = controllers.empty();
  for (auto mount = mounts.rbegin(); mount != mounts.rend(); ++mount) {
    const bool same_hierarchy =
        v2 ? mount->type == "cgroup2" : mount->type == "cgroup" && Has(mount->super_options, controllers[0]);
    if (!same_hierarchy || !IsWithin(path, mount->root)) continue;
    const std::string folder = JoinPath(mount->point, RelativeTo(path, mount->root));
    if (!Exists(folder + "/cgroup.procs")) continue;
    return CgroupFolder{folder, mount->point, v2, v2 ? WordsOfFile(folder + "/cgroup.controllers") : controllers};
  }
  return std::nullopt;
}

Status EnableForChildren(const CgroupFolder& parent, const Strings& controllers) {
  if (controllers.empty()) return {};
  return parent.Write("cgroup.subtree_control", "+" + Join(controllers, " +"));
}

bool IsOursOrOurChild(const std::string& member) {
  const auto pid = static_cast<pid_t>(ParseInteger(member).value_or(0));
  return pid == getpid() || IsOurChild(pid);
}

// Lets the children of our own v2 group have controllers, if the group is ours alone, as a delegated scope is.
void ShareOwnControllers(const CgroupFolder& own, const Janitor& janitor) {
  const Strings enabled = WordsOfFile(own.path + "/cgroup.subtree_control");
  Strings missing;
  for (const char* name : kLimitControllers) {
    if (Has(own.controllers, name) && !Has(enabled, name)) missing.emplace_back(name);
  }
  const Strings members = WordsOfFile(own.path + "/cgroup.procs");
  if (missing.empty() || !std::all_of(members.begin(), members.end(), IsOursOrOurChild)) return;
  const std::string leaf = JoinPath(own.path, kLeafCgroup);
  if (!members.empty()) {
    janitor.RestoreCgroupAtEnd(own.path, missing);
    mkdir(leaf.c_str(), 0755);
  }
  for (const std::string& pid : members) IgnoreFailure(WriteControlFile(leaf + "/cgroup.procs", pid));
  IgnoreFailure(EnableForChildren(own, missing));
}

Result<CgroupFolder> MakeCgroupFolder(const CgroupFolder& parent, const std::string& name) {
  CgroupFolder child = parent;
  child.path = JoinPath(parent.path, name);
  if (mkdir(child.path.c_str(), 0755) != 0) return FailErrno("creating the cgroup", child.path);
  if (child.v2) {
    child.controllers = WordsOfFile(child.path + "/cgroup.controllers");
  } else if (Has(child.controllers, "cpuset")) {
    // A new v1 cpuset is empty and takes no task.
    for (const char* file : {"cpuset.cpus", "cpuset.mems"}) TRY(child.Write(file, TRY(parent.Read(file))));
  }
  return child;
}

bool MayNestIn(const std::string& path) {
  return access(path.c_str(), W_OK) == 0 && access((path + "/cgroup.procs").c_str(), W_OK) == 0;
}

int64_t LimitsAmong(const Strings& controllers) {
  return std::ranges::count_if(kLimitControllers, [&](const char* name) { return Has(controllers, name); });
}

int64_t LimitsPassedOnBy(const std::string& path) { return LimitsAmong(WordsOfFile(path + "/cgroup.subtree_control")); }

// systemd enables a controller only while one of its units asks for it. A `cat` keeps this one alive until we end.
Result<std::string> StartDelegatedScope(const Janitor& janitor) {
  Pipe in = TRY(MakePipe());
  Pipe out = TRY(MakePipe());
  TRY(WriteAll(in.write.Get(), "ready"));
  Child holder = TRY(Spawn({.argv = {"systemd-run", "--scope", "--quiet", "--collect", "--description=cellcheck",
                                     "--property=Delegate=yes", "--property=TasksMax=infinity", "cat"}},
                           {.in = in.read.Get(), .out = out.write.Get()}));
  out.write.Close();
  if (!WaitReadable(out.read.Get(), After(30s)) || TRY(ReadSome(out.read.Get())).empty())
    return Fail("systemd started no scope");
  const Cgroup held = TRY(Cgroup::Of(holder.Pid()));
  const CgroupFolder* scope = held.Find("pids");
  if (scope == nullptr || !scope->v2) return Fail("systemd delegated nothing");
  janitor.RemoveCgroupAtEnd(JoinPath(scope->path, kLeafCgroup));
  TRY(TRY(MakeCgroupFolder(*scope, kLeafCgroup)).Write("cgroup.procs", std::to_string(holder.Pid())));
  TRY(EnableForChildren(*scope, scope->controllers));
  holder.Release();
  in.write.Release();
  return scope->path;
}

// Of our own v2 group and those above it, the nearest whose children get the most controllers. It changes none of them.
std::string BestParentFor(const CgroupFolder& own, const Janitor& janitor) {
  std::string best = own.path;
  int64_t most = 0;
  for (std::string path = own.path; IsWithin(path, own.mount) && path != "/"; path = ParentOf(path)) {
    if (const int64_t count = LimitsPassedOnBy(path); count > most && MayNestIn(path))
      std::tie(best, most) = std::pair(path, count);
  }
  const bool systemd_has_more =
      most < LimitsAmong(own.HierarchyControllers()) && IsFolder("/run/systemd/system") && MayNestIn(own.mount);
  return systemd_has_more ? StartDelegatedScope(janitor).value_or(best) : best;
}

Status CopyLimits(const std::string& from, const CgroupFolder& to) {
  for (const char* file : {"cpu.max", "cpuset.cpus", "cpuset.mems", "io.max", "memory.high", "memory.max",
                           "memory.swap.max", "pids.max"}) {
    for (const std::string& line : Split(ReadSmallFile(JoinPath(from, file)).value_or(""), '\n'))
      TRY(to.Write(file, line));
  }
  return {};
}

// Below `own`, or else below a copy of each group that we leave for a better parent, so that its limits still bind us.
Result<CgroupFolder> MakeCgroupFor(const CgroupFolder& own, const std::string& name, const Janitor& janitor) {
  CgroupFolder parent = own;
  if (own.v2 && MayNestIn(own.path)) ShareOwnControllers(own, janitor);
  if (own.v2) parent.path = BestParentFor(own, janitor);
  if (access(parent.path.c_str(), W_OK) != 0) return FailErrno("creating a cgroup in", parent.path);
  janitor.RemoveCgroupAtEnd(JoinPath(parent.path, name));
  CgroupFolder group = TRY(MakeCgroupFolder(parent, name));
  for (std::string left = own.path; !IsWithin(parent.path, left); left = ParentOf(left)) {
    TRY(CopyLimits(left, group));
    TRY(EnableForChildren(group, group.controllers));
    group = TRY(MakeCgroupFolder(group, "within"));
  }
  return group;
}

// One pass, children first. False while something is still there.
bool TryRemoveCgroup(const std::string& path) {
  if (rmdir(path.c_str()) == 0 || errno == ENOENT) return true;
  IgnoreFailure(WriteControlFile(path + "/cgroup.kill", "1"));
  for (const std::string& member : WordsOfFile(path + "/cgroup.procs")) {
    const int64_t pid = ParseInteger(member).value_or(0);
    if (pid > 0 && pid != getpid()) kill(static_cast<pid_t>(pid), SIGKILL);
  }
  // A frozen v1 task does not die until it is thawed.
  IgnoreFailure(WriteControlFile(path + "/freezer.state", "THAWED"));
  for (const std::string& name : ListFolder(path).value_or(Strings{})) {
    if (IsFolder(JoinPath(path, name))) TryRemoveCgroup(JoinPath(path, name));
  }
  return rmdir(path.c_str()) == 0 || errno == ENOENT;
}

}  // namespace

Result<std::string> CgroupFolder::Read(const std::string& file) const { return ReadSmallFile(JoinPath(path, file)); }

Status CgroupFolder::Write(const std::string& file, const std::string& value) const {
  return WriteControlFile(JoinPath(path, file), value);
}

std::optional<int64_t> CgroupFolder::Number(const std::string& file, const std::string& key) const {
  const std::string prefix = key.empty() ? "" : key + " ";
  for (const std::string& line : Split(Read(file).value_or(""), '\n')) {
    if (line.starts_with(prefix)) return ParseInteger(line.substr(prefix.size()));
  }
  return std::nullopt;
}

Strings CgroupFolder::HierarchyControllers() const {
  return v2 ? WordsOfFile(mount + "/cgroup.controllers") : controllers;
}

Result<Cgroup> Cgroup::Of(pid_t pid) { return Of(pid, TRY(ReadMountTable())); }

Result<Cgroup> Cgroup::Of(pid_t pid, const std::vector<MountEntry>& mounts) {
  const std::string process = pid == getpid() ? "self" : std::to_string(pid);
  Cgroup group;
  for (const std::string& line : Split(TRY(ReadSmallFile("/proc/" + process + "/cgroup")), '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const Strings controllers = Split(line.substr(first + 1, second - first - 1), ',');
    if (auto folder = LocateCgroup(controllers, line.substr(second + 1), mounts)) group.folders.push_back(*folder);
  }
  return group;
}

Result<Cgroup> Cgroup::Create(const Strings& controllers, const Janitor& janitor) {
  const std::string name = "cellcheck-" + RandomHex(12);
  Cgroup own = TRY(Of(getpid()));
  Cgroup group;
  for (CgroupFolder& parent : own.folders) {
    if (parent.v2 && NameOf(parent.path) == kLeafCgroup) {
      parent.path = ParentOf(parent.path);
      parent.controllers = WordsOfFile(parent.path + "/cgroup.controllers");
    }
    const Strings in_hierarchy = parent.HierarchyControllers();
    const auto offered = [&](const std::string& controller) { return Has(in_hierarchy, controller); };
    if (!controllers.empty() && std::none_of(controllers.begin(), controllers.end(), offered)) continue;
    if (Result<CgroupFolder> folder = MakeCgroupFor(parent, name, janitor)) group.folders.push_back(std::move(*folder));
  }
  return group;
}

Result<Cgroup> Cgroup::CreateChild(const std::string& name) const {
  Cgroup child;
  for (const CgroupFolder& folder : folders) {
    if (folder.v2) TRY(EnableForChildren(folder, folder.controllers));
    child.folders.push_back(TRY(MakeCgroupFolder(folder, name)));
  }
  return child;
}

const CgroupFolder* Cgroup::Find(std::string_view controller) const {
  for (const CgroupFolder& folder : folders) {
    if (Has(folder.controllers, controller)) return &folder;
  }
  return nullptr;
}

Status Cgroup::Enter() const {
  // Moving just this thread through v1's `tasks` avoids a machine-wide lock that costs tens of milliseconds.
  for (const CgroupFolder& folder : folders) TRY(folder.Write(folder.v2 ? "cgroup.procs" : "tasks", "0"));
  return {};
}

Status Cgroup::Remove() const {
  for (const CgroupFolder& folder : folders) TRY(RemoveCgroup(folder.path));
  return {};
}

Status RemoveCgroup(const std::string& path) {
  // v1 has no event for a group becoming empty.
  for (const Deadline deadline = After(10s); !TryRemoveCgroup(path); usleep(1000)) {
    if (Passed(deadline)) return FailErrno("removing the cgroup", path);
  }
  return {};
}

void RestoreCgroup(const std::string& path, const Strings& enabled_controllers) {
  const std::string leaf = JoinPath(path, kLeafCgroup);
  IgnoreFailure(WriteControlFile(path + "/cgroup.subtree_control", "-" + Join(enabled_controllers, " -")));
  for (const std::string& pid : WordsOfFile(leaf + "/cgroup.procs")) {
    IgnoreFailure(WriteControlFile(path + "/cgroup.procs", pid));
  }
  rmdir(leaf.c_str());
}

}  // namespace cellcheck
