// Which of a container's bind mounts are the job's own files, and the throwaway folders that stand in for them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "adapters/wrap/run_line.h"
#include "core/model/backend.h"

namespace cellcheck {

struct WrapSetting {
  // The folder that the line's relative paths start from, and the caller's home.
  std::string here;
  std::string home;
  // For `--label`, so that the container can be found and removed.
  std::string label;
  // In a sealed stage no real container has the line's --ip, and the firewall may have a rule for it.
  bool keeps_address = false;
  // Real folders and volumes that the entrypoint would change or the engine create, each with the copy to mount in its
  // place.
  std::map<std::string, std::string> copies;
  // The engine is cellcheck's own, so no volume or network in it is the user's.
  bool is_private = false;
  // NAME=value for the client's environment, where the line passes a variable by name.
  Strings variables;
};

struct Redirection {
  struct Source {
    // What to mount: for a bind mount an absolute path.
    std::string path;
    // Why it is not the user's own. Empty if it is.
    std::string why;
  };
  // One for each mount, in their order.
  std::vector<Source> sources;
  // The folder in the container where the probe must start. Empty if no part of the workspace is mounted.
  std::string workdir;
  // Each source that now lies in the cell's folders, with the user's path that it stands for.
  std::map<std::string, std::string> stand_ins;
  // When the mounts share no folder in the container: links to make in the kit, from a path there to a mount.
  std::map<std::string, std::string> links;
};

// Every user's home and settings, the temp and system folders, and sockets. Pointing such a mount at the workspace
// would hide the leak that it is.
bool BelongsToTheMachine(const std::string& source, const WrapSetting& setting);

// `mounts` are all of the container's, of any type, and `workdir` is its own. Changes no file.
Redirection RedirectMounts(const std::vector<RunMount>& mounts, const std::string& workdir, const CellRequest& request,
                           const WrapSetting& setting);
// Creates the stand-ins and the links, before the cell starts.
Status MakeStandIns(const Redirection& redirection);

// A fresh name for what stands in for a real folder through the whole run. The inventory counts it as the host's, where
// it would take any other path of the backend's for a part of the image.
Result<std::string> PathForHostStandIn(const BackendContext& context);

// A request whose paths are placeholders such as "{workspace}", to describe the edits that every cell gets.
CellRequest RequestForAnyCell(const Contract& contract);

}  // namespace cellcheck
