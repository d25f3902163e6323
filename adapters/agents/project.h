// Settings speak of the user's project, and a cell works in a fresh workspace elsewhere. So paths are moved over.
#pragma once

#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct AgentProject {
  // Where the agent would be started.
  std::string folder;
  std::string home;

  static Result<AgentProject> Here();

  // As a contract writes it: "./a" in the project, "~/a", or absolute. A relative path starts at `base`, or else in the
  // project. A trailing `/` or `/**` becomes `/`.
  std::string Spell(const std::string& path, const std::string& base = "") const;
  // Where such a spelling leads on this machine.
  std::string OnMachine(const std::string& spelled) const;
  // Settings do not mark folders, so the machine is asked, and failing that the name.
  bool MeansFolder(const std::string& spelled, bool writable) const;
  // Whether a plain path outside the workspace has the project below it.
  bool LiesBelow(const std::string& spelled) const;
  // What a glob that starts outside the project matches inside it, as `./**/.env` for `~/**/.env`.
  Strings GlobsInside(const std::string& spelled) const;

 private:
  // The home folder, a temp folder and those above them keep their own paths.
  bool IsMoved() const;
};

}  // namespace cellcheck
