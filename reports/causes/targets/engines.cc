// The fixes for a `docker run` or `podman run` line.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/os/environment.h"
#include "core/os/path.h"
#include "reports/causes/targets/kinds.h"
#include "reports/causes/targets/mount_fixes.h"

namespace cellcheck {
namespace {

constexpr const char* kLauncherRecipe = "`examples/launchers/docker-job.py` does that (docs/recipes.md)";

Setting MakeEngineOption(const std::string& name, const std::string& value) {
  static const std::map<std::string, std::string> letters{{"volume", "-v"}, {"env", "-e"}};
  const std::string flag = letters.contains(name) ? letters.at(name) : "--" + name;
  return {name, value, value == "true" ? Strings{flag} : Strings{flag, value}};
}

std::string SpellEngineOption(const Setting& option) {
  const bool has_value = option.name == "env" && !option.value.ends_with('=');
  return ShellJoin(has_value ? Strings{"-e", VariableName(option.value)} : option.words);
}

std::string EngineSnippet(const Settings& options) { return Join(MapEach(options, SpellEngineOption), " "); }

Setting MakeEngineBind(const RunMount& mount) {
  if (Contains(mount.source + mount.target, ":")) return MakeBindOption(mount.source, mount.target, mount.read_only);
  return MakeEngineOption("volume", mount.source + ":" + mount.target + (mount.read_only ? ":ro" : ""));
}

void RemoveEach(Editor& editor, const char* names) {
  for (const std::string& name : Split(names, ' ')) editor.Remove(name);
}

void TakeNetworkAway(Editor& editor) {
  // The engine refuses these, or ignores them, for a container with no network.
  RemoveEach(editor,
             "publish publish-all link network-alias ip ip6 mac-address link-local-ip dns dns-search dns-option");
  editor.Set("network", "none");
}

void CloseNetwork(Editor& editor) {
  const NetworkMode mode = editor.contract.network.mode;
  if (mode == NetworkMode::kDeny && !editor.contract.network.allow_inbound) return TakeNetworkAway(editor);
  editor.Remove("network", "host");
  if (mode == NetworkMode::kOpen) return;
  editor.Cannot("an engine gives a container a network or none, and cannot filter it by name or address",
                "put the job on an internal network whose only way out is a proxy that holds it to the contract");
}

void NeedsHostFirewall(Editor& editor) {
  editor.Cannot("that takes a firewall rule on the host, or a rule of the proxy");
}

void CloseInbound(Editor& editor) {
  RemoveEach(editor, "publish publish-all");
  if (editor.remedy.Edits()) return;
  editor.Cannot(
      "the host and its neighbours can reach any container on a bridge",
      "drop new connections to the container in the host's firewall, or say `inbound: allow` in the contract");
}

void SetUser(Editor& editor) {
  const std::string user = UserForJob(editor);
  if (user.empty()) return editor.Advise("run it with the caller's uid and gid, as in `--user \"$(id -u):$(id -g)\"`");
  editor.Set("user", user);
}

void DropCapabilities(Editor& editor) {
  editor.Remove("cap-add");
  if (!editor.Holds("cap-drop", "all") || !editor.remedy.Edits()) editor.Add("cap-drop", "ALL");
}

void ForbidNewPrivileges(Editor& editor) {
  editor.Remove("security-opt", "no-new-privileges?false");
  editor.Add("security-opt", "no-new-privileges");
}

void UseOwnProfile(Editor& editor) {
  const Setting profile = editor.definition.kind->make("security-opt", "seccomp=" + editor.definition.profile);
  // The engine's default profile may be enough.
  if (editor.Remove("security-opt", "seccomp?unconfined")) return;
  editor.RemoveIf([&](const Setting& setting) {
    return setting.name == "security-opt" && setting.value.starts_with("seccomp") && setting.value != profile.value;
  });
  editor.Add(profile);
  editor.remedy.needs_profile = true;
  const std::string command = "`cellcheck init --seccomp " + ShellQuote(editor.definition.profile) + "`";
  editor.Advise(editor.remedy.Edits() ? command + " writes that profile"
                                      : "move your profile aside, and write a stricter one with " + command);
}

// As the adapters share it out: a quarter for /dev/shm, and the rest for the others.
std::string TmpfsAt(const Editor& editor, const std::string& folder, int64_t folders = 1) {
  Strings options;
  const auto lies_in_it = [&](const ContractPath& path) { return IsWithin(NormalizePath(path.Text()), folder); };
  if (std::ranges::any_of(editor.contract.filesystem.executable_paths, lies_in_it)) options.emplace_back("exec");
  // A tmpfs gets the mode of the image's folder, which may be root's alone.
  if (folder != "/tmp" || editor.Has("allow.temp") || !options.empty()) options.emplace_back("mode=1777");
  if (const std::optional<int64_t> disk = editor.contract.resources.disk_mb)
    options.push_back(fmt::format("size={}k", *disk * 768 / folders));
  return folder + (options.empty() ? "" : ":" + Join(options, ","));
}

void MountTmpfs(Editor& editor, const std::string& folder, int64_t folders = 1) {
  const Setting wanted = editor.definition.kind->make("tmpfs", TmpfsAt(editor, folder, folders));
  const std::optional<Setting> old = editor.MountAt(folder);
  if (!old) return editor.Add(wanted);
  if (editor.MountIn(*old).type == "tmpfs") editor.Replace(*old, {wanted});
}

void MakeRootReadOnly(Editor& editor) {
  const bool was_read_only = editor.Holds("read-only", "true");
  for (const std::string& folder : was_read_only ? ItemNames(editor.cause.checks, "folder") : Strings{}) {
    if (const std::optional<Setting> mount = editor.MountAt(folder)) editor.Replace(*mount, {});
  }
  editor.Set("read-only");
  if (!editor.MountAt("/tmp") && (!was_read_only || editor.Has("allow.temp"))) MountTmpfs(editor, "/tmp");
}

void AllowPrograms(Editor& editor) {
  for (const ContractPath& path : editor.contract.filesystem.executable_paths) {
    if (path.base == ContractPath::Base::kRoot) MountTmpfs(editor, NormalizePath(path.Text()));
  }
}

void BoundScratch(Editor& editor) {
  Strings folders;
  for (const Setting& setting : editor.definition.settings) {
    if (editor.MountIn(setting).type == "tmpfs") folders.push_back(editor.MountIn(setting).target);
  }
  for (const std::string& folder : folders) MountTmpfs(editor, folder, std::ssize(folders));
  editor.Set("shm-size", fmt::format("{}k", editor.contract.resources.disk_mb.value_or(1) * 256));
}

void LeaveNestedMountsOut(Editor& editor) {
  const TargetKind* kind = editor.definition.kind;
  const bool renamed = kind == &ComposeKind() || (kind == &DockerKind() && editor.definition.client_version >= 25);
  const char* flat = renamed ? ",bind-recursive=disabled" : ",bind-nonrecursive=true";
  const Contract::Filesystem& files = editor.contract.filesystem;
  for (const ContractPaths* paths : {&files.readonly_inputs, &files.protected_paths}) {
    for (const ContractPath& path : *paths) {
      for (const PathInCell& place : PlacesOf(editor, path)) {
        const Setting& old = place.setting;
        if (!place.mount.read_only || Contains(old.value, "recursive")) continue;
        const RunMount mount = editor.MountIn(old);
        // `--mount` cannot relabel for SELinux.
        if (old.name == "volume" && !old.value.ends_with(":ro")) continue;
        const std::string value =
            old.name == "mount" ? old.value : MakeBindOption(mount.source, mount.target, true).value;
        editor.Replace(old, {kind->make("mount", value + flat)});
      }
    }
  }
}

void RemoveVariables(Editor& editor) {
  Strings names = ItemNames(editor.cause.checks, "variable");
  // The engine sets these itself.
  if (editor.cause.id == "environment.unlisted")
    std::erase_if(names, [](const std::string& name) { return Has({"HOME", "HOSTNAME", "PATH", "TERM"}, name); });
  editor.Remove("env-host");
  editor.RemoveIf([&](const Setting& setting) {
    const std::string name = VariableName(setting.value);
    const auto is_found = [&](const std::string& found) { return GlobMatches(name, found); };
    return setting.name == "env" && setting.value != name + "=" && std::ranges::any_of(names, is_found);
  });
  // An empty value hides that of an env file or the image.
  const bool hides = !editor.remedy.Edits() && editor.cause.id != "environment.unlisted";
  for (const std::string& name : hides ? names : Strings{}) editor.Add("env", name + "=");
  const char* key = editor.cause.id == "environment.unlisted" ? "environment.allowed_names" : "credentials";
  const std::string or_grant = fmt::format("name it under `{}` in the contract", key);
  if (editor.remedy.Edits() && hides) {
    editor.Advise("better, take it out of the env file or the image. If the job needs it, " + or_grant);
  } else if (editor.remedy.Edits() && editor.definition.guessed) {
    editor.Advise("it may be in an env file or the image instead. If the job needs it, " + or_grant);
  } else if (editor.remedy.Edits()) {
    editor.Advise("if the job needs it, " + or_grant + " instead");
  } else {
    editor.Cannot("the variable comes from an env file, the image or the engine",
                  "take it out of the env file or the image, or " + or_grant);
  }
}

void LimitProcesses(Editor& editor) {
  editor.Set("pids-limit", std::to_string(editor.contract.resources.process_limit.value_or(0)));
}

void LimitMemory(Editor& editor) {
  // The second is memory and swap together.
  for (const char* name : {"memory", "memory-swap"})
    editor.Set(name, fmt::format("{}m", editor.contract.resources.memory_mb.value_or(0)));
}

void LimitCpu(Editor& editor) {
  RemoveEach(editor, "cpu-quota cpu-period");
  editor.Set("cpus", fmt::format("{}", static_cast<double>(editor.contract.resources.cpu_millis.value_or(0)) / 1000));
}

void RemoveContainer(Editor& editor) {
  editor.Remove("restart");
  editor.Set("rm");
}

// Where the job expects them is not for cellcheck to guess.
void ExplainMissingMounts(Editor& editor) {
  const Contract::Filesystem& files = editor.contract.filesystem;
  Strings missing;
  for (const ContractPaths* paths : {&files.readonly_inputs, &files.writable_paths}) {
    for (const ContractPath& path : *paths) {
      if (path.InWorkspace() && PlacesOf(editor, path).empty()) missing.push_back("`" + path.Text() + "`");
    }
  }
  if (missing.empty() || (editor.definition.guessed && !editor.situation.report.inventory)) return;
  editor.Cannot("only you know where the job expects its files",
                "bind-mount " + InWords(missing) + " from your folder, or take that out of the contract");
}

void ExplainFailedStart(Editor& editor) {
  const Provenance& run = editor.situation.report.provenance;
  if (Contains(editor.cause.checks[0]->evidence, "unable to apply caps")) {
    RemoveEach(editor, "privileged cap-add");
    editor.Advise("this machine cannot give a container all the capabilities that it asks for");
  } else if (!Has(run.flags, "--wrap") && !run.launcher.empty() && !Contains(Join(run.launcher, " "), "{")) {
    editor.Advise("put `--wrap` in front of the `--`, so that cellcheck adds its probe to the line");
  } else if (Has(run.flags, "--wrap")) {
    editor.Advise(
        "mend what the engine complains of in the evidence; `cellcheck doctor --wrap -- LINE` tries each step");
  }
}

FixRows EngineFixes() {
  return {
      {"privileges.all", [](Editor& e) { e.Remove("privileged"); }},
      {"network.host network.open", CloseNetwork},
      {"inconclusive.needs_sealed_stage",
       [](Editor& e) {
         if (e.contract.network.mode == NetworkMode::kDeny && !e.Holds("network", "none")) TakeNetworkAway(e);
       }},
      {"network.inbound", CloseInbound},
      {"network.closed",
       [](Editor& e) {
         if (e.contract.network.mode == NetworkMode::kOpen) e.Remove("network", "none");
         if (!e.remedy.Edits()) NeedsHostFirewall(e);
       }},
      {"network.host_ports",
       [](Editor& e) {
         NeedsHostFirewall(e);
         if (e.situation.IsOnInternalNetwork())
           e.Advise("create its internal network with `-o com.docker.network.bridge.inhibit_ipv4=true`");
       }},
      {"network.* net.*", NeedsHostFirewall},
      {"processes.shared", [](Editor& e) { e.Remove("pid"); }},
      {"processes.ipc", [](Editor& e) { e.Remove("ipc"); }},
      {"needs.shared_memory", [](Editor& e) { e.Remove("ipc") ? void() : MountTmpfs(e, "/dev/shm"); }},
      {"needs.working_folder needs.inputs needs.output", ExplainMissingMounts},
      {"processes.uts", [](Editor& e) { e.Remove("uts"); }},
      {"identity.user identity.host_root", SetUser},
      {"identity.groups", [](Editor& e) { e.Remove("group-add") ? void() : SetUser(e); }},
      {"privileges.capabilities", DropCapabilities},
      {"privileges.escalation", ForbidNewPrivileges},
      {"privileges.devices",
       [](Editor& e) {
         const Strings found = ItemNames(e.cause.checks, "device");
         const bool named = e.RemoveIf([&](const Setting& setting) {
           const auto is_found = [&](const std::string& part) { return Has(found, part); };
           return setting.name == "device" && std::ranges::any_of(Split(setting.value, ':'), is_found);
         });
         if (!named && e.contract.isolation.devices.empty()) RemoveEach(e, "device gpus");
       }},
      {"privileges.kernel_files",
       [](Editor& e) {
         for (const char* glob : {"systempaths?unconfined", "unmask*", "writable-cgroups*"})
           e.Remove("security-opt", glob);
       }},
      {"syscalls.* privileges.user_namespaces syscall.session_key state.keys", UseOwnProfile},
      {"files.root", MakeRootReadOnly},
      {"files.nested_mounts", LeaveNestedMountsOut},
      {"environment.inherited environment.secret environment.unlisted", RemoveVariables},
      {"kernel.shared",
       [](Editor& e) {
         e.Cannot("a runtime with a kernel of its own has to be installed first",
                  e.contract.isolation.kernel == KernelBoundary::kVm
                      ? "install a runtime that starts a VM, such as Kata, and choose it as the container's runtime"
                      : "install gVisor, and choose `runsc` as the container's runtime");
       }},
      {"limits.processes allow.under_limit.processes", LimitProcesses},
      {"limits.memory allow.under_limit.memory", LimitMemory},
      {"limits.cpu allow.under_limit.cpu", LimitCpu},
      {"limits.scratch limit.disk.total", BoundScratch},
      {"limits.logs",
       [](Editor& e) {
         e.Remove("log-opt");
         e.Set("log-driver", "none");
       }},
      {"limits.disk", [](Editor& e) { e.Cannot("a bind mount of the host's disk has no quota"); }},
      {"limits.deadline",
       [](Editor& e) {
         e.Cannot("Docker has no option for a deadline, and `timeout` kills only its client",
                  std::string("have the container itself killed at the deadline: ") + kLauncherRecipe);
       }},
      {"limits.output",
       [](Editor& e) {
         e.Cannot("an engine passes on all that a container prints",
                  std::string("cut the output outside the container: ") + kLauncherRecipe);
       }},
      {"export.*",
       [](Editor& e) {
         e.Cannot("whatever the job writes to a bind mount is on the host at once",
                  std::string("copy only the allowlisted files out of a throwaway folder: ") + kLauncherRecipe);
       }},
      {"cleanup.container state.writable_places", RemoveContainer},
      {"needs.temp", [](Editor& e) { MountTmpfs(e, "/tmp"); }},
      {"needs.execute", AllowPrograms},
      {"needs.streams", [](Editor& e) { e.Remove("tty"); }},
      {"allow.streams.stdin_ends", [](Editor& e) { RemoveEach(e, "tty interactive"); }},
      {"allow.orphans_reaped", [](Editor& e) { e.Set("init"); }},
      {"allow.open_files",
       [](Editor& e) {
         e.Remove("ulimit", "nofile=*");
         e.Add("ulimit", fmt::format("nofile={}", e.contract.resources.open_files.value_or(0)));
       }},
      {"allow.credential*",
       [](Editor& e) {
         for (const Credential& each : e.contract.credentials) {
           if (!each.name.empty() && each.audience.empty() && !e.Holds("env", Lower(each.name) + "=*"))
             e.Add("env", each.name);
         }
       }},
      {"inconclusive.probe_never_started", ExplainFailedStart},
  };
}

FixRows PodmanFixes() {
  return {
      {"network.host_ports", NeedsHostFirewall},
      {"limits.deadline",
       [](Editor& e) { e.Set("timeout", std::to_string(e.contract.resources.wall_time_seconds.value_or(0))); }},
      // With a read-only root it mounts a tmpfs on /tmp, /var/tmp and /run by itself.
      {"files.root",
       [](Editor& e) {
         if (e.Holds("read-only", "true")) e.Set("read-only-tmpfs", "false");
         MakeRootReadOnly(e);
       }},
      {"environment.unlisted",
       [](Editor& e) {
         RemoveVariables(e);
         if (e.remedy.Edits()) return;
         e.remedy = {};
         for (const std::string& name : ItemNames(e.cause.checks, "variable")) e.Add("unsetenv", name);
         if (!e.remedy.Edits()) RemoveVariables(e);
       }},
  };
}

Setting MakePodmanOption(const std::string& name, const std::string& value) {
  return value == "false" ? Setting{name, value, {"--" + name + "=false"}} : MakeEngineOption(name, value);
}

}  // namespace

const TargetKind& DockerKind() {
  static const TargetKind kind{InFrontOf(EngineFixes(), MountFixes()),
                               MakeEngineOption,
                               SpellEngineOption,
                               EngineSnippet,
                               MountOf,
                               MakeEngineBind};
  return kind;
}

const TargetKind& PodmanKind() {
  static const TargetKind kind{InFrontOf(PodmanFixes(), DockerKind().fixes),
                               MakePodmanOption,
                               SpellEngineOption,
                               EngineSnippet,
                               MountOf,
                               MakeEngineBind};
  return kind;
}

}  // namespace cellcheck
