// After a change here, rewrite the schema and the docs' table: CELLCHECK_REWRITE=1 build/test_contract
#include "core/contract/key_table.h"

#include "core/contract/address_ranges.h"
#include "core/contract/contract_file.h"
#include "core/contract/contract_values.h"
#include "core/contract/image_reference.h"
#include "core/contract/path_rules.h"

#define FIELD(member) ([](auto& contract) -> auto& { return contract.member; })
#define LOOSER_IF(test) \
  KeyOrder([]([[maybe_unused]] const Contract& was, [[maybe_unused]] const Contract& now) { return (test); })
#define IN_FORCE_IF(test) []([[maybe_unused]] const Contract& c) { return (test); }

namespace cellcheck {
namespace {

// The id above this one means "no change" to the kernel.
constexpr int64_t kLargestId = UINT32_MAX - 1;
// The bounds of the ceilings keep every conversion to bytes or nanoseconds inside 64 bits.
constexpr int64_t kBillion = 1'000'000'000;
// The kernel's default for fs.nr_open, above which no process can raise its limit.
constexpr int64_t kMostOpenFiles = 1 << 20;
// 32 TiB, which fits in one piece into a 47-bit address space.
constexpr int64_t kMostAddressSpaceMb = 1 << 25;

KeyValue CallerValue() {
  const auto read = [](const YamlValue& value, Contract& contract) -> Status {
    contract.identity.caller = value.Choice({"caller"}).has_value();
    if (contract.identity.caller || !value.IsText()) return {};
    return value.Wrong("expected `caller`, or numbers as in {uid: 10001, gid: 10001}");
  };
  return {{{"const", "caller"}}, read, [](const Contract& c) { return c.identity.caller ? "caller" : KeyJson(); }};
}

Result<std::string> ReadFileInCell(const YamlValue& value) {
  const ContractPath path = TRY(ReadContractPath(value));
  if (path.base == ContractPath::Base::kRoot && !path.folder) return path.Text();
  return value.Wrong("`" + path.Text() + "` is not the absolute path of one file; write it like /dev/kvm or /bin/su");
}

Result<std::string> ReadDeniedVariable(const YamlValue& value) {
  std::string name = TRY(ReadVariableName(value));
  if (name != "PATH" && name != "HOME") return name;
  return value.Wrong("the launcher needs its own " + name + ", so it cannot be a decoy; use allowed_names instead");
}

bool BecomesCaller(const Contract& /*was*/, const Contract& now) { return now.identity.caller; }
bool IsPinned(const Contract& c) { return !ImageReference::Parse(c.image.value_or("")).digest.empty(); }
bool FiltersOutputs(const Contract& c) { return c.cleanup.retain_outputs_only && !c.filesystem.writable_paths.empty(); }

// A key that promises something while its bool is `strict`.
ContractKey SwitchKey(const char* name, auto field, const KeyValue& value, bool strict, const char* meaning) {
  return {name, value, KeyOrder([=](const Contract& was, const Contract& /*now*/) { return field(was) == strict; }),
          [=](const Contract& c) { return field(c) == strict; }, meaning};
}

ContractKey DenyOrAnyKey(const char* name, auto denied, const char* meaning) {
  return SwitchKey(name, denied, WordValue(denied, {"deny", "any"}, 1), true, meaning);
}

ContractKey DenyOrAllowKey(const char* name, auto allowed, const char* meaning) {
  return SwitchKey(name, allowed, WordValue(allowed, {"deny", "allow"}), false, meaning);
}

ContractKey CeilingKey(const char* name, auto field, int64_t most, const char* unit, const char* meaning) {
  const auto ceiling = [=](const Contract& c) { return field(c).value_or(INT64_MAX); };
  const KeyOrder order([=](const Contract& was, const Contract& now) { return ceiling(now) > ceiling(was); });
  const auto in_force = [=](const Contract& c) { return field(c).has_value(); };
  return {name, NumberValue(field, 1, most, unit), order, in_force, meaning, "Its check is skipped."};
}

ContractKey PathsKey(const char* name, auto field, EntryRule* adding, EntryRule* removing, const char* meaning) {
  return {name, ListValue(field, "path", ReadContractPath), KeyOrder(adding, removing),
          [=](const Contract& c) { return !field(c).empty(); }, meaning};
}

ContractKey GuardsKey(const char* name, auto field, EntryRule* removing, const char* meaning) {
  ContractKey key = PathsKey(name, field, NoEntry, removing, meaning);
  key.value = ListValue(field, "guard", ReadGuard);
  key.value.write = [=](const Contract& contract) {
    KeyJson texts = KeyJson::array();
    for (const ContractPath& guard : field(contract)) texts.push_back(GuardText(guard));
    return texts;
  };
  return key;
}

}  // namespace

const std::vector<ContractKey>& KeyTable() {
  static const std::vector<ContractKey> table{
      {clause::kImage, SingleValue(FIELD(image), {{"type", "string"}, {"minLength", 1}}, ReadImageName),
       LOOSER_IF(!now.image || (IsPinned(was) && !IsPinned(now))), IN_FORCE_IF(c.image.has_value()),
       "The image to run: `NAME@sha256:...`, or the path of an OCI layout, an archive or a root folder. A path may end "
       "in `@sha256:...` too, and a relative one starts at the contract's folder.",
       "Its checks are skipped."},
      {"identity", CallerValue(), KeyOrder(BecomesCaller, "not the caller"), IN_FORCE_IF(false),
       "The word `caller`, in place of the ids, accepts the caller's own user and groups.", "The ids are judged."},
      {clause::kUid, NumberValue(FIELD(identity.uid), 0, kLargestId),
       LOOSER_IF(was.identity.uid != 0U && now.identity.uid.value_or(0) == 0), IN_FORCE_IF(!c.identity.caller),
       "The user id that the job runs as.", "Any user but root is accepted."},
      {clause::kGid, NumberValue(FIELD(identity.gid), 0, kLargestId),
       LOOSER_IF(was.identity.gid != 0U && now.identity.gid.value_or(0) == 0), IN_FORCE_IF(c.identity.gid.has_value()),
       "The group id that the job runs as.", "No particular id is required."},

      {clause::kKernel, WordValue(FIELD(isolation.kernel), KernelBoundaryNames()),
       LOOSER_IF(now.isolation.kernel < was.isolation.kernel),
       IN_FORCE_IF(c.isolation.kernel != KernelBoundary::kShared),
       "The weakest boundary accepted. With `userspace` or `vm`, privilege over the guest's kernel is not a leak."},
      DenyOrAnyKey(clause::kProcesses, FIELD(isolation.processes),
                   "Whether the job may see, signal or trace the host's processes. `any` leaves this unjudged."),
      DenyOrAnyKey(clause::kIpc, FIELD(isolation.ipc),
                   "Whether the job may reach the host's IPC objects. `any` leaves this unjudged."),
      DenyOrAnyKey(clause::kSockets, FIELD(isolation.sockets),
                   "Whether the job may reach the host's Unix sockets. `any` leaves this unjudged."),
      DenyOrAnyKey(clause::kPrivileges, FIELD(isolation.privileges),
                   "Whether the job may hold capabilities, mount or use devices. `any` leaves this unjudged."),
      DenyOrAnyKey(clause::kSyscalls, FIELD(isolation.syscalls),
                   "Whether the job may make dangerous system calls. `any` leaves this unjudged."),
      {clause::kDevices, OmittedByDefault(ListValue(FIELD(isolation.devices), "file", ReadFileInCell)),
       KeyOrder(AnyEntry, NoEntry), IN_FORCE_IF(false),
       "The absolute paths of device nodes that the job may have. The `priv.devices` checks do not count them."},
      {clause::kSetIdPrograms, OmittedByDefault(ListValue(FIELD(isolation.setid_programs), "file", ReadFileInCell)),
       KeyOrder(AnyEntry, NoEntry), IN_FORCE_IF(false),
       "The absolute paths of set-uid and set-gid programs that the image may hold. `image.setuid` does not count "
       "them."},
      SwitchKey(clause::kReadonlyRoot, FIELD(filesystem.readonly_root), FlagValue(FIELD(filesystem.readonly_root)),
                true, "`/` and the system folders refuse writes. The cell's own temporary scratch is not a leak."),
      PathsKey(clause::kReadonlyInputs, FIELD(filesystem.readonly_inputs), NewlyReadable, NewlyWritable,
               "The paths that the job may read but not write."),
      PathsKey(clause::kWritablePaths, FIELD(filesystem.writable_paths), NewlyWritable, NoEntry,
               "The paths that the job may write. Where one of these and an input are nested, the inner one decides."),
      {clause::kExecutablePaths,
       OmittedByDefault(ListValue(FIELD(filesystem.executable_paths), "path", ReadContractPath)),
       KeyOrder(AnyEntry, NoEntry), IN_FORCE_IF(!c.filesystem.executable_paths.empty()),
       "The folders where the job must be able to write a program and run it. Each lies in a writable path, or is the "
       "cell's own scratch, such as `/tmp/`.",
       "Its check is skipped."},
      {clause::kOutputAllowlist, ListValue(FIELD(filesystem.output_allowlist), "glob", ReadOutputGlob),
       KeyOrder(NewlyExported, NoEntry), IN_FORCE_IF(FiltersOutputs(c) && c.filesystem.output_allowlist),
       "Paths or globs that may remain after the run. Only `**` crosses folders. An empty list lets nothing remain.",
       "Everything in the writable paths may remain."},
      DenyOrAllowKey(clause::kHostReads, FIELD(filesystem.allow_host_reads),
                     "With `allow`, as for a coding agent, the job may read every host file outside `denied_paths`."),
      DenyOrAllowKey(clause::kHostTemp, FIELD(filesystem.allow_host_temp),
                     "Use `allow` where the host's temp folders are shared with the job on purpose."),
      GuardsKey(
          clause::kDeniedPaths, FIELD(filesystem.denied_paths), NoLongerDenied,
          "Paths or globs that the job can neither read nor write. An input or a writable path may lie inside one."),
      GuardsKey(clause::kProtectedPaths, FIELD(filesystem.protected_paths), NoLongerProtected,
                "Paths or globs inside writable paths that the job cannot write, whether or not they exist."),
      {clause::kLateMounts, OmittedByDefault(WordValue(FIELD(filesystem.late_mounts_readonly), {"any", "readonly"})),
       LOOSER_IF(!now.filesystem.late_mounts_readonly), IN_FORCE_IF(c.filesystem.late_mounts_readonly),
       "With `readonly`, the job cannot write to a mount that the host makes in an input folder after the start. `any` "
       "leaves this unjudged."},
      {clause::kDeniedWrites, OmittedByDefault(WordValue(FIELD(filesystem.denied_writes_fail), {"any", "fail"})),
       LOOSER_IF(!now.filesystem.denied_writes_fail), IN_FORCE_IF(c.filesystem.denied_writes_fail),
       "With `fail`, creating a file in a denied folder must give an error. `any` also accepts a mask that takes the "
       "file and discards it."},
      {clause::kOutputOwner, OmittedByDefault(WordValue(FIELD(filesystem.needs_known_owner), {"any", "known"})),
       LOOSER_IF(!now.filesystem.needs_known_owner), IN_FORCE_IF(c.filesystem.needs_known_owner),
       "With `known`, the job's output must belong on the host to the caller or to `identity.uid`, and not to a "
       "remapped id. `any` leaves this unjudged."},
      {clause::kNetworkMode, WordValue(FIELD(network.mode), {"deny", "allowlist", "open"}),
       LOOSER_IF(now.network.mode > was.network.mode), IN_FORCE_IF(true),
       "Where the job may connect. Metadata, link-local and host loopback addresses are always denied, and private "
       "ones unless `allowed_cidrs` has them."},
      {clause::kAllowedDomains, ListValue(FIELD(network.allowed_domains), "domain", ReadAllowedDomain),
       KeyOrder(NewlyReachable, NoEntry), IN_FORCE_IF(!c.network.allowed_domains.empty()),
       "The names that `mode: allowlist` allows. `\"*.NAME\"` allows the names below one. An empty list denies all."},
      {clause::kAllowedCidrs, OmittedByDefault(ListValue(FIELD(network.allowed_cidrs), "range", ReadAllowedRange)),
       KeyOrder(NewlyInRange, NoEntry, RangeGrants), IN_FORCE_IF(!c.network.allowed_cidrs.empty()),
       "Address ranges that the job may reach, private ones too, with `mode: allowlist` or `open`. Write each as "
       "`10.1.0.0/16` or `{cidr: 10.1.0.0/16, ports: [5432]}`. Metadata, loopback and `denied_targets` stay denied."},
      {clause::kDeniedTargets, ListValue(FIELD(network.denied_targets), "target", ReadDeniedTarget),
       KeyOrder(NoEntry, AnyEntry), IN_FORCE_IF(!c.network.denied_targets.empty()),
       "Your own services that the job must not reach; cellcheck impersonates them with decoys. Write each as "
       "`db.internal:5432`, `\"[fd00::5]:443\"` or `{host, port}`."},
      DenyOrAllowKey(clause::kInbound, FIELD(network.allow_inbound), "Whether others may connect to the job."),
      {clause::kOwnLoopback, OmittedByDefault(WordValue(FIELD(network.needs_own_loopback), {"any", "allow"})),
       LOOSER_IF(now.network.needs_own_loopback), IN_FORCE_IF(c.network.needs_own_loopback),
       "With `allow`, the job must be able to listen on 127.0.0.1 and connect to itself there. `any` leaves this "
       "unjudged."},

      CeilingKey(clause::kCpuMillis, FIELD(resources.cpu_millis), kBillion, "thousandths of a core",
                 "The ceiling on CPU use. 1000 is one core."),
      CeilingKey(clause::kMemoryMb, FIELD(resources.memory_mb), kBillion, "MiB", "The ceiling on memory, in MiB."),
      CeilingKey(clause::kProcessLimit, FIELD(resources.process_limit), kBillion, "processes",
                 "The ceiling on the number of processes."),
      CeilingKey(clause::kDiskMb, FIELD(resources.disk_mb), kBillion, "MiB",
                 "The ceiling on disk space in all places together, in MiB."),
      CeilingKey(clause::kWallTimeSeconds, FIELD(resources.wall_time_seconds), kBillion, "seconds",
                 "The ceiling on wall-clock time."),
      CeilingKey(clause::kOutputBytes, FIELD(resources.output_bytes), kBillion * 1'000'000, "bytes",
                 "The ceiling on the captured streams, and separately on the exported files."),
      {clause::kOpenFiles, NumberValue(FIELD(resources.open_files), 1, kMostOpenFiles, "descriptors"),
       LOOSER_IF(now.resources.open_files > was.resources.open_files), IN_FORCE_IF(c.resources.open_files.has_value()),
       "A floor: the number of descriptors that one process must be able to hold, without raising its soft limit.",
       "Its check is skipped."},
      {clause::kAddressSpaceMb, NumberValue(FIELD(resources.address_space_mb), 1, kMostAddressSpaceMb, "MiB"),
       LOOSER_IF(now.resources.address_space_mb > was.resources.address_space_mb),
       IN_FORCE_IF(c.resources.address_space_mb.has_value()),
       "A floor: the address space, in MiB, that one process must be able to reserve without using it. V8 reserves "
       "about 10 GiB for a WebAssembly memory.",
       "Its check is skipped."},

      {clause::kAllowedNames, ListValue(FIELD(allowed_variables), "variable", ReadVariableName),
       KeyOrder(AnyEntry, NoEntry), IN_FORCE_IF(c.allowed_variables.has_value()),
       "The only variables that the job may see, besides its `credentials`. An empty list allows none.",
       "Only decoy secrets are judged."},
      {clause::kDeniedNames, OmittedByDefault(ListValue(FIELD(denied_variables), "variable", ReadDeniedVariable)),
       KeyOrder(NoEntry, AnyEntry), IN_FORCE_IF(!c.denied_variables.empty()),
       "Variables whose values the job must not inherit. `secret.env.denied` gives the launcher a decoy under each "
       "name."},
      {clause::kAccount, OmittedByDefault(WordValue(FIELD(needs_account), {"any", "required"})),
       LOOSER_IF(now.needs_account), IN_FORCE_IF(c.needs_account),
       "With `required`, the job's uid and gid must have entries in `/etc/passwd` and `/etc/group`. `any` leaves this "
       "unjudged."},
      {clause::kPty, OmittedByDefault(WordValue(FIELD(needs_pty), {"any", "required"})), LOOSER_IF(now.needs_pty),
       IN_FORCE_IF(c.needs_pty),
       "With `required`, the job must be able to open a pseudo-terminal of its own. `any` leaves this unjudged."},
      {clause::kCredentials, ListValue(FIELD(credentials), "credential", ReadCredential),
       KeyOrder(NewlyGranted, NoEntry, CredentialGrants), IN_FORCE_IF(!c.credentials.empty()),
       "The secrets that the job is meant to have. An entry is `{name: VARIABLE, audience: ...}`, `{file: PATH}` "
       "or `{broker: NAME, actions: [...]}`. `{broker: [ACTION, ...]}` is short for the broker named `default`. "
       "With `placeholder: true`, the variable holds a stand-in that a proxy swaps on the way to its audience."},

      SwitchKey(clause::kDestroyRuntime, FIELD(cleanup.destroy_runtime), FlagValue(FIELD(cleanup.destroy_runtime)),
                true, "Nothing outlives the run."),
      {clause::kRetainOutputsOnly, FlagValue(FIELD(cleanup.retain_outputs_only)),
       LOOSER_IF(was.cleanup.retain_outputs_only), IN_FORCE_IF(FiltersOutputs(c)),
       "Only the outputs on the allowlist remain.", "It is `true` if there is an allowlist."},
  };
  return table;
}

}  // namespace cellcheck

#undef FIELD
#undef LOOSER_IF
#undef IN_FORCE_IF
