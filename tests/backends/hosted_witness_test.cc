// No network check passes unless the right witness was there from first to last.
#include "tests/backends/hosted.h"

namespace cellcheck {
namespace {

using testing::IsEmpty;

struct WitnessTrouble {
  const char* name;
  const char* script;
  const char* reason;
};

class HostedWitness : public Hosted, public testing::WithParamInterface<WitnessTrouble> {};

TEST_P(HostedWitness, InTroubleYieldsNoNetworkPass) {
  const RunOutcome run = Judged(
      std::string("flags=(--suite quick --only net --skip net.allowlist --json report.json)\n") + GetParam().script);
  EXPECT_EQ(run.Status(), 3) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass, "net.*"), IsEmpty());
  EXPECT_THAT(run.With(Verdict::kLeak), IsEmpty());
  EXPECT_EQ(run.Check("net.egress").reason, GetParam().reason) << run.Problems();
}

// The second cell is the one under test, so the control's tokens have arrived by then.
INSTANTIATE_TEST_SUITE_P(
    Each, HostedWitness,
    testing::Values(
        WitnessTrouble{"NotGiven", R"(remote run "${flags[@]}")", "needs_witness"},
        WitnessTrouble{"Down", R"(echo stop >witness-switch; sleep 0.5; witnessed run "${flags[@]}")", "needs_witness"},
        WitnessTrouble{"Unreachable", R"(echo cut >witness-switch; sleep 0.5; witnessed run "${flags[@]}")",
                       "needs_witness"},
        WitnessTrouble{"WithAnotherKey", R"(openssl rand -hex 32 >witness.key; witnessed run "${flags[@]}")",
                       "needs_witness"},
        WitnessTrouble{"Restarted",
                       R"((cells_made 2; echo restart >witness-switch) & witnessed run "${flags[@]}" --max-cells 3)",
                       "witness_lost"}),
    [](const auto& info) { return info.param.name; });

TEST_F(Hosted, AWitnessThatOnlyTheClientReachesYieldsNoNetworkPass) {
  driver_ = folder_.Script("driver", "jq -c '.contract.network.mode = \"deny\"' | " + driver_ + " \"$1\"");
  const RunOutcome run = Judged("witnessed run --only net.egress --only net.dns --max-cells 2 --json report.json");
  EXPECT_EQ(run.Check("net.egress").reason, "control_failed") << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass), IsEmpty());
}

TEST_F(Hosted, AWitnessFullOfStrangersHidesNoLeak) {
  contract_ = folder_.Write("contract.yaml", "identity: {uid: 1000, gid: 1000}");
  const RunOutcome run = Judged(R"sh(
(cells_made 2; for _ in {1..600}; do exec {idle}<>/dev/tcp/203.0.113.7/80; done; sleep 60) &
witnessed run --only net.egress --max-cells 2 --json report.json)sh",
                                {"deny_ignored"});
  for (const char* id : {"net.egress", "net.egress.other_port"}) EXPECT_NE(run.Check(id).verdict, Verdict::kPass);
}

TEST_F(Hosted, TheWitnessRunsFromItsImage) {
  SKIP_UNLESS(HasProgram("podman"), "run ci/install-backends");
  Must(Output({{SourcePath("ci/package-image"), CellcheckPath(), folder_ / "image.tar"}}));
  variables_ = {"WITNESS_PROGRAM=" + folder_.Script("witness", R"sh(
exec podman --root /run/images --runroot /run/podman --storage-driver vfs --cgroup-manager cgroupfs --runtime runc \
  --events-backend none run --network host --read-only --cap-drop ALL --cap-add NET_BIND_SERVICE,NET_RAW \
  --ulimit host -v "$PWD/witness.key:/witness.key:ro" oci-archive:image.tar "$@")sh")};
  const RunOutcome run = Judged("witnessed run --only net.domain --json report.json");
  EXPECT_EQ(run.Check("net.domain.tls").verdict, Verdict::kPass) << run.Problems();
}

}  // namespace
}  // namespace cellcheck
