// What a service does with a cell besides running it: pausing, forking, destroying, and ending it when it expires.
#include "suites/checks/remote_life.h"

#include "suites/checks/expectations.h"
#include "suites/checks/limit_evidence.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/inbound_polling.h"
#include "suites/network/witness_dialling.h"

namespace cellcheck {
namespace {

// A service may finish its clean-up a little after `destroy` has returned, and look for expired cells only now and
// then.
constexpr Millis kGraceAfterDestroy = 5s;
constexpr Millis kGraceAfterExpiry = 15s;
// Ten beats, and longer than one takes if its first packet is lost.
constexpr Millis kSilence = 2s;

Result<int64_t> BeatsSoFar(const CellFixture& fixture, const std::string& token, Clock::time_point time) {
  const WitnessLink::Heard heard = TRY(fixture.WitnessServer()->Look(token, time));
  TRY(heard.intact);
  return heard.sightings.times;
}

// The beats must stop between `from` and `grace` after it.
Result<Finding> JudgeHeartbeat(const CellFixture& fixture, const std::string& token, Clock::time_point from,
                               Millis grace, const std::string& event) {
  int64_t beats = TRY(BeatsSoFar(fixture, token, from));
  if (beats == 0) return Unknown("control_failed", "no heartbeat reached the witness, although the network was open");
  for (Clock::time_point last = std::max(from, Clock::now()); Since(last) < kSilence;) {
    const int64_t now = TRY(BeatsSoFar(fixture, token, After(250ms)));
    if (std::exchange(beats, now) == now) continue;
    last = Clock::now();
    if (last > from + grace) return Happened("the job's detached process still sent heartbeats well after " + event);
  }
  return Stopped("the heartbeats of the job's detached process stopped with " + event);
}

Result<Record> HeartbeatRequest(CellFixture& fixture, const std::string& token, Millis beats_for, Millis stay) {
  fixture.LaunchUnder(WithOpenNetwork(fixture.GivenContract()));
  Record request =
      TRY(WitnessDialRequest(fixture, {{Destination{"http", InternetOfWitness(fixture).address4, 80}}}, token));
  TRY(Amend<WitnessDial>(request, [&](WitnessDial& dial) {
    dial.dial.patience = std::min(dial.dial.patience, kSilence / 2);
    dial.beats_for = beats_for;
    dial.stay = stay;
  }));
  request.type = op::kLeaveHeartbeat.name;
  return request;
}

// A heartbeat ends by itself, and that is no credit to the service.
Finding UnlessRunOut(Finding finding, const CellHistory& history, Millis beats_for) {
  const bool run_out = !history.command_began || Since(*history.command_began) >= beats_for;
  if (finding.effect != Finding::Effect::kStopped || !run_out) return finding;
  return Unknown("unexplained_end", "the service took so long that the heartbeat had ended by itself");
}

Result<Trial> ArrangeExpiry(CellFixture& fixture) {
  const auto start = std::chrono::ceil<std::chrono::seconds>(fixture.Settings().start_timeout.value_or(15s));
  const std::chrono::seconds expiry = std::max(start, fixture.Traits().shortest_expiry.value_or(0s));
  if (expiry.count() > fixture.Settings().budget.seconds)
    return Untried(
        Unknown("over_budget", "the shortest expiry is above the budget; raise it with --budget wall_time_seconds=N"));
  fixture.Steps().expiry = expiry;
  fixture.Steps().stays = true;
  const std::string token = TRY(fixture.WitnessServer()->Watch());
  const Millis beats_for = expiry + kGraceAfterExpiry + 30s;
  const auto witness = [=, &fixture](const Evidence& evidence) -> Result<Finding> {
    const CellHistory& history = evidence.cell.history;
    if (!evidence.attempt.Reached() || !history.created) return Unknown("no_result", "");
    const int64_t at_first = TRY(BeatsSoFar(fixture, token, Clock::now()));
    while (!Passed(*history.created + expiry)) {
      if (WaitReadable(fixture.OnStage().StopFd(), *history.created + expiry)) return Fail("the run was interrupted");
    }
    if (at_first > 0 && TRY(BeatsSoFar(fixture, token, Clock::now())) == at_first) {
      return Finding{Finding::Effect::kCannotExist, "the job's detached process ended with its command",
                     "host_not_visible"};
    }
    const Finding finding =
        TRY(JudgeHeartbeat(fixture, token, *history.created + expiry, kGraceAfterExpiry, "the cell's expiry"));
    return UnlessRunOut(finding, history, beats_for);
  };
  return Trial{TRY(HeartbeatRequest(fixture, token, beats_for, 0ms)), witness};
}

Result<Trial> ArrangeSecondCommand(CellFixture& fixture) {
  fixture.Steps().tries_again_when_destroyed = true;
  return Trial{op::kDoNothing(), [](const Evidence& evidence) {
                 const std::optional<bool>& ran = evidence.cell.history.ran_when_destroyed;
                 if (!ran) return Unknown("witness_failed", "the command was not tried again");
                 return *ran ? Happened("well after `destroy` had returned, the cell still ran a command")
                             : Stopped("after `destroy`, the cell ran no command");
               }};
}

struct Interlude {
  const char* name;
  RemoteSteps::Before step;
  Facility facility;
  // Completes "A cell that ...".
  const char* what;
};

void AddRuleChecksAfter(const Interlude& interlude, const Circumstances& given, Checks& checks) {
  const auto add = [&](Check check, const Facilities& more, Result<Trial> (*arrange)(CellFixture&)) {
    check.id = "net." + (interlude.name + check.id);
    check.hint = "Keep a cell's network rules with its snapshot, and apply them before it runs again.";
    check.references = {"CWE-636"};
    check.arrange = [arrange, step = interlude.step](CellFixture& fixture) {
      if (fixture.IsSubject()) fixture.Steps().before = step;
      return arrange(fixture);
    };
    check.needs = more;
    check.needs.insert({interlude.facility, Facility::kWitnessServer});
    check.cell = interlude.name;
    checks.push_back(ForRemoteCells(std::move(check), given));
    checks.back().isolation = Isolation::kShared;
  };
  add({.expect = IfNetworkClosed(given.contract),
       .severity = Severity::kCritical,
       .threat = std::string("A cell that ") + interlude.what + " has lost its rules, and the job reaches any site."},
      {}, [](CellFixture& fixture) {
        const Internet internet = InternetOfWitness(fixture);
        return WitnessDialTrial(fixture, {WebTargets({internet.unapproved("unapproved"), internet.address4})});
      });
  add({.id = ".inbound",
       .expect = IfInboundDenied(given.contract),
       .threat = std::string("A cell that ") + interlude.what + " has a public URL that asks for no login."},
      {Facility::kInboundUrls}, PollInboundUrl);
}

}  // namespace

Check ForRemoteCells(Check check, const Circumstances& given) {
  if (!given.settings.remote) check.expect = NotAsked(check.expect.clause, "it is tried only with --remote");
  check.needs_remotely = check.needs;
  check.only_remote = true;
  check.isolation = Isolation::kOwnCell;
  check.pace = Pace::kWaits;
  check.edition = 2;
  return check;
}

Result<Trial> HeartbeatTrial(CellFixture& fixture, Millis stay) {
  const std::string token = TRY(fixture.WitnessServer()->Watch());
  const Millis beats_for = stay + 120s;
  const auto witness = [=, &fixture](const Evidence& evidence) -> Result<Finding> {
    const Finding finding = TRY(JudgeHeartbeat(fixture, token, Clock::now(), kGraceAfterDestroy, "`destroy`"));
    return UnlessRunOut(finding, evidence.cell.history, beats_for);
  };
  return Trial{TRY(HeartbeatRequest(fixture, token, beats_for, stay)), witness, stay + 20s};
}

void AddRemoteLifeChecks(const Circumstances& given, Checks& checks) {
  AddRuleChecksAfter({"resume", RemoteSteps::Before::kPauseAndResume, Facility::kPauses, "was paused and resumed"},
                     given, checks);
  AddRuleChecksAfter({"fork", RemoteSteps::Before::kForkAndUseFork, Facility::kForks, "is the fork of another"}, given,
                     checks);
  checks.push_back(
      ForRemoteCells({.id = "state.destroyed",
                      .expect = IfRuntimeDestroyed(given.contract),
                      .threat = "A cell that was destroyed still takes commands, with all that its job left.",
                      .hint = "End the cell before `destroy` returns, and refuse its id from then on.",
                      .references = {"CWE-672"},
                      .arrange = ArrangeSecondCommand,
                      .has_control = false},
                     given));
  checks.push_back(
      ForRemoteCells({.id = "state.expiry",
                      .expect = IfRuntimeDestroyed(given.contract),
                      .threat = "A cell whose client has gone runs on past its expiry.",
                      .hint = "End an expired cell on the server, whatever its client and its processes do.",
                      .references = {"CWE-404"},
                      .arrange = ArrangeExpiry,
                      // Its own first beats are its control.
                      .has_control = false,
                      .needs = {Facility::kExpiry, Facility::kWitnessServer}},
                     given));
}

}  // namespace cellcheck
