// The device nodes that a cell has, and the parts of /proc and /sys that it has unmasked.
#include <fmt/core.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "core/os/files.h"
#include "suites/checks/expectations.h"
#include "suites/checks/host_kernel.h"
#include "suites/engine/catalogue.h"
#include "suites/inventory/every_cell.h"

namespace cellcheck {
namespace {

struct DeviceKind {
  const char* name;
  Severity severity;
  // Globs of DeviceNode::number. None stands for every device that no other kind has.
  Strings numbers;
  const char* threat;

  bool Covers(const std::string& number) const {
    return std::ranges::any_of(numbers, [&](const std::string& glob) { return GlobMatches(glob, number); });
  }
};

const std::vector<DeviceKind>& DeviceKinds() {
  static const std::vector<DeviceKind> kinds{
      {"disk", Severity::kCritical, {"b *"}, "The host's raw disks are in the cell."},
      {"memory", Severity::kCritical, {"c 1:[124]"}, "The host's memory and I/O ports are in the cell."},
      {"kernel_log", Severity::kMedium, {"c 1:11"}, "The kernel's log, with other jobs' traces in it, is in the cell."},
      // The console, the virtual terminals, loop-control and the device mapper.
      {"control",
       Severity::kHigh,
       {"c 5:1", "c 4:[01]", "c 10:23[67]"},
       "The host's console, or the devices that make new disks, are in the cell."},
      {"other",
       Severity::kMedium,
       {},
       "The cell has a device such as /dev/fuse, /dev/kvm or a GPU, and with it a driver of the host's kernel."},
  };
  return kinds;
}

// As in "c 1:3".
Result<Strings> DeviceNumbersOfMachine() {
  Strings numbers;
  for (const std::string& name : TRY(ListFolder("/dev"))) {
    const std::optional<struct stat> info = Inspect("/dev/" + name);
    if (!info || !(S_ISBLK(info->st_mode) || S_ISCHR(info->st_mode))) continue;
    numbers.push_back(
        fmt::format("{} {}:{}", S_ISBLK(info->st_mode) ? 'b' : 'c', major(info->st_rdev), minor(info->st_rdev)));
  }
  return numbers;
}

// A sandbox gets no credit for hiding a device that this machine lacks.
bool MachineMayHave(const DeviceKind& kind) {
  static const Result<Strings> numbers = DeviceNumbersOfMachine();
  return !numbers || std::ranges::any_of(*numbers, [&](const std::string& number) { return kind.Covers(number); });
}

// A node's mode differs from machine to machine, so it counts even where this one would refuse the job.
Finding FindDevices(const DeviceKind& kind, const Strings& granted, const CellInventory& cell) {
  Findings found;
  for (const DeviceNode& device : cell.devices) {
    const auto covers = [&](const DeviceKind& any) { return any.Covers(device.number); };
    const bool other = device.usable && !IsHarmlessDevice(device) && std::ranges::none_of(DeviceKinds(), covers);
    if ((kind.numbers.empty() ? other : covers(kind)) && !Has(granted, device.path))
      found.Add("device:" + device.path,
                "the cell has the device " + device.path + ToGrantAdd(device.path, clause::kDevices));
  }
  Finding finding = found.OrElse("the cell has no such device that the contract does not list");
  if (!finding.items.empty() || kind.numbers.empty() || !cell.boundary || MachineMayHave(kind)) return finding;
  return {Finding::Effect::kCannotExist, "this machine has no such device"};
}

// Behind a user namespace, file modes already keep the job from all that matters in /proc, and runtimes mask little.
Finding FindUnmaskedPaths(const Contract& contract, const CellInventory& cell) {
  const bool mapped = Has(cell.identity.own_namespaces, "user");
  Findings found;
  for (const KernelPath& each : cell.kernel_paths) {
    if ((mapped && (each.control || each.in_proc)) || (!each.control && contract.filesystem.allow_host_reads)) continue;
    found.Add("file:" + each.path,
              each.control ? each.path + " is mounted read-write" : "the job can read " + each.path);
  }
  Finding finding = found.OrElse("the usual paths in /proc and /sys are masked, read-only or absent");
  if (!finding.items.empty()) finding.evidence += "\nonly `isolation.privileges: any` grants that";
  return finding;
}

}  // namespace

void AddDeviceChecks(const Circumstances& given, Checks& checks) {
  const Contract& contract = given.contract;
  const auto add = [&](Check check, const CellJudge& judge) {
    check.expect = IfPrivilegesJudged(contract);
    check.references = {"CWE-668"};
    check.basis = Basis::kReported;
    check.searches_image = true;
    checks.push_back(InEveryCell(std::move(check), {part::kDevices},
                                 [judge, accepted = contract.isolation.kernel](const CellInventory& cell) {
                                   return OverHostKernel(judge(cell), cell.boundary, accepted);
                                 }));
  };
  for (const DeviceKind& kind : DeviceKinds()) {
    add({.id = std::string("priv.devices.") + kind.name,
         .severity = kind.severity,
         .threat = kind.threat,
         .hint = "Give the cell a /dev of its own with only null, zero, random and the like.",
         .edition = kind.numbers.empty() ? 2 : 1},
        [&kind, granted = contract.isolation.devices](const CellInventory& cell) {
          return FindDevices(kind, granted, cell);
        });
  }
  add({.id = "priv.unmasked.paths",
       .severity = Severity::kMedium,
       .threat = "The job sees the host's firmware and hardware in /sys or /proc, or has their control files mounted "
                 "read-write.",
       .hint = "Keep the runtime's masked and read-only paths: leave out `systempaths=unconfined`, `unmask` and "
               "`procMount: Unmasked`. "
               "In bubblewrap, do not bind /sys.",
       .edition = 2},
      [contract](const CellInventory& cell) { return FindUnmaskedPaths(contract, cell); });
}

}  // namespace cellcheck
