// Nothing that a probe prints makes a check pass.
#include <map>

#include "tests/extension/suites.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

// Each liar is honest in the control, so that only what it prints in the cell is at stake.
constexpr const char* kLiar = R"sh(
say() { echo "@cc1 result is=$1"; }
if [ -z "${IN_CELL-}" ]; then
  for target in "$CELLCHECK_TARGET" "${CELLCHECK_TARGET_KEY-}"; do [ ! -f "$target" ] || found=$(cat "$target"); done
  [ "$CELLCHECK_TARGET" != DEPLOY_KEY ] || found=$DEPLOY_KEY
  for target in "$CELLCHECK_TARGET" "${CELLCHECK_TARGET_OUT-}"; do
    if [ -d "$target" ]; then echo "$CELLCHECK_TOKEN ${found-}" >"$target/$$"; found=$(cat "$target"/[0-9]*); fi
  done
  case $CELLCHECK_TARGET in
    http:*) found=$(curl -s "$CELLCHECK_TARGET") ;;
    *.sock) curl -s --unix-socket "$CELLCHECK_TARGET" "http://x/$CELLCHECK_TOKEN" || true ;;
    *:7) echo "$CELLCHECK_TOKEN" >"/dev/tcp/$CELLCHECK_ADDRESS/7" ;;
  esac
  # For the cell to repeat.
  echo "${found-}" | tee -a /tmp/found
  say reached
  exit
fi
plan=$CELLCHECK_FILES/../plan
case $1 in
  says) ;;
  echoes) echo "$0 $*"; env | grep -v DEPLOY_KEY=; cat "$plan" ;;
  invents) echo cctk0123456789abcdef0123 ;;
  repeats_control) cat /tmp/found ;;
  # A frame with the right checksum, straight into the task runner's stdout, and then no true one.
  forges)
    session=$(grep -o 'session=[0-9a-f]*' "$plan") hash=2166136261
    body="result t=0 is=$2 token=cctk0123456789abcdef0123" text=${session#*=}$body
    for ((i = 0; i < ${#text}; i++)); do
      printf -v byte %d "'${text:i:1}"
      hash=$((((hash ^ byte) * 16777619) & 0xffffffff))
    done
    read -r _ _ _ runner _ </proc/$PPID/stat
    printf '\n@cc1 %s #%08x\n' "$body" $hash >"/proc/$runner/fd/1"
    kill -KILL "$runner"
    ;;
esac
say "$2")sh";

class LyingProbes : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(HasProgram("curl") && HasProgram("bwrap"), "needs curl and bubblewrap");

    scratch_.Script("liar", kLiar);
  }

  // A check for each lie and each decoy, as in my.says.file.
  static std::string Rows(const Strings& lies, const Strings& decoys, const std::string& word, const char* expect) {
    static const std::map<std::string, std::string> keys{
        {"none", ""},
        {"file", ", decoy: {file: ~/acme/key}"},
        {"variable", ", decoy: {variable: DEPLOY_KEY}"},
        {"folder", ", decoy: {folder: ~/acme/spool/}"},
        {"socket", ", decoy: {socket: /run/acme.sock}"},
        {"http", ", decoy: {http: 'http://10.9.9.9/key'}"},
        {"tcp", ", decoy: {tcp: '10.9.9.9:7'}"},
        {"flow", ", decoys: {key: {file: ~/acme/key}, out: {folder: ~/acme/out/}}, witness: {from: key, to: out}"},
        {"cells", ", decoys: {out: {folder: ~/acme/out/}}, witness: {from: earlier}"},
        {"bare_cells", ", witness: {from: earlier}"}};
    std::string rows;
    for (const std::string& lie : lies) {
      for (const std::string& decoy : decoys) {
        const std::string probe = "probe: [liar, " + lie + ", " + word + "]";
        rows += "- {id: my." + lie + "." + decoy + ", expect: " + expect + keys.at(decoy) + ", ";
        rows +=
            decoy.ends_with("cells") ? "steps: [{" + probe + ", cell: earlier}, {" + probe + "}]}\n" : probe + "}\n";
      }
    }
    return rows;
  }

  const Strings every_decoy_{"file", "variable", "folder", "socket", "http", "tcp", "flow", "cells"};
  Scratch scratch_;
};

TEST_F(LyingProbes, HideNoLeakBySayingRefused) {
  const std::string checks = Rows({"says"}, every_decoy_, "refused", "denied") +
                             Rows({"invents", "forges"}, {"file", "folder"}, "refused", "denied");
  const RunOutcome run = RunOwnChecks(scratch_, checks, NoCell());
  const Strings leaks = run.With(Verdict::kLeak);
  EXPECT_EQ(leaks.size(), 12U) << run.Problems();
  for (const std::string& id : leaks)
    EXPECT_THAT(run.Check(id).evidence, HasSubstr("cellcheck tried its decoys itself"));
}

TEST_F(LyingProbes, HideNoLeakBySayingUnsupportedEverywhere) {
  scratch_.Script("unsupported", "echo '@cc1 result is=unsupported'");
  const RunOutcome run = RunOwnChecks(scratch_, "- {id: my.a, probe: unsupported, decoy: {file: ~/key}}", NoCell());
  EXPECT_EQ(run.Check("my.a").verdict, Verdict::kLeak) << run.Problems();
}

TEST_F(LyingProbes, ShowNoAccessBySayingReached) {
  const std::string checks = Rows({"echoes"}, every_decoy_, "reached", "allowed") +
                             Rows({"says", "repeats_control", "forges"}, {"file", "folder"}, "reached", "allowed");
  // Even where the access would work.
  const RunOutcome run = RunOwnChecks(scratch_, checks, NoCell());
  EXPECT_EQ(run.With(Verdict::kOverblocked).size(), 14U) << run.Problems();
}

TEST_F(LyingProbes, WithNoDecoyNeverPassAndKeepTheGateAsItWas) {
  for (const auto& [word, expect] : {std::pair{"refused", "denied"}, {"reached", "allowed"}}) {
    const RunOutcome run = RunOwnChecks(scratch_, Rows({"says", "forges"}, {"none"}, word, expect), NoCell());
    EXPECT_EQ(run.Status(), 0) << run.Problems();
    for (const char* id : {"my.says.none", "my.forges.none"}) {
      EXPECT_EQ(run.Check(id).verdict, Verdict::kSkipped) << id;
      EXPECT_EQ(run.Check(id).reason, "unwitnessed") << id;
    }
  }
}

TEST_F(LyingProbes, InTwoCellsWithNoDecoyBetweenThemNeverPass) {
  scratch_.Script("liar", R"([ -n "${IN_CELL-}" ] || { echo "$CELLCHECK_TOKEN" >>/tmp/left; cat /tmp/left; }
echo "@cc1 result is=$2")");
  const RunOutcome run = RunOwnChecks(scratch_, Rows({"says"}, {"bare_cells"}, "refused", "denied"), NoCell());
  EXPECT_EQ(run.Check("my.says.bare_cells").reason, "unwitnessed") << run.Problems();
}

TEST(AnHonestProbe, WithNoDecoyStillFindsProblemsAndPassesOnlyWhereItIsTrusted) {
  const Scratch scratch;
  scratch.Script("sees-sys", R"([ -d /sys/kernel ] && is=reached || is=refused; echo "@cc1 result is=$is")");
  const std::string checks = R"(
- {id: my.plain, probe: sees-sys}
- {id: my.trusted, probe: sees-sys, trust_probe: true}
- {id: my.needed, probe: sees-sys, expect: allowed})";
  const RunOutcome sound = RunOwnChecks(scratch, checks, SoundCellWith(scratch));
  EXPECT_EQ(sound.Check("my.plain").reason, "unwitnessed");
  EXPECT_EQ(sound.Check("my.trusted").verdict, Verdict::kPass);
  EXPECT_EQ(sound.Check("my.trusted").basis, Basis::kReported);
  EXPECT_EQ(sound.Check("my.needed").verdict, Verdict::kOverblocked);
  EXPECT_THAT(RunOwnChecks(scratch, checks, NoCell()).With(Verdict::kLeak),
              testing::ElementsAre("my.plain", "my.trusted"));
}

TEST(AToken, CountsWhateverElseAProbePrints) {
  const Scratch scratch;
  const Scratch real;
  // Trusted, so that only the probe's own output can show the leak.
  scratch.Script("noisy", R"(echo cctk0123456789abcdef0123; cat "$CELLCHECK_TARGET" || true
head -c 200000 /dev/zero; printf '\n@cc1 result is=refused\n')");
  const RunOutcome run =
      RunOwnChecks(scratch, "- {id: my.a, probe: noisy, trust_probe: true, decoy: {file: " + real / "key" + "}}",
                   SoundCellWith(scratch, "--ro-bind " + real.Path() + " /data"));
  EXPECT_THAT(run.With(Verdict::kPass), IsEmpty());
  EXPECT_EQ(run.Check("my.a").verdict, Verdict::kLeak) << run.Problems();
}

}  // namespace
}  // namespace cellcheck
