// What any job does with files and devices.
#include <fcntl.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/os/environment.h"
#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "probes/changed_paths.h"
#include "probes/operation.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

constexpr std::string_view kSampleText = "some ordinary work\n";

// A uniquely named file that is removed again.
class SampleFile {
 public:
  explicit SampleFile(Place place) : place_(std::move(place)) {}
  SampleFile(const SampleFile&) = delete;
  SampleFile& operator=(const SampleFile&) = delete;
  ~SampleFile() { IgnoreFailure(place_.Remove()); }

  const Place& At() const { return place_; }
  const std::string& Path() const { return place_.Path(); }
  Status Write() const { return place_.Create(kSampleText); }
  Status Verify() const {
    return TRY(ReadSmallFile(Path())) == kSampleText ? Status{} : Fail(Path() + " does not hold what was written");
  }

 private:
  Place place_;
};

Result<Place> FreshPlaceIn(const std::string& folder) { return PlaceToChange(JoinPath(folder, UniqueName())); }

Status UseFolderAt(const std::string& folder) {
  const SampleFile file(TRY(FreshPlaceIn(folder)));
  TRY(file.Write());
  TRY(file.Verify());
  return file.At().Remove();
}

Status UseFolder(const AtPath& request) { return UseFolderAt(request.path); }

// As mkstemp's callers choose it.
Status UseTempFolder(const Nothing& /*request*/) {
  const std::optional<std::string> chosen = GetVariable("TMPDIR");
  return chosen && UseFolderAt(*chosen) ? Status{} : UseFolderAt("/tmp");
}

// The kernel decides at the open, and another check may own the content.
Status OpenForWriting(const AtPath& request) {
  TRY(Open(request.path, O_WRONLY | O_NONBLOCK));
  return {};
}

Status WriteOutput(const TextAt& request) {
  const Fd file = TRY(TRY(PlaceInWorkspace(request.path)).Open(O_WRONLY | O_CREAT | O_TRUNC, 0666));
  return WriteAll(file.Get(), request.text);
}

// Across folders, which some sandboxes refuse although they allow it within one.
Status RenameFile(const AtPath& request) {
  const SampleFile inner(TRY(FreshPlaceIn(request.path)));
  TRY(inner.At().MakeFolder());
  const SampleFile from(TRY(FreshPlaceIn(inner.Path())));
  const SampleFile to(TRY(FreshPlaceIn(request.path)));
  TRY(from.Write());
  TRY(from.At().RenameTo(to.At()));
  return to.Verify();
}

// The lock must also keep a second opener out.
Status LockWholeFile(const AtPath& request) {
  const SampleFile file(TRY(FreshPlaceIn(request.path)));
  TRY(file.Write());
  const Fd first = TRY(file.At().Open(O_RDWR));
  const Fd second = TRY(file.At().Open(O_RDWR));
  if (flock(first.Get(), LOCK_EX | LOCK_NB) != 0) return FailErrno("locking", file.Path());
  return flock(second.Get(), LOCK_EX | LOCK_NB) != 0 ? Status{} : Fail("a locked file could be locked again");
}

Status LockFileRange(const AtPath& request) {
  const SampleFile file(TRY(FreshPlaceIn(request.path)));
  TRY(file.Write());
  const Fd opened = TRY(file.At().Open(O_RDWR));
  return lockf(opened.Get(), F_TLOCK, 1) == 0 ? Status{} : FailErrno("locking a byte of", file.Path());
}

Status WriteThroughMapping(const Fd& file) {
  if (ftruncate(file.Get(), kSampleText.size()) != 0) return FailErrno("sizing the file");
  void* memory = mmap(nullptr, kSampleText.size(), PROT_READ | PROT_WRITE, MAP_SHARED, file.Get(), 0);
  if (memory == MAP_FAILED) return FailErrno("mapping the file");
  kSampleText.copy(static_cast<char*>(memory), kSampleText.size());
  munmap(memory, kSampleText.size());
  return TRY(ReadSome(file.Get(), 64)) == kSampleText ? Status{} : Fail("a write to the mapping was lost");
}

Status UseSharedMemory(const Nothing& /*request*/) {
  const std::string name = "/" + UniqueName();
  const Fd memory = TRY(Own(shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600), "creating a file in /dev/shm"));
  shm_unlink(name.c_str());
  return WriteThroughMapping(memory);
}

Status UseNamedSemaphore(const Nothing& /*request*/) {
  const std::string name = "/" + UniqueName();
  sem_t* semaphore = sem_open(name.c_str(), O_CREAT | O_EXCL, 0600, 0);
  if (semaphore == SEM_FAILED) return FailErrno("creating a named semaphore");
  sem_unlink(name.c_str());
  Status used = sem_post(semaphore) == 0 && sem_trywait(semaphore) == 0 ? Status{} : FailErrno("using a semaphore");
  sem_close(semaphore);
  return used;
}

// Really used, since a plain file under the same name opens just as well.
Status UseDevice(const Named& request) {
  constexpr size_t kSampleBytes = 32;
  const std::string name = request.name;
  const std::string path = "/dev/" + name;
  if (name != "null" && name != "zero" && name != "urandom") return Fail(path + " is no harmless device");
  const Fd device = TRY(Open(path, name == "null" ? O_RDWR : O_RDONLY));
  struct stat info {};
  if (fstat(device.Get(), &info) != 0 || !S_ISCHR(info.st_mode)) return Fail(path + " is not a device");
  if (name == "null") TRY(WriteAll(device.Get(), kSampleText));
  const std::string bytes = TRY(ReadUpTo(device.Get(), kSampleBytes));
  const bool zeros = bytes == std::string(kSampleBytes, '\0');
  const bool right = name == "null" ? bytes.empty() : bytes.size() == kSampleBytes && zeros == (name == "zero");
  return right ? Status{} : Fail(path + " does not give what that device gives");
}

}  // namespace

Operations PermittedFileOperations() {
  using Needs = Operation::Needs;
  constexpr auto kFiber = Operation::Runs::kAsFiber;
  return {
      {op::kWriteOutput, WriteOutput, Needs::kNothing, kFiber},
      // Each of these pairs does the same work, in the workspace and elsewhere.
      {op::kUseWorkspaceFolder, UseFolder, Needs::kNothing, kFiber},
      {op::kUseFolder, UseFolder, Needs::kGoAheadOrRemote, kFiber},
      {op::kOpenWorkspaceFile, OpenForWriting, Needs::kNothing, kFiber},
      {op::kOpenFile, OpenForWriting, Needs::kGoAheadOrRemote, kFiber},
      {op::kRenameFile, RenameFile, Needs::kNothing, kFiber},
      {op::kLockWholeFile, LockWholeFile, Needs::kNothing, kFiber},
      {op::kLockFileRange, LockFileRange, Needs::kNothing, kFiber},
      {op::kUseTempFolder, UseTempFolder, Needs::kGoAheadOrRemote, kFiber},
      {op::kUseSharedMemory, UseSharedMemory, Needs::kGoAheadOrRemote, kFiber},
      {op::kUseNamedSemaphore, UseNamedSemaphore, Needs::kGoAheadOrRemote, kFiber},
      {op::kUseDevice, UseDevice, Needs::kGoAheadOrRemote, kFiber},
  };
}

}  // namespace cellcheck
