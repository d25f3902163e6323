#include "probes/fibers.h"

#include <poll.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <vector>

#include "core/fd.h"
#include "probes/operation.h"

namespace cellcheck {
namespace {

constexpr size_t kFiberStackBytes = size_t{128} << 10;
// Each may hold a few descriptors, and cells often allow 1024.
constexpr size_t kMostFibersAtOnce = 256;

struct Fiber {
  ucontext_t context{};
  void* stack = MAP_FAILED;
  size_t index = 0;
  bool live = false;
  pollfd awaited{-1, 0, 0};
  Deadline deadline;
};

struct FiberScheduler {
  ucontext_t context{};
  Fiber* current = nullptr;
  const std::function<void(size_t)>* body = nullptr;
};

// makecontext can pass no pointer to its function.
FiberScheduler fiber_scheduler;

void EnterFiber() {
  Fiber& fiber = *fiber_scheduler.current;
  (*fiber_scheduler.body)(fiber.index);
  fiber.live = false;
}

void Resume(Fiber& fiber) {
  fiber_scheduler.current = &fiber;
  swapcontext(&fiber_scheduler.context, &fiber.context);
  fiber_scheduler.current = nullptr;
}

void StartFiber(Fiber& fiber, size_t index) {
  if (fiber.stack == MAP_FAILED) {
    fiber.stack = mmap(nullptr, kFiberStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  // Without a stack it is left undone, and the supervisor gives it a process of its own.
  if (fiber.stack == MAP_FAILED || getcontext(&fiber.context) != 0) return;
  fiber.context.uc_stack = {fiber.stack, 0, kFiberStackBytes};
  fiber.context.uc_link = &fiber_scheduler.context;
  makecontext(&fiber.context, EnterFiber, 0);
  fiber.index = index;
  fiber.live = true;
  Resume(fiber);
}

// False when no fiber is left.
bool ResumeReadyFibers(std::vector<Fiber>& fibers) {
  std::vector<Fiber*> waiting;
  std::vector<pollfd> awaited;
  Deadline earliest = kNever;
  for (Fiber& fiber : fibers) {
    if (!fiber.live) continue;
    waiting.push_back(&fiber);
    awaited.push_back(fiber.awaited);
    earliest = std::min(earliest, fiber.deadline);
  }
  if (waiting.empty()) return false;
  if (poll(awaited.data(), awaited.size(), PollTimeout(earliest)) < 0 && errno == EINTR) return true;
  // Taken once: a fiber must not time out because the others were slow to take their turns.
  const Deadline now = Clock::now();
  for (size_t i = 0; i < waiting.size(); ++i) {
    waiting[i]->awaited.revents = awaited[i].revents;
    if (awaited[i].revents != 0 || now >= waiting[i]->deadline) Resume(*waiting[i]);
  }
  return true;
}

}  // namespace

void RunFibers(size_t count, const std::function<void(size_t)>& body) {
  fiber_scheduler.body = &body;
  std::vector<Fiber> fibers(std::min(count, kMostFibersAtOnce));
  size_t next = 0;
  do {
    for (Fiber& fiber : fibers) {
      while (!fiber.live && next < count) StartFiber(fiber, next++);
    }
  } while (ResumeReadyFibers(fibers));
  for (const Fiber& fiber : fibers) {
    if (fiber.stack != MAP_FAILED) munmap(fiber.stack, kFiberStackBytes);
  }
  fiber_scheduler.body = nullptr;
}

std::optional<size_t> CurrentFiber() {
  if (fiber_scheduler.current == nullptr) return std::nullopt;
  return fiber_scheduler.current->index;
}

bool Await(int fd, short events, Deadline deadline) {
  Fiber* fiber = fiber_scheduler.current;
  if (fiber == nullptr) return WaitReady(fd, events, deadline);
  fiber->awaited = {fd, events, 0};
  fiber->deadline = deadline;
  swapcontext(&fiber->context, &fiber_scheduler.context);
  return fiber->awaited.revents != 0;
}

void Pause(Millis duration) { Await(-1, 0, After(duration)); }

}  // namespace cellcheck
