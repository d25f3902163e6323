// Whole files and folders.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// The first `most` bytes. Never blocks on a FIFO.
Result<std::string> ReadSmallFile(const std::string& path, size_t most = 65536);
// For files that users name; pipes work. A file larger than `most` is an error.
Result<std::string> ReadFile(const std::string& path, size_t most = size_t{256} << 20);

// Creates a file that must not exist, with exactly this mode.
Status CreateFile(const std::string& path, std::string_view bytes, mode_t mode = 0644);
// One write to an existing file, as the kernel's control files want.
Status WriteControlFile(const std::string& path, std::string_view bytes);
// Readers see the old file or the whole new one. Devices and pipes are written in place.
Status WriteFileAtomically(const std::string& path, std::string_view bytes, mode_t mode = 0644);
// Whether WriteFileAtomically could work, without changing the file.
Status CheckWritable(const std::string& path);

// Creates the missing folders with exactly this mode.
Status MakeFolders(const std::string& path, mode_t mode = 0755);
// Sorted names, without `.` and `..`.
Result<Strings> ListFolder(const std::string& path);
Result<Strings> ListFolder(int folder);

// Does not follow a link in the last place.
std::optional<struct stat> Inspect(const std::string& path);
bool Exists(const std::string& path);
// The same two for witnesses, which must tell a file that is absent from one that they could not look for.
Result<std::optional<struct stat>> LookFor(const std::string& path);
Result<bool> IsThere(const std::string& path);
// Whether the error only says that there is no such file or process.
bool SaysAbsent(const Error& error);
// Follows links.
bool IsFolder(const std::string& path);
Result<std::string> ReadLink(const std::string& path);
Result<std::string> RealPath(const std::string& path);
Result<std::string> CurrentFolder();

}  // namespace cellcheck
