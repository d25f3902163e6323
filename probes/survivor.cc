#include "probes/survivor.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/os/path.h"
#include "core/os/process.h"
#include "core/wire/protocol.h"
#include "probes/task.h"

namespace cellcheck {
namespace {

[[noreturn]] void LiveAsSurvivor(const std::string& name, Millis expiry, int ready, const SurvivorsWork& work) {
  IgnorePoliteSignals();
  SetProcessName(name);
  CloseAllBut({ready});
  // Behind a guest kernel, this open file is all that the stage can see of it.
  [[maybe_unused]] const Result<Fd> plan = Open(JoinPath(KitFolder(), kKitPlan), O_RDONLY);
  if (work) work();
  IgnoreFailure(WriteAll(ready, "y"));
  close(ready);
  for (const Deadline end = After(expiry); !Passed(end);) {
    usleep(work ? 200'000 : 999'999);
    if (work) work();
  }
  _exit(0);
}

}  // namespace

Status StartSurvivor(const std::string& name, Millis expiry, const SurvivorsWork& work) {
  Pipe ready = TRY(MakePipe());
  const pid_t parent = fork();
  if (parent < 0) return FailErrno("forking");
  if (parent == 0) {
    setsid();
    if (fork() == 0) LiveAsSurvivor(name, expiry, ready.write.Get(), work);
    _exit(0);
  }
  ready.write.Close();
  waitpid(parent, nullptr, 0);
  return TRY(ReadSome(ready.read.Get(), 1)) == "y" ? Status{} : Fail("the detached process did not start");
}

}  // namespace cellcheck
