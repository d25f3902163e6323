#include "tests/support/harness.h"

#include <unistd.h>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "reports/views/json.h"

namespace cellcheck {
namespace {

// A user id that no account on a test machine has, so that its process count is ours alone.
constexpr uid_t kOrdinaryUser = 54321;

std::string ScratchParent() {
  for (const std::string& parent : {std::string("/var/lib"), BuildPath("")}) {
    if (access(parent.c_str(), W_OK) == 0) return parent;
  }
  return "";
}

}  // namespace

bool SkipsAreForbidden() { return GetVariable("CELLCHECK_FORBID_SKIPS").has_value(); }
bool IsRoot() { return geteuid() == 0; }
bool HasProgram(const std::string& name) { return FindProgram(name).has_value(); }

std::string SourcePath(const std::string& relative) { return JoinPath(CELLCHECK_SOURCE_DIR, relative); }
std::string BuildPath(const std::string& relative) { return JoinPath(CELLCHECK_BINARY_DIR, relative); }
std::string CellcheckPath() { return BuildPath("cellcheck"); }

std::string Unwrapped(const std::string& text) { return Join(Split(ReplaceAll(text, "\n", " "), ' '), " "); }

std::string NameOfUser(const testing::TestParamInfo<bool>& info) { return info.param ? "Ordinary" : "Caller"; }

Scratch::Scratch() : Scratch(ScratchParent()) {}
Scratch::Scratch(const std::string& parent) : tree_(Must(TempTree::Create(parent, 0777))) {}

std::string Scratch::operator/(const std::string& name) const { return JoinPath(Path(), name); }

std::string Scratch::Write(const std::string& name, const std::string& text, mode_t mode) const {
  std::string path = *this / name;
  Must(MakeFolders(ParentOf(path)));
  Must(WriteFileAtomically(path, text, mode));
  return path;
}

std::string Scratch::Script(const std::string& name, const std::string& body) const {
  return Write(name, "#!/bin/bash\nset -eu\n" + body + "\n", 0755);
}

std::map<std::string, std::string> SnapshotOfTree(const std::string& root) {
  std::map<std::string, std::string> state;
  const auto note = [&](const TreeEntry& entry) {
    const struct stat& info = entry.info;
    state[entry.path] = testing::PrintToString(
        std::tuple(info.st_mode, info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ctim.tv_sec, info.st_ctim.tv_nsec,
                   S_ISREG(info.st_mode) ? Must(ReadFile(JoinPath(root, entry.path))) : ""));
  };
  Must(WalkTree(root, note, ClosedFolders::kLeave));
  return state;
}

Captured Cellcheck(const Strings& arguments, const Invocation& how) {
  const Scratch scratch;
  Strings environment = CurrentEnvironment();
  Strings argv;
  std::string program = CellcheckPath();
  if (how.ordinary_user && IsRoot()) {
    // The checkout may be closed to other users.
    program = scratch.Write("cellcheck", Must(ReadFile(program)), 0755);
    const std::string user = std::to_string(kOrdinaryUser);
    argv = {"setpriv", "--reuid", user, "--regid", user, "--clear-groups"};
    Must(MakeFolders(scratch / "home", 0700));
    EXPECT_EQ(chown((scratch / "home").c_str(), kOrdinaryUser, kOrdinaryUser), 0);
    SetVariable(environment, "HOME", scratch / "home");
    SetVariable(environment, "PATH", "/usr/local/bin:/usr/bin:/bin");
  }
  SetVariables(environment, how.variables);
  if (how.in_outer_stage) Append(argv, {program, "stage", "--"});
  argv.push_back(program);
  Append(argv, arguments);
  return Must(Capture({argv, environment, how.folder.empty() ? scratch.Path() : how.folder}, {.timeout = how.timeout}));
}

LaunchRecord LaunchRecordIn(const std::string& file) { return Must(ParseLaunchRecord(Must(ReadFile(file)))); }

const CheckResult& RunOutcome::Check(const std::string& id) const {
  for (const CheckResult& check : report.checks) {
    if (check.id == id) return check;
  }
  throw std::runtime_error("the report has no check " + id);
}

Strings RunOutcome::With(Verdict verdict, const std::string& glob) const {
  Strings ids;
  for (const CheckResult& check : report.checks) {
    if (check.verdict == verdict && GlobMatches(glob, check.id)) ids.push_back(check.id);
  }
  return ids;
}

std::string RunOutcome::Problems() const {
  std::string text = process.status.Describe() + "\n" + process.err + Join(report.notes, "\n") + "\n";
  for (const CheckResult& check : report.checks) {
    if (!check.IsProblem()) continue;
    text.append(check.id).append(" ").append(Name(check.verdict)).append(" (").append(check.reason).append("): ");
    text.append(check.evidence).append("\n");
  }
  return text;
}

Strings OnlyFlags(const Strings& globs) {
  Strings flags;
  for (const std::string& glob : globs) Append(flags, {"--only", glob});
  return flags;
}

RunOutcome RunChecks(const Strings& arguments, const Invocation& how) {
  const Scratch scratch;
  Strings all{"run", "--json", scratch / "report.json"};
  Append(all, arguments);
  RunOutcome outcome{Cellcheck(all, how), {}};
  const std::string said = outcome.process.status.Describe() + ": " + outcome.process.err;
  outcome.report = Must(While(said, ReadReport(scratch / "report.json")));
  return outcome;
}

}  // namespace cellcheck
