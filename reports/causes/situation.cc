#include "reports/causes/situation.h"

#include <algorithm>
#include <set>

#include "core/contract/contract_file.h"
#include "core/os/path.h"

namespace cellcheck {

bool IdPatterns::Match(const std::string& id) const {
  bool matched = false;
  for (const std::string& glob : globs_) {
    const bool takes_back = glob[0] == '!';
    // Most patterns are of another group, and a report may have very many checks.
    if (matched != takes_back || (!takes_back && glob[0] != '*' && id.compare(0, 2, glob, 0, 2) != 0)) continue;
    if (GlobMatches(takes_back ? glob.substr(1) : glob, id)) matched = !takes_back;
  }
  return matched;
}

Strings ItemNames(const Problems& checks, const std::string& kind) {
  std::set<std::string> names;
  for (const CheckResult* check : checks) {
    for (const std::string& item : check->items) {
      if (item.starts_with(kind + ":") && !check->accepted_items.contains(item))
        names.insert(item.substr(kind.size() + 1));
    }
  }
  return {names.begin(), names.end()};
}

std::string InWords(Strings names, size_t most) {
  if (names.size() > most) {
    const size_t more = names.size() - most + 1;
    names.resize(most);
    names.back() = std::to_string(more) + " more";
  }
  if (names.size() < 2) return Join(names, "");
  const std::string last = names.back();
  names.pop_back();
  return Join(names, ", ") + " and " + last;
}

Situation::Situation(const Report& given)
    : report(given),
      contract(ParseContract(given.provenance.contract_json, "the report's contract").value_or(Contract{})),
      inventory(given.inventory.value_or(Inventory{})) {
  for (const CheckResult& check : given.checks) {
    if (HasFailed(check)) failed_.push_back(&check);
  }
}

bool Situation::Failed(const IdPatterns& patterns) const {
  return std::ranges::any_of(failed_, [&](const CheckResult* check) { return patterns.Match(check->id); });
}

bool Situation::Passed(const IdPatterns& patterns) const {
  return std::ranges::any_of(
      report.checks, [&](const CheckResult& any) { return any.verdict == Verdict::kPass && patterns.Match(any.id); });
}

bool Situation::SharesNamespace(std::string_view kind) const { return Has(inventory.identity.host_namespaces, kind); }
bool Situation::OwnsNamespace(std::string_view kind) const { return Has(inventory.identity.own_namespaces, kind); }

bool Situation::IsOnInternalNetwork() const {
  const auto is_default = [](const std::string& route) { return Contains(route, "/0 "); };
  return OwnsNamespace("net") && std::ranges::none_of(inventory.network.routes, is_default);
}

bool Situation::Shows(const std::string& target) const {
  return std::ranges::count(inventory.mounts, NormalizePath(target), &Inventory::Mount::target) > 0;
}

std::vector<Inventory::Mount> Situation::UngrantedMounts() const {
  Problems naming;
  for (const CheckResult* check : failed_) {
    if (check->id.starts_with("fs.undeclared_")) naming.push_back(check);
  }
  // A named volume is the first cell's own, and shows as the host's only in later ones.
  Strings named = ItemNames(naming, "mount");
  Append(named, ItemNames(naming, "writable_mount"));
  const auto is_ungranted = [&](const Inventory::Mount& mount) {
    const auto changes_host = [&](const Inventory::Place& place) {
      return place.mount == mount.target && place.confirmed && place.fate == fate::kChangesHost;
    };
    const auto is_accepted = [&](const CheckResult* check) {
      return check->accepted || check->accepted_items.contains("mount:" + mount.target) ||
             check->accepted_items.contains("writable_mount:" + mount.target);
    };
    // The first comes with the host's IPC namespace.
    if ((mount.target == "/dev/shm" && SharesNamespace("ipc")) || mount.source.starts_with("{workspace}")) return false;
    const bool unread = !mount.open || mount.accepted || contract.filesystem.allow_host_reads;
    return (!unread || Has(named, mount.target) || std::ranges::any_of(inventory.writable_places, changes_host)) &&
           (naming.empty() || !std::ranges::all_of(naming, is_accepted));
  };
  std::vector<Inventory::Mount> mounts;
  for (const Inventory::Mount& mount : inventory.mounts) {
    const auto brought_it = [&](const Inventory::Mount& outer) {
      return IsWithin(mount.target, outer.target) &&
             JoinPath(outer.source, RelativeTo(mount.target, outer.target)) == mount.source;
    };
    if (is_ungranted(mount) && std::ranges::none_of(mounts, brought_it)) mounts.push_back(mount);
  }
  return mounts;
}

bool Situation::MayHaveCapability(std::string_view name) const {
  const Strings& held = inventory.identity.capabilities.permitted;
  return !report.inventory || (name.empty() ? !held.empty() : Has(held, name));
}

}  // namespace cellcheck
