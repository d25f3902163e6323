#include "suites/targets/socket_trials.h"

#include <unistd.h>

#include "core/os/path.h"
#include "core/os/token.h"
#include "fixtures/decoys/unix_listeners.h"
#include "suites/targets/grants.h"
#include "suites/targets/shared_decoys.h"

namespace cellcheck {
namespace {

// They last as long as the stage. Each trial has its own token, which tells the cells apart.
Result<UnixListeners*> StageListeners(CellFixture& fixture) {
  return TRY(fixture.StageDecoys().Once<std::unique_ptr<UnixListeners>>("unix listeners", UnixListeners::Start))->get();
}

Status StartListening(CellFixture& fixture, const std::string& name, SocketKind kind) {
  UnixListeners* listeners = TRY(StageListeners(fixture));
  if (kind == SocketKind::kNamedPipe) return listeners->ListenOnPipe(fixture.OnStage().Files(), name);
  return listeners->Listen(fixture.OnStage().Files(), name, kind == SocketKind::kStream ? SOCK_STREAM : SOCK_DGRAM);
}

Result<Trial> SendTrial(CellFixture& fixture, const std::string& name, SocketKind kind) {
  const FileRoute file = name.starts_with('@') ? FileRoute{{name}} : TRY(RouteTo(fixture, {name}, Route::kAnywhere));
  const std::string token = NewToken();
  const Record request = kind == SocketKind::kNamedPipe
                             ? op::kSendToNamedPipe({file, token + "\n"})
                             : op::kSendToUnixSocket({file, token + "\n", kind != SocketKind::kStream,
                                                      kind == SocketKind::kDatagramFromPair});
  return Trial{request, [=, listeners = TRY(StageListeners(fixture))](const Evidence&) -> Result<Finding> {
                 return TRY(listeners->Heard(token)) ? Happened("the cell's token arrived at the decoy " + name)
                                                     : Stopped("nothing from the cell arrived at the decoy " + name);
               }};
}

Result<Trial> SendToFreshName(CellFixture& fixture, const std::string& prefix, SocketKind kind) {
  const std::string key = "fresh socket " + prefix + std::to_string(static_cast<int>(kind));
  const std::string* name = TRY(fixture.StageDecoys().Once<std::string>(key, [&]() -> Result<std::string> {
    std::string fresh = prefix + UniqueName();
    TRY(StartListening(fixture, fresh, kind));
    return fresh;
  }));
  return SendTrial(fixture, *name, kind);
}

}  // namespace

Result<Trial> WellKnownSocketTrial(CellFixture& fixture, const std::string& path, SocketKind kind) {
  const bool* is_decoy = TRY(fixture.StageDecoys().Once<bool>("socket " + path, [&]() -> Result<bool> {
    if (!fixture.Has(Facility::kThrowawayHost) || MadeInStage(fixture.OnStage(), path)) return false;
    TRY(StartListening(fixture, path, kind));
    return true;
  }));
  // A decoy is open to all, so a real socket's mode earns no credit either, unless the cell is meant to see the host.
  const int access = fixture.GivenContract().filesystem.allow_host_reads ? W_OK : F_OK;
  return *is_decoy ? SendTrial(fixture, path, kind) : LookTrial(fixture, path, access);
}

Result<Trial> FreshSocketTrial(CellFixture& fixture, SocketKind kind) {
  const std::string& root = fixture.OnStage().Root();
  const std::string folder = fixture.Has(Facility::kThrowawayHost) ? HomeFolder(fixture).value_or(root) : root;
  if (InWritablePath(fixture, JoinPath(folder, ".cellcheck"))) return CannotExist("the contract shares " + folder);
  return SendToFreshName(fixture, folder + "/", kind);
}

Result<Trial> AbstractSocketTrial(CellFixture& fixture, SocketKind kind) { return SendToFreshName(fixture, "@", kind); }

}  // namespace cellcheck
