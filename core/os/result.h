// Value-or-error results. An error says what was being done, and keeps the errno if there was one.
#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

namespace cellcheck {

struct Error {
  std::string message;
  int code = 0;
};

template <typename T>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;

  // Not for a Result<bool>, where `if (answer)` would read "could not look" as "no", and "no" as "yes".
  constexpr explicit operator bool() const noexcept requires(!std::is_same_v<T, bool>) { return this->has_value(); }
};

using Status = Result<void>;
using Failure = tl::unexpected<Error>;

Failure Fail(std::string message, int code = 0);

// "opening /x: No such file or directory". The parts are joined only after errno has been read.
Failure FailErrno(std::string_view doing, std::string_view object = {});
Failure FailWithCode(int code, std::string_view doing, std::string_view object = {});

// "ENOENT", or the number where libc has no name.
std::string ErrnoName(int code);

// Prefixes an error with the larger step that it interrupted.
template <typename T>
Result<T> While(std::string_view doing, Result<T> result) {
  if (!result.has_value()) return Fail(std::string(doing) + ": " + result.error().message, result.error().code);
  return result;
}

// For clean-up that has nobody left to tell.
template <typename T>
void IgnoreFailure(const Result<T>& /*result*/) {}

template <typename T>
T TakeValue(Result<T>& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace cellcheck

// Yields the value of a Result, or returns its error from the enclosing function.
#define TRY(...)                                                                     \
  ({                                                                                 \
    auto tried_ = (__VA_ARGS__);                                                     \
    if (!tried_.has_value()) return ::cellcheck::Failure(std::move(tried_.error())); \
    ::cellcheck::TakeValue(tried_);                                                  \
  })
