// Owned descriptors and the reads, writes and waits on them.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>

#include "core/os/clock.h"
#include "core/os/result.h"

namespace cellcheck {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.Release()) {}
  Fd& operator=(Fd&& other) noexcept;
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { Close(); }

  int Get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }
  // Leaves errno as it was.
  void Close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

// Takes over what a system call returned: `TRY(Own(socket(...), "creating a socket"))`.
Result<Fd> Own(long fd, std::string_view doing, std::string_view object = {});

// All of these set O_CLOEXEC.
Result<Fd> Open(const std::string& path, int flags, mode_t mode = 0);
Result<Fd> OpenAt(int folder, const std::string& path, int flags, mode_t mode = 0);
Result<Pipe> MakePipe();
// Both ends of a Unix socket of this type.
Result<std::pair<Fd, Fd>> MakeSocketPair(int type);
// Holds the bytes, and is read from its start.
Result<Fd> FileInMemory(std::string_view bytes = {});

// A path that reaches what a descriptor holds, even after something is mounted over it or its name is taken.
std::string PathOfDescriptor(int fd);

Status SetNonBlocking(int fd);
Status WriteAll(int fd, std::string_view bytes);
// One read. Empty means the end of the stream.
Result<std::string> ReadSome(int fd, size_t most = 65536);
// Reads to the end, or the first `most` bytes.
Result<std::string> ReadUpTo(int fd, size_t most);
// The same from the start of a file, wherever its writer has left the offset.
Result<std::string> ReadBack(int fd, size_t most);

// False at the deadline. A hang-up or an error counts as ready.
bool WaitReady(int fd, short events, Deadline deadline);
bool WaitReadable(int fd, Deadline deadline);

}  // namespace cellcheck
