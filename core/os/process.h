// Starting, owning and ending child processes.
#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/os/clock.h"
#include "core/os/fd.h"
#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct ExitStatus {
  int code = 0;
  int signal = 0;

  static ExitStatus FromWaitStatus(int status);
  bool Succeeded() const { return code == 0 && signal == 0; }
  int ShellCode() const { return signal != 0 ? 128 + signal : code; }
  // "exit status 3" or "signal SIGKILL".
  std::string Describe() const;
};

// Owns a child: destroying it kills and reaps the child.
class Child {
 public:
  Child() = default;
  static Result<Child> Adopt(pid_t pid);
  Child(Child&& other) noexcept { *this = std::move(other); }
  Child& operator=(Child&& other) noexcept;
  ~Child() { End(); }

  pid_t Pid() const { return pid_; }
  // Readable once the child has ended.
  int ExitFd() const { return pidfd_.Get(); }
  // Empty at the deadline. An ended child is not reaped until this object goes, so its ids cannot be reused.
  std::optional<ExitStatus> Wait(Deadline deadline = kNever);
  void Signal(int signal) const;
  // SIGKILL to the child and to the process group that it leads, if any.
  void Kill() const;
  // Lets the child run on with no owner.
  void Release();

 private:
  void End();

  pid_t pid_ = -1;
  Fd pidfd_;
};

struct Command {
  // A first word without a slash is looked up in our own PATH.
  Strings argv;
  // NAME=value. Absent means our own environment.
  std::optional<Strings> environment;
  // Empty means our own.
  std::string folder;
};

struct SpawnOptions {
  // -1 is /dev/null.
  int in = -1;
  int out = -1;
  int err = -1;
  // {our descriptor, its number in the child}. Every other descriptor is closed.
  std::vector<std::pair<int, int>> descriptors;
  // A terminal to make the controlling one of the child's new session.
  int terminal = -1;
  // Passes our capabilities on although we are not root, as inside a user namespace.
  bool keep_capabilities = false;
};

// The child leads a new session and starts with default signal handling. A failed exec is an error here.
Result<Child> Spawn(const Command& command, const SpawnOptions& options = {});

// Runs `body` in a copy of this process, which must have one thread, and exits with what it returns.
Result<Child> Fork(const std::function<int()>& body);

// Points stdio at these (-1 is /dev/null) and closes everything else but `kept`. For a child of Fork.
Status ReplaceDescriptors(int in, int out, int err, std::vector<int> kept);

// Signal-safe.
void CloseAllBut(const std::vector<int>& sorted_kept);

// For a child, which inherits blocked and ignored signals. Signal-safe.
void ResetSignals();
// As exec wants them, with a null at the end.
std::vector<char*> PointersTo(const Strings& words);

// Functions that run side by side, each in a copy of this process that dies with it. See Fork.
class Workers {
 public:
  // Gets what a function returned, or why it did not run to its end.
  using Done = std::function<void(const Result<std::string>&)>;

  void Start(const std::function<Result<std::string>()>& body, const Done& done);
  // Until one ends or `also` is readable. It calls `done` for each that has ended.
  void Await(int also = -1);
  void Signal(int signal) const;
  size_t Count() const { return running_.size(); }

 private:
  struct Worker {
    Fd answer;
    Child process;
    Done done;
  };
  std::list<Worker> running_;
};

struct Captured {
  ExitStatus status;
  bool timed_out = false;
  // The first 16 MiB of stdout, and the last 8 KiB of stderr.
  std::string out;
  std::string err;
};

struct CaptureOptions {
  Millis timeout = 60s;
  std::string input;
  bool keep_capabilities = false;
};

// Runs a command to its end. What it leaves running in the background keeps running.
Result<Captured> Capture(const Command& command, const CaptureOptions& options = {});
// Its stdout, or an error with the end of its stderr if it fails.
Result<std::string> Output(const Command& command, const CaptureOptions& options = {});

Result<std::string> FindProgram(const std::string& name);

}  // namespace cellcheck
