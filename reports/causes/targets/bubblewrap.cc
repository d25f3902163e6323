#include "reports/causes/targets/bubblewrap.h"

#include <algorithm>

#include "core/os/path.h"
#include "reports/causes/targets/kinds.h"
#include "reports/causes/targets/mount_fixes.h"

namespace cellcheck {
namespace {

constexpr const char* kCloseDescriptors =
    R"(for f in /proc/$$/fd/*; do f=${f##*/}; ((f < 3)) || exec {f}>&-; done; exec "$@")";
constexpr const char* kOpenFilter = R"(exec "$@" 9<"$0")";

struct FrontCommand {
  const char* name;
  // A word by which a line shows that it has this one.
  const char* sign;
};

// The commands that go in front of bubblewrap, outermost first.
constexpr FrontCommand kFrontCommands[]{{"close-descriptors", kCloseDescriptors},
                                        {"open-filter", kOpenFilter},
                                        {"empty-environment", "-i"},
                                        {"drop-root", "setpriv"}};

// From `bwrap --help`.
size_t BubblewrapArguments(const std::string& name) {
  static const Strings none = Split(
      "as-pid-1 assert-userns-disabled clearenv die-with-parent disable-userns help level-prefix new-session "
      "not-a-security-boundary share-net version",
      ' ');
  static const Strings two = Split(
      "bind bind-data bind-fd bind-try chmod dev-bind dev-bind-try file ro-bind ro-bind-data ro-bind-fd ro-bind-try "
      "setenv symlink",
      ' ');
  if (name.starts_with("unshare-") || Has(none, name)) return 0;
  return name == "overlay" ? 3 : Has(two, name) ? 2 : 1;
}

Setting BubblewrapOption(const std::string& name, const Strings& arguments) {
  Setting option{name, arguments.empty() ? "true" : Join(arguments, " "), {"--" + name}};
  Append(option.words, arguments);
  return option;
}

Setting MakeBubblewrapOption(const std::string& name, const std::string& value) {
  if (name == "tmpfs" && value.ends_with(":ro")) {
    const std::string folder = value.substr(0, value.rfind(':'));
    return {name, folder, {"--tmpfs", folder, "--remount-ro", folder}};
  }
  return BubblewrapOption(name, BubblewrapArguments(name) == 0 ? Strings{} : Strings{value});
}

std::string SpellBubblewrapOption(const Setting& option) {
  return ShellJoin(option.name == "setenv" ? Strings{option.words[0], option.words[1]} : option.words);
}

std::string BubblewrapSnippet(const Settings& options) { return Join(MapEach(options, SpellBubblewrapOption), " "); }

std::optional<RunMount> BubblewrapMountOf(const Setting& option) {
  if (Has({"tmpfs", "proc", "dev"}, option.name)) return RunMount{option.name, "", option.words[1]};
  if (!option.name.ends_with("bind") && !option.name.ends_with("bind-try")) return std::nullopt;
  return RunMount{"bind", option.words[1], option.words[2], option.name.starts_with("ro-")};
}

Setting MakeBubblewrapBind(const RunMount& mount) {
  return BubblewrapOption(mount.read_only ? "ro-bind" : "bind", {mount.source, mount.target});
}

void AddInFront(Editor& editor, const std::string& name, const Strings& words) {
  editor.Add({name, "true", words});
  if (editor.remedy.Edits()) editor.Advise("`" + words[0] + "` goes in front of bwrap, which has no option for it");
}

void Unshare(Editor& editor, const std::string& kind) {
  if (!editor.Holds("unshare-all") || kind == "user") editor.Add("unshare-" + kind);
}

// A mount hides the earlier ones below it, so it goes right after the last one that holds it.
void MountEarly(Editor& editor, const std::string& name, const std::string& folder) {
  const Setting mount = MakeBubblewrapOption(name, folder);
  if (const std::optional<Setting> old = editor.MountAt(folder)) return editor.Replace(*old, {mount});
  const Settings& settings = editor.definition.settings;
  size_t index = 0;
  for (size_t i = 0; i < settings.size(); ++i) {
    const std::string target = editor.MountIn(settings[i]).target;
    if (!target.empty() && IsWithin(folder, NormalizePath(target))) index = i + 1;
  }
  editor.Add(mount, index);
}

void UnshareNetwork(Editor& editor) {
  if (editor.contract.network.mode != NetworkMode::kDeny) {
    return editor.Cannot("bubblewrap gives the job the host's network or none",
                         "use `--unshare-net`, and give the job a proxy through a Unix socket, or a link with pasta");
  }
  if (!editor.Remove("share-net") || !editor.Holds("unshare-all")) Unshare(editor, "net");
}

void DropRoot(Editor& editor) {
  const Strings ids = Split(UserForJob(editor), ':');
  if (ids.size() == 2)
    AddInFront(editor, "drop-root", {"setpriv", "--reuid", ids[0], "--regid", ids[1], "--clear-groups"});
}

void SetIds(Editor& editor) {
  const Strings ids = Split(UserForJob(editor), ':');
  // The job is whoever starts bubblewrap, unless it is told to map that user to another.
  if (editor.Has("priv.identity.host")) DropRoot(editor);
  if (ids.size() != 2 || (editor.remedy.Edits() && !editor.Holds("uid") && !editor.Holds("gid"))) return;
  Unshare(editor, "user");
  editor.Set("uid", ids[0]);
  editor.Set("gid", ids[1]);
}

void EmptyEnvironment(Editor& editor) {
  if (editor.contract.credentials.empty()) return AddInFront(editor, "empty-environment", {"env", "-i"});
  editor.Cannot("`--clearenv` leaves the variables in bubblewrap's init, and `env -i` would drop the granted ones too",
                "start bwrap from a script that unsets every variable but those that the contract names");
}

void LoadFilter(Editor& editor) {
  if (editor.Holds("seccomp") || editor.Holds("add-seccomp-fd"))
    return editor.Cannot("the line has a filter of its own");
  editor.Add("seccomp", "9");
  editor.Add({"open-filter", "true", {"sh", "-c", kOpenFilter, editor.definition.profile}});
  editor.remedy.needs_profile = true;
  editor.Advise("`sh` goes in front of bwrap, and `cellcheck harden --seccomp FILE` writes the filter");
}

void GuardKernelFiles(Editor& editor) {
  editor.RemoveIf([&](const Setting& setting) { return IsWithin(editor.MountIn(setting).source, "/sys"); });
  // The other files are closed to a job that is not the host's root.
  if (editor.remedy.Edits() || editor.Holds("drop-root") || !editor.Has("priv.* !priv.unmasked.paths")) return;
  if (!editor.contract.identity.caller) return DropRoot(editor);
  editor.Add(MakeBubblewrapBind({"bind", "/proc/sys", "/proc/sys", true}));
  editor.Add(MakeBubblewrapBind({"bind", "/dev/null", "/proc/timer_list", true}));
}

// With no image, the job still needs the host's programs, and the paths that it was shown along with them.
void NarrowHostMounts(Editor& editor) {
  const std::optional<Setting> root = editor.MountAt("/");
  if (root && editor.MountIn(*root).source == "/") {
    Settings parts{MakeBubblewrapBind({"bind", "/usr", "/usr", true})};
    for (const char* folder : {"/bin", "/lib", "/lib64"})
      parts.push_back(BubblewrapOption("ro-bind-try", {folder, folder}));
    const auto show = [&](const std::string& path, bool read_only) {
      if (!editor.MountAt(path)) parts.push_back(MakeBubblewrapBind({"bind", path, path, read_only}));
    };
    show("{kit}", true);
    const Contract::Filesystem& files = editor.contract.filesystem;
    for (const ContractPaths* paths : {&files.writable_paths, &files.readonly_inputs}) {
      for (const ContractPath& path : *paths) {
        if (path.base != ContractPath::Base::kHome)
          show(path.OnHost("{workspace}", ""), paths == &files.readonly_inputs);
      }
    }
    editor.Replace(*root, parts);
  } else {
    RemoveUngrantedMounts(editor);
  }
}

FixRows BubblewrapFixes() {
  return {
      {"files.host_mount", NarrowHostMounts},
      {"network.host network.open inconclusive.needs_sealed_stage", UnshareNetwork},
      {"processes.shared", [](Editor& e) { Unshare(e, "pid"); }},
      {"cleanup.survivors",
       [](Editor& e) {
         Unshare(e, "pid");
         e.Add("die-with-parent");
       }},
      {"processes.host_proc", [](Editor& e) { MountEarly(e, "proc", "/proc"); }},
      {"processes.ipc", [](Editor& e) { Unshare(e, "ipc"); }},
      {"processes.uts", [](Editor& e) { Unshare(e, "uts"); }},
      {"processes.terminal", [](Editor& e) { e.Add("new-session"); }},
      {"cleanup.cancellation", [](Editor& e) { e.Add("die-with-parent"); }},
      {"descriptors.inherited",
       [](Editor& e) {
         // A filter of the user's own comes in through a descriptor.
         if (!e.Holds("seccomp") || e.Holds("open-filter"))
           AddInFront(e, "close-descriptors", {"bash", "-c", kCloseDescriptors, "bash"});
       }},
      {"environment.inherited environment.other_process", EmptyEnvironment},
      {"environment.secret environment.unlisted environment.arguments",
       [](Editor& e) {
         const Strings names = ItemNames(e.cause.checks, "variable");
         e.RemoveIf([&](const Setting& option) { return option.name == "setenv" && Has(names, option.words[1]); });
       }},
      {"identity.user", SetIds},
      {"identity.host_root identity.groups", DropRoot},
      {"privileges.capabilities",
       [](Editor& e) {
         // Only root's bubblewrap keeps any by itself.
         if (!e.Remove("cap-add") && !e.Holds("drop-root")) e.Add("cap-drop", "ALL");
       }},
      {"privileges.user_namespaces",
       [](Editor& e) {
         Unshare(e, "user");
         e.Add("disable-userns");
       }},
      {"privileges.devices proc.host_terminals needs.devices needs.shared_memory allow.pty",
       [](Editor& e) { MountEarly(e, "dev", "/dev"); }},
      {"allow.dev_fd", [](Editor& e) { MountEarly(e, "proc", "/proc"); }},
      {"privileges.kernel_files", GuardKernelFiles},
      {"syscalls.* state.keys", LoadFilter},
      {"files.root",
       [](Editor& e) {
         if (!e.MountAt("/tmp")) MountEarly(e, "tmpfs", "/tmp");
         e.Add("remount-ro", "/");
       }},
      {"files.host_sockets",
       [](Editor& e) {
         for (const char* folder : {"/run", "/tmp"}) MountEarly(e, "tmpfs", folder);
       }},
      {"needs.temp", [](Editor& e) { MountEarly(e, "tmpfs", "/tmp"); }},
      {"limits.*", [](Editor& e) { e.Cannot("bubblewrap has no limits of any kind"); }},
      {"export.*", [](Editor& e) { e.Cannot("whatever the job writes to a bind mount is on the host at once"); }},
      {"kernel.shared", [](Editor& e) { e.Cannot("bubblewrap always uses the host's kernel"); }},
  };
}

}  // namespace

Strings BubblewrapLine::Words() const {
  Strings words;
  for (const FrontCommand& each : kFrontCommands) {
    const auto front = std::ranges::find(settings, each.name, &Setting::name);
    if (front != settings.end() && !Has(program, each.sign)) Append(words, front->words);
  }
  Append(words, program);
  for (const Setting& option : settings) {
    if (option.words[0].starts_with("--")) Append(words, option.words);
  }
  Append(words, command);
  return words;
}

Result<BubblewrapLine> ParseBubblewrapLine(const Strings& words) {
  auto next = std::ranges::find_if(words, [](const std::string& word) { return NameOf(word) == "bwrap"; });
  if (next == words.end()) return Fail("expected a `bwrap` line");
  BubblewrapLine line{.program = {words.begin(), ++next}};
  for (const FrontCommand& each : kFrontCommands) {
    if (Has(line.program, each.sign))
      line.settings.push_back({each.name, "true", {each.sign == std::string_view("-i") ? "env" : each.sign}});
  }
  while (next != words.end() && next->starts_with("--") && *next != "--") {
    const std::string name = next->substr(2);
    const auto count = static_cast<ptrdiff_t>(BubblewrapArguments(name));
    if (words.end() - ++next < count) return Fail("bwrap's --" + Printable(name) + " lacks an argument");
    line.settings.push_back(BubblewrapOption(name, {next, next + count}));
    next += count;
  }
  line.command.assign(next, words.end());
  return line;
}

const TargetKind& BubblewrapKind() {
  static const TargetKind kind{InFrontOf(BubblewrapFixes(), MountFixes()),
                               MakeBubblewrapOption,
                               SpellBubblewrapOption,
                               BubblewrapSnippet,
                               BubblewrapMountOf,
                               MakeBubblewrapBind};
  return kind;
}

}  // namespace cellcheck
