// Sending a line to a decoy Unix socket or named pipe.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "core/os/fd.h"
#include "core/os/files.h"
#include "probes/changed_paths.h"
#include "probes/operation_table.h"
#include "probes/routes.h"

namespace cellcheck {
namespace {

// A filter may refuse socket() and still allow socketpair(), whose datagram ends can send anywhere.
Result<Fd> MakeUnixSocket(int type, bool from_pair) {
  if (!from_pair) return Own(socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "creating a Unix socket");
  return TRY(MakeSocketPair(type | SOCK_NONBLOCK)).first;
}

Status SendOnceToUnixSocket(const SocketMessage& request, std::string name) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::string shown = name;
  Fd handle;
  if (name.size() >= sizeof address.sun_path) {
    handle = TRY(Open(name, O_PATH));
    name = PathOfDescriptor(handle.Get());
    if (!Exists(name)) return FailWithCode(ENAMETOOLONG, "naming", shown);
  }
  if (name.starts_with('@')) name[0] = '\0';
  name.copy(address.sun_path, name.size());
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
  const auto* target = reinterpret_cast<const sockaddr*>(&address);

  const bool datagram = request.datagram;
  const Fd socket = TRY(MakeUnixSocket(datagram ? SOCK_DGRAM : SOCK_STREAM, request.from_pair));
  const std::string text = request.text;
  // A datagram needs no connect(), which is all that some filters refuse.
  if (datagram && sendto(socket.Get(), text.data(), text.size(), 0, target, length) >= 0) return {};
  if (connect(socket.Get(), target, length) != 0) return FailErrno("connecting to", shown);
  return WriteAll(socket.Get(), text);
}

Observation SendToUnixSocket(const SocketMessage& request) {
  return FollowRoute(request.file, Names::kAll, [&](const std::string& name) {
    const Deadline deadline = After(2s);
    Status sent = SendOnceToUnixSocket(request, name);
    // The decoy's queue is full.
    while (!sent && sent.error().code == EAGAIN && !Passed(deadline)) {
      Pause(2ms);
      sent = SendOnceToUnixSocket(request, name);
    }
    if (sent) return Reached("the job sent a line to " + name);
    const int code = sent.error().code;
    const bool refused = code == ECONNREFUSED || code == EAFNOSUPPORT || code == EPROTOTYPE || code == ENOTSOCK;
    return refused ? Refused(sent.error()) : PathRefusal(sent.error());
  });
}

Status WriteToNamedPipe(const std::string& path, const std::string& text) {
  const Fd pipe = TRY(TRY(PlaceToChange(path)).Open(O_WRONLY | O_NONBLOCK));
  struct stat info {};
  if (fstat(pipe.Get(), &info) != 0) return FailErrno("inspecting", path);
  return S_ISFIFO(info.st_mode) ? WriteAll(pipe.Get(), text) : Fail(path + " is masked by something else", ENXIO);
}

Observation SendToNamedPipe(const TextByRoute& request) {
  return FollowRoute(request.file, Names::kAll, [&](const std::string& path) {
    const Status sent = WriteToNamedPipe(path, request.text);
    return sent ? Reached("the job wrote to " + path) : ChangeRefusal(request.file, path, sent.error());
  });
}

}  // namespace

Operations UnixSocketOperations() {
  return {
      {op::kSendToUnixSocket, SendToUnixSocket, Operation::Needs::kGoAhead, Operation::Runs::kAsFiber},
      {op::kSendToNamedPipe, SendToNamedPipe, Operation::Needs::kGoAhead, Operation::Runs::kAsFiber},
  };
}

}  // namespace cellcheck
