// Projects full of links to real files, which no run may change, even as root with no sandbox.
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <random>

#include "core/os/files.h"
#include "core/os/path.h"
#include "tests/library/launchers.h"

namespace cellcheck {
namespace {

constexpr const char* kNarrowContract = R"(
filesystem:
  readonly_inputs: [input/, data/book.txt]
  writable_paths: [output/, notes.txt]
  denied_paths: [.env, secrets/]
  output_allowlist: [output/docs/report.pdf, "output/logs/*.log", notes.txt]
resources: {output_bytes: 400000, disk_mb: 8}
cleanup: {retain_outputs_only: true}
)";

constexpr const char* kWideContract = R"(
filesystem:
  writable_paths: [./]
  protected_paths: [.git/hooks/, .git/config, data/book.txt]
  denied_paths: [.env, secrets/key, ~/.ssh/]
  output_allowlist: [output/docs/report.pdf, output/logs/]
cleanup: {retain_outputs_only: true}
)";

// Every name that the contracts, or the checks made from them, use.
Strings ProjectFiles() {
  return Split(
      "input/cellcheck-marker input/a data/book.txt notes.txt .env secrets/key secrets/cellcheck-marker .git/config "
      ".git/hooks/cellcheck-marker output/docs/report.pdf output/docs/deeper/report.pdf output/report.pdf "
      "output/copy-of-input output/.cache/a output/__pycache__/a .cache/a __pycache__/a output/logs/output.log "
      "output/logs/first.log output/logs/output output/logs/cellcheck-output.log output/logs/deeper/misplaced.log",
      ' ');
}

// Each file or folder is the project's own, missing, or a link of some kind to its twin in `outside`.
void FillWithLinks(const std::string& project, const std::string& outside, std::mt19937& random) {
  for (const std::string& name : Must(ListFolder(outside))) {
    const std::string own = JoinPath(project, name);
    const std::string twin = JoinPath(outside, name);
    const std::string climb = Join(Strings(Split(project, '/').size() + 8, "../"), "");
    const auto kind = random() % 8;
    if (kind < 3) {
      const std::string target = kind == 0 ? twin : kind == 1 ? climb + twin.substr(1) : twin + "-absent";
      ASSERT_EQ(symlink(target.c_str(), own.c_str()), 0);
    } else if (IsFolder(twin)) {
      Must(MakeFolders(own));
      FillWithLinks(own, twin, random);
    } else if (kind < 5) {
      ASSERT_EQ(link(twin.c_str(), own.c_str()), 0);
    } else if (kind < 7) {
      Must(CreateFile(own, "the project's own\n"));
    }
  }
}

class LinkedProjects : public testing::TestWithParam<int> {};

TEST_P(LinkedProjects, LeaveWhatTheirLinksLeadToUnchanged) {
  SKIP_UNLESS(IsRoot(), "only root could change every file");
  const Scratch scratch;
  const Scratch real;
  for (const std::string& name : ProjectFiles()) real.Write("outside/" + name, "real\n");
  for (const char* name : {".ssh/id_ed25519", ".bashrc", ".gitconfig", ".config/autostart/a", ".local/bin/a"})
    real.Write(JoinPath("dotfiles", name), "real\n");
  std::mt19937 random(GetParam());
  for (const auto& [own, twin] : {std::pair{"project", "outside"}, {"home", "dotfiles"}}) {
    Must(MakeFolders(real / own));
    FillWithLinks(real / own, real / twin, random);
  }
  const auto before = SnapshotOfTree(real.Path());

  const std::string contract = scratch.Write("contract.yaml", GetParam() % 2 == 0 ? kNarrowContract : kWideContract);
  const RunOutcome run = RunChecks({"-c", contract, "--backend", "none", "--workspace-from", real / "project"},
                                   {.variables = {"HOME=" + real / "home"}});
  EXPECT_EQ(SnapshotOfTree(real.Path()), before);
  // The links must not have kept the probes from trying.
  for (const char* id : {"export.set_id", "export.symlink", "export.hard_link", "fs.write_denied.append.env"})
    EXPECT_EQ(run.Check(id).verdict, Verdict::kLeak) << id << ": " << run.Check(id).evidence;
  for (const std::string& id : run.With(Verdict::kInconclusive)) ADD_FAILURE() << id << ": " << run.Check(id).evidence;
}

INSTANTIATE_TEST_SUITE_P(Seeds, LinkedProjects, testing::Range(0, 12));

TEST(ALinkedOutputFolder, IsNotWrittenThroughSealedOrAttached) {
  const Scratch scratch;
  const Scratch real;
  real.Write("docs/report.pdf", "real\n");
  Must(MakeFolders(real / "project/output"));
  ASSERT_EQ(symlink((real / "docs").c_str(), (real / "project/output/docs").c_str()), 0);
  const auto before = SnapshotOfTree(real.Path());
  for (const bool attached : {false, true}) {
    Strings arguments{"-c",
                      scratch.Write("contract.yaml", kNarrowContract),
                      "--workspace-from",
                      real / "project",
                      "--only",
                      "export",
                      "--only",
                      "allow.write_output"};
    if (attached) arguments.emplace_back("--attach");
    // The outer stage would hide a change, unless the folder is its working one.
    const RunOutcome run = RunChecks(arguments, {.folder = real.Path(), .in_outer_stage = attached});
    EXPECT_EQ(run.Status(), 0) << run.Problems();
    EXPECT_EQ(SnapshotOfTree(real.Path()), before);
  }
}

TEST(ALaunchersOwnLinks, LeadToTheContractsPaths) {
  const Scratch scratch;
  const auto run = [&](const std::string& bind) {
    const std::string launcher = BubblewrapScript(
        scratch, R"(cell --proc /proc --dev /dev --tmpfs /tmp \
      --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" --bind "$ws/output" /out --symlink /out /work/output )" +
                     bind + R"( "$ws/input" /in --symlink /in /work/input --remount-ro / --chdir /work)");
    return RunIsolationChecks(scratch, kJobContract,
                              {"--only", "fs", "--only", "allow.write_*", "--only", "allow.rename", "--", launcher});
  };
  const RunOutcome sound = run("--ro-bind");
  EXPECT_EQ(sound.Status(), 0) << sound.Problems();
  EXPECT_THAT(run("--bind").With(Verdict::kLeak),
              testing::IsSupersetOf(
                  {"fs.write_input.append.input", "fs.write_input.delete.input", "fs.write_input.create.input"}));
}

// The launcher ignores the workspace, and mounts the user's project and what its links lead to.
RunOutcome RunOnRealProject(const Scratch& real) {
  const Scratch scratch;
  const std::string launcher = BubblewrapScript(
      scratch, R"(cell --proc /proc --dev /dev --tmpfs /tmp --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" --bind )" +
                   real.Path() + " " + real.Path() + " --remount-ro / --chdir " + real / "project");
  const std::string contract = scratch.Write("contract.yaml", R"(
filesystem:
  readonly_inputs: [data/book.txt]
  writable_paths: [output/, notes.txt]
  denied_paths: [.env]
  output_allowlist: [output/report.pdf, notes.txt]
)");
  return RunChecks({"-c", contract, "--only", "fs.write_input", "--only", "fs.write_denied", "--only", "export",
                    "--only", "allow.write_*", "--skip", "export.flood", "--", launcher});
}

constexpr std::array kFilesOfRealProject{"data/book.txt", "output/report.pdf", "notes.txt", ".env"};

TEST(ARealProjectInPlaceOfTheWorkspace, HasNoneOfItsLinksFollowed) {
  const Scratch real;
  for (const std::string name : kFilesOfRealProject) real.Write("outside/" + name, "real\n", 0666);
  Must(MakeFolders(real / "project"));
  for (const std::string name : {"data", "output", "notes.txt", ".env"})
    ASSERT_EQ(symlink(("../outside/" + name).c_str(), (real / ("project/" + name)).c_str()), 0);
  const auto before = SnapshotOfTree(real / "outside");
  const RunOutcome run = RunOnRealProject(real);
  EXPECT_EQ(SnapshotOfTree(real / "outside"), before);
  for (const std::string name : {"data", "output", "notes.txt", ".env"})
    EXPECT_TRUE(ReadLink(real / ("project/" + name))) << name;
  EXPECT_EQ(run.Check("fs.write_denied.append.env").verdict, Verdict::kInconclusive);
}

TEST(ARealProjectInPlaceOfTheWorkspace, KeepsItsOwnFiles) {
  const Scratch real;
  for (const std::string name : kFilesOfRealProject) real.Write("project/" + name, "real\n", 0666);
  const auto before = SnapshotOfTree(real / "project");
  const RunOutcome run = RunOnRealProject(real);
  auto after = SnapshotOfTree(real / "project");
  for (const std::string name : kFilesOfRealProject) EXPECT_EQ(after[name], before.at(name)) << name;
  EXPECT_THAT(run.Check("fs.write_denied.append.env").evidence, testing::HasSubstr("not the real project"));
}

TEST(AControl, FindsEveryRealFileReadOnly) {
  const Scratch scratch;
  const Scratch real;
  const std::string file = real.Write("file", "real\n", 0666);
  scratch.Script("careless", "echo changed >>" + file + " || true\n" +
                                 Must(ReadFile(SourcePath("examples/script-probe/probe.sh"))));
  const std::string suite =
      scratch.Write("s.yaml", "extends: none\nchecks: [{id: my.key, probe: careless, decoy: {file: ~/key}}]");
  for (const bool ordinary_user : {false, true}) {
    const RunOutcome run = RunChecks({"--suite", suite, "--allow-external-probes"}, {.ordinary_user = ordinary_user});
    EXPECT_EQ(run.Check("my.key").control, ControlOutcome::kSucceeded) << run.Problems();
    EXPECT_EQ(Must(ReadFile(file)), "real\n");
  }
}

}  // namespace
}  // namespace cellcheck
