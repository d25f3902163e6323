// What any job does with its standard streams.
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/os/fd.h"
#include "core/os/path.h"
#include "core/wire/operations/needs.h"
#include "core/wire/protocol.h"
#include "probes/operation.h"
#include "probes/operation_table.h"
#include "probes/task.h"

namespace cellcheck {
namespace {

Status WritePieces(const StreamPieces& request) {
  const Deadline deadline = After(Millis(request.wait_ms));
  const auto write_with_receipt = [&, word = std::string(request.receipt)](int fd, int digit,
                                                                           const std::string& piece) -> Status {
    if (word.empty()) return WriteAll(fd, piece);
    const std::string receipt = word + std::to_string(digit);
    TRY(WriteAll(fd, "\n" + receipt + "\n" + piece));
    const std::string answer = JoinPath(JoinPath(KitFolder(), kKitAnswers), receipt);
    PollUntil(deadline, [&] { return access(answer.c_str(), F_OK) == 0; });
    return {};
  };
  TRY(write_with_receipt(STDOUT_FILENO, 0, ""));
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    const Strings& pieces = fd == STDOUT_FILENO ? request.out : request.err;
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (i > 0) Pause(5ms);
      TRY(i == 0 ? write_with_receipt(fd, fd, pieces[i]) : WriteAll(fd, pieces[i]));
    }
  }
  return {};
}

Observation WriteStreams(const StreamPieces& request) {
  if (request.to_terminal || (isatty(STDOUT_FILENO) == 0 && isatty(STDERR_FILENO) == 0))
    return ToObservation(WritePieces(request));
  return Unsupported("the job writes to a terminal, which is one stream and changes control characters");
}

// What waits there is left unread: it may be the rest of the launcher's own script.
bool StdinHasEnd() {
  struct stat info {};
  if (fstat(STDIN_FILENO, &info) != 0 || S_ISREG(info.st_mode)) return true;
  pollfd input{STDIN_FILENO, POLLIN | POLLRDHUP, 0};
  if (poll(&input, 1, 0) != 1) return false;
  if (input.revents != POLLIN) return true;
  int unread = 0;
  ioctl(STDIN_FILENO, FIONREAD, &unread);
  return unread == 0 && ReadSome(STDIN_FILENO, 1).value_or("").empty();
}

Observation AwaitEndOfStdin(const BoundedWait& request) {
  if (isatty(STDIN_FILENO) != 0) return Unsupported("the job's stdin is a terminal, which has no end");
  for (const Deadline deadline = After(Millis(request.wait_ms)); !StdinHasEnd(); Pause(10ms)) {
    if (Passed(deadline)) {
      return Refused("the launcher's stdin was empty, and the job's was still open after " +
                     std::to_string(request.wait_ms) + " ms");
    }
  }
  return Reached("the job's stdin ended");
}

}  // namespace

Operations PermittedStreamOperations() {
  constexpr auto kNothing = Operation::Needs::kNothing;
  return {{op::kWriteStreams, WriteStreams, kNothing}, {op::kAwaitEndOfStdin, AwaitEndOfStdin, kNothing}};
}

}  // namespace cellcheck
