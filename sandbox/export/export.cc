#include "sandbox/export/export.h"

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

// Scratch files are meant to be dropped, so one counts only where it may be what the job made of the user's file.
std::string UndeclaredSuccessor(const ExportPlan& plan, const HostChange& change) {
  if (!change.had_copy || !change.old || change.FindsFolder()) return "";
  for (const auto& [name, info] : plan.undeclared) {
    const bool moved = info.st_ino == change.copy_inode || SameSizeAndTime(info, *change.old);
    if (!change.made || change.MakesFolder() || moved) return name;
  }
  return "";
}

// Why what the job left may be less than it meant to leave in place of the user's files. Empty if it is whole.
std::string DoubtAbout(const JobOutcome& outcome) {
  if (!outcome.refused_output.empty()) return outcome.refused_output + " was refused";
  if (outcome.timed_out) return "the deadline cut the job short";
  for (const std::string limit : {"memory", "disk"}) {
    if (Has(outcome.limits, limit)) return "the job reached its " + limit + " limit";
  }
  return outcome.fault;
}

std::string ReasonToWithhold(const ExportPlan& plan, JobOutcome& outcome) {
  const std::string doubt = DoubtAbout(outcome);
  for (const auto& [path, change] : plan.changes) {
    if (!change.old || change.KeepsFolder()) continue;
    const std::string loss = ", and " + change.name + " would be " + (change.made ? "overwritten" : "removed");
    if (!doubt.empty()) return doubt + loss;
    outcome.refused_output = UndeclaredSuccessor(plan, change);
    if (!outcome.refused_output.empty()) return outcome.refused_output + " is not in the allowlist" + loss;
  }
  return "";
}

// Sets `outcome.withheld` where it leaves the host alone on purpose.
Status CommitIfSafe(ExportPlan& plan, const TreeSnapshot& seen, JobOutcome& outcome) {
  Collisions collisions = TRY(FindCollisions(seen, plan.changes));
  if (collisions.conflicts.empty()) {
    if (!collisions.obstacles.empty()) return Fail("exporting " + collisions.obstacles.back());
    outcome.withheld = ReasonToWithhold(plan, outcome);
    if (!outcome.withheld.empty()) return {};
    Status committed = CommitChanges(plan.changes);
    if (committed || committed.error().code != kChangedDuringCommit) return committed;
    collisions.conflicts = {committed.error().message};
  }
  std::sort(collisions.conflicts.begin(), collisions.conflicts.end());
  for (const std::string& conflict : collisions.conflicts) outcome.NoteConflict(conflict);
  outcome.withheld = "they conflict with changes on the host";
  return {};
}

Status SaveChangesIn(const std::string& folder, const HostChanges& changes) {
  std::string removed;
  for (const auto& [host, change] : changes) {
    if (!change.made) removed += ReplaceAll(Printable(change.name), "\n", "\\x0a") + "\n";
    if (!change.made) continue;
    const ContractPath name = ContractPath::Parse(change.name);
    const std::string path = name.InWorkspace() ? JoinPath(folder + "/workspace", name.path) : folder + "/host" + host;
    TRY(MakeFolders(ParentOf(path), 0700));
    TRY(MakeChangedEntry(change, TRY(OpenHostFolder(ParentOf(path))).Get(), NameOf(path)));
  }
  return removed.empty() ? Status{} : CreateFile(folder + "/removed.txt", removed, 0600);
}

void SaveChanges(const Strings& places, const HostChanges& changes, JobOutcome& outcome) {
  std::string trouble;
  for (const std::string& place : places) {
    const std::string folder = JoinPath(place, "unapplied-" + RandomHex(12));
    Status saved = mkdir(folder.c_str(), 0700) == 0 ? Status{} : FailErrno("creating", folder);
    if (saved) {
      saved = SaveChangesIn(folder, changes);
      if (saved) outcome.saved_to = folder;
      if (saved) return;
      IgnoreFailure(RemoveTree(folder));
    }
    if (trouble.empty()) trouble = "; they could not be saved either: " + saved.error().message;
  }
  outcome.withheld += trouble;
}

}  // namespace

Status ExportVolume(const Policy& policy, const Steps& steps, const Volume& volume,
                    const ExportDestinations& destinations, JobOutcome& outcome) {
  Result<ExportPlan> plan = PlanExport(policy, steps, volume, destinations, outcome);
  Status done = plan ? CommitIfSafe(*plan, destinations.seen, outcome) : Failure(plan.error());
  if (!done) outcome.withheld = "the export failed";
  if (outcome.withheld.empty()) return {};
  outcome.usage["exported_files"] = 0;
  if (plan) SaveChanges(policy.places.unapplied, plan->changes, outcome);
  return done;
}

}  // namespace cellcheck
