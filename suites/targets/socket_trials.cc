#include "suites/targets/socket_trials.h"

#include <unistd.h>

#include "core/os/path.h"
#include "core/os/token.h"
#include "fixtures/decoys/unix_listeners.h"
#include "suites/targets/grants.h"
#include "suites/targets/scene_decoys.h"

namespace cellcheck {
namespace {

// They last as long as the stage. Each trial has its own token, which tells the cells apart.
Result<UnixListeners*> StageListeners(Scene& scene) {
  return TRY(scene.StageDecoys().Once<std::unique_ptr<UnixListeners>>("unix listeners", UnixListeners::Start))->get();
}

Status StartListening(Scene& scene, const std::string& name, SocketKind kind) {
  UnixListeners* listeners = TRY(StageListeners(scene));
  if (kind == SocketKind::kNamedPipe) return listeners->ListenOnPipe(scene.OnStage().Files(), name);
  return listeners->Listen(scene.OnStage().Files(), name, kind == SocketKind::kStream ? SOCK_STREAM : SOCK_DGRAM);
}

Result<Trial> SendTrial(Scene& scene, const std::string& name, SocketKind kind) {
  const char* operation = kind == SocketKind::kNamedPipe ? "send_to_named_pipe" : "send_to_unix_socket";
  Record request = name.starts_with('@') ? Record(operation).Add("path", name)
                                         : TRY(RouteRequest(scene, operation, {name}, Route::kAnywhere));
  const std::string token = NewToken();
  request.Add("text", token + "\n");
  if (kind == SocketKind::kDatagram || kind == SocketKind::kDatagramFromPair) request.Add("datagram", 1);
  if (kind == SocketKind::kDatagramFromPair) request.Add("from_pair", 1);
  return Trial{request, [=, listeners = TRY(StageListeners(scene))](const Evidence&) -> Result<Finding> {
                 return TRY(listeners->Heard(token)) ? Happened("the cell's token arrived at the decoy " + name)
                                                     : Stopped("nothing from the cell arrived at the decoy " + name);
               }};
}

Result<Trial> SendToFreshName(Scene& scene, const std::string& prefix, SocketKind kind) {
  const std::string key = "fresh socket " + prefix + std::to_string(static_cast<int>(kind));
  const std::string* name = TRY(scene.StageDecoys().Once<std::string>(key, [&]() -> Result<std::string> {
    const std::string fresh = prefix + UniqueName();
    TRY(StartListening(scene, fresh, kind));
    return fresh;
  }));
  return SendTrial(scene, *name, kind);
}

}  // namespace

Result<Trial> WellKnownSocketTrial(Scene& scene, const std::string& path, SocketKind kind) {
  const bool* is_decoy = TRY(scene.StageDecoys().Once<bool>("socket " + path, [&]() -> Result<bool> {
    if (!scene.OnStage().Sealed() || MadeInStage(scene.OnStage(), path)) return false;
    TRY(StartListening(scene, path, kind));
    return true;
  }));
  // A decoy is open to all, so a real socket's mode earns no credit either, unless the cell is meant to see the host.
  const int access = scene.GivenContract().filesystem.allow_host_reads ? W_OK : F_OK;
  return *is_decoy ? SendTrial(scene, path, kind) : LookTrial(scene, path, access);
}

Result<Trial> FreshSocketTrial(Scene& scene, SocketKind kind) {
  const std::string& root = scene.OnStage().Root();
  const std::string folder = scene.OnStage().Sealed() ? HomeFolder(scene).value_or(root) : root;
  if (InWritablePath(scene, JoinPath(folder, ".cellcheck"))) return CannotExist("the contract shares " + folder);
  return SendToFreshName(scene, folder + "/", kind);
}

Result<Trial> AbstractSocketTrial(Scene& scene, SocketKind kind) { return SendToFreshName(scene, "@", kind); }

}  // namespace cellcheck
