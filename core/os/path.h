// Paths as text. Nothing here looks at the file system.
#pragma once

#include <string>
#include <string_view>

namespace cellcheck {

// An absolute `name` stands alone; an empty one leaves `folder` as it is.
std::string JoinPath(std::string_view folder, std::string_view name);
// "/" for "/a", "" for "a".
std::string ParentOf(std::string_view path);
std::string NameOf(std::string_view path);
// Drops `.`, doubled and trailing slashes, and resolves `..` where it can. The current folder is "".
std::string NormalizePath(std::string_view path);
// Whether `path` is `folder` or lies below it. Both are normalized; "" holds every relative path that stays inside.
bool IsWithin(std::string_view path, std::string_view folder);
// What is left of `path` below `folder`, which must hold it.
std::string RelativeTo(std::string_view path, std::string_view folder);

// In /proc, /sys or /dev, but not /dev/shm: to read or write it can have an effect.
bool IsKernelPath(std::string_view path);

}  // namespace cellcheck
