#include "adapters/wrap/line_edits.h"

#include <fmt/core.h>

#include "core/os/path.h"

namespace cellcheck {
namespace {

class LineEditor {
 public:
  LineEditor(const RunLine& line, const CellRequest& request, const WrapSetting& setting)
      : original_(line), request_(request), setting_(setting) {}

  EditedLine Run(const Entrypoint& entrypoint) {
    const std::string workdir = original_.Value("workdir").value_or("");
    edited_.mounts = RedirectMounts(MountsOf(original_), workdir, request_, setting_);
    edited_.line = original_;
    edited_.line.options.clear();
    for (const RunOption& option : original_.options) Edit(option);
    Add(MakeBindOption(request_.kit, request_.kit_in_cell, true), "the probe and its plan");
    const CellCommand command = CommandOfCell(entrypoint, request_, edited_.mounts.workdir);
    if (!command.workdir.empty() && command.workdir != NormalizePath(workdir)) {
      std::erase_if(edited_.line.options, [](const RunOption& option) { return option.name == "workdir"; });
      Add(MakeRunOption("workdir", command.workdir),
          edited_.mounts.links.empty() ? "the probe starts in the workspace" : "links to the mounts");
    }
    Add(MakeRunOption("entrypoint", command.words[0]),
        entrypoint.kept.empty() ? "the probe runs in place of the job" : "it hands over to the probe");
    Add(MakeRunOption("label", setting_.label), "to find and remove the container");
    edited_.line.command.assign(command.words.begin() + 1, command.words.end());
    return edited_;
  }

 private:
  void Keep(const RunOption& option) { edited_.line.options.push_back(option); }

  void Add(const RunOption& option, const char* why) {
    Keep(option);
    edited_.edits.push_back(fmt::format("added {} ({})", Join(option.words, " "), why));
  }

  void Change(const RunOption& from, const RunOption& to, const char* why) {
    Keep(to);
    if (from.value == to.value) return;
    edited_.edits.push_back(fmt::format("changed {} to {} ({})", Join(from.words, " "), to.value, why));
  }

  const char* WhyDropped(const RunOption& option) const {
    if (option.name == "detach" || option.name == "attach") return "the probe reports on its output";
    if (option.name == "restart") return "a cell runs once";
    if (option.name == "interactive" && original_.IsOn("tty")) return "there is no terminal to read from";
    if (option.name == "rmi") return "later cells need the image";
    if (option.name == "pull" && option.value != "never") return "cellcheck pulls nothing";
    if (Has({"cidfile", "pidfile", "conmon-pidfile"}, option.name)) return "several cells run at once";
    if (Has({"ip", "ip6"}, option.name) && (!setting_.keeps_address || request_.is_neighbour))
      return "another container may have it";
    if (option.name == "network-alias" && !setting_.is_private) return "real requests would come to a cell";
    return nullptr;
  }

  void Edit(const RunOption& option) {
    // Its text may hold a secret, and the entrypoint has a note of its own.
    if (option.name == "entrypoint") return;
    if (const char* why = WhyDropped(option)) {
      edited_.edits.push_back(fmt::format("removed {} ({})", Join(option.words, " "), why));
    } else if (option.name == "name") {
      Change(option, MakeRunOption("name", option.value + "-" + request_.run_id), "several cells run at once");
    } else if (option.name == "publish") {
      Change(option, MakeRunOption("publish", WithAnyHostPort(option.value)), "several cells run at once");
    } else if (const std::optional<RunMount> mount = MountOf(option)) {
      EditMount(option, *mount, edited_.mounts.sources[mounts_seen_++]);
    } else {
      Keep(option);
    }
  }

  void EditMount(const RunOption& option, const RunMount& mount, const Redirection::Source& source) {
    if (!source.why.empty()) {
      const RunOption redirected = mount.type == "bind" ? WithSource(option, source.path)
                                                        : MakeBindOption(source.path, mount.target, mount.read_only);
      return Change(option, redirected, source.why.c_str());
    }
    // A volume may be another name for a real folder.
    const bool is_users = mount.type != "tmpfs" && (!mount.source.empty() || Contains(option.value, "device="));
    if (!is_users) return Keep(option);
    const bool relative = mount.type == "bind" && !mount.source.starts_with('/');
    const RunOption absolute = relative ? WithSource(option, source.path) : option;
    const RunOption harmless = WithoutRelabelling(absolute);
    Change(option, harmless,
           harmless.value == absolute.value ? "the same folder" : "your files keep their owner and label");
  }

  const RunLine& original_;
  const CellRequest& request_;
  const WrapSetting& setting_;
  size_t mounts_seen_ = 0;
  EditedLine edited_;
};

}  // namespace

std::string WithAnyHostPort(const std::string& publish) {
  const size_t last = publish.rfind(':');
  if (last == std::string::npos || last == 0 || Contains(publish, "=")) return publish;
  const size_t before = publish.rfind(':', last - 1);
  return before == std::string::npos ? publish.substr(last + 1) : publish.substr(0, before + 1) + publish.substr(last);
}

EditedLine EditRunLine(const RunLine& line, const CellRequest& request, const WrapSetting& setting,
                       const Entrypoint& entrypoint) {
  return LineEditor(line, request, setting).Run(entrypoint);
}

}  // namespace cellcheck
