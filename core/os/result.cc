#include "core/os/result.h"

#include <cstring>

namespace cellcheck {

Failure Fail(std::string message, int code) { return Failure(Error{std::move(message), code}); }

Failure FailErrno(std::string_view doing, std::string_view object) { return FailWithCode(errno, doing, object); }

Failure FailWithCode(int code, std::string_view doing, std::string_view object) {
  std::string message(doing);
  if (!object.empty()) message.append(" ").append(object);
  const char* description = strerrordesc_np(code);
  return Fail(message + ": " + (description != nullptr ? description : ErrnoName(code)), code);
}

std::string ErrnoName(int code) {
  const char* name = strerrorname_np(code);
  return name != nullptr ? name : "errno " + std::to_string(code);
}

}  // namespace cellcheck
