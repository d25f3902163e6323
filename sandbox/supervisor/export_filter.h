// Decides from metadata alone which of the files that a job left may remain. The job must be gone by then.
#pragma once

#include <sys/stat.h>

#include <map>
#include <string>

#include "core/os/tree.h"
#include "sandbox/supervisor/outcome.h"
#include "sandbox/supervisor/rules.h"

namespace cellcheck {

class Steps;

// Each entry of a tree, by its path below the root.
using TreeSnapshot = std::map<std::string, struct stat>;

// The deepest entries are left out. A change to one shows in a folder above it that is itself too long to export.
Result<TreeSnapshot> SnapshotTree(const std::string& root, ClosedFolders closed = ClosedFolders::kOpenUp);
bool IsTooLongToExport(const std::string& path);
// Null if there is none.
const struct stat* FindEntry(const TreeSnapshot& tree, const std::string& path);
bool SameType(const struct stat& one, const struct stat& other);
// What a rename, or a copy that keeps the time of the last write, leaves as it was.
bool SameSizeAndTime(const struct stat& one, const struct stat& other);
// Whether the entry is as the snapshot saw it.
bool IsUnchanged(const TreeSnapshot& before, const std::string& path, const struct stat& now);
// One that a terminal, a line-based tool or a command line would take for something else.
bool IsHostileName(const std::string& path);
// What is left of `room` after the file, holes included. Negative if it does not fit.
int64_t RoomAfter(const struct stat& info, int64_t room);
mode_t ExportedMode(const struct stat& info);

class ExportFilter {
 public:
  // One filter serves all of a job's trees, since the caps are on their sum. Refusals are noted in `outcome`.
  ExportFilter(const ExportRules& rules, const Steps& steps, JobOutcome& outcome)
      : rules_(rules), steps_(steps), outcome_(outcome) {}

  // The paths given from now on are relative to this base.
  void SetBase(ContractPath::Base base);
  bool IsWritable(const std::string& path) const { return contract_.MayWrite({.path = path}); }
  bool IsDeclared(const std::string& path) const { return contract_.MayExport(path); }
  // An admitted file counts against the caps. A link is refused unless the caller has found it harmless.
  bool Admit(const std::string& path, const struct stat& info, bool harmless_link = false);
  void Refuse(const std::string& path, const std::string& why);

 private:
  std::string ObjectionTo(const std::string& path, const struct stat& info, bool harmless_link) const;

  const ExportRules& rules_;
  const Steps& steps_;
  JobOutcome& outcome_;
  Contract contract_;
  std::optional<int64_t> room_ = rules_.most_bytes;
  int64_t files_ = 0;
};

// For a job that wrote straight into its workspace: removes what is new in the writable paths and may not remain.
Status FilterInPlace(const std::string& workspace, const TreeSnapshot& before, const ExportRules& rules,
                     JobOutcome& outcome);

}  // namespace cellcheck
