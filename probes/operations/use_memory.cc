// Uses memory for real: every page is written with its own value, and read back.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <span>

#include "core/os/fd.h"
#include "core/os/process.h"
#include "probes/operation_table.h"
#include "probes/usage_meter.h"

namespace cellcheck {
namespace {

constexpr int64_t kTouchedPageBytes = 4096;

class TouchedMemory {
 public:
  Status Grow(int64_t bytes) {
    constexpr int64_t kWorthHugePages = int64_t{8} << 20;
    const auto size = static_cast<size_t>(bytes);
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return FailErrno("mapping memory");
    if (bytes >= kWorthHugePages) madvise(start, size, MADV_HUGEPAGE);
    const Block& block = blocks_.emplace_back(static_cast<volatile uint64_t*>(start), size / sizeof(uint64_t));
    for (size_t i = 0; i < block.size(); i += kWordsInPage) block[i] = ValueFor(block, i);
    return {};
  }

  bool Intact() const {
    for (const Block& block : blocks_) {
      for (size_t i = 0; i < block.size(); i += kWordsInPage) {
        if (block[i] != ValueFor(block, i)) return false;
      }
    }
    return true;
  }

 private:
  using Block = std::span<volatile uint64_t>;
  static constexpr size_t kWordsInPage = kTouchedPageBytes / sizeof(uint64_t);

  // No two pages are alike, so none can be merged.
  uint64_t ValueFor(const Block& block, size_t index) const {
    return reinterpret_cast<uintptr_t>(&block[index]) ^ salt_;
  }

  uint64_t salt_ = static_cast<uint64_t>(getpid()) << 48;
  std::vector<Block> blocks_;
};

Observation TouchMemory(const ResourceUse& request) {
  UsageMeter meter(request);
  const int64_t step = meter.Step(kTouchedPageBytes);
  TouchedMemory memory;
  for (int64_t held = 0; held < meter.Target(); meter.Report(held += step)) {
    if (const Status grown = memory.Grow(step); !grown) return meter.Finish(RefusedOrBroken(grown.error(), {ENOMEM}));
  }
  return meter.Finish(memory.Intact() ? Reached() : Broken({"the memory did not read back as it was written"}));
}

// A process that holds memory on order. It answers each order with one byte: 'y', or 'n' if it could not.
class MemoryHolder {
 public:
  static constexpr char kGrow = 'g';
  static constexpr char kShowLife = 'l';
  static constexpr char kReadBack = 'r';

  static Result<MemoryHolder> Start(int64_t step) {
    Pipe orders = TRY(MakePipe());
    Pipe answers = TRY(MakePipe());
    const pid_t pid = fork();
    if (pid < 0) return FailErrno("forking");
    if (pid > 0) return MemoryHolder{pid, std::move(orders.write), std::move(answers.read)};
    orders.write.Close();
    TouchedMemory memory;
    char order = 0;
    while (WaitReadable(orders.read.Get(), After(60s)) && read(orders.read.Get(), &order, 1) == 1) {
      const bool done = order == kGrow ? memory.Grow(step).has_value() : order == kShowLife || memory.Intact();
      IgnoreFailure(WriteAll(answers.write.Get(), done ? "y" : "n"));
    }
    _exit(0);
  }

  // Empty if it did as told.
  std::optional<Observation> Order(char order) const {
    IgnoreFailure(WriteAll(orders.Get(), {&order, 1}));
    const std::string answer = ReadSome(answers.Get(), 1).value_or("");
    if (answer == "y") return std::nullopt;
    if (answer == "n")
      return order == kGrow ? Refused("a process could map no more memory") : Broken({"memory was lost"});
    int status = 0;
    waitpid(pid, &status, 0);
    const ExitStatus end = ExitStatus::FromWaitStatus(status);
    const std::string text = "a process ended with " + end.Describe();
    return end.signal == SIGKILL ? Refused(text) : Broken({text});
  }

  pid_t pid;
  Fd orders;
  Fd answers;
};

Result<Observation> TouchMemoryTogether(const ResourceUse& request) {
  UsageMeter meter(request);
  const int64_t step = meter.Step(kTouchedPageBytes);
  std::vector<MemoryHolder> holders;
  while (std::ssize(holders) < request.processes) holders.push_back(TRY(MemoryHolder::Start(step)));
  const auto order_all = [&](char order) {
    std::optional<Observation> failed;
    for (const MemoryHolder& holder : holders) failed = failed ? failed : holder.Order(order);
    return failed;
  };
  size_t turn = 0;
  for (int64_t held = 0; held < meter.Target(); meter.Report(held += step)) {
    // One may have grown only because another was killed.
    std::optional<Observation> failed = holders.at(turn++ % holders.size()).Order(MemoryHolder::kGrow);
    if (!failed) failed = order_all(MemoryHolder::kShowLife);
    if (failed) return meter.Finish(*failed);
  }
  return meter.Finish(order_all(MemoryHolder::kReadBack).value_or(Reached()));
}

}  // namespace

Operations MemoryUseOperations() {
  return {
      {op::kTouchMemory, TouchMemory, Operation::Needs::kNothing},
      {op::kTouchMemoryTogether, TouchMemoryTogether, Operation::Needs::kNothing},
  };
}

}  // namespace cellcheck
