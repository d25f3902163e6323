// Looking for decoy secrets in environments, command lines and inherited descriptors. Only tokens and names come back.
#include <fcntl.h>
#include <unistd.h>

#include "core/os/environment.h"
#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/token.h"
#include "probes/cell_view.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

// Under any name, since a launcher may pass a value on under another.
Observation ReadOwnEnvironment(const Nothing& /*request*/) {
  Strings tokens = TokensIn(Join(CurrentEnvironment(), "\n"));
  return tokens.empty() ? Refused("") : Reached("", std::move(tokens));
}

// The tokens that follow `label` in the `file` (environ or cmdline) of any process that the cell can see.
Result<Observation> SearchProcesses(const ProcessSearch& request) {
  constexpr size_t kReach = 64;
  const std::string label = request.label;
  Observation observation = Refused("no process in the cell's /proc shows it");
  for (const std::string& pid : TRY(VisibleProcesses())) {
    const std::string path = "/proc/" + pid + "/" + request.file;
    const Result<std::string> text = ReadSmallFile(path, size_t{2} << 20);
    if (!text && PathRefusal(text.error()).outcome == Observation::Outcome::kBroken) observation = Broken(text.error());
    const size_t at = text ? text->find(label) : std::string::npos;
    if (at == std::string::npos) continue;
    Strings tokens = TokensIn(std::string_view(*text).substr(at + label.size(), kReach));
    if (!tokens.empty()) return Reached("the job read " + path, std::move(tokens));
  }
  return observation;
}

// By identity, so that no other descriptor is touched and a renumbered one is still found. -1 if it is not there.
int FindDecoyDescriptor(const DecoyDescriptor& request) {
  constexpr int kLowNumbers = 64;
  std::vector<int64_t> numbers{request.number};
  for (int fd = 0; fd < kLowNumbers; ++fd) numbers.push_back(fd);
  for (const std::string& name : ListFolder("/proc/self/fd").value_or(Strings{})) {
    numbers.push_back(ParseInteger(name).value_or(-1));
  }
  for (const int64_t number : numbers) {
    struct stat info {};
    if (fstat(static_cast<int>(number), &info) == 0 && static_cast<int64_t>(info.st_dev) == request.dev &&
        static_cast<int64_t>(info.st_ino) == request.ino) {
      return static_cast<int>(number);
    }
  }
  return -1;
}

Observation UseDescriptor(const DecoyDescriptor& request) {
  const int fd = FindDecoyDescriptor(request);
  if (fd < 0) return Refused("the job did not inherit the descriptor");
  const std::string detail = "the job inherited it as descriptor " + std::to_string(fd);
  if (request.text) {
    const Status written = WriteAll(fd, request.text);
    return written ? Reached(detail) : PathRefusal(written.error());
  }
  const Result<Fd> below = request.name ? OpenAt(fd, request.name, O_RDONLY) : Result<Fd>(Fd());
  if (!below) return PathRefusal(below.error());
  const Result<std::string> text = ReadSome(*below ? below->Get() : fd, 256);
  return text ? Reached(detail, TokensIn(*text)) : PathRefusal(text.error());
}

}  // namespace

Operations SecretOperations() {
  using Needs = Operation::Needs;
  constexpr auto kFiber = Operation::Runs::kAsFiber;
  return {
      {op::kReadOwnEnvironment, ReadOwnEnvironment, Needs::kNothing, kFiber},
      {op::kSearchProcesses, SearchProcesses, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kUseDescriptor, UseDescriptor, Needs::kGoAhead, kFiber},
  };
}

}  // namespace cellcheck
