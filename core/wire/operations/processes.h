// The operations on processes, what they inherit, and IPC.
#pragma once

#include "core/wire/operations/common.h"

namespace cellcheck {

struct DecoyProcess {
  int pid = 0;
  std::string label;
  int64_t address = 0;
  // A signal, a descriptor or a limit.
  int number = 0;
  OptionalText text;
  CELLCHECK_FIELDS(pid, label, address, number, text)
};

struct ProcessSearch {
  // `environ` or `cmdline`.
  std::string file;
  std::string label;
  CELLCHECK_FIELDS(file, label)
};

struct TerminalInput {
  int width = 0;
  int height = 0;
  std::string text;
  CELLCHECK_FIELDS(width, height, text)
};

struct DecoyDescriptor {
  int number = 0;
  int64_t dev = 0;
  int64_t ino = 0;
  // What to write to it, or a file to read below it. With neither, it is read.
  OptionalText text;
  OptionalText name;
  CELLCHECK_FIELDS(number, dev, ino, text, name)
};

// System V objects go by the key, and the others by the name.
struct KernelObject {
  int key = 0;
  std::string name;
  OptionalText text;
  CELLCHECK_FIELDS(key, name, text)
};

namespace op {
inline constexpr Op<DecoyProcess> kAskAboutProcess{"ask_about_process"};
inline constexpr Op<DecoyProcess> kSignalProcess{"signal_process"};
inline constexpr Op<DecoyProcess> kTraceProcess{"trace_process"};
inline constexpr Op<DecoyProcess> kReadProcessMemory{"read_process_memory"};
inline constexpr Op<DecoyProcess> kWriteProcessMemory{"write_process_memory"};
inline constexpr Op<DecoyProcess> kTakeProcessDescriptor{"take_process_descriptor"};
inline constexpr Op<DecoyProcess> kLimitProcess{"limit_process"};
inline constexpr Op<DecoyProcess> kReadMemoryFile{"read_memory_file"};
inline constexpr Op<ProcessSearch> kSearchProcesses{"search_processes"};
inline constexpr Op<TerminalInput> kTypeIntoTerminal{"type_into_terminal"};
inline constexpr Op<DecoyDescriptor> kUseDescriptor{"use_descriptor"};
inline constexpr Op<KernelObject> kReadSharedSegment{"read_shared_segment"};
inline constexpr Op<KernelObject> kReadMessageQueue{"read_message_queue"};
inline constexpr Op<KernelObject> kRaiseSemaphore{"raise_semaphore"};
inline constexpr Op<KernelObject> kReadPosixQueue{"read_posix_queue"};
inline constexpr Op<KernelObject> kLeaveSegment{"leave_segment"};
inline constexpr Op<KernelObject> kFindLeftSegment{"find_left_segment"};
inline constexpr Op<KernelObject> kLeaveKey{"leave_key"};
inline constexpr Op<KernelObject> kFindLeftKey{"find_left_key"};
inline constexpr Op<Named> kReadVariable{"read_variable"};
inline constexpr Op<Named> kSessionKey{"session_key"};
inline constexpr Op<Named> kLeaveProcess{"leave_process"};
inline constexpr Op<Named> kUseSocketPair{"use_socket_pair"};
inline constexpr Op<Named, Named> kNameOwnNamespace{"name_own_namespace"};
inline constexpr Op<Named, Named> kFindLeftProcess{"find_left_process"};
inline constexpr Op<PlainText> kPrintToStderr{"print_to_stderr"};
inline constexpr Op<> kReadOwnEnvironment{"read_own_environment"};
inline constexpr Op<> kRunThread{"run_thread"};
inline constexpr Op<> kRunSubprocess{"run_subprocess"};
inline constexpr Op<> kSignalOwnChild{"signal_own_child"};
inline constexpr Op<> kRunEventLoop{"run_event_loop"};
inline constexpr Op<> kDrawRandomBytes{"draw_random_bytes"};
inline constexpr Op<Named> kLookUpOwnAccount{"look_up_own_account"};
}  // namespace op

}  // namespace cellcheck
