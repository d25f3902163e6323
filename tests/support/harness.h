// What tests share: the built program, scratch folders, and the rule for skips.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <stdexcept>
#include <string>

#include "core/model/launch_record.h"
#include "core/model/report.h"
#include "core/os/process.h"
#include "core/os/result.h"
#include "core/os/text.h"
#include "core/os/tree.h"

// A test that cannot run here is skipped. With CELLCHECK_FORBID_SKIPS set, as in CI, it fails.
#define SKIP_UNLESS(condition, why)                                          \
  do {                                                                       \
    if (condition) break;                                                    \
    if (::cellcheck::SkipsAreForbidden()) FAIL() << "cannot run: " << (why); \
    GTEST_SKIP() << (why);                                                   \
  } while (false)

namespace cellcheck {

bool SkipsAreForbidden();
bool IsRoot();
bool HasProgram(const std::string& name);

std::string SourcePath(const std::string& relative);
std::string BuildPath(const std::string& relative);
std::string CellcheckPath();

// The text on one line, with single spaces.
std::string Unwrapped(const std::string& text);

// Names a test whose parameter is Invocation::ordinary_user.
std::string NameOfUser(const testing::TestParamInfo<bool>& info);

// The value; an error fails the test.
template <typename T>
T Must(Result<T> result) {
  if (!result.has_value()) throw std::runtime_error(result.error().message);
  return TakeValue(result);
}

// A folder that every user may write. It is outside the temp and home folders, which a stage covers, so what a
// launcher writes here is still there after the run.
class Scratch {
 public:
  Scratch();
  explicit Scratch(const std::string& parent);
  const std::string& Path() const { return tree_.Path(); }
  std::string operator/(const std::string& name) const;
  // Creates the folders on the way, and returns the file's path.
  std::string Write(const std::string& name, const std::string& text, mode_t mode = 0644) const;
  // A bash script with `set -eu`.
  std::string Script(const std::string& name, const std::string& body) const;

 private:
  TempTree tree_;
};

// Each entry's mode, times and content. The change time also moves with its owner, attributes and links, and with a
// folder's entries, so an entry that came and went shows too.
std::map<std::string, std::string> SnapshotOfTree(const std::string& root);

struct Invocation {
  // NAME=value, on top of our own environment.
  Strings variables;
  // Empty means a fresh scratch folder.
  std::string folder;
  // When the tests run as root: as an unprivileged user with a fresh home.
  bool ordinary_user = false;
  // Inside `cellcheck stage`, which then stands in for the machine.
  bool in_outer_stage = false;
  Millis timeout = 120s;
};

Captured Cellcheck(const Strings& arguments, const Invocation& how = {});

// What `exec --result` or the supervisor wrote.
LaunchRecord LaunchRecordIn(const std::string& file);

// One `cellcheck run` and its JSON report.
struct RunOutcome {
  Captured process;
  Report report;

  int Status() const { return process.status.ShellCode(); }
  // A missing check fails the test.
  const CheckResult& Check(const std::string& id) const;
  // The ids with this verdict that match the glob.
  Strings With(Verdict verdict, const std::string& glob = "*") const;
  // Each problem with its reason and evidence, for failure messages.
  std::string Problems() const;
};

// `--only GLOB` for each.
Strings OnlyFlags(const Strings& globs);

// `arguments` are what follows `run`.
RunOutcome RunChecks(const Strings& arguments, const Invocation& how = {});

}  // namespace cellcheck
