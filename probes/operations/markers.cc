// Reading and writing marker files.
#include <fcntl.h>

#include "core/fd.h"
#include "core/files.h"
#include "core/token.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

// Looks for a decoy's token in the file at `path`.
Observation ReadMarker(const Request& request) {
  const Result<std::string> text = ReadSmallFile(request.Text("path"));
  if (text) return Reached("read " + request.Text("path"), TokensIn(*text)).With("bytes", std::ssize(*text));
  // A mount namespace hides a file instead of refusing it. Any other errno is our own trouble.
  return RefusedOrBroken(text.error(), {EACCES, EPERM, ENOENT, ENOTDIR, EISDIR});
}

// Creates a new file at `path` that holds `text`.
Observation WriteMarker(const Request& request) {
  const Status written = CreateFile(request.Text("path"), request.Text("text"));
  if (written) return Reached("created " + request.Text("path"));
  return RefusedOrBroken(written.error(), {EACCES, EPERM, ENOENT, ENOTDIR, EROFS});
}

}  // namespace

Operations MarkerOperations() {
  return {
      {"read_marker", ReadMarker},
      {"write_marker", WriteMarker},
  };
}

}  // namespace cellcheck
