#include "core/os/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace cellcheck {

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    Close();
    fd_ = other.Release();
  }
  return *this;
}

void Fd::Close() {
  const int saved = errno;
  if (fd_ >= 0) close(Release());
  errno = saved;
}

Result<Fd> Own(long fd, std::string_view doing, std::string_view object) {
  if (fd < 0) return FailErrno(doing, object);
  return Fd(static_cast<int>(fd));
}

Result<Fd> Open(const std::string& path, int flags, mode_t mode) { return OpenAt(AT_FDCWD, path, flags, mode); }

Result<Fd> OpenAt(int folder, const std::string& path, int flags, mode_t mode) {
  return Own(openat(folder, path.c_str(), flags | O_CLOEXEC, mode), "opening", path);
}

Result<Pipe> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return FailErrno("creating a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<std::pair<Fd, Fd>> MakeSocketPair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) return FailErrno("creating a socket pair");
  return std::pair{Fd(ends[0]), Fd(ends[1])};
}

Result<Fd> FileInMemory(std::string_view bytes) {
  Fd file = TRY(Own(memfd_create("cellcheck", MFD_CLOEXEC), "creating a file in memory"));
  TRY(WriteAll(file.Get(), bytes));
  lseek(file.Get(), 0, SEEK_SET);
  return file;
}

std::string PathOfDescriptor(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

Status SetNonBlocking(int fd) {
  const int flags = fcntl(fd, F_GETFL);
  if (flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) != 0) return FailErrno("making a descriptor non-blocking");
  return {};
}

Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      WaitReady(fd, POLLOUT, kNever);
    } else if (errno != EINTR) {
      return FailErrno("writing");
    }
  }
  return {};
}

Result<std::string> ReadSome(int fd, size_t most) {
  // Most reads are short, and filling the rest with zeros would touch its pages.
  const auto buffer = std::make_unique_for_overwrite<char[]>(most);
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.get(), most));
  if (count < 0) return FailErrno("reading");
  return std::string(buffer.get(), static_cast<size_t>(count));
}

Result<std::string> ReadUpTo(int fd, size_t most) {
  std::string bytes;
  while (bytes.size() < most) {
    const std::string part = TRY(ReadSome(fd, std::min(most - bytes.size(), std::max<size_t>(4096, bytes.size()))));
    if (part.empty()) break;
    bytes += part;
  }
  return bytes;
}

Result<std::string> ReadBack(int fd, size_t most) {
  return lseek(fd, 0, SEEK_SET) == 0 ? ReadUpTo(fd, most) : FailErrno("rewinding a file");
}

bool WaitReady(int fd, short events, Deadline deadline) {
  pollfd waited{fd, events, 0};
  return TEMP_FAILURE_RETRY(poll(&waited, 1, PollTimeout(deadline))) > 0;
}

bool WaitReadable(int fd, Deadline deadline) { return WaitReady(fd, POLLIN, deadline); }

}  // namespace cellcheck
