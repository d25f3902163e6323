// With --wrap the line's image is the image, as docs/docker.md tells it.
#include "core/os/files.h"
#include "reports/views/json.h"
#include "tests/backends/engine_machine.h"
#include "tests/support/images.h"

namespace cellcheck {
namespace {

TEST(ImageGate, ANewSetUidProgramOrKeyFailsTheContractThatInitWroteUntilItIsAccepted) {
  SKIP_UNLESS(IsRoot() && HasProgram("dockerd") && HasProgram("busybox"), "run ci/install-backends, as root");
  const Scratch project;
  const TarEntries clean{TarFile("etc/release")};
  const TarEntries added{TarFile("usr/bin/su", "a decoy", 04755),
                         TarFile("etc/app/key.pem",
                                 "-----BEGIN PRIVATE KEY-----\nb25seSBhIGRlY295IGFuZCBubyBrZXkgYXQgYWxs\n"
                                 "-----END PRIVATE KEY-----\n")};
  WriteSavedImage(project / "1.tar", {clean}, "job:1");
  WriteSavedImage(project / "2.tar", {clean, added}, "job:2");
  const std::string page = Must(ReadFile(SourcePath("docs/docker.md")));
  const size_t start = page.find("  isolation:\n    setid_programs:");
  ASSERT_NE(start, std::string::npos);
  project.Write("accepted", page.substr(start, page.find("```", start) - start));

  const std::string script = "cd " + project.Path() + "\nPATH=" + BuildPath("") + ":$PATH\n" + R"sh(
export DOCKER_HOST=unix://$SANDBOX_SOCKET
for image in 1.tar 2.tar; do docker load --quiet --input $image; done
line='docker run --rm --network none --read-only --user 10001:10001 -v ./output:/work/output'
check() {
  cellcheck run -c contract.yaml --json $1.json --only image.setuid --only secret.file.undeclared --attach --wrap \
    -- $line $2 || true
}
cellcheck init -- $line job:1
check before job:1
check changed job:2
cat accepted >>contract.yaml
check accepted job:2)sh";
  const Captured machine = BesideDaemon(project.Script("commands", script), 400s);
  SCOPED_TRACE(machine.out + machine.err);
  const auto outcome = [&](const std::string& name) {
    return RunOutcome{.report = Must(ReadReport(project / (name + ".json")))};
  };
  const auto both = testing::UnorderedElementsAre("image.setuid", "secret.file.undeclared");
  EXPECT_THAT(outcome("before").With(Verdict::kPass), both);
  EXPECT_THAT(outcome("changed").With(Verdict::kLeak), both);
  EXPECT_THAT(outcome("accepted").With(Verdict::kPass), both);
}

}  // namespace
}  // namespace cellcheck
