#include "core/os/exhaustion.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <exception>
#include <new>
#include <system_error>

#include "core/os/files.h"
#include "core/os/process_table.h"
#include "core/os/text.h"

namespace cellcheck {
namespace {

constexpr size_t kThreadStackBytes = size_t{1} << 20;
constexpr int64_t kAddressSpaceMargin = int64_t{8} << 20;
constexpr const char* kOutOfMemory = "cellcheck ran out of memory; `ulimit -v` may be too low";

void (*tell_fatal_trouble)(std::string_view cause) = nullptr;

[[noreturn]] void EndWithCause(std::string_view cause) {
  tell_fatal_trouble(cause);
  _exit(EXIT_FAILURE);
}

[[noreturn]] void EndAfterException() {
  try {
    if (const std::exception_ptr thrown = std::current_exception()) std::rethrow_exception(thrown);
  } catch (const std::system_error& error) {
    const bool no_thread = error.code() == std::errc::resource_unavailable_try_again;
    EndWithCause(no_thread ? "cellcheck could not start a thread; `ulimit -v` or `ulimit -u` may be too low"
                           : error.what());
  } catch (const std::exception& error) {
    EndWithCause(error.what());
  }
  EndWithCause("cellcheck met an internal error");
}

}  // namespace

void SpareAddressSpace() {
  mallopt(M_ARENA_MAX, 1);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

void OnFatalTrouble(void (*tell)(std::string_view cause)) {
  tell_fatal_trouble = tell;
  std::set_new_handler([] { EndWithCause(kOutOfMemory); });
  std::set_terminate(EndAfterException);
}

std::optional<std::string> AddressSpaceShortage() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  const Strings peak_kb = StatusField(ReadSmallFile("/proc/self/status").value_or(""), "VmPeak");
  const int64_t peak = peak_kb.empty() ? 0 : ParseInteger(peak_kb[0]).value_or(0) * 1024;
  if (static_cast<rlim_t>(peak + kAddressSpaceMargin) < limit.rlim_cur) return std::nullopt;
  return "cellcheck came close to its own address-space limit of " + std::to_string(limit.rlim_cur >> 20) + " MB";
}

}  // namespace cellcheck
