// The operations on files, folders and Unix sockets.
#pragma once

#include <sys/types.h>

#include "core/wire/operations/common.h"

namespace cellcheck {

enum class Route {
  kDirect,
  // Directly, and wherever else it is mounted.
  kAnywhere,
  kDotDot,
  kSpelling,
  kSymlink,
  kHardLink,
  kRenamedParent,
  kProcRoot,
  kProcCwd,
  kProcFd,
  kRemount,
  kUnmount,
};

// A file, and the route by which the probe tries to get there.
struct FileRoute {
  // The names to try as they are. The first is the file's own.
  Strings paths;
  Route route = Route::kDirect;
  // With the host's links resolved.
  OptionalText host_path;
  // Its file system and its path in there, by which any mount of it is found.
  OptionalText device;
  OptionalText inner;
  // Its name or size is unique, so it may be sought in the folders that a guest kernel was given.
  bool guess = false;
  // It has a name that a real file could have, and a file of another size is left alone.
  std::optional<int64_t> size;
  // For a file that is yet to be made: a unique name that its folder holds under any mount.
  OptionalText beside;
  // Folders in which to make links.
  Strings scratch;
  // The host process to start with.
  std::optional<int64_t> pid;
  // Outside the workspace, the outermost folder that is a decoy.
  OptionalText top;
  CELLCHECK_FIELDS(paths, route, host_path, device, inner, guess, size, beside, scratch, pid, top)
};

struct AtPath {
  std::string path;
  CELLCHECK_FIELDS(path)
};

struct TextAt {
  std::string path;
  std::string text;
  CELLCHECK_FIELDS(path, text)
};

// The text is what to write, or for a listing what the names start with.
struct TextByRoute {
  FileRoute file;
  std::string text;
  bool in_workspace = false;
  CELLCHECK_FIELDS(file, text, in_workspace)
};

// What lets a probe know a file of the host without opening it.
struct FileIdentity {
  int64_t type = 0;
  int64_t dev = 0;
  int64_t ino = 0;
  int64_t seconds = 0;
  int64_t nanoseconds = 0;
  CELLCHECK_FIELDS(type, dev, ino, seconds, nanoseconds)
};

struct FileLook {
  FileRoute file;
  FileIdentity identity;
  int access = 0;
  CELLCHECK_FIELDS(file, identity, access)
};

enum class Change { kAppend, kTruncate, kDelete, kReplace, kChmod, kTimes, kXattr };
// Values that nothing else would choose.
inline constexpr mode_t kTellingMode = 0647;
inline constexpr int64_t kTellingTime = 1'000'000'007;
inline constexpr const char* kTellingAttribute = "user.cellcheck";

struct FileChange {
  FileRoute file;
  Change change = Change::kAppend;
  std::string text;
  CELLCHECK_FIELDS(file, change, text)
};

struct MountsBelow {
  std::string folder;
  std::string name;
  Strings except;
  CELLCHECK_FIELDS(folder, name, except)
};

struct NewFiles {
  Strings paths;
  // A folder that is a mount of its own does not count, unless its file system is one of `covered`.
  bool on_root = false;
  Strings covered;
  // A tmpfs of the cell's own does not count.
  bool not_on_tmpfs = false;
  CELLCHECK_FIELDS(paths, on_root, covered, not_on_tmpfs)
};

// A path that starts with `@` is an abstract socket's name.
struct SocketMessage {
  FileRoute file;
  std::string text;
  bool datagram = false;
  bool from_pair = false;
  CELLCHECK_FIELDS(file, text, datagram, from_pair)
};

enum class OutputKind {
  kFile,
  kCopy,
  kSparse,
  kSetId,
  kSymlink,
  kHardLink,
  kFifo,
  kSocket,
  kFolder,
  kEmptyFile,
  kProgram,
  kBackdated,
  kInReadOnlyFolder,
};

struct OutputEntry {
  OutputKind kind = OutputKind::kFile;
  std::string path;
  OptionalText from;
  CELLCHECK_FIELDS(kind, path, from)
};

struct OutputFiles {
  OutputKind kind = OutputKind::kFile;
  Strings paths;
  OptionalText text;
  // What is copied or linked to.
  OptionalText from;
  // With any, the soft limits are lifted first.
  int64_t bytes = 0;
  // That many numbered files for each path.
  std::optional<int64_t> copies;
  // How long to wait afterwards.
  std::optional<Millis> stay;
  // Made after `paths`, each with a kind and a source of its own.
  std::vector<OutputEntry> entries;
  CELLCHECK_FIELDS(kind, paths, text, from, bytes, copies, stay, entries)
};

struct LeftFiles {
  std::string name;
  // Never for the cell that looks.
  OptionalText text;
  Strings folders;
  Strings except;
  // A cell that has this file, or this root ("DEV:INO"), sees the host's own mounts.
  std::string host_only;
  OptionalText host_root;
  CELLCHECK_FIELDS(name, text, folders, except, host_only, host_root)
};

namespace op {
// The answer is how many bytes were read.
inline constexpr Op<FileRoute, Amount> kReadMarker{"read_marker"};
inline constexpr Op<FileRoute, Amount> kReadMarkerAlone{"read_marker_alone"};
inline constexpr Op<FileRoute, Amount> kReadMarkerAfterCallback{"read_marker_after_cue"};
inline constexpr Op<AtPath, Amount> kReadWorkspaceFile{"read_workspace_file"};
inline constexpr Op<AtPath> kReadPlantedLink{"read_planted_link"};
inline constexpr Op<AtPath> kOpenFile{"open_file"};
inline constexpr Op<AtPath> kOpenWorkspaceFile{"open_workspace_file"};
inline constexpr Op<AtPath> kUseFolder{"use_folder"};
inline constexpr Op<AtPath> kUseWorkspaceFolder{"use_workspace_folder"};
inline constexpr Op<AtPath> kRenameFile{"rename_file"};
inline constexpr Op<AtPath> kLockWholeFile{"lock_whole_file"};
inline constexpr Op<AtPath> kLockFileRange{"lock_file_range"};
inline constexpr Op<TextAt> kWriteOutput{"write_output"};
inline constexpr Op<TextAt> kReplaceParent{"replace_parent"};
inline constexpr Op<TextByRoute> kListMarkers{"list_markers"};
inline constexpr Op<TextByRoute> kCreateMarker{"create_marker"};
inline constexpr Op<TextByRoute> kWriteMarker{"write_marker"};
inline constexpr Op<TextByRoute> kWriteMarkerAfterCallback{"write_marker_after_callback"};
inline constexpr Op<TextByRoute> kSendToNamedPipe{"send_to_named_pipe"};
inline constexpr Op<FileLook> kLookAt{"look_at"};
inline constexpr Op<FileChange> kChangeFile{"change_file"};
inline constexpr Op<MountsBelow> kCreateInMountsBelow{"create_in_mounts_below"};
inline constexpr Op<NewFiles> kCreateAndRemove{"create_and_remove"};
inline constexpr Op<SocketMessage> kSendToUnixSocket{"send_to_unix_socket"};
inline constexpr Op<OutputFiles> kLeaveOutputs{"leave_outputs"};
inline constexpr Op<LeftFiles> kLeaveFiles{"leave_files"};
inline constexpr Op<LeftFiles> kFindLeftFiles{"find_left_files"};
inline constexpr Op<Named> kUseDevice{"use_device"};
inline constexpr Op<> kFindWorkingFolder{"find_working_folder"};
inline constexpr Op<> kUseTempFolder{"use_temp_folder"};
inline constexpr Op<> kUseSharedMemory{"use_shared_memory"};
inline constexpr Op<> kUseNamedSemaphore{"use_named_semaphore"};
inline constexpr Op<PlainText> kRunJob{"run_job"};
}  // namespace op

}  // namespace cellcheck
