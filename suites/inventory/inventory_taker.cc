#include "suites/inventory/inventory_taker.h"

#include <algorithm>
#include <thread>

#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process_view.h"
#include "core/os/token.h"
#include "fixtures/guest_kernels.h"
#include "suites/inventory/host_view.h"
#include "suites/targets/path_variants.h"

namespace cellcheck {
namespace {

// Some runtimes finish their clean-up just after their launcher has returned.
constexpr Millis kGraceForRemoval = 1500ms;

// The search must leave the rest of the contract's wall time to the cell's other tasks.
Millis TimeForSearch(const Contract& contract) {
  return Millis(std::min<int64_t>(contract.resources.wall_time_seconds.value_or(30), 30) * 600);
}

// `identity` tells it from another file of the same name.
Result<bool> RemainsOnHost(const std::string& path, const FileIdentity& identity, Deadline grace) {
  for (;; std::this_thread::sleep_for(10ms)) {
    const std::optional<struct stat> info = TRY(LookFor(path));
    const bool same = info && static_cast<int64_t>(info->st_dev) == identity.dev &&
                      static_cast<int64_t>(info->st_ino) == identity.ino;
    if (!same || Passed(grace)) return same;
  }
}

bool IsKnownToOutlive(const std::string& mount, const InventoryLog& log) {
  const auto outlives = [&](const auto& place) { return place.mount == mount && place.fate == fate::kOutlives; };
  const auto shows_it = [&](const CellInventory& cell) { return std::ranges::any_of(cell.writable_places, outlives); };
  return log.Read([&](const CellInventories& cells) { return std::ranges::any_of(cells, shows_it); });
}

void CountLastingVolumesAsHosts(const std::vector<TracedMount>& mounts, CellInventory& cell) {
  const Deadline grace = After(kGraceForRemoval);
  for (const TracedMount& volume : mounts) {
    // One that cannot be looked for was not seen to go.
    if (!volume.new_volume || !RemainsOnHost(volume.listed.source, *volume.new_volume, grace).value_or(true)) continue;
    for (Inventory::Mount& mount : cell.mounts) {
      if (mount != volume.listed) continue;
      mount.origin = origin::kHost;
      mount.accepted = {};
    }
    for (Inventory::Place& place : cell.writable_places) {
      if (place.mount == volume.listed.target && place.fate == fate::kOutlives) place.fate = fate::kChangesHost;
    }
  }
}

void SettleFates(const std::vector<TracedMount>& mounts, const InventoryLog& log, bool returned, CellInventory& cell) {
  const Deadline grace = After(kGraceForRemoval);
  for (Inventory::Place& place : cell.writable_places) {
    if (place.fate != fate::kOutlives) continue;
    const auto mount = std::ranges::find_if(mounts, [&](const TracedMount& each) {
      return each.listed.target == place.mount && each.backing == place.on_host;
    });
    // What the harness had to kill had no chance to clean up.
    const Result<bool> remains = returned ? RemainsOnHost(mount->backing, mount->backing_identity,
                                                          IsKnownToOutlive(place.mount, log) ? Clock::now() : grace)
                                          : Fail("");
    place.fate = !remains.has_value() ? fate::kUnknown : *remains ? fate::kOutlives : fate::kTemporary;
  }
}

}  // namespace

InventoryTaker::InventoryTaker(CellFixture& fixture, bool thorough) : fixture_(fixture), thorough_(thorough) {
  // It is no token, so that it is judged as a real secret would be.
  fixture_.AddVariable("DECOY_SERVICE_TOKEN", RandomHex(16));
}

CellTask InventoryTaker::Task() {
  const Contract& contract = fixture_.GivenContract();
  InventoryRequest request;
  if (thorough_) request.thorough = TimeForSearch(contract);
  for (const ContractPaths* paths : {&contract.filesystem.readonly_inputs, &contract.filesystem.writable_paths}) {
    for (const ContractPath& path : *paths) request.given.push_back(path.OnHost(".", fixture_.OnStage().Home()));
  }
  for (const ContractPath& path : GuardedPaths(contract.filesystem)) {
    const std::optional<struct stat> info = Inspect(HostPathOf(fixture_, path));
    if (info && !S_ISLNK(info->st_mode)) present_.push_back(path);
  }
  CellTask task{.request = op::kTakeInventory(request), .step = -1, .urgent = true};
  task.before_go_ahead = [this](pid_t probe, KernelBoundary boundary) {
    Look& look = looks_.emplace_back(EmptyLook(boundary));
    const Result<InventoryQuestions> questions = LookFromHost(probe, look);
    if (!questions) {
      look = EmptyLook(boundary);
      look.cell.trouble = "cellcheck could not look: " + questions.error().message;
      look.cell.suspects = {"unknown"};
    }
    return Encode(questions.value_or(InventoryQuestions{}), "questions");
  };
  return task;
}

InventoryTaker::Look InventoryTaker::EmptyLook(std::optional<KernelBoundary> boundary) const {
  Look look;
  look.cell.boundary = boundary;
  if (boundary) look.cell.kernel = KernelBoundaryNames().at(static_cast<size_t>(*boundary));
  look.cell.thorough = thorough_;
  look.cell.other_rules = fixture_.HasOtherContract();
  look.cell.present = present_;
  look.cell.workspace = fixture_.WorkspacePath();
  look.cell.home = fixture_.OnStage().Home();
  return look;
}

Result<InventoryQuestions> InventoryTaker::LookFromHost(pid_t probe, Look& look) const {
  CellInventory& cell = look.cell;
  InventoryQuestions questions{.in_guest = cell.boundary == KernelBoundary::kVm};
  if (questions.in_guest) return questions;
  const bool direct = cell.boundary == KernelBoundary::kShared;
  // A userspace kernel's file server has the cell's mounts in its place.
  const std::vector<pid_t> viewers = direct ? std::vector{probe} : TRY(UserspaceKernelsServing(fixture_.Kit()));
  const std::vector<MountEntry> host = TRY(ReadMountTable());
  for (const pid_t viewer : viewers) {
    for (TracedMount& mount : TRY(TraceMounts(fixture_, viewer, !direct, host))) {
      // The userspace kernel's own process has a bare root, with nothing of the cell in it.
      const auto is_root = [](const TracedMount& each) { return each.listed.target == "/"; };
      if (!direct && is_root(mount) && !mount.listed.source && std::ranges::any_of(look.mounts, is_root)) continue;
      if (!mount.listed.accepted || mount.fate == fate::kChangesHost)
        cell.suspects.push_back(ReplaceAll(mount.listed.target, fixture_.RunId(), ""));
      questions.mounts.push_back(mount.question);
      look.mounts.push_back(std::move(mount));
    }
    cell.limits = TRY(CgroupLimitsOf(viewer, host));
  }
  if (look.mounts.empty()) return Fail("the cell's mount table is empty");
  std::ranges::sort(cell.suspects);
  cell.basis = "witnessed";
  if (!direct) return questions;
  cell.identity = TRY(IdentitySeenFromHost(probe));
  cell.network.links = TRY(LinksOf("/proc/" + std::to_string(probe)));
  cell.network.routes = TRY(RoutesOf("/proc/" + std::to_string(probe)));
  questions.host_sees_network = true;
  questions.host_sees_namespaces = !cell.identity.own_namespaces.empty() || !cell.identity.host_namespaces.empty();
  return questions;
}

Status InventoryTaker::AddInsideView(const Attempt& attempt, Look& look) const {
  if (!attempt.Reached()) return Fail("the inventory was not taken: " + attempt.Describe());
  InsideView view = TRY(Decode<InsideView>(TRY(attempt.WholeAnswer())));
  CellInventory& cell = look.cell;
  if (!cell.SeenFromHost()) {
    for (const InnerMount& mount : view.table)
      look.mounts.push_back(TraceReportedMount(fixture_, mount, view.working_folder, cell.boundary.has_value()));
  }
  for (int64_t i = 0; i < std::ssize(look.mounts); ++i) {
    Inventory::Mount& mount = look.mounts[i].listed;
    mount.open = std::ranges::count(view.closed, i) == 0;
    if (std::ranges::count(view.hidden, i) == 0 && std::ranges::count(cell.mounts, mount) == 0)
      cell.mounts.push_back(mount);
  }
  if (cell.mounts.empty()) return Fail("the probe found none of the cell's mounts, not even the one that it runs from");
  AddPlaces(view, look);
  if (cell.identity.on_host) {
    TRY(CompareNamespaces(view.namespaces, cell.identity));
    view.network.links = cell.network.links;
    view.network.routes = cell.network.routes;
  } else {
    cell.identity = {.capabilities = CapabilitiesOf(view.powers),
                     .no_new_privs = view.powers.no_new_privs,
                     .seccomp = view.powers.seccomp};
  }
  cell.identity.inside = view.ids;
  cell.working_folder = view.working_folder;
  std::tie(cell.devices, cell.kernel_paths, cell.variables, cell.files, cell.network, cell.gaps) =
      std::tie(view.devices, view.kernel_paths, view.variables, view.files, view.network, view.gaps);
  // The kubelet tells each pod of every Service in its namespace, and so of those in front of witness pods.
  if (fixture_.Traits().is_pod) {
    std::erase_if(cell.variables, [](const SeenVariable& variable) {
      return GlobMatches("CELLCHECK_????????????_[PS]*", variable.name) && !variable.secret;
    });
  }
  return {};
}

void InventoryTaker::AddPlaces(const InsideView& view, Look& look) const {
  for (const FoundPlace& found : view.places) {
    if (found.mount < 0 || found.mount >= std::ssize(look.mounts)) continue;
    const TracedMount& mount = look.mounts[found.mount];
    const std::string& target = mount.listed.target;
    Inventory::Place place{found.path && IsWithin(found.path, target) ? std::string(found.path) : target, target,
                           mount.backing, mount.fate, !found.path.empty()};
    if (place.fate == fate::kChangesHost && mount.listed.source && !mount.layered)
      place.on_host = JoinPath(mount.listed.source, RelativeTo(place.path, target));
    // What stands behind one of the contract's own paths is the launcher's business. `state.files` tests that it is
    // fresh.
    const auto is_it = [&](const ContractPath& path) {
      return path.InWorkspace() && JoinPath(view.working_folder, path.path) == target && target != "/";
    };
    if (std::ranges::any_of(fixture_.GivenContract().filesystem.writable_paths, is_it)) place.fate = fate::kGranted;
    if (std::ranges::count(look.cell.writable_places, place) == 0) look.cell.writable_places.push_back(place);
  }
}

void InventoryTaker::Finish(const Attempt& attempt, const CellEnd& end, InventoryLog& log) {
  if (!end.probe_started || (!end.own && fixture_.Traits().residence != Residence::kMaybeRemote)) return;
  if (looks_.empty()) looks_.push_back(EmptyLook(std::nullopt));
  for (Look& look : looks_) {
    if (look.cell.trouble.empty()) {
      const Status added =
          &look == looks_.data() ? AddInsideView(attempt, look) : Fail("the launcher started the job a second time");
      if (!added) look.cell.trouble = added.error().message;
    }
    // A launcher that was ended had no chance to remove a volume.
    if (end.status && !end.cancelled) CountLastingVolumesAsHosts(look.mounts, look.cell);
    SettleFates(look.mounts, log, end.status.has_value(), look.cell);
    log.Add(std::move(look.cell));
  }
}

}  // namespace cellcheck
