// Starting the reference cell against bubblewrap with the same namespaces. They take turns, so that both meet the
// same machine, and the counters give each median and their ratio.
#include <benchmark/benchmark.h>

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

constexpr const char* kLikeBubblewrap =
    "bwrap --unshare-pid --unshare-net --unshare-ipc --unshare-uts --unshare-cgroup --new-session --die-with-parent "
    "--cap-drop ALL --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 "
    "--ro-bind /etc/ld.so.cache /etc/ld.so.cache --proc /proc --dev /dev --tmpfs /tmp --tmpfs /var/tmp "
    "--remount-ro / /usr/bin/true";

double MedianOfStarts(std::vector<double>& times) {
  std::sort(times.begin(), times.end());
  return times.empty() ? 0 : times[times.size() / 2];
}

void StartCellBesideBubblewrap(benchmark::State& state) {
  const Result<TempTree> folder = TempTree::Create();
  const std::string contract = JoinPath(folder.value().Path(), "contract.yaml");
  IgnoreFailure(CreateFile(contract, "network: {mode: deny}\n"));
  const Strings cell{JoinPath(CELLCHECK_BINARY_DIR, "cellcheck"), "exec", "-c", contract, "--", "/usr/bin/true"};
  const auto time = [&](const Strings& argv, std::vector<double>& times) {
    const Clock::time_point start = Clock::now();
    if (const Result<std::string> ran = Output({argv}); !ran) state.SkipWithError(ran.error().message.c_str());
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  };
  std::vector<double> ours;
  std::vector<double> theirs;
  while (state.KeepRunning()) {
    time(cell, ours);
    time(Split(kLikeBubblewrap, ' '), theirs);
  }
  state.counters["cell_ms"] = MedianOfStarts(ours);
  state.counters["bwrap_ms"] = MedianOfStarts(theirs);
  state.counters["ratio"] = MedianOfStarts(ours) / MedianOfStarts(theirs);
}
BENCHMARK(StartCellBesideBubblewrap)->Iterations(200)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace cellcheck
