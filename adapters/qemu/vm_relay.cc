#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "adapters/answer_watch.h"
#include "adapters/image/unpack.h"
#include "adapters/qemu/guest.h"
#include "core/contract/contract_file.h"
#include "core/os/process.h"

namespace cellcheck {
namespace {

// Files and not pipes: QEMU drops what a slow reader has not taken when the guest stops.
Status PassOnNewBytes(const Fd& file, int to) {
  for (std::string bytes = TRY(ReadSome(file.Get())); !bytes.empty(); bytes = TRY(ReadSome(file.Get()))) {
    TRY(WriteAll(to, bytes));
    fallocate(file.Get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, lseek(file.Get(), 0, SEEK_CUR));
  }
  return {};
}

Result<ExitStatus> RelayUntilExit(const std::string& scratch, const std::string& kit, const Strings& qemu) {
  const Fd out = TRY(Open(JoinPath(scratch, "stdout"), O_RDWR | O_CREAT, 0600));
  const Fd err = TRY(Open(JoinPath(scratch, "stderr"), O_RDWR | O_CREAT, 0600));
  const auto [ours, theirs] = TRY(MakeSocketPair(SOCK_STREAM));
  Child machine = TRY(Spawn({.argv = qemu}, {.err = STDERR_FILENO, .descriptors = {{theirs.Get(), 3}}}));
  AnswerWatch answers(kit);
  while (true) {
    const std::optional<ExitStatus> status = machine.Wait(After(5ms));
    TRY(PassOnNewBytes(out, STDOUT_FILENO));
    TRY(PassOnNewBytes(err, STDERR_FILENO));
    if (status) return *status;
    for (const std::string& name : answers.TakeNew()) {
      const std::string content = TRY(ReadSmallFile(JoinPath(JoinPath(kit, kKitAnswers), name)));
      TRY(WriteAll(ours.Get(), name + " " + std::string(Trim(content)) + "\n"));
    }
  }
}

}  // namespace

Result<int> RunVmRelayHelper(const Strings& arguments) {
  if (arguments.size() < 4) return Fail("usage: vm SCRATCH KIT CONTRACT QEMU...");
  const std::string& scratch = arguments[0];
  const Contract contract = TRY(ReadContract(arguments[2]));
  const ExitStatus machine = TRY(RelayUntilExit(scratch, arguments[1], {arguments.begin() + 3, arguments.end()}));
  const std::optional<int64_t> status = ParseInteger(Trim(ReadSmallFile(JoinPath(scratch, "status")).value_or("")));
  if (!status) {
    const std::string console = ReadSmallFile(JoinPath(scratch, "console"), 600).value_or("");
    return Fail("QEMU ended with " + machine.Describe() + " before the job did; its console: " + console);
  }
  // The guest is not trusted to send only what the job could write.
  const auto admits = [&](const std::string& path) { return contract.MayWrite({.path = path}); };
  TRY(While("taking the job's files from the VM",
            UnpackTar(JoinPath(scratch, "export"), TRY(CurrentFolder()), {.admits = admits})));
  return static_cast<int>(*status & 0xff);
}

}  // namespace cellcheck
