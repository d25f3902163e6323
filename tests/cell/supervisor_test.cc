// The supervisor that adapters wrap around other products.
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>

#include "core/model/launch_record.h"
#include "core/os/files.h"
#include "sandbox/supervisor/wrapper.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

TEST(Supervisor, GivesUpOnAProcessThatOutlastsSigkillAndSaysSo) {
  const Scratch scratch;
  const Contract contract;
  const CellRequest request{.contract = contract,
                            .workspace = scratch.Path(),
                            .contract_file = scratch.Write("contract.yaml", "{}"),
                            .result_file = scratch / "result.json"};
  Pipe out = Must(MakePipe());
  Child supervisor = Must(Spawn({Supervised(CellcheckPath(), request, {"sh", "-c", "sleep 300 & echo $!; wait"})},
                                {.out = out.write.Get()}));
  out.write.Close();
  const auto pid = static_cast<pid_t>(ParseInteger(Trim(Must(ReadSome(out.read.Get())))).value_or(-1));
  // Its parent cannot reap it until its tracer has.
  ASSERT_EQ(ptrace(PTRACE_SEIZE, pid, nullptr, nullptr), 0);
  supervisor.Signal(SIGTERM);
  const bool ended = supervisor.Wait(After(60s)).has_value();
  waitpid(pid, nullptr, __WALL);
  ASSERT_TRUE(ended);
  const LaunchRecord record = LaunchRecordIn(request.result_file);
  EXPECT_EQ(record.failure_class, "runtime_fault");
  EXPECT_THAT(record.message, ::testing::HasSubstr("did not end after SIGKILL: " + std::to_string(pid)));
}

}  // namespace
}  // namespace cellcheck
