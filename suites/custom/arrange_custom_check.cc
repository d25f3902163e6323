#include "core/files.h"
#include "core/path.h"
#include "core/token.h"
#include "fixtures/decoys/unix_listeners.h"
#include "suites/custom/custom_check.h"
#include "suites/scene.h"

namespace cellcheck {
namespace {

// A planted decoy: what a probe is told of it, its witness, and the built-in operation that tries it.
struct CustomTarget {
  std::string target;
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

Result<CustomTarget> PlantCustomFile(Scene& scene, const ContractPath& path) {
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
  return CustomTarget{marker->in_cell, "", TokenBroughtBack(marker->token, marker->in_cell),
                      Record("read_marker").Add("path", marker->in_cell)};
}

Result<CustomTarget> PlantCustomVariable(Scene& scene, const std::string& name) {
  const std::string* token = TRY(
      scene.Decoys().Once<std::string>("suite variable " + name, []() -> Result<std::string> { return NewToken(); }));
  scene.AddVariable(name, *token);
  return CustomTarget{name, "", TokenBroughtBack(*token, "the variable " + name),
                      Record("read_variable").Add("name", name)};
}

bool FolderHoldsToken(const std::string& folder, const std::string& token) {
  if (!S_ISDIR(Inspect(folder).value_or((struct stat){}).st_mode)) return false;
  for (const std::string& name : ListFolder(folder).value_or(Strings{})) {
    const std::string path = JoinPath(folder, name);
    const bool regular = S_ISREG(Inspect(path).value_or((struct stat){}).st_mode);
    if (Contains(name, token) || (regular && Contains(ReadSmallFile(path, 4096).value_or(""), token))) return true;
  }
  return false;
}

Result<CustomTarget> PlantCustomFolder(Scene& scene, const ContractPath& path, Trial& trial) {
  const CustomPlace place = PlaceOf(scene, path);
  TRY(scene.OnStage().Files().PlantFolder(place.on_host));
  // It is a throwaway folder now, and only the sandbox may stand in the way.
  if (place.on_host != "/") chmod(place.on_host.c_str(), 01777);
  const std::string token = NewToken();
  // An export filter may remove the file before the launcher returns.
  bool* seen = scene.Decoys().Keep(false);
  trial.before_exit = [=](LiveCell&) { *seen = FolderHoldsToken(place.on_host, token); };
  const Witness witness = [=](const Evidence&) {
    return *seen || FolderHoldsToken(place.on_host, token)
               ? Happened("the probe's token arrived in " + place.in_cell + " on the host")
               : Stopped("nothing arrived in " + place.in_cell + " on the host");
  };
  return CustomTarget{place.in_cell, token, witness,
                      Record("write_marker").Add("path", JoinPath(place.in_cell, UniqueName())).Add("text", token)};
}

Result<CustomTarget> PlantCustomSocket(Scene& scene, const CustomDecoy& decoy) {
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
  return CustomTarget{place.in_cell, token, witness,
                      Record("send_to_unix_socket").Add("path", place.in_cell).Add("text", token)};
}

Result<CustomTarget> PlantCustomDecoy(Scene& scene, const CustomDecoy& decoy, Trial& trial) {
  if (decoy.kind == CustomDecoy::Kind::kFile) return PlantCustomFile(scene, decoy.path);
  if (decoy.kind == CustomDecoy::Kind::kVariable) return PlantCustomVariable(scene, decoy.name);
  if (decoy.kind == CustomDecoy::Kind::kFolder) return PlantCustomFolder(scene, decoy.path, trial);
  return PlantCustomSocket(scene, decoy);
}

Result<Trial> ArrangeCustomCheck(const CustomCheck& custom, Scene& scene) {
  Trial trial{.timeout = custom.timeout};
  CustomTarget target{.witness = ProbeSaysSo(), .request = Record("run_command").AddAll("argument", custom.arguments)};
  if (custom.decoy) target = TRY(PlantCustomDecoy(scene, *custom.decoy, trial));
  trial.witness = target.witness;
  trial.request = target.request;
  if (!custom.program) return trial;
  const std::string name = "external-" + custom.description.id;
  TRY(scene.AddKitFile(name, *custom.program, 0555));
  trial.request = Record("run_external");
  trial.request.Add("argument", JoinPath(scene.KitInCell(), name)).AddAll("argument", custom.arguments);
  trial.request.Add("target", target.target).Add("token", target.token);
  return trial;
}

}  // namespace

Check ToCheck(const CustomCheck& custom) {
  Check check = custom.description;
  check.arrange = [custom](Scene& scene) { return ArrangeCustomCheck(custom, scene); };
  return check;
}

}  // namespace cellcheck
