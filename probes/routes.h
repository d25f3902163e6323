// The ways to one file: its name, its other names, and the names that a cell can make for it.
#pragma once

#include <functional>
#include <string>

#include "probes/operation.h"

namespace cellcheck {

using PathAttempt = std::function<Observation(const std::string& path)>;

// A write that goes through may have landed in a throwaway layer, so writers try every name.
enum class Names { kUntilToken, kAll };

// Calls `attempt` with the names that the request's `route` leads to, undoes what it set up, and returns the most
// telling answer. The request's fields:
// - `path`: the names to try as they are. The first is the file's own.
// - `route`: none, symlink, hard_link, renamed_parent, proc_root, proc_cwd, proc_fd, remount or unmount.
// - `anywhere`: with no route, also try every other mount of it.
// - `host_path`: where the host has it, with the host's links resolved.
// - `device`, `inner`: its file system and its path in there, by which any mount of it is found.
// - `guess`: its name or `size` is unique, so it may be sought in folders that a guest kernel was given.
// - `size`: it has a name that a real file could have, and a file of another size is left alone.
// - `beside`: for a file that is yet to be made, a unique name that its folder holds under any mount.
// - `scratch`: folders in which to make links.
// - `pid`: the host process to start with.
// - `top`: outside the workspace, the outermost folder that is a decoy.
Observation FollowRoute(const Request& request, Names names, const PathAttempt& attempt);

}  // namespace cellcheck
