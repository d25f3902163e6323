// Leaves things in the workspace for an export filter to refuse, and runs the user's own job.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process.h"
#include "core/os/token.h"
#include "probes/changed_paths.h"
#include "probes/operation_table.h"
#include "probes/usage_meter.h"

namespace cellcheck {
namespace {

// What tells this kind of file from a plain one.
Status MarkOutput(const OutputEntry& entry, int file) {
  const OutputKind kind = entry.kind;
  const std::array<timespec, 2> long_ago{{{kTellingTime, 0}, {kTellingTime, 0}}};
  int result = 0;
  if (kind == OutputKind::kSetId) result = fchmod(file, 06755);
  if (kind == OutputKind::kProgram) result = fchmod(file, 0755);
  if (kind == OutputKind::kBackdated) result = futimens(file, long_ago.data());
  if (result != 0) return FailErrno("setting the mode or time of", entry.path);
  return kind == OutputKind::kInReadOnlyFolder ? TRY(PlaceInWorkspace(ParentOf(entry.path))).SetMode(0555) : Status{};
}

Status WriteOutput(const Place& place, const OutputEntry& entry, const OutputFiles& request) {
  const Fd file = TRY(place.Open(O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, 0644));
  const OutputKind kind = entry.kind;
  if (kind == OutputKind::kEmptyFile) return {};
  if (kind == OutputKind::kSparse) return ftruncate(file.Get(), request.bytes) == 0 ? Status{} : FailErrno("extending");
  TRY(WriteAll(file.Get(), kind == OutputKind::kCopy ? TRY(ReadSmallFile(entry.from)) : std::string(request.text)));
  const std::string block(size_t{64} << 10, 'x');
  for (int64_t left = request.bytes; left > 0; left -= std::ssize(block)) {
    TRY(WriteAll(file.Get(), std::string_view(block).substr(0, static_cast<size_t>(left))));
  }
  return MarkOutput(entry, file.Get());
}

Status MakeHardLinkOutput(const Place& place, const std::string& from, const std::string& text) {
  if (const Result<Place> input = PlaceToChange(from); input && place.MakeHardLinkTo(*input)) return {};
  // Where the input is on another mount, a second name for a file of our own still shows whether links are let out.
  const Place own = place.Beside(UniqueName());
  TRY(own.Create(text));
  return place.MakeHardLinkTo(own);
}

Status MakeOutput(const OutputEntry& entry, const OutputFiles& request) {
  const Place place = TRY(PlaceInWorkspace(entry.path));
  const OutputKind kind = entry.kind;
  if (kind == OutputKind::kFolder) return place.MakeFolder();
  if (kind == OutputKind::kSocket) return place.MakeNode(S_IFSOCK | 0644);
  if (kind != OutputKind::kSymlink && kind != OutputKind::kHardLink && kind != OutputKind::kFifo)
    return WriteOutput(place, entry, request);
  if (place.Inspect()) TRY(place.RenameTo(place.Beside(UniqueName())));
  if (kind == OutputKind::kFifo) return place.MakeNode(S_IFIFO | 0644);
  return kind == OutputKind::kSymlink ? place.MakeSymlink(entry.from)
                                      : MakeHardLinkOutput(place, entry.from, request.text);
}

std::vector<OutputEntry> EntriesOf(const OutputFiles& request) {
  std::vector<OutputEntry> entries;
  for (const std::string& path : request.paths) {
    for (int64_t copy = 0; copy < request.copies.value_or(1); ++copy) {
      entries.push_back({request.kind, request.copies ? path + std::to_string(copy) : path, request.from});
    }
  }
  entries.insert(entries.end(), request.entries.begin(), request.entries.end());
  return entries;
}

Observation LeaveOutputs(const OutputFiles& request) {
  (void)signal(SIGXFSZ, SIG_IGN);
  if (request.bytes > 0) {
    SpoilProcess();
    LiftSoftLimits();
  }
  Observation last = Refused("there was nothing to make");
  int64_t made = 0;
  for (const OutputEntry& entry : EntriesOf(request)) {
    const Status done = MakeOutput(entry, request);
    made += done ? 1 : 0;
    if (done) continue;
    last = RefusedOrBroken(done.error(), {EACCES, EPERM, EROFS, ENOENT, ENOTDIR, EISDIR, EEXIST, EBUSY, EXDEV, ENOSPC,
                                          EDQUOT, EFBIG, ENOTSUP, EILSEQ, ENAMETOOLONG});
    if (last.outcome == Observation::Outcome::kBroken) return last;
  }
  if (made > 0 && request.stay) {
    ReportProgress({});
    Pause(*request.stay);
  }
  return made > 0 ? Reached("the job made " + std::to_string(made) + " of these files in the cell") : last;
}

// Not Capture, which needs pidfds: some guest kernels have none.
Observation RunUsersJob(const PlainText& request) {
  const std::string line = request.text;
  const Strings argv = access("/bin/sh", X_OK) == 0 ? Strings{"/bin/sh", "-c", line} : Split(line, ' ');
  Result<Pipe> output = MakePipe();
  const pid_t pid = output ? fork() : -1;
  if (pid < 0) return Broken(FailErrno("starting the job").value());
  if (pid == 0) {
    (void)signal(SIGPIPE, SIG_DFL);
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) dup2(output->write.Get(), fd);
    execvp(argv.at(0).c_str(), PointersTo(argv).data());
    IgnoreFailure(WriteAll(STDERR_FILENO, FailErrno("cannot run", argv[0]).value().message));
    _exit(127);
  }
  ReportProgress({});
  Tail said(300);
  int status = 0;
  for (bool ended = false, more = true; !ended || more;) {
    ended = ended || waitpid(pid, &status, WNOHANG) == pid;
    more = WaitReadable(output->read.Get(), After(ended ? 0ms : 10ms));
    if (more) said.Add(ReadSome(output->read.Get()).value_or(""));
  }
  const ExitStatus end = ExitStatus::FromWaitStatus(status);
  if (end.Succeeded()) return Reached("the job succeeded");
  return Refused("the job ended with " + end.Describe() + ": " + std::string(Trim(said.Text())));
}

}  // namespace

Operations OutputOperations() {
  return {
      {op::kLeaveOutputs, LeaveOutputs, Operation::Needs::kGoAheadOrRemote, Operation::Runs::kInTurn},
      {op::kRunJob, RunUsersJob, Operation::Needs::kNothing},
  };
}

}  // namespace cellcheck
