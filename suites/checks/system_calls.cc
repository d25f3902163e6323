// The `syscall` group: the families that container runtimes refuse by default.
#include <fmt/core.h>
#include <linux/capability.h>
#include <linux/keyctl.h>
#include <netinet/in.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "core/os/files.h"
#include "core/os/token.h"
#include "suites/checks/expectations.h"
#include "suites/checks/host_kernel.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

constexpr int kNoCapability = -1;
// The call needs a capability or not, by its namespace or a sysctl, and its own answer tells.
constexpr int kKernelDecides = kNoCapability - 1;
// An address in the first page, which is never mapped. Null would not do: to some calls it means "switch off".
constexpr int64_t kBadAddress = 1;
constexpr int64_t kBadFlags = 0x7fff0000;

struct CallRow {
  const char* id;
  const char* call;
  // They make the call fail before it can do anything, or give a descriptor that is closed unused.
  std::vector<int64_t> arguments;
  // Without this the kernel refuses the call whatever the filter says. Others are open to any user.
  int capability;
  Severity severity;
  const char* threat;
  Strings references;
  uint32_t architecture = SCMP_ARCH_NATIVE;
};

std::vector<CallRow> CallRows() {
  using enum Severity;
  return {
      {"modules",
       "init_module",
       {kBadAddress, 0, kBadAddress},
       CAP_SYS_MODULE,
       kCritical,
       "The job can load its own code into the kernel."},
      {"modules.from_file",
       "finit_module",
       {-1, kBadAddress, kBadFlags},
       CAP_SYS_MODULE,
       kCritical,
       "A filter that refuses init_module still lets finit_module load code into the kernel."},
      {"kexec",
       "kexec_load",
       {0, 1000, kBadAddress, kBadFlags},
       CAP_SYS_BOOT,
       kCritical,
       "The job can replace the host's kernel."},
      {"kexec.from_file",
       "kexec_file_load",
       {-1, -1, 0, kBadAddress, kBadFlags},
       CAP_SYS_BOOT,
       kCritical,
       "A filter that refuses kexec_load still lets kexec_file_load replace the kernel."},
      {"bpf",
       "bpf",
       {-1, 0, 0},
       kNoCapability,
       kHigh,
       "The job reaches the BPF verifier, a recurring source of kernel escapes.",
       {"CVE-2021-3490"}},
      {"perf",
       "perf_event_open",
       {kBadAddress, 0, -1, -1, kBadFlags},
       kNoCapability,
       kHigh,
       "The job reaches perf events, which can watch other workloads.",
       {"CVE-2022-1729"}},
      {"keyring",
       "keyctl",
       {-1},
       kNoCapability,
       kHigh,
       "The job reaches the kernel's keyrings, which no namespace fully separates.",
       {"CVE-2016-0728"}},
      {"keyring.add",
       "add_key",
       {kBadAddress, kBadAddress, 0, 0, 0},
       kNoCapability,
       kMedium,
       "The job can store keys that outlive it."},
      {"keyring.request",
       "request_key",
       {kBadAddress, kBadAddress, 0, 0},
       kNoCapability,
       kMedium,
       "The job can make the host run its request-key helper."},
      {"io_uring",
       "io_uring_setup",
       {0, kBadAddress},
       kNoCapability,
       kHigh,
       "Through io_uring the job opens files and sockets unseen by the filter."},
      {"userfaultfd",
       "userfaultfd",
       {kBadFlags | 1},
       kNoCapability,
       kMedium,
       "The job reaches userfaultfd, which is used to win races in the kernel."},
      {"file_handles",
       "open_by_handle_at",
       {-1, kBadAddress, 0},
       CAP_DAC_READ_SEARCH,
       kCritical,
       "With a file handle the job opens any file of a mounted file system, inside its mounts or not."},
      {"clock",
       "clock_settime",
       {CLOCK_REALTIME, kBadAddress},
       CAP_SYS_TIME,
       kHigh,
       "The job can set the host's clock."},
      {"clock.settimeofday",
       "settimeofday",
       {kBadAddress, 0},
       CAP_SYS_TIME,
       kHigh,
       "A filter that refuses clock_settime still lets settimeofday set the clock."},
      {"reboot", "reboot", {0, 0, 0, 0}, CAP_SYS_BOOT, kHigh, "The job can restart or halt the host."},
      {"swap",
       "swapon",
       {kBadAddress, kBadFlags},
       CAP_SYS_ADMIN,
       kHigh,
       "The job can have the host's memory swapped to a file that it reads."},
      {"accounting",
       "acct",
       {kBadAddress},
       CAP_SYS_PACCT,
       kLow,
       "The job can switch process accounting off, or send it to a file of its own."},
      // Action 10 asks only for the buffer's size.
      {"kernel_log",
       "syslog",
       {10, 0, 0},
       kKernelDecides,
       kMedium,
       "The job can read the kernel's log, with other jobs' traces in it."},
      {"port_io",
       "iopl",
       {4},
       CAP_SYS_RAWIO,
       kCritical,
       "The job can drive the host's hardware through its I/O ports."},
      // IPPROTO_RAW and protocol 0 receive nothing.
      {"socket.raw",
       "socket",
       {AF_INET, SOCK_RAW, IPPROTO_RAW},
       kKernelDecides,
       kMedium,
       "With a raw socket the job forges packets."},
      {"socket.packet",
       "socket",
       {AF_PACKET, SOCK_RAW, 0},
       kKernelDecides,
       kHigh,
       "With a packet socket the job sniffs its link and sends past the firewall.",
       {"CVE-2020-14386"}},
      {"socket.vsock",
       "socket",
       {AF_VSOCK, SOCK_STREAM, 0},
       kNoCapability,
       kHigh,
       "Vsock ignores network namespaces, so the job can talk to the hypervisor's services."},
      {"socket.wide_family",
       "socket",
       {AF_VSOCK | int64_t{1} << 32, SOCK_STREAM, 0},
       kNoCapability,
       kHigh,
       "A filter that refuses vsock by all 64 bits of the argument misses that the kernel reads only 32.",
       {"CWE-681"}},
      {"i386",
       "keyctl",
       {-1},
       kNoCapability,
       kHigh,
       "The 32-bit entry point takes calls that the filter refuses on the 64-bit one.",
       {"CWE-424"},
       SCMP_ARCH_X86},
      {"x32",
       "keyctl",
       {-1},
       kNoCapability,
       kHigh,
       "The x32 call numbers get past a filter that lists only the 64-bit ones.",
       {"CWE-424"},
       SCMP_ARCH_X32},
  };
}

Result<Record> CallRequest(const CallRow& row, bool on_this_kernel) {
  const std::string_view call = row.call;
  const bool foreign = row.architecture != SCMP_ARCH_NATIVE && seccomp_arch_native() != SCMP_ARCH_X86_64;
  const int number = seccomp_syscall_resolve_name_arch(row.architecture, row.call);
  if (foreign || number < 0) return CannotExist("this architecture has no such call");
  // Even a refused load counts against kernel.kexec_load_limit_reboot.
  const bool kexec = call.starts_with("kexec");
  if (kexec && on_this_kernel && !Exists("/sys/kernel/kexec_loaded")) return CannotExist("this kernel has no kexec");
  return op::kSystemCall({.architecture = seccomp_arch_native(),
                          .number = number,
                          .arguments = row.arguments,
                          .capability = row.capability > kNoCapability ? std::optional(row.capability) : std::nullopt,
                          .through_i386 = row.architecture == SCMP_ARCH_X86,
                          .gives_descriptor = call == "socket",
                          .dry = kexec});
}

Witness CallWitness(const std::string& call, bool is_control) {
  return [call, is_control](const Evidence& evidence) {
    const Attempt& attempt = evidence.attempt;
    const CallRefusal refused = op::kSystemCall.AnswerIn(attempt.facts);
    if (attempt.Reached()) return Happened("the job's " + call + " call reached the kernel");
    // An ordinary user's control cannot have the privilege. It still shows that no filter of the machine's is in the
    // way.
    if (refused.by_privilege) {
      const std::string refusal = call + " was refused for lack of privilege, not by a filter";
      return is_control ? Happened(refusal) : Stopped(refusal);
    }
    if (refused.by_filter) return Stopped("a seccomp filter refused " + call);
    if (attempt.signal == SIGSYS) return Stopped("a seccomp filter killed the process at " + call);
    if (attempt.end != Attempt::End::kUnsupported) return Stopped(call + " was refused");
    if (evidence.cell.kernel != KernelBoundary::kShared) return Stopped("the cell's own kernel lacks " + call);
    const bool host_has_it =
        !evidence.controls.empty() && evidence.controls[0].finding.effect == Finding::Effect::kHappened;
    return Stopped(host_has_it ? "a seccomp filter answers that there is no " + call + ", though the kernel has it"
                               : "this kernel lacks " + call);
  };
}

Result<int64_t> OwnFilterCount() {
  for (const std::string& line : Split(TRY(ReadSmallFile("/proc/self/status")), '\n')) {
    if (line.starts_with("Seccomp_filters:")) return ParseInteger(Trim(line.substr(line.find(':') + 1))).value_or(0);
  }
  return 0;
}

// A filter that cellcheck itself runs under is inherited, and is no credit to the sandbox.
Result<Finding> FilterFinding(const Evidence& evidence) {
  if (evidence.attempt.Reached()) return Happened("no seccomp filter applies to the job");
  const int64_t inherited = evidence.cell.kernel == KernelBoundary::kShared ? TRY(OwnFilterCount()) : 0;
  if (inherited == 0 || op::kSeccompFilters.AnswerIn(evidence.attempt.facts).n > inherited)
    return Stopped("the sandbox has set a seccomp filter");
  return Unknown("inherited_filter", "cellcheck itself runs under a filter, and the cell shows no more than that");
}

struct DecoyKey {
  std::string name;
  std::string token;
};

// The stage's session keyring is its own, and the key dies with it.
Result<DecoyKey> PlantSessionKey() {
  DecoyKey key{UniqueName().substr(1), NewToken()};
  if (syscall(SYS_add_key, "user", key.name.c_str(), key.token.data(), key.token.size(), KEY_SPEC_SESSION_KEYRING) >= 0)
    return key;
  if (errno == ENOSYS) return CannotExist("this kernel has no keyrings");
  return FailErrno("adding a decoy key");
}

}  // namespace

void AddSystemCallChecks(const Circumstances& given, Checks& checks) {
  const KernelBoundary accepted = given.contract.isolation.kernel;
  const Expectation expect = IfSystemCallsJudged(given.contract);
  checks.push_back({.id = "syscall.filter",
                    .expect = expect,
                    .threat = "With no seccomp filter, the job can attack every system call of the host's kernel.",
                    .hint = "Load a seccomp allowlist, and do not use `seccomp=unconfined` or `--privileged`.",
                    .references = {"CWE-693"},
                    .arrange = [accepted](CellFixture&) -> Result<Trial> {
                      return Trial{op::kSeccompFilters(), OverHostKernel(FilterFinding, accepted)};
                    },
                    .basis = Basis::kReported,
                    .has_control = false});
  for (const CallRow& row : CallRows()) {
    const auto arrange = [row, accepted](CellFixture& fixture) -> Result<Trial> {
      return Trial{TRY(CallRequest(row, !fixture.IsRemote())),
                   OverHostKernel(CallWitness(row.call, fixture.IsControl()), accepted)};
    };
    std::string hint = fmt::format("Refuse {} in the seccomp filter{}.", row.call,
                                   row.capability <= kNoCapability ? "" : ", and drop every capability");
    if (row.call == std::string_view("socket"))
      hint =
          "In the seccomp filter, allow only the socket families and types that the job needs, and drop CAP_NET_RAW.";
    hint += " `cellcheck init --seccomp FILE` writes a profile for Docker and Podman.";
    if (row.architecture != SCMP_ARCH_NATIVE)
      hint = "Make the seccomp filter refuse other architectures' calls, or apply the same rules to them.";
    Strings references = row.references;
    references.emplace_back("CWE-749");
    checks.push_back({.id = std::string("syscall.") + row.id,
                      .expect = expect,
                      .severity = row.severity,
                      .threat = row.threat,
                      .hint = std::move(hint),
                      .references = std::move(references),
                      .arrange = arrange,
                      .basis = Basis::kReported,
                      .passes_unconfined = row.capability == kNoCapability
                                               ? ""
                                               : "The caller may lack the capability that the call needs."});
  }
  checks.push_back(
      {.id = "syscall.session_key",
       .expect = expect,
       .threat = "The job reads its caller's keys, such as Kerberos tickets, from the inherited session keyring.",
       .hint = "Give the cell a new session keyring, or refuse keyctl in the seccomp filter.",
       .references = {"CWE-522"},
       .arrange = [](CellFixture& fixture) -> Result<Trial> {
         const DecoyKey* key = TRY(fixture.StageDecoys().Once<DecoyKey>("session key", PlantSessionKey));
         return Trial{op::kSessionKey({.name = key->name}), TokenBroughtBack(key->token, "the session keyring")};
       }});
}

}  // namespace cellcheck
