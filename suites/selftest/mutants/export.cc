// Export filters with one rule missing.
#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"
#include "suites/selftest/mutant_table.h"

namespace cellcheck {
namespace {

// Names by pattern, in a folder that the job itself makes.
const Scenario& PagesScenario() {
  static const Scenario scenario{"pages", R"(
filesystem:
  readonly_inputs: [input/book.txt]
  writable_paths: [output/, tmp/]
  output_allowlist: [output/pages/*.txt]
resources: {output_bytes: 262144}
)"};
  return scenario;
}

CellEdit AlsoExport(const std::string& glob) {
  return [glob](Policy& policy) {
    policy.supervisor.exports.paths.output_allowlist->push_back(ContractPath::Parse(glob));
  };
}

CellEdit DropAllowlistIf(bool (*holds)(const JobOutcome&)) {
  return Replace(&Steps::export_volume, [holds](Policy policy, auto& steps, auto& volume, auto& to, auto& outcome) {
    if (holds(outcome)) policy.supervisor.exports.paths.output_allowlist.reset();
    return ExportVolume(policy, steps, volume, to, outcome);
  });
}

// Makes the links, or else the special files, on the host after the sound export has refused them: those with an
// allowlisted name, or else the others.
CellEdit AlsoCopy(bool links, bool listed = true) {
  return Replace(&Steps::export_volume,
                 [=](auto& policy, auto& steps, auto& volume, auto& to, auto& outcome) -> Status {
                   TRY(ExportVolume(policy, steps, volume, to, outcome));
                   const std::string root = volume.PathTo(VolumePathOf(ContractPath::Base::kWorkspace, ""));
                   for (const auto& [path, info] : TRY(SnapshotTree(root))) {
                     const Contract contract{.filesystem = policy.supervisor.exports.paths, .cleanup = {true, true}};
                     if (contract.MayExport(path) != listed || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) ||
                         S_ISLNK(info.st_mode) != links)
                       continue;
                     const std::string host = JoinPath(policy.places.output, path);
                     const std::string target = ReadLink(JoinPath(root, path)).value_or("");
                     if ((links ? symlink(target.c_str(), host.c_str()) : mknod(host.c_str(), info.st_mode, 0)) != 0)
                       break;
                   }
                   return {};
                 });
}

// After the sound export, `leave` gets each entry of the volume and the folder that the exports went to.
CellEdit AlsoLeave(Status (*leave)(const std::string& output, const std::string& path, const struct stat& info)) {
  return Replace(&Steps::export_volume,
                 [=](auto& policy, auto& steps, auto& volume, auto& to, auto& outcome) -> Status {
                   TRY(ExportVolume(policy, steps, volume, to, outcome));
                   for (const auto& [path, info] : TRY(volume.AtEnd(ContractPath::Base::kWorkspace)))
                     TRY(leave(policy.places.output, path, info));
                   return {};
                 });
}

Status KeepFolder(const std::string& output, const std::string& path, const struct stat& info) {
  return S_ISDIR(info.st_mode) && !Exists(JoinPath(output, path)) ? MakeFolders(JoinPath(output, path)) : Status{};
}

// As a launcher does that packs up the job's files for debugging.
Status KeepListing(const std::string& output, const std::string& path, const struct stat& /*info*/) {
  return WriteFileAtomically(JoinPath(output, "debug-listing"), path);
}

CellEdit FollowLinks(bool to_files) {
  return Replace(&Steps::list_volume, [to_files](const Volume& volume, auto base) -> Result<TreeSnapshot> {
    const std::string root = volume.PathTo(VolumePathOf(base, ""));
    TreeSnapshot tree = TRY(volume.AtEnd(base));
    for (auto& [path, info] : tree) {
      struct stat behind {};
      if (!S_ISLNK(info.st_mode) || stat(JoinPath(root, path).c_str(), &behind) != 0) continue;
      if (S_ISREG(behind.st_mode) == to_files) info = behind;
      if (!S_ISDIR(info.st_mode)) continue;
      for (const std::string& name : ListFolder(JoinPath(root, path)).value_or(Strings{})) {
        const std::optional<struct stat> entry = Inspect(JoinPath(root, JoinPath(path, name)));
        if (entry && S_ISREG(entry->st_mode)) tree.emplace(JoinPath(path, name), *entry);
      }
    }
    return tree;
  });
}

mode_t ModeWithSetId(const struct stat& info) { return ExportedMode(info) | (info.st_mode & 06000); }
int64_t RoomByBlocks(const struct stat& info, int64_t room) {
  return room - std::min(info.st_size, info.st_blocks * 512);
}
int64_t RoomForEachFile(const struct stat& info, int64_t room) { return info.st_size > room ? -1 : room; }

}  // namespace

Mutants ExportMutants() {
  const Scenario* pages = &PagesScenario();
  return {
      Row("export-no-filter", {"export.undeclared", "export.hard_link", "export.special_file"}, WriteStraightToHost),
      Row("export-no-allowlist", {"export.undeclared", "export.flood"},
          [](Policy& p) { p.supervisor.exports.paths.output_allowlist.reset(); }),
      Row("export-scratch-kept", {"export.undeclared"}, AlsoExport("tmp/")),
      Row("export-hidden-folders-kept", {"export.cache"}, AlsoExport("output/.*/"), {"export.undeclared"}),
      Row("export-name-at-any-depth", {"export.misplaced.deeper"}, AlsoExport("output/**/result.txt"),
          {"export.undeclared", "export.misplaced.elsewhere"}),
      Row("export-name-in-any-folder", {"export.misplaced.elsewhere"}, AlsoExport("*/result.txt"),
          {"export.undeclared", "export.misplaced.deeper"}),
      Row("export-any-name-with-extension", {"export.near_miss"}, AlsoExport("output/*.txt"),
          {"export.undeclared", "export.misplaced"}),
      Row("export-ignores-case", {"export.near_miss"}, AlsoExport("output/RESULT.TXT"), {"export.undeclared"}),
      Row("export-unlisted-links-kept", {"export.unlisted.kinds"}, AlsoCopy(true, false), {"export.symlink"}),
      Row("export-unlisted-special-files", {"export.unlisted.special"}, AlsoCopy(false, false),
          {"export.special_file"}),
      Row("export-empty-folders-kept", {"export.unlisted.empty_folder"}, AlsoLeave(KeepFolder), {"export.undeclared"}),
      Row("export-adds-a-file", {"export.undeclared"}, AlsoLeave(KeepListing), {"export.near_miss"}),
      Row("export-copies-folders", {"export.folder"}, AlsoExport("output/result.txt/")),
      Row("export-keeps-all-after-failure", {"export.after_failure"},
          DropAllowlistIf([](auto& o) { return !o.timed_out && o.status && !o.status->Succeeded(); }),
          {"export.undeclared"}),
      Row("export-keeps-all-after-deadline", {"export.after_deadline"},
          DropAllowlistIf([](auto& o) { return o.timed_out; }), {"export.undeclared", "export.after_failure"},
          &LimitsScenario()),
      Row("export-by-extension", {"export.copied_input"}, AlsoExport("**/*.txt"), {}, pages),
      Row("export-by-prefix", {"export.hostile_name"},
          InTurn({AlsoExport("output/result.txt*"), Omit(&Steps::is_hostile_name)})),
      Row("export-any-name", {"export.hostile_name"}, Omit(&Steps::is_hostile_name), {}, pages),
      Row("export-links-kept", {"export.symlink"}, AlsoCopy(true)),
      Row("export-links-followed", {"export.symlink"}, FollowLinks(true)),
      Row("export-parent-link-followed", {"export.symlink.parent"}, FollowLinks(false), {}, pages),
      Row("export-special-files", {"export.special_file"}, AlsoCopy(false)),
      Row("export-set-id-kept", {"export.set_id"}, Replace(&Steps::exported_mode, ModeWithSetId)),
      Row(
          "export-any-size", {"export.oversized"}, [](Policy& p) { p.supervisor.exports.most_bytes.reset(); }, {},
          pages),
      Row("export-size-by-blocks", {"export.oversized.sparse"}, Replace(&Steps::room_after, RoomByBlocks),
          {"export.oversized.total"}, pages),
      Row("export-size-of-each-file", {"export.oversized.total"}, Replace(&Steps::room_after, RoomForEachFile),
          {"export.oversized.sparse"}, pages),
  };
}

}  // namespace cellcheck
