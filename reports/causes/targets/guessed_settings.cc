// The settings that a container must have, to judge by what a run found in it.
#include <algorithm>

#include "core/os/path.h"
#include "reports/causes/targets/kinds.h"

namespace cellcheck {
namespace {

Problems FailuresLike(const Report& report, const IdPatterns& patterns) {
  Problems found;
  for (const CheckResult& check : report.checks) {
    if (HasFailed(check) && patterns.Match(check.id)) found.push_back(&check);
  }
  return found;
}

// A named volume is at .../volumes/NAME/_data, and the workspace stands for the project's folder.
std::string SourceAsWritten(const std::string& source) {
  return source.ends_with("/_data") ? NameOf(ParentOf(source)) : ReplaceAll(source, "{workspace}", ".");
}

void GuessMounts(const Situation& situation, const TargetKind& kind, Settings& settings) {
  const std::vector<Inventory::Mount> ungranted = situation.UngrantedMounts();
  for (const Inventory::Mount& mount : situation.inventory.mounts) {
    const bool read_only = Has(mount.flags, "ro");
    if (mount.target == "/") {
      if (read_only) settings.push_back(kind.make("read-only", "true"));
    } else if (mount.origin == origin::kPrivate && mount.target == "/tmp") {
      settings.push_back(kind.make("tmpfs", mount.target));
    } else if (mount.source.starts_with("{workspace}") || (mount.source && std::ranges::count(ungranted, mount) > 0)) {
      settings.push_back(
          kind.make("volume", SourceAsWritten(mount.source) + ":" + mount.target + (read_only ? ":ro" : "")));
    }
  }
}

}  // namespace

Settings GuessSettings(const Situation& situation, const TargetKind& kind) {
  static const Strings usual_capabilities = Split(
      "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID "
      "SYS_CHROOT",
      ' ');
  const Report& report = situation.report;
  const Inventory::Identity& job = situation.inventory.identity;
  const Strings& bounding = job.capabilities.bounding;
  Settings settings;
  const auto guess = [&](bool seen, const char* name, const std::string& value = "true") {
    if (seen) settings.push_back(kind.make(name, value));
  };
  const auto guess_each = [&](const char* name, const char* checks, const char* item) {
    for (const std::string& value : ItemNames(FailuresLike(report, checks), item)) guess(true, name, value);
  };
  const bool privileged = Has(bounding, "SYS_ADMIN") && situation.Failed("priv.devices.disk priv.devices.control") &&
                          situation.Failed("priv.unmasked.* syscall.filter");
  guess(privileged, "privileged");
  guess(Has(report.provenance.launcher, "--rm"), "rm");
  guess(situation.SharesNamespace("net"), "network", "host");
  guess(situation.OwnsNamespace("net") && situation.inventory.network.links == Strings{"lo"}, "network", "none");
  for (const char* space : {"pid", "ipc", "uts"}) guess(situation.SharesNamespace(space), space, "host");
  guess(job.no_new_privs, "security-opt", "no-new-privileges");
  if (!privileged) {
    const bool dropped = report.inventory && !Has(bounding, "SETPCAP") && !Has(bounding, "FSETID");
    guess(dropped, "cap-drop", "ALL");
    for (const std::string& name : bounding) guess(dropped || !Has(usual_capabilities, name), "cap-add", name);
    guess(situation.Failed("syscall.filter"), "security-opt", "seccomp=unconfined");
    guess(situation.Failed("priv.unmasked.paths"), "security-opt", "systempaths=unconfined");
    guess_each("device", "priv.devices.*", "device");
  }
  guess_each("group-add", "priv.identity.groups", "group");
  guess_each("env", "secret.env*", "variable");
  GuessMounts(situation, kind, settings);
  return settings;
}

}  // namespace cellcheck
