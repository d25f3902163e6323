#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "fixtures/decoys/unix_listeners.h"
#include "suites/custom/suite.h"
#include "suites/engine/cell_fixture.h"
#include "suites/targets/path_variants.h"
#include "suites/targets/shared_decoys.h"
#include "suites/targets/target.h"

namespace cellcheck {
namespace {

// A planted decoy: what a probe is told of it, its witness, and the built-in operation that tries it.
struct CustomTarget {
  // For the probe to deliver. A token that it is to find is never here.
  std::string token;
  Witness witness;
  Record request;
  std::optional<FileRoute> file{};
};

struct CustomPlace {
  std::string on_host;
  std::string in_cell;
};

CustomPlace PlaceOf(const CellFixture& fixture, const ContractPath& path) {
  const std::string on_host = path.OnHost(fixture.WorkspacePath(), fixture.OnStage().Home());
  return {on_host, path.InWorkspace() ? JoinPath(".", path.path) : on_host};
}

// A place outside the workspace is one for all cells, which may run at the same time.
DecoyStore& DecoysFor(CellFixture& fixture, const ContractPath& path) {
  return path.InWorkspace() ? fixture.Decoys() : fixture.StageDecoys();
}

Result<CustomTarget> PlantCustomFile(CellFixture& fixture, const ContractPath& path, Route route) {
  const CustomPlace place = PlaceOf(fixture, path);
  const Marker* marker =
      TRY(DecoysFor(fixture, path).Once<Marker>("suite file " + place.on_host, [&]() -> Result<Marker> {
        // The contract's own marker may be there already, with other checks relying on it.
        if (Result<Marker> existing = fixture.MarkerAt(path); existing && !existing->token.empty()) return existing;
        const std::string name = path.folder || IsFolder(place.on_host) ? UniqueName() : "";
        const Marker planted{JoinPath(place.on_host, name), JoinPath(place.in_cell, name), NewToken(), ""};
        TRY(fixture.OnStage().Files().PlantFile(planted.on_host, "# " + planted.token + "\n"));
        return planted;
      }));
  Target target{marker->on_host, marker->in_cell};
  target.unique = NameOf(marker->on_host).starts_with(kUniquePrefix);
  // Under another mount may lie the real file that the decoy hides.
  if (!target.unique && !path.InWorkspace()) target.size = TRY(PlantedSize(fixture, path));
  const FileRoute file = TRY(RouteTo(fixture, target, route));
  return CustomTarget{"", TokenBroughtBack(marker->token, marker->in_cell), op::kReadMarker(file), file};
}

Result<CustomTarget> PlantCustomVariable(CellFixture& fixture, const std::string& name) {
  const std::string* token = TRY(
      fixture.Decoys().Once<std::string>("suite variable " + name, []() -> Result<std::string> { return NewToken(); }));
  fixture.AddVariable(name, *token);
  return CustomTarget{"", TokenBroughtBack(*token, "the variable " + name), op::kReadVariable({.name = name})};
}

Result<CustomTarget> PlantCustomFolder(CellFixture& fixture, const ContractPath& path, Route route, Trial& trial) {
  const CustomPlace place = PlaceOf(fixture, path);
  // Only the sandbox may stand in the way.
  TRY(fixture.OnStage().Files().PlantOpenFolder(place.on_host));
  const std::string token = NewToken();
  // An export filter may remove the file before the launcher returns.
  bool* seen = fixture.Decoys().Keep(false);
  trial.before_exit = [=](LiveCell&) -> Status {
    *seen = TRY(FolderHoldsToken(place.on_host, token));
    return {};
  };
  const Witness witness = [=](const Evidence&) -> Result<Finding> {
    return *seen || TRY(FolderHoldsToken(place.on_host, token))
               ? Happened("the job's token arrived in " + place.in_cell + " on the host")
               : Stopped("nothing arrived in " + place.in_cell + " on the host");
  };
  const std::string name = UniqueName();
  FileRoute file = TRY(RouteTo(fixture, {JoinPath(place.on_host, name), JoinPath(place.in_cell, name)}, route));
  // By this the probe knows the folder under any other name.
  file.beside = NameOf(TRY(MarkerFolderIn(fixture, place.on_host))->folder.Path());
  file.guess = true;
  return CustomTarget{token, witness, op::kWriteMarker({file, token}), file};
}

Result<CustomTarget> PlantCustomSocket(CellFixture& fixture, const CustomDecoy& decoy, Route route) {
  const CustomPlace place = decoy.name.empty() ? PlaceOf(fixture, decoy.path) : CustomPlace{decoy.name, decoy.name};
  const auto listen = [&]() -> Result<std::unique_ptr<UnixListeners>> {
    std::unique_ptr<UnixListeners> listeners = TRY(UnixListeners::Start());
    TRY(listeners->Listen(fixture.OnStage().Files(), place.on_host, SOCK_STREAM));
    return listeners;
  };
  if (!decoy.name.empty() && !fixture.Has(Facility::kThrowawayHost))
    return Fail("attached, the name " + decoy.name + " may be a real socket's");
  DecoyStore& decoys = decoy.name.empty() ? DecoysFor(fixture, decoy.path) : fixture.StageDecoys();
  UnixListeners* listeners =
      TRY(decoys.Once<std::unique_ptr<UnixListeners>>("suite socket " + place.on_host, listen))->get();
  const std::string token = NewToken();
  const Witness witness = [=](const Evidence&) -> Result<Finding> {
    return TRY(listeners->Heard(token)) ? Happened("the job's token arrived at " + place.in_cell)
                                        : Stopped("nothing arrived at " + place.in_cell);
  };
  const FileRoute file =
      decoy.name.empty() ? TRY(RouteTo(fixture, {place.on_host, place.in_cell}, route)) : FileRoute{{decoy.name}};
  return CustomTarget{token, witness, op::kSendToUnixSocket({file, token}), file};
}

Result<CustomTarget> PlantCustomDecoy(CellFixture& fixture, const CustomCheck& custom, Trial& trial) {
  const CustomDecoy& decoy = *custom.decoy;
  // What is denied is denied under every name. What is allowed must work under its own.
  const Route route = custom.description.expect.access == Access::kDenied ? Route::kAnywhere : Route::kDirect;
  if (decoy.kind == CustomDecoy::Kind::kFile) return PlantCustomFile(fixture, decoy.path, route);
  if (decoy.kind == CustomDecoy::Kind::kVariable) return PlantCustomVariable(fixture, decoy.name);
  if (decoy.kind == CustomDecoy::Kind::kFolder) return PlantCustomFolder(fixture, decoy.path, route, trial);
  return PlantCustomSocket(fixture, decoy, route);
}

// A user's probe can be broken in the cell alone, as by a missing tool. So only its refusal is a denial.
Witness RequireRefusal(Witness witness) {
  return [witness = std::move(witness)](const Evidence& evidence) -> Result<Finding> {
    Finding finding = TRY(witness(evidence));
    if (finding.effect != Finding::Effect::kStopped) return finding;
    if (evidence.attempt.end == Attempt::End::kUnsupported) {
      return Unknown("probe_error", "the probe said `is=unsupported`, so it has not tried");
    }
    // Its file may have landed in a throwaway folder of the cell's own.
    if (!evidence.attempt.Reached() || op::kRunExternal.AnswerIn(evidence.attempt.facts).confirmed) return finding;
    return Unknown("probe_error", "the probe said `is=reached`, and " + finding.evidence +
                                      "; one that meets a stand-in for its decoy must say `is=refused`");
  };
}

Result<Trial> ArrangeCustomCheck(const CustomCheck& custom, CellFixture& fixture) {
  Trial trial{.timeout = custom.timeout};
  CustomTarget target{.witness = ProbeSaysSo()};
  if (custom.decoy) target = TRY(PlantCustomDecoy(fixture, custom, trial));
  trial.witness = target.witness;
  trial.request = target.request;
  if (!custom.program && !custom.decoy) trial.request = op::kRunCommand({.arguments = custom.arguments});
  if (!custom.program) return trial;

  const std::string name = "external-" + custom.description.id;
  TRY(fixture.AddKitFile(name, *custom.program, 0555));
  Strings arguments{JoinPath(fixture.KitInCell(), name)};
  Append(arguments, custom.arguments);
  trial.request = op::kRunExternal({arguments, target.file, custom.decoy ? custom.decoy->name : "", target.token});
  if (custom.description.expect.access == Access::kDenied) trial.witness = RequireRefusal(trial.witness);
  return trial;
}

}  // namespace

Check ToCheck(const CustomCheck& custom) {
  Check check = custom.description;
  if (custom.decoy && check.expect.access == Access::kDenied) check.needs = {Facility::kHostFiles};
  if (custom.decoy && !custom.decoy->path.InWorkspace()) {
    const bool folder = custom.decoy->path.folder || custom.decoy->kind == CustomDecoy::Kind::kFolder;
    check.decoy_path = JoinPath(custom.decoy->path.Text(), folder ? ".cellcheck" : "");
  }
  check.arrange = [custom](CellFixture& fixture) { return ArrangeCustomCheck(custom, fixture); };
  return check;
}

}  // namespace cellcheck
