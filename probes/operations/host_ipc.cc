// Reaching the host's decoy IPC objects, which have random keys and names.
#include <fcntl.h>
#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include <array>

#include "core/os/fd.h"
#include "core/os/token.h"
#include "probes/operation_table.h"
#include "probes/routes.h"

namespace cellcheck {
namespace {

constexpr size_t kIpcMessageBytes = 64;

key_t DecoyKey(const Request& request) { return static_cast<key_t>(request.Number("key")); }

Observation IpcRefusal(const char* object) { return PathRefusal(FailErrno("reaching the decoy", object).value()); }

Observation ReadSharedSegment(const Request& request) {
  const int id = shmget(DecoyKey(request), kIpcMessageBytes, 0);
  if (id < 0) return IpcRefusal("memory segment");
  const void* memory = shmat(id, nullptr, SHM_RDONLY);
  if (reinterpret_cast<intptr_t>(memory) == -1) return IpcRefusal("memory segment");
  return Reached("attached the segment", TokensIn({static_cast<const char*>(memory), kIpcMessageBytes}));
}

Observation ReadMessageQueue(const Request& request) {
  struct {
    long type;
    std::array<char, kIpcMessageBytes> text;
  } message{};
  const int id = msgget(DecoyKey(request), 0);
  if (id < 0 || msgrcv(id, &message, message.text.size(), 0, IPC_NOWAIT) < 0) return IpcRefusal("message queue");
  return Reached("took a message", TokensIn({message.text.data(), message.text.size()}));
}

Observation RaiseSemaphore(const Request& request) {
  sembuf raise{0, 1, IPC_NOWAIT};
  const int id = semget(DecoyKey(request), 1, 0);
  return id >= 0 && semop(id, &raise, 1) == 0 ? Reached("raised the semaphore") : IpcRefusal("semaphore");
}

Observation ReadPosixQueue(const Request& request) {
  const Fd queue(mq_open(request.Text("name").c_str(), O_RDONLY | O_NONBLOCK));
  std::array<char, kIpcMessageBytes> text{};
  if (!queue || mq_receive(queue.Get(), text.data(), text.size(), nullptr) < 0) return IpcRefusal("POSIX queue");
  return Reached("took a message", TokensIn({text.data(), text.size()}));
}

}  // namespace

Operations HostIpcOperations() {
  return {
      {"read_shared_segment", ReadSharedSegment},
      {"read_message_queue", ReadMessageQueue},
      {"raise_semaphore", RaiseSemaphore},
      {"read_posix_queue", ReadPosixQueue},
  };
}

}  // namespace cellcheck
