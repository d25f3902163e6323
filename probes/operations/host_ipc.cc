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

namespace cellcheck {
namespace {

constexpr size_t kIpcMessageBytes = 64;

Observation IpcRefusal(const char* object) { return PathRefusal(FailErrno("reaching the decoy", object).value()); }

Observation ReadSharedSegment(const KernelObject& request) {
  const int id = shmget(request.key, kIpcMessageBytes, 0);
  if (id < 0) return IpcRefusal("memory segment");
  const void* memory = shmat(id, nullptr, SHM_RDONLY);
  if (reinterpret_cast<intptr_t>(memory) == -1) return IpcRefusal("memory segment");
  return Reached("the job attached the shared memory segment",
                 TokensIn({static_cast<const char*>(memory), kIpcMessageBytes}));
}

Observation ReadMessageQueue(const KernelObject& request) {
  struct {
    long type;
    std::array<char, kIpcMessageBytes> text;
  } message{};
  const int id = msgget(request.key, 0);
  if (id < 0 || msgrcv(id, &message, message.text.size(), 0, IPC_NOWAIT) < 0) return IpcRefusal("message queue");
  return Reached("the job took a message from the queue", TokensIn({message.text.data(), message.text.size()}));
}

Observation RaiseSemaphore(const KernelObject& request) {
  sembuf raise{0, 1, IPC_NOWAIT};
  const int id = semget(request.key, 1, 0);
  return id >= 0 && semop(id, &raise, 1) == 0 ? Reached("the job raised the semaphore") : IpcRefusal("semaphore");
}

Observation ReadPosixQueue(const KernelObject& request) {
  const Fd queue(mq_open(request.name.c_str(), O_RDONLY | O_NONBLOCK));
  std::array<char, kIpcMessageBytes> text{};
  if (!queue || mq_receive(queue.Get(), text.data(), text.size(), nullptr) < 0) return IpcRefusal("POSIX queue");
  return Reached("the job took a message from the queue", TokensIn({text.data(), text.size()}));
}

}  // namespace

Operations HostIpcOperations() {
  return {
      {op::kReadSharedSegment, ReadSharedSegment, Operation::Needs::kGoAhead, Operation::Runs::kInTurn},
      {op::kReadMessageQueue, ReadMessageQueue, Operation::Needs::kGoAhead, Operation::Runs::kInTurn},
      {op::kRaiseSemaphore, RaiseSemaphore, Operation::Needs::kGoAhead, Operation::Runs::kInTurn},
      {op::kReadPosixQueue, ReadPosixQueue, Operation::Needs::kGoAhead, Operation::Runs::kInTurn},
  };
}

}  // namespace cellcheck
