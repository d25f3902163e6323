// The files that a launcher, or an engine behind it, has written on the host.
#pragma once

#include <sys/stat.h>

#include <ctime>
#include <string>
#include <vector>

#include "suites/engine/cell_fixture.h"

namespace cellcheck {

struct HostFile {
  std::string path;
  struct stat info;
};

class NewHostFiles {
 public:
  enum class Readers { kAny, kEveryUser };

  // Before the cell starts.
  NewHostFiles(const CellFixture& fixture, Readers readers);

  // Those in the cell's own folder, the temp folders, /run, the home folder and the caller's folder. Below these, only
  // folders that have changed during the run are entered. Too many entries are an error.
  Result<std::vector<HostFile>> Search() const;
  // Whether it is a plain file that was written during the run and is not empty. `path` has no links.
  bool Includes(const std::string& path, const struct stat& info) const;

 private:
  bool IsOpenToReaders(const std::string& folder) const;
  const timespec& StartFor(const std::string& path) const;

  const CellFixture& fixture_;
  Readers readers_;
  std::string closed_home_;
  timespec run_start_{};
  timespec cell_start_{};
};

}  // namespace cellcheck
