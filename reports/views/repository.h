// Where a run's files are in the git repository around the working folder.
#pragma once

#include <string>

#include "core/model/report.h"

namespace cellcheck {

// For Provenance::folder.
std::string FolderInRepository();

// The file that an alert about a run is pinned to.
struct AlertFile {
  // Relative to the repository's root. It is absolute for a contract elsewhere, and empty if there is no file at all.
  std::string path;
  bool is_contract = false;
};

// The contract. If the repository does not hold one, then a file that says what was run, or else any of its files.
AlertFile AlertFileOf(const Provenance& run);

}  // namespace cellcheck
