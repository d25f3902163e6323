#include "adapters/agents/project.h"

#include "adapters/products/binds.h"
#include "core/contract/path_rules.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {

Result<AgentProject> AgentProject::Here() {
  return AgentProject{TRY(CurrentFolder()), RealPath(CallersHome()).value_or(CallersHome())};
}

bool AgentProject::IsMoved() const {
  return !IsWithin(home, folder) && !IsWithin("/tmp", folder) && !IsWithin("/var/tmp", folder);
}

std::string AgentProject::Spell(const std::string& path, const std::string& base) const {
  const bool from_home = path == "~" || path.starts_with("~/");
  const bool relative = !from_home && !path.starts_with('/');
  const bool whole_folder = path.ends_with("/**");
  const std::string written = whole_folder ? path.substr(0, path.size() - 2) : path;
  const std::string full =
      NormalizePath(from_home ? home + "/" + written.substr(1) : JoinPath(base.empty() ? folder : base, written));
  std::string spelled = full;
  if (IsWithin(full, folder) && (IsMoved() || (relative && base.empty()))) {
    spelled = "./" + RelativeTo(full, folder);
  } else if (IsWithin(full, home) && (from_home || relative)) {
    spelled = "~/" + RelativeTo(full, home);
  }
  return written.ends_with('/') && !spelled.ends_with('/') ? spelled + "/" : spelled;
}

std::string AgentProject::OnMachine(const std::string& spelled) const {
  return ContractPath::Parse(spelled).OnHost(folder, home);
}

bool AgentProject::MeansFolder(const std::string& spelled, bool writable) const {
  if (spelled.ends_with('/') || IsFolder(OnMachine(spelled))) return true;
  if (Exists(OnMachine(spelled)) || IsGlob(ContractPath::Parse(spelled))) return false;
  const std::string name = NameOf(spelled);
  if (Has({".ssh", ".aws", ".gnupg", ".kube", ".docker", ".config", ".git", "hooks"}, name)) return true;
  // Files without a dot, such as `config` and `id_rsa`, mostly lie in hidden folders.
  return (writable ? name : spelled).find('.', 1) == std::string::npos;
}

bool AgentProject::LiesBelow(const std::string& spelled) const {
  return IsMoved() && !spelled.starts_with("./") && IsWithin(folder, OnMachine(spelled));
}

Strings AgentProject::GlobsInside(const std::string& spelled) const {
  if (!IsMoved() || spelled.starts_with("./") || !IsGlob(ContractPath::Parse(spelled))) return {};
  const Strings globs = Split(OnMachine(spelled), '/');
  GlobPlaces reached = StartOfGlob(globs);
  for (const std::string& name : Split(folder, '/')) reached = StepInGlob(globs, reached, name);
  Strings inside;
  for (size_t i = 0; i < globs.size(); ++i) {
    // What follows a `**` is part of the glob that starts with it.
    if (!reached[i] || (i > 0 && reached[i - 1] && globs[i - 1] == "**")) continue;
    inside.push_back("./" + Join(Strings(globs.begin() + static_cast<ptrdiff_t>(i), globs.end()), "/") +
                     (spelled.ends_with('/') ? "/" : ""));
  }
  return inside;
}

}  // namespace cellcheck
