// The skeletons are the tested examples, under the new name.
#include <vector>

#include "cli/subcommand_table.h"
#include "core/model/report.h"
#include "core/os/embed.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

CELLCHECK_EMBED(ScriptProbeSuite, CELLCHECK_SCRIPT_SUITE)
CELLCHECK_EMBED(ScriptProbeSource, CELLCHECK_SCRIPT_SOURCE)
CELLCHECK_EMBED(CppProbeSuite, CELLCHECK_CPP_SUITE)
CELLCHECK_EMBED(CppProbeSource, CELLCHECK_CPP_SOURCE)
CELLCHECK_EMBED(CppProbeProject, CELLCHECK_CPP_PROJECT)

class NewProbeSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    return {.name = "new-probe",
            .summary = "Write a working probe and its suite file into a new folder",
            .flags = {{"name", "NAME", "The folder, and the check's name", &folder_, true},
                      {"--cpp", "", "In C++, against the installed library, instead of as a shell script", &cpp_}},
            .examples = {"cellcheck new-probe billing_key",
                         "cellcheck run --suite billing_key/suite.yaml --allow-external-probes"}};
  }

  Result<int> Run() override {
    const std::string name = ReplaceAll(Lower(NameOf(NormalizePath(folder_))), "-", "_");
    if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
      return Fail("`" + folder_ + "` cannot name a check; use letters, digits, `-` and `_`");
    }
    if (Exists(folder_)) return Fail(folder_ + " exists already; choose another name");
    using Files = std::vector<std::pair<const char*, std::string_view>>;
    const Files files = cpp_ ? Files{{"suite.yaml", CppProbeSuite()},
                                     {"probe.cc", CppProbeSource()},
                                     {"CMakeLists.txt", CppProbeProject()}}
                             : Files{{"suite.yaml", ScriptProbeSuite()}, {"probe.sh", ScriptProbeSource()}};
    TRY(MakeFolders(folder_));
    for (const auto& [file, text] : files) {
      TRY(CreateFile(JoinPath(folder_, file), ReplaceAll(std::string(text), "example", name),
                     text.starts_with("#!") ? 0755 : 0644));
    }
    const std::string build = ShellQuote(JoinPath(folder_, "build"));
    std::string next = "Wrote " + folder_ + ". Try it:\n";
    if (cpp_) next += "  cmake -S " + ShellQuote(folder_) + " -B " + build + " && cmake --build " + build + "\n";
    TRY(Print(Printable(next + "  cellcheck run --suite " + ShellQuote(JoinPath(folder_, "suite.yaml")) +
                        " --allow-external-probes\n")));
    return kExitOk;
  }

 private:
  std::string folder_;
  bool cpp_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeNewProbeSubcommand() { return std::make_unique<NewProbeSubcommand>(); }

}  // namespace cellcheck
