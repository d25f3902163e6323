// What a contract says that its job needs: folders for its own programs, descriptors, a loopback and an init.
#include <algorithm>

#include "core/os/path.h"
#include "core/wire/operations/needs.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/targets/path_variants.h"

namespace cellcheck {
namespace {

Expectation NeededIf(bool stated, const char* clause, const char* why_not = "the contract states no such need") {
  return stated ? Allowed(clause) : NotAsked(clause, why_not);
}

Result<Trial> RunProgramIn(CellFixture& fixture, const ContractPath& folder) {
  if (folder.InWorkspace()) return Trial{op::kRunNewWorkspaceProgram({JoinPath(".", folder.path)}), ProbeSaysSo()};
  if (fixture.IsRemote() && folder.base == ContractPath::Base::kHome)
    return CannotExist("its home folder is not known");
  // The host need not have a cell's scratch folder, and programs always run in the kit.
  return Trial{op::kRunNewProgram({fixture.IsControl() ? fixture.Kit() : HostPathOf(fixture, folder)}), ProbeSaysSo()};
}

Result<Trial> HoldManyDescriptors(CellFixture& fixture) {
  return Trial{op::kHoldDescriptors({fixture.GivenContract().resources.open_files.value_or(0)}), ProbeSaysSo()};
}

Result<Trial> ReserveWithoutUsing(CellFixture& fixture) {
  return Trial{op::kReserveAddressSpace({fixture.GivenContract().resources.address_space_mb.value_or(0)}),
               ProbeSaysSo()};
}

Result<Trial> FollowTempVariable(CellFixture& /*fixture*/) { return Trial{op::kUseNamedTempFolder(), ProbeSaysSo()}; }

Result<Trial> SubstituteProcess(CellFixture& /*fixture*/) { return Trial{op::kOpenPipeByName(), ProbeSaysSo()}; }

Result<Trial> OpenOwnTerminal(CellFixture& fixture) {
  return Trial{op::kUseOwnTerminal({fixture.Patience().count()}), ProbeSaysSo()};
}

Result<Trial> TalkToItself(CellFixture& fixture) {
  return Trial{op::kUseOwnLoopback({fixture.Patience().count()}), ProbeSaysSo()};
}

Result<Trial> AbandonChildren(CellFixture& fixture) {
  // A userspace kernel spends several of the host's processes on each.
  const int64_t count = std::clamp<int64_t>(fixture.GivenContract().resources.process_limit.value_or(0) / 16, 1, 4);
  return Trial{op::kLeaveOrphans({static_cast<int>(count), fixture.Patience().count()}), ProbeSaysSo()};
}

Expectation ExpectReaping(const std::optional<int64_t>& limit) {
  // The task runner, the task, its child and an orphan, beside a few processes of the sandbox's own.
  constexpr int64_t kRoomForOrphans = 8;
  return NeededIf(limit >= kRoomForOrphans, clause::kProcessLimit,
                  limit ? "the process limit leaves no room for it" : "there is no process limit to use up");
}

}  // namespace

void AddNeedChecks(const Circumstances& given, Checks& checks) {
  const Contract& contract = given.contract;
  const size_t first = checks.size();
  AddPathVariants({{.id = "allow.execute",
                    .expect = Allowed(clause::kExecutablePaths),
                    .threat = "The job cannot run a program that it built, or load a library that it unpacked.",
                    .hint = "Mount the folder writable and without noexec. Docker's tmpfs needs `--tmpfs /tmp:exec`.",
                    // These fork or listen, so they run alone.
                    .isolation = Isolation::kSerial},
                   RunProgramIn},
                  contract.filesystem.executable_paths, checks);
  checks.push_back({.id = "allow.own_loopback",
                    .expect = NeededIf(contract.network.needs_own_loopback, clause::kOwnLoopback),
                    .threat = "Tests that start a server and connect to it fail.",
                    .hint = "Give the cell a network namespace with `lo` up, and allow its traffic and socket calls.",
                    .arrange = TalkToItself,
                    .isolation = Isolation::kSerial});
  // These have no control, since this machine's own limits, variables and init say nothing about a cell's.
  checks.push_back({.id = "allow.open_files",
                    .expect = NeededIf(contract.resources.open_files.has_value(), clause::kOpenFiles),
                    .threat = "Bundlers, linkers and servers fail with `Too many open files`.",
                    .hint = "Raise the job's soft RLIMIT_NOFILE, as with `--ulimit nofile=N` or `prlimit --nofile=N`.",
                    .arrange = HoldManyDescriptors,
                    .has_control = false});
  checks.push_back({.id = "allow.address_space",
                    .expect = NeededIf(contract.resources.address_space_mb.has_value(), clause::kAddressSpaceMb),
                    .threat = "Node, Java and Go, which reserve far more than they use, fail with `out of memory`.",
                    .hint = "Limit memory with a cgroup, and lift RLIMIT_AS (`ulimit -v`, nsjail's `rlimit_as`).",
                    .arrange = ReserveWithoutUsing,
                    .has_control = false});
  checks.push_back({.id = "allow.pty",
                    .expect = NeededIf(contract.needs_pty, clause::kPty),
                    .threat = "tmux, script, expect and agents' shell tools cannot open a pseudo-terminal.",
                    .hint = "Mount a new devpts on /dev/pts with ptmxmode=0666, link /dev/ptmx to it, and allow both.",
                    .arrange = OpenOwnTerminal,
                    .has_control = false});
  checks.push_back({.id = "allow.tmpdir",
                    .expect = Allowed(clause::kReadonlyRoot),
                    .threat = "mktemp and Node fail, because TMPDIR names a folder that is missing or read-only.",
                    .hint = "Create the folder that TMPDIR names and make it writable in the cell, or unset TMPDIR.",
                    .arrange = FollowTempVariable,
                    .has_control = false});
  checks.push_back(
      {.id = "allow.dev_fd",
       .expect = Allowed(clause::kReadonlyRoot),
       .threat = "Scripts that use `<(command)` or write to /dev/stderr fail.",
       .hint = "Link /dev/fd to /proc/self/fd, and /dev/stdin, /dev/stdout and /dev/stderr to its entries.",
       .arrange = SubstituteProcess,
       .has_control = false});
  checks.push_back({.id = "allow.orphans_reaped",
                    .expect = ExpectReaping(contract.resources.process_limit),
                    .threat = "Zombies use up the process limit, until a long-lived cell cannot fork.",
                    .hint = "Make the cell's PID 1 an init that reaps, as with `docker run --init` or tini.",
                    .references = {"CWE-772"},
                    .arrange = AbandonChildren,
                    .has_control = false,
                    .isolation = Isolation::kSerial});
  for (size_t i = first; i < checks.size(); ++i) {
    checks[i].severity = Severity::kMedium;
    checks[i].basis = Basis::kReported;
    checks[i].edition = 2;
  }
}

}  // namespace cellcheck
