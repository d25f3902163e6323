// An engine's networks and named volumes, and making their likes in a private engine.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/model/backend.h"

namespace cellcheck {

struct VolumeFolder {
  std::string path;
  // The volume is only a name for a folder of the machine's.
  bool is_bind = false;
};

// Fails if the engine has no such volume.
Result<VolumeFolder> FolderOfVolume(const Strings& client, const std::string& volume);

// Whether a value of `--network` names one that the user made.
bool IsNamedNetwork(const std::string& value);

struct WantedObjects {
  Strings networks;
  Strings volumes;
  // A container has a fixed address. Otherwise the private engine chooses ranges that hide no decoy.
  bool keeps_subnets = false;
  // The container that the cells stand for, which is no neighbour that they lack.
  std::string original;
};

class EngineObjects {
 public:
  // From Backend::Gather. What the user's engine does not have is left out.
  static Result<EngineObjects> Gather(const Strings& client, const WantedObjects& wanted,
                                      const BackendContext& context);

  Status MakeIn(const Strings& client) const;
  // The volumes that are only a name for a folder of the machine's, each with that folder. Mount the folder instead: an
  // engine fills and chowns a volume that is new to it.
  const std::map<std::string, std::string>& Folders() const { return folders_; }
  const std::vector<UntestedPart>& Untested() const { return untested_; }

 private:
  void AddNetwork(const Strings& client, const std::string& name, const WantedObjects& wanted);
  Status AddVolume(const Strings& client, const std::string& name, const BackendContext& context);

  // The client's arguments for each.
  std::vector<Strings> creations_;
  // Each volume's name, with a copy of its files.
  std::vector<std::pair<std::string, std::string>> contents_;
  std::map<std::string, std::string> folders_;
  std::vector<UntestedPart> untested_;
};

}  // namespace cellcheck
