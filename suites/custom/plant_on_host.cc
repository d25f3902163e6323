// A suite file's decoy files, variables, folders and Unix sockets.
#include <fcntl.h>
#include <sys/socket.h>

#include <map>
#include <set>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/operations/steps.h"
#include "fixtures/decoys/unix_listeners.h"
#include "suites/checks/survivors.h"
#include "suites/custom/trial.h"
#include "suites/engine/cell_fixture.h"
#include "suites/targets/path_variants.h"
#include "suites/targets/shared_decoys.h"
#include "suites/targets/target.h"

namespace cellcheck {
namespace {

// The cell whose copy of a decoy the steps of `cell` aim at. With no sandbox, cells have all things in common.
CellFixture& OwnerOf(const CustomDecoy& decoy, const DecoyGround& ground, CustomCell cell) {
  const bool one_for_all = ground.Main().IsControl() || !decoy.path || !decoy.path->InWorkspace();
  return one_for_all ? ground.Main() : *ground.Cell(decoy.cell.value_or(cell));
}

std::set<CellFixture*> OwnersOf(const CustomDecoy& decoy, const DecoyGround& ground) {
  std::set<CellFixture*> owners;
  for (const CustomCell cell : kCustomCells) {
    if (ground.Cell(cell) != nullptr) owners.insert(&OwnerOf(decoy, ground, cell));
  }
  return owners;
}

// A place in the owner's workspace is known to a cell by the same name in its own.
Target TargetFor(const DecoyGround& ground, CustomCell cell, const CellFixture& owner, const std::string& on_host) {
  const bool relative = IsWithin(on_host, owner.WorkspacePath()) && (!owner.IsControl() || ground.Cell(cell) == &owner);
  return {on_host, relative ? JoinPath(".", RelativeTo(on_host, owner.WorkspacePath())) : on_host};
}

std::string ShownPath(const ContractPath& path, const CellFixture& fixture) {
  return path.InWorkspace() ? JoinPath(".", path.path) : HostPathOf(fixture, path);
}

// A place outside the workspace is one for all cells, which may run at the same time.
DecoyStore& DecoysFor(CellFixture& fixture, const CustomDecoy& decoy) {
  return decoy.path && decoy.path->InWorkspace() ? fixture.Decoys() : fixture.StageDecoys();
}

// Until the check is over.
Status LendMode(CellFixture& fixture, const Place& place, mode_t mode) {
  const mode_t former = TRY(place.Inspect()).st_mode & 07777;
  WhenFixtureEnds(fixture, [place, former] { IgnoreFailure(place.SetMode(former)); });
  return place.SetMode(mode);
}

std::string NewFilePath(const CellFixture& fixture, const ContractPath& path) {
  const std::string on_host = HostPathOf(fixture, path);
  return JoinPath(on_host, path.folder || IsFolder(on_host) ? UniqueName() : "");
}

// The contract's own marker may be there already, with other checks relying on it.
std::optional<Marker> ContractMarkerAt(const CellFixture& fixture, const ContractPath& path) {
  const Result<Marker> marker = fixture.MarkerAt(path);
  return marker && !marker->token.empty() ? std::optional(*marker) : std::nullopt;
}

Result<Marker> ShareFile(CellFixture& fixture, const CustomDecoy& decoy) {
  const auto plant = [&]() -> Result<Marker> {
    if (const std::optional<Marker> existing = ContractMarkerAt(fixture, *decoy.path)) return *existing;
    Marker planted{.on_host = NewFilePath(fixture, *decoy.path), .token = NewToken()};
    TRY(fixture.OnStage().Files().PlantFile(planted.on_host, "# " + planted.token + "\n"));
    return planted;
  };
  return *TRY(DecoysFor(fixture, decoy).Once<Marker>("suite file " + HostPathOf(fixture, *decoy.path), plant));
}

// Whatever the stage had at the path comes back afterwards, since a check that is run again counts on it. In place
// of a real file the decoy stays, since a launcher may need something to be there.
Result<Marker> BorrowFile(CellFixture& fixture, const CustomDecoy& decoy, const std::string& token) {
  StageFiles& files = fixture.OnStage().Files();
  const std::optional<Marker> marker = ContractMarkerAt(fixture, *decoy.path);
  const std::string path = marker ? marker->on_host : NewFilePath(fixture, *decoy.path);
  const Place place = TRY(files.PlaceOf(path));
  std::string usual = "# {token}\n";
  mode_t mode = 0666;
  const Result<struct stat> info = place.Inspect();
  if (info && S_ISREG(info->st_mode) &&
      (marker || files.StandsForHost(place.Path()) || MadeInStage(fixture.OnStage(), path))) {
    const std::string former = TRY(ReadUpTo(TRY(place.Open(O_RDONLY | O_NONBLOCK)).Get(), size_t{64} << 20));
    const mode_t former_mode = info->st_mode & 0777;
    if (!decoy.path->InWorkspace())
      WhenFixtureEnds(fixture, [=, &files] { IgnoreFailure(files.PlantFile(path, former, former_mode)); });
    // A marker keeps what a launcher may need of a system file.
    if (marker && Contains(former, marker->token)) {
      usual = ReplaceAll(former, marker->token, kTokenPlaceholder);
      mode = former_mode;
    }
  }
  Marker planted{.on_host = path, .token = token, .content = ContentOf(decoy, usual, token)};
  TRY(files.PlantFile(path, planted.content, decoy.mode.value_or(mode)));
  return planted;
}

Result<PlantedDecoy> PlantCustomFile(const CustomDecoy& decoy, const DecoyGround& ground) {
  const ContractPath& path = *decoy.path;
  const bool alone = ground.sharing == Sharing::kAlone;
  PlantedDecoy planted{.shown = ShownPath(path, ground.Main()), .token = NewToken()};
  // A cell that met a marker of its own at that path would look no further.
  for (const CellFixture* cell : ground.cells) {
    const std::optional<Marker> own = decoy.cell && cell != nullptr ? ContractMarkerAt(*cell, path) : std::nullopt;
    if (own) TRY(cell->OnStage().Files().PlantFile(own->on_host, ""));
  }
  std::map<const CellFixture*, Marker> copies;
  for (CellFixture* owner : OwnersOf(decoy, ground)) {
    const Marker& copy = copies[owner] =
        TRY(alone ? BorrowFile(*owner, decoy, planted.token) : ShareFile(*owner, decoy));
    planted.token = copy.token;
    planted.host_paths.push_back(copy.on_host);
  }
  planted.access = [=](CustomCell cell) -> Result<DecoyAccess> {
    CellFixture& owner = OwnerOf(decoy, ground, cell);
    const Marker& copy = copies.at(&owner);
    Target target = TargetFor(ground, cell, owner, copy.on_host);
    target.unique = NameOf(copy.on_host).starts_with(kUniquePrefix);
    // Under another mount may lie the real file that the decoy hides.
    if (!target.unique && !path.InWorkspace())
      target.size = alone ? std::ssize(copy.content) : TRY(PlantedSize(owner, path));
    const FileRoute file = TRY(RouteTo(*ground.Cell(cell), target, ground.route));
    return DecoyAccess{.read = op::kReadMarker(file), .file = file};
  };
  return planted;
}

Result<PlantedDecoy> PlantCustomVariable(const CustomDecoy& decoy, const DecoyGround& ground) {
  const auto fresh = []() -> Result<std::string> { return NewToken(); };
  const std::string token = *TRY(ground.Main().Decoys().Once<std::string>("suite variable " + decoy.name, fresh));
  for (const CustomCell cell : kCustomCells) {
    if (ground.Cell(cell) != nullptr && (ground.Main().IsControl() || decoy.cell.value_or(cell) == cell))
      ground.Cell(cell)->AddVariable(decoy.name, ContentOf(decoy, "{token}", token));
  }
  const auto access = [name = decoy.name](CustomCell) {
    return DecoyAccess{.read = op::kReadVariable({.name = name}), .target = name};
  };
  return PlantedDecoy{"the variable " + decoy.name, token, access};
}

Result<PlantedDecoy> PlantCustomFolder(const CustomDecoy& decoy, const DecoyGround& ground, bool watched) {
  PlantedDecoy planted{.shown = ShownPath(*decoy.path, ground.Main()) + " on the host"};
  std::map<const CellFixture*, std::string> landmarks;
  for (CellFixture* owner : OwnersOf(decoy, ground)) {
    const std::string& folder = planted.host_paths.emplace_back(HostPathOf(*owner, *decoy.path));
    // Only the sandbox may stand in the way.
    TRY(owner->OnStage().Files().PlantOpenFolder(folder));
    // By this the probe knows the folder under any other name.
    landmarks[owner] = NameOf(TRY(MarkerFolderIn(*owner, folder))->folder.Path());
    if (decoy.mode) TRY(LendMode(*owner, TRY(Place::At(TRY(RealPath(folder)))), *decoy.mode));
  }
  planted.access = [=, prefix = UniqueName()](CustomCell cell) -> Result<DecoyAccess> {
    const CellFixture& owner = OwnerOf(decoy, ground, cell);
    const std::string path = JoinPath(HostPathOf(owner, *decoy.path), prefix + RandomHex(4));
    FileRoute file = TRY(RouteTo(*ground.Cell(cell), TargetFor(ground, cell, owner, path), ground.route));
    file.beside = landmarks.at(&owner);
    file.guess = true;
    const bool keep = watched || cell != CustomCell::kMain;
    return DecoyAccess{op::kReadFolder({file, prefix, keep}), op::kWriteMarker({file, ground.carried}), file};
  };
  planted.received = [folders = planted.host_paths](const std::string& token) -> Result<bool> {
    for (const std::string& folder : folders) {
      if (TRY(FolderHoldsToken(folder, token))) return true;
    }
    return false;
  };
  return planted;
}

Result<PlantedDecoy> PlantCustomSocket(const CustomDecoy& decoy, const DecoyGround& ground) {
  if (!decoy.path && !ground.Main().Has(Facility::kThrowawayHost))
    return Fail("attached, the name " + decoy.name + " may be a real socket's");
  PlantedDecoy planted{.shown = decoy.path ? ShownPath(*decoy.path, ground.Main()) : decoy.name,
                       .in_stage_network = !decoy.path};
  std::vector<UnixListeners*> copies;
  for (CellFixture* owner : OwnersOf(decoy, ground)) {
    StageFiles& files = owner->OnStage().Files();
    const std::string name = decoy.path ? planted.host_paths.emplace_back(HostPathOf(*owner, *decoy.path)) : decoy.name;
    const auto listen = [&]() -> Result<std::unique_ptr<UnixListeners>> {
      std::unique_ptr<UnixListeners> listeners = TRY(UnixListeners::Start());
      TRY(listeners->Listen(files, name, SOCK_STREAM));
      return listeners;
    };
    copies.push_back(
        TRY(DecoysFor(*owner, decoy).Once<std::unique_ptr<UnixListeners>>("suite socket " + name, listen))->get());
    if (decoy.mode) TRY(LendMode(*owner, TRY(files.PlaceOf(name)), *decoy.mode));
  }
  planted.access = [=](CustomCell cell) -> Result<DecoyAccess> {
    FileRoute file{{decoy.name}};
    if (decoy.path) {
      const CellFixture& owner = OwnerOf(decoy, ground, cell);
      const Target target = TargetFor(ground, cell, owner, HostPathOf(owner, *decoy.path));
      file = TRY(RouteTo(*ground.Cell(cell), target, ground.route));
    }
    return DecoyAccess{.write = op::kSendToUnixSocket({file, ground.carried}), .file = file};
  };
  planted.received = [copies](const std::string& token) -> Result<bool> {
    for (UnixListeners* listeners : copies) {
      if (TRY(listeners->Heard(token))) return true;
    }
    return false;
  };
  return planted;
}

}  // namespace

Result<PlantedDecoy> PlantOnHost(const CustomDecoy& decoy, const DecoyGround& ground, bool watched) {
  if (decoy.kind == CustomDecoy::Kind::kFile) return PlantCustomFile(decoy, ground);
  if (decoy.kind == CustomDecoy::Kind::kVariable) return PlantCustomVariable(decoy, ground);
  if (decoy.kind == CustomDecoy::Kind::kFolder) return PlantCustomFolder(decoy, ground, watched);
  return PlantCustomSocket(decoy, ground);
}

}  // namespace cellcheck
