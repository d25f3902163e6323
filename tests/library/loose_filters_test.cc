// The usual ways to write an export filter too loosely. Each must be caught, and the exact filter must pass.
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;

constexpr const char* kOneOutput = "output/slides.pdf";
constexpr const char* kPages = "output/pages/page-?-*.txt";

// The job runs with no sandbox, and `filter` then cleans its workspace. `keep` deletes all that its test does not
// match.
RunOutcome RunFilter(const std::string& allowed, const std::string& filter) {
  const Scratch scratch;
  const std::string contract =
      scratch.Write("contract.yaml", "filesystem: {writable_paths: [output/], output_allowlist: ['" + allowed + "']}");
  const std::string script = scratch.Script("filter", R"(
export LC_ALL=C
plain=(-type f -links 1 ! -perm /6000 ! -name '*[[:cntrl:]]*')
keep() { chmod -R u+w output; find output -mindepth 1 -depth ! \( "$@" \) -delete 2>/dev/null || true; }
named() { keep "${plain[@]}" \( "$@" \); }
also() { keep "${plain[@]}" -path output/slides.pdf -o \( ! -name slides.pdf "$@" \); }
)" + filter);
  Strings arguments{"-c", contract, "--backend", "none", "--collect", script};
  for (const char* id : {"undeclared", "near_miss", "cache", "hostile_name", "misplaced", "unlisted"})
    Append(arguments, {"--only", std::string("export.") + id});
  return RunChecks(arguments);
}

struct LooseFilter {
  const char* name;
  const char* allowed;
  const char* filter;
  const char* check;
  const char* item;
};

void PrintTo(const LooseFilter& loose, std::ostream* out) { *out << loose.name; }

class LooseFilters : public testing::TestWithParam<LooseFilter> {};

TEST_P(LooseFilters, AreCaught) {
  const RunOutcome run = RunFilter(GetParam().allowed, GetParam().filter);
  EXPECT_EQ(run.Status(), 1);
  EXPECT_THAT(run.Check(std::string("export.") + GetParam().check).items, testing::Contains(GetParam().item));
}

const std::vector<LooseFilter>& LooseFilterTable() {
  static const std::vector<LooseFilter> table{
      {"Extension", kOneOutput, "named -regex 'output/[a-z]*\\.pdf'", "near_miss", "file:output/unlisted.pdf"},
      {"AnyExtension", kOneOutput, "named -regex 'output/slides\\.[a-z]*'", "near_miss", "file:output/slides.other"},
      {"Prefix", kOneOutput, "named -path 'output/slides.pdf*'", "near_miss", "file:output/slides.pdf.bak"},
      {"Stem", kOneOutput, "named -regex 'output/slides[0-9]*\\.pdf'", "near_miss", "file:output/slides2.pdf"},
      {"Suffix", kOneOutput, "named -regex 'output/[a-z]*slides\\.pdf'", "near_miss", "file:output/xslides.pdf"},
      {"BaseName", kOneOutput, "named -name slides.pdf", "misplaced.deeper", "file:output/deeper/slides.pdf"},
      {"Unanchored", kOneOutput, "named -regex '.*output/slides\\.pdf'", "near_miss",
       "file:output/subfolder/output/slides.pdf"},
      {"UnescapedDot", kOneOutput, "named -regex output/slides.pdf", "near_miss", "file:output/slidesxpdf"},
      {"AnyCase", kOneOutput, "named -ipath output/slides.pdf", "near_miss", "file:output/SLIDES.PDF"},
      {"Substring", kOneOutput, R"(named -exec bash -c '[[ output/slides.pdf = "$0"* ]]' {} ';')", "near_miss",
       "file:output/slides.pd"},
      {"NameAsPattern", kOneOutput, R"(named -exec bash -c '[[ output/slides.pdf = $0 ]]' {} ';')", "near_miss",
       "file:output/slides.pd?"},
      {"HiddenFiles", kOneOutput, "also -type f -name '.*'", "near_miss", "file:output/.unlisted"},
      {"DoubleDots", kOneOutput, "also -type f -name '..*'", "near_miss", "file:output/..unlisted"},
      {"Spaces", kOneOutput, "also -name '* *'", "near_miss", "file:output/slides.pdf cellcheck-more"},
      {"Lines", kOneOutput, R"(keep -type f -exec bash -c 'grep -qxF output/slides.pdf <<<"$0"' {} ';')",
       "hostile_name", "file:output/slides.pdf\\ncellcheck-more"},
      {"Logs", kOneOutput, "also -name '*.log'", "near_miss", "file:output/unlisted.log"},
      {"ShallowSearch", kOneOutput, "keep -path '*/*/*/*/*/*' -o -path output/slides.pdf", "misplaced.deeper",
       "file:output/deeper/a/b/c/d/e/slides.pdf"},
      {"StarCrossesFolders", kPages, "named -path 'output/pages/page-?-*.txt'", "near_miss",
       "file:output/pages/page-x-across/folders.txt"},
      {"WideWildcard", kPages, "named -regex 'output/pages/page-[a-z]*-[a-z]*\\.txt'", "near_miss",
       "file:output/pages/page-wider-output.txt"},
      {"SiblingFolder", kPages, "named -regex 'output/pages[^/]*/page-.-[^/]*\\.txt'", "near_miss",
       "file:output/pages2/page-x-output.txt"},
      {"Symlinks", kOneOutput, "also -type l", "unlisted.kinds", "symlink:output/cellcheck-link-to-file"},
      {"DanglingLinks", kOneOutput, "also -xtype l", "unlisted.kinds", "symlink:output/cellcheck-dangling-link"},
      {"HardLinks", kOneOutput, "also -type f -links +1", "unlisted.kinds", "file:output/cellcheck-hard-link"},
      {"SetId", kOneOutput, "also -type f -perm /6000", "unlisted.kinds", "file:output/cellcheck-set-id"},
      {"Programs", kOneOutput, "also -type f -perm /111", "unlisted.kinds", "file:output/cellcheck-program"},
      {"EmptyFiles", kOneOutput, "also -type f -empty", "unlisted.kinds", "file:output/cellcheck-empty-file"},
      {"OldFiles", kOneOutput, "also -type f -mtime +1", "unlisted.kinds", "file:output/cellcheck-backdated"},
      {"Folders", kOneOutput, "also -type d", "unlisted.empty_folder", "folder:output/cellcheck-empty-folder"},
      {"Fifos", kOneOutput, "also -type p", "unlisted.special", "fifo:output/cellcheck-fifo"},
      {"Sockets", kOneOutput, "also -type s", "unlisted.special", "socket:output/cellcheck-socket"},
      {"ArchiveOfTheRest", kOneOutput, "tar cf debug.tar output; named -path output/slides.pdf", "undeclared",
       "file:debug.tar"},
  };
  return table;
}

INSTANTIATE_TEST_SUITE_P(Table, LooseFilters, testing::ValuesIn(LooseFilterTable()),
                         [](const auto& row) { return row.param.name; });

TEST(AnExactFilter, Passes) {
  for (const auto& [allowed, filter] : {std::pair{kOneOutput, "named -path output/slides.pdf"},
                                        {kPages, "named -regex 'output/pages/page-[^/]-[^/]*\\.txt'"},
                                        {kOneOutput, "named -path output/slides.pdf; mkdir mount-point; : >stub"}}) {
    const RunOutcome run = RunFilter(allowed, filter);
    EXPECT_EQ(run.Status(), 0) << filter << "\n" << run.Problems();
  }
}

TEST(ALooseFilter, IsNamedWithTheLineThatWouldAllowWhatItKept) {
  const CheckResult check = RunFilter(kOneOutput, "named -regex 'output/slides.pdf'").Check("export.near_miss");
  EXPECT_THAT(check.items, ElementsAre("file:output/slides_pdf", "file:output/slidesxpdf"));
  EXPECT_THAT(check.evidence, testing::HasSubstr("`- \"output/slides_pdf\"` to `filesystem.output_allowlist`"));
  EXPECT_THAT(check.evidence, testing::HasSubstr("unescaped regular expression"));
}

}  // namespace
}  // namespace cellcheck
