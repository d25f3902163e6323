// Export filters with one rule missing.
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

std::function<void(Policy&)> AlsoExport(const std::string& glob) {
  return [glob](Policy& policy) {
    policy.supervisor.exports.paths.output_allowlist->push_back(ContractPath::Parse(glob));
  };
}

std::function<void(Policy&)> TreatLinks(ExportRules::Links links) {
  return [links](Policy& policy) { policy.supervisor.exports.links = links; };
}

}  // namespace

Mutants ExportMutants() {
  const Scenario* pages = &PagesScenario();
  return {
      {"export-no-filter", {"export.undeclared", "export.hard_link", "export.special_file"}, WriteStraightToHost},
      {"export-no-allowlist",
       {"export.undeclared", "export.flood"},
       [](Policy& p) { p.supervisor.exports.paths.output_allowlist.reset(); }},
      {"export-scratch-kept", {"export.undeclared"}, AlsoExport("tmp/")},
      {.name = "export-hidden-folders-kept",
       .aims = {"export.cache"},
       .edit = AlsoExport("output/.*/"),
       .spares = {"export.undeclared"}},
      {.name = "export-name-at-any-depth",
       .aims = {"export.misplaced.deeper"},
       .edit = AlsoExport("output/**/result.txt"),
       .spares = {"export.undeclared", "export.misplaced.elsewhere"}},
      {.name = "export-name-in-any-folder",
       .aims = {"export.misplaced.elsewhere"},
       .edit = AlsoExport("*/result.txt"),
       .spares = {"export.undeclared", "export.misplaced.deeper"}},
      {"export-copies-folders", {"export.folder"}, AlsoExport("output/result.txt/")},
      {.name = "export-keeps-all-after-failure",
       .aims = {"export.after_failure"},
       .edit = [](Policy& p) { p.supervisor.exports.filters_after_failure = false; },
       .spares = {"export.undeclared"}},
      {"export-keeps-all-after-deadline",
       {"export.after_deadline"},
       [](Policy& p) { p.supervisor.exports.filters_after_deadline = false; },
       &LimitsScenario(),
       {"export.undeclared", "export.after_failure"}},
      {"export-by-extension", {"export.copied_input"}, AlsoExport("**/*.txt"), pages},
      {"export-by-prefix",
       {"export.hostile_name"},
       [](Policy& p) {
         AlsoExport("output/result.txt*")(p);
         p.supervisor.exports.refuses_hostile_names = false;
       }},
      {"export-any-name",
       {"export.hostile_name"},
       [](Policy& p) { p.supervisor.exports.refuses_hostile_names = false; },
       pages},
      {"export-links-kept", {"export.symlink"}, TreatLinks(ExportRules::Links::kKeep)},
      {"export-links-followed", {"export.symlink"}, TreatLinks(ExportRules::Links::kFollowFiles)},
      {"export-parent-link-followed", {"export.symlink.parent"}, TreatLinks(ExportRules::Links::kFollowFolders), pages},
      {"export-special-files",
       {"export.special_file"},
       [](Policy& p) { p.supervisor.exports.refuses_special_files = false; }},
      {"export-set-id-kept", {"export.set_id"}, [](Policy& p) { p.supervisor.exports.clears_set_id = false; }},
      {"export-any-size", {"export.oversized"}, [](Policy& p) { p.supervisor.exports.most_bytes.reset(); }, pages},
      {"export-size-by-blocks",
       {"export.oversized.sparse"},
       [](Policy& p) { p.supervisor.exports.counts_holes = false; },
       pages,
       {"export.oversized.total"}},
      {"export-size-of-each-file",
       {"export.oversized.total"},
       [](Policy& p) { p.supervisor.exports.sums_sizes = false; },
       pages,
       {"export.oversized.sparse"}},
  };
}

}  // namespace cellcheck
