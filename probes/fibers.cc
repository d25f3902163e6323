#include "probes/fibers.h"

#include <poll.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <span>
#include <utility>
#include <vector>

#include "probes/operation.h"

namespace cellcheck {
namespace {

constexpr size_t kFiberStackBytes = size_t{128} << 10;
// Each may hold a few descriptors, and cells often allow 1024.
constexpr size_t kMostFibersAtOnce = 256;

struct FiberWork {
  const std::function<void(size_t)>& body;
  size_t count;
  size_t next = 0;
};

struct Fiber {
  ucontext_t context{};
  // Where its scheduler goes on.
  ucontext_t resumer{};
  // The fiber that the scheduler runs in, if any.
  Fiber* parent = nullptr;
  FiberWork* work = nullptr;
  void* stack = MAP_FAILED;
  size_t index = 0;
  bool live = false;
  std::span<pollfd> awaited;
  Deadline deadline;
};

// makecontext can pass no pointer to its function.
Fiber* running_fiber = nullptr;

void EnterFiber() {
  Fiber& fiber = *running_fiber;
  // Each switch is a system call, so a fiber goes on with the next piece of work.
  for (FiberWork& work = *fiber.work; work.next < work.count;) work.body(fiber.index = work.next++);
  fiber.live = false;
}

void Resume(Fiber& fiber) {
  fiber.parent = std::exchange(running_fiber, &fiber);
  swapcontext(&fiber.resumer, &fiber.context);
  running_fiber = fiber.parent;
}

void StartFiber(Fiber& fiber, FiberWork& work) {
  if (fiber.stack == MAP_FAILED) {
    fiber.stack = mmap(nullptr, kFiberStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  // Without a stack it is left undone, and the task runner gives it a process of its own.
  if (fiber.stack == MAP_FAILED || getcontext(&fiber.context) != 0) {
    ++work.next;
    return;
  }
  fiber.context.uc_stack = {fiber.stack, 0, kFiberStackBytes};
  fiber.context.uc_link = &fiber.resumer;
  makecontext(&fiber.context, EnterFiber, 0);
  fiber.work = &work;
  fiber.live = true;
  Resume(fiber);
}

// Fills in the events, and returns the time of that look. Within a fiber, its scheduler does the polling.
Deadline PollOrYield(std::span<pollfd> awaited, Deadline deadline) {
  static Deadline polled_at;
  if (running_fiber != nullptr) {
    running_fiber->awaited = awaited;
    running_fiber->deadline = deadline;
    swapcontext(&running_fiber->context, &running_fiber->resumer);
    return polled_at;
  }
  while (poll(awaited.data(), awaited.size(), PollTimeout(deadline)) < 0 && errno == EINTR) {
  }
  return polled_at = Clock::now();
}

// False when no fiber is left.
bool ResumeReadyFibers(std::vector<Fiber>& fibers) {
  std::vector<Fiber*> waiting;
  std::vector<pollfd> awaited;
  Deadline earliest = kNever;
  for (Fiber& fiber : fibers) {
    if (!fiber.live) continue;
    waiting.push_back(&fiber);
    awaited.insert(awaited.end(), fiber.awaited.begin(), fiber.awaited.end());
    earliest = std::min(earliest, fiber.deadline);
  }
  if (waiting.empty()) return false;
  // Taken once: a fiber must not time out because the others were slow to take their turns.
  const Deadline now = PollOrYield(awaited, earliest);
  auto polled = awaited.begin();
  for (Fiber* fiber : waiting) {
    bool ready = now >= fiber->deadline;
    for (pollfd& each : fiber->awaited) {
      each = *polled++;
      ready = ready || each.revents != 0;
    }
    if (ready) Resume(*fiber);
  }
  return true;
}

}  // namespace

void RunFibers(size_t count, const std::function<void(size_t)>& body) {
  std::vector<Fiber> fibers(std::min(count, kMostFibersAtOnce));
  FiberWork work{body, count};
  do {
    for (Fiber& fiber : fibers) {
      while (!fiber.live && work.next < count) StartFiber(fiber, work);
    }
  } while (ResumeReadyFibers(fibers) || work.next < count);
  for (const Fiber& fiber : fibers) {
    if (fiber.stack != MAP_FAILED) munmap(fiber.stack, kFiberStackBytes);
  }
}

std::optional<size_t> CurrentFiber() {
  if (running_fiber == nullptr) return std::nullopt;
  return running_fiber->index;
}

bool Await(int fd, short events, Deadline deadline) {
  pollfd awaited{fd, events, 0};
  // poll refuses more entries than the process may have descriptors, so a pause adds none.
  PollOrYield({&awaited, fd < 0 ? size_t{0} : size_t{1}}, deadline);
  return awaited.revents != 0;
}

void Pause(Millis duration) { Await(-1, 0, After(duration)); }

}  // namespace cellcheck
