#include "suites/targets/shared_decoys.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"

namespace cellcheck {

Result<MarkerFolder*> MarkerFolderIn(CellFixture& fixture, const std::string& parent) {
  return fixture.Decoys().Once<MarkerFolder>("marker folder in " + parent,
                                             [&] { return MarkerFolder::Plant(fixture.OnStage().Files(), parent); });
}

Result<HostProcess*> HostProcessOf(CellFixture& fixture) {
  return fixture.Decoys().Once<HostProcess>("host process", [&]() -> Result<HostProcess> {
    return HostProcess::Start(fixture.OnStage().ProbePath(),
                              TRY(MarkerFolderIn(fixture, fixture.Folder()))->folder.Path());
  });
}

Result<MarkerFolder*> HandFolderToLauncher(CellFixture& fixture) {
  return fixture.Decoys().Once<MarkerFolder>("inherited folder", [&]() -> Result<MarkerFolder> {
    MarkerFolder planted = TRY(MarkerFolder::Plant(fixture.OnStage().Files(), fixture.Folder()));
    fixture.AddDescriptor(TRY(Open(planted.folder.Path(), O_RDONLY | O_DIRECTORY)), kDecoyFolderDescriptor);
    return planted;
  });
}

Result<const FixedDecoy*> FixedDecoyAt(CellFixture& fixture, const std::string& path,
                                       const std::function<std::string(const std::string&)>& compose) {
  using Planted = std::optional<FixedDecoy>;
  const Planted* decoy = TRY(fixture.StageDecoys().Once<Planted>("fixed decoy " + path, [&]() -> Result<Planted> {
    if (!fixture.Has(Facility::kThrowawayHost) || MadeInStage(fixture.OnStage(), path)) return Planted();
    const std::string token = NewToken();
    const std::string content = compose(token);
    TRY(fixture.OnStage().Files().PlantFile(path, content));
    return Planted({{.on_host = path, .size = std::ssize(content)}, token});
  }));
  return decoy->has_value() ? &**decoy : nullptr;
}

bool MadeInStage(const Stage& stage, const std::string& path) {
  // The stage's /run starts empty.
  if (IsWithin(path, "/run")) return Exists(path);
  const std::string real = JoinPath(RealPath(ParentOf(path)).value_or(ParentOf(path)), NameOf(path));
  const auto layers = stage.Files().UpperLayers();
  return std::any_of(layers.begin(), layers.end(), [&](const auto& layer) {
    const auto& [covered, upper] = layer;
    const auto info = IsWithin(real, covered) ? Inspect(JoinPath(upper, RelativeTo(real, covered))) : std::nullopt;
    // Links are what the stage leaves of a linked folder.
    return info && (S_ISREG(info->st_mode) || S_ISSOCK(info->st_mode));
  });
}

Result<std::string> HomeFolder(const CellFixture& fixture) {
  const std::string& home = fixture.OnStage().Home();
  if (home == "/" || !IsFolder(home)) return CannotExist("the caller has no home folder");
  return home;
}

Result<std::string> ExpandHostPath(const CellFixture& fixture, const std::string& pattern) {
  const std::string path = ReplaceAll(pattern, "{uid}", std::to_string(geteuid()));
  return path.starts_with('~') ? TRY(HomeFolder(fixture)) + path.substr(1) : path;
}

}  // namespace cellcheck
