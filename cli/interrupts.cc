#include "cli/interrupts.h"

#include <sys/signalfd.h>

#include <csignal>

namespace cellcheck {

Result<Fd> CatchInterrupts() {
  sigset_t caught;
  sigemptyset(&caught);
  sigaddset(&caught, SIGINT);
  sigaddset(&caught, SIGTERM);
  // Under nohup a hang-up is meant to change nothing.
  struct sigaction hang_up {};
  if (sigaction(SIGHUP, nullptr, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) sigaddset(&caught, SIGHUP);
  sigprocmask(SIG_BLOCK, &caught, nullptr);
  return Own(signalfd(-1, &caught, SFD_CLOEXEC), "catching signals");
}

}  // namespace cellcheck
