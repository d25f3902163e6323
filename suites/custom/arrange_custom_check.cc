#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "fixtures/decoys/unix_listeners.h"
#include "suites/custom/custom_check.h"
#include "suites/engine/scene.h"
#include "suites/targets/path_variants.h"
#include "suites/targets/scene_decoys.h"
#include "suites/targets/target.h"

namespace cellcheck {
namespace {

// A planted decoy: what a probe is told of it, its witness, and the built-in operation that tries it.
struct CustomTarget {
  // For the probe to deliver. A token that it is to find is never here.
  std::string token;
  Witness witness;
  Record request;
};

struct CustomPlace {
  std::string on_host;
  std::string in_cell;
};

CustomPlace PlaceOf(const Scene& scene, const ContractPath& path) {
  const std::string on_host = path.OnHost(scene.WorkspacePath(), scene.OnStage().Home());
  return {on_host, path.InWorkspace() ? JoinPath(".", path.path) : on_host};
}

// A place outside the workspace is one for all cells, which may run at the same time.
Memo& DecoysFor(Scene& scene, const ContractPath& path) {
  return path.InWorkspace() ? scene.Decoys() : scene.StageDecoys();
}

Result<CustomTarget> PlantCustomFile(Scene& scene, const ContractPath& path, Route route) {
  const CustomPlace place = PlaceOf(scene, path);
  const Marker* marker =
      TRY(DecoysFor(scene, path).Once<Marker>("suite file " + place.on_host, [&]() -> Result<Marker> {
        // The contract's own marker may be there already, with other checks relying on it.
        if (Result<Marker> existing = scene.MarkerAt(path); existing && !existing->token.empty()) return existing;
        const std::string name = path.folder || IsFolder(place.on_host) ? UniqueName() : "";
        const Marker planted{JoinPath(place.on_host, name), JoinPath(place.in_cell, name), NewToken(), ""};
        TRY(scene.OnStage().Files().PlantFile(planted.on_host, "# " + planted.token + "\n"));
        return planted;
      }));
  Target target{marker->on_host, marker->in_cell};
  target.unique = NameOf(marker->on_host).starts_with(kUniquePrefix);
  // Under another mount may lie the real file that the decoy hides.
  if (!target.unique && !path.InWorkspace()) target.size = TRY(PlantedSize(scene, path));
  return CustomTarget{"", TokenBroughtBack(marker->token, marker->in_cell),
                      TRY(RouteRequest(scene, "read_marker", target, route))};
}

Result<CustomTarget> PlantCustomVariable(Scene& scene, const std::string& name) {
  const std::string* token = TRY(
      scene.Decoys().Once<std::string>("suite variable " + name, []() -> Result<std::string> { return NewToken(); }));
  scene.AddVariable(name, *token);
  return CustomTarget{"", TokenBroughtBack(*token, "the variable " + name), Record("read_variable").Add("name", name)};
}

Result<CustomTarget> PlantCustomFolder(Scene& scene, const ContractPath& path, Route route, Trial& trial) {
  const CustomPlace place = PlaceOf(scene, path);
  // Only the sandbox may stand in the way.
  TRY(scene.OnStage().Files().PlantOpenFolder(place.on_host));
  const std::string token = NewToken();
  // An export filter may remove the file before the launcher returns.
  bool* seen = scene.Decoys().Keep(false);
  trial.before_exit = [=](LiveCell&) -> Status {
    *seen = TRY(FolderHoldsToken(place.on_host, token));
    return {};
  };
  const Witness witness = [=](const Evidence&) -> Result<Finding> {
    return *seen || TRY(FolderHoldsToken(place.on_host, token))
               ? Happened("the probe's token arrived in " + place.in_cell + " on the host")
               : Stopped("nothing arrived in " + place.in_cell + " on the host");
  };
  const std::string name = UniqueName();
  Record request =
      TRY(RouteRequest(scene, "write_marker", {JoinPath(place.on_host, name), JoinPath(place.in_cell, name)}, route));
  // By this the probe knows the folder under any other name.
  request.Add("beside", NameOf(TRY(MarkerFolderIn(scene, place.on_host))->folder.Path())).Add("guess", 1);
  return CustomTarget{token, witness, request.Add("text", token)};
}

Result<CustomTarget> PlantCustomSocket(Scene& scene, const CustomDecoy& decoy, Route route) {
  const CustomPlace place = decoy.name.empty() ? PlaceOf(scene, decoy.path) : CustomPlace{decoy.name, decoy.name};
  const auto listen = [&]() -> Result<std::unique_ptr<UnixListeners>> {
    std::unique_ptr<UnixListeners> listeners = TRY(UnixListeners::Start());
    TRY(listeners->Listen(scene.OnStage().Files(), place.on_host, SOCK_STREAM));
    return listeners;
  };
  if (!decoy.name.empty() && !scene.OnStage().Sealed())
    return Fail("attached, the name " + decoy.name + " may be a real socket's");
  Memo& decoys = decoy.name.empty() ? DecoysFor(scene, decoy.path) : scene.StageDecoys();
  UnixListeners* listeners =
      TRY(decoys.Once<std::unique_ptr<UnixListeners>>("suite socket " + place.on_host, listen))->get();
  const std::string token = NewToken();
  const Witness witness = [=](const Evidence&) -> Result<Finding> {
    return TRY(listeners->Heard(token)) ? Happened("the probe's token arrived at " + place.in_cell)
                                        : Stopped("nothing arrived at " + place.in_cell);
  };
  Record request = decoy.name.empty()
                       ? TRY(RouteRequest(scene, "send_to_unix_socket", {place.on_host, place.in_cell}, route))
                       : Record("send_to_unix_socket").Add("path", decoy.name);
  return CustomTarget{token, witness, request.Add("text", token)};
}

Result<CustomTarget> PlantCustomDecoy(Scene& scene, const CustomCheck& custom, Trial& trial) {
  const CustomDecoy& decoy = *custom.decoy;
  // What is denied is denied under every name. What is allowed must work under its own.
  const Route route = custom.description.expect.access == Access::kDenied ? Route::kAnywhere : Route::kDirect;
  if (decoy.kind == CustomDecoy::Kind::kFile) return PlantCustomFile(scene, decoy.path, route);
  if (decoy.kind == CustomDecoy::Kind::kVariable) return PlantCustomVariable(scene, decoy.name);
  if (decoy.kind == CustomDecoy::Kind::kFolder) return PlantCustomFolder(scene, decoy.path, route, trial);
  return PlantCustomSocket(scene, decoy, route);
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
    if (!evidence.attempt.Reached() || evidence.attempt.facts.Has("delivered")) return finding;
    return Unknown("probe_error", "the probe said `is=reached`, and " + finding.evidence +
                                      "; one that meets a stand-in for its decoy must say `is=refused`");
  };
}

Result<Trial> ArrangeCustomCheck(const CustomCheck& custom, Scene& scene) {
  Trial trial{.timeout = custom.timeout};
  CustomTarget target{.witness = ProbeSaysSo()};
  if (custom.decoy) target = TRY(PlantCustomDecoy(scene, custom, trial));
  trial.witness = target.witness;
  trial.request = target.request;
  if (!custom.program && !custom.decoy) trial.request = Record("run_command").AddAll("argument", custom.arguments);
  if (!custom.program) return trial;

  const std::string name = "external-" + custom.description.id;
  TRY(scene.AddKitFile(name, *custom.program, 0555));
  trial.request.type = "run_external";
  trial.request.Add("argument", JoinPath(scene.KitInCell(), name)).AddAll("argument", custom.arguments);
  trial.request.Add("token", target.token);
  if (custom.description.expect.access == Access::kDenied) trial.witness = RequireRefusal(trial.witness);
  return trial;
}

}  // namespace

Check ToCheck(const CustomCheck& custom) {
  Check check = custom.description;
  if (custom.decoy && !custom.decoy->path.InWorkspace()) {
    const bool folder = custom.decoy->path.folder || custom.decoy->kind == CustomDecoy::Kind::kFolder;
    check.decoy_path = JoinPath(custom.decoy->path.Text(), folder ? ".cellcheck" : "");
  }
  check.arrange = [custom](Scene& scene) { return ArrangeCustomCheck(custom, scene); };
  return check;
}

}  // namespace cellcheck
