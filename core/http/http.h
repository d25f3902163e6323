// HTTP/1 messages, read piece by piece in bounded memory.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/os/result.h"

namespace cellcheck {

inline constexpr size_t kLongestHttpHead = size_t{32} << 10;

struct HttpMessage {
  // Of a request.
  std::string method;
  std::string target;
  // Of a response.
  int status = 0;
  std::vector<std::pair<std::string, std::string>> headers;
  // Without the chunks' framing.
  std::string body;

  // The first value, or "". `name` is in lower case.
  std::string Header(std::string_view name) const;
};

// Reads one message.
class HttpReader {
 public:
  enum class Kind { kRequest, kResponse };

  // A longer body is an error. With `most_body` 0 it may have any length, and is not kept.
  HttpReader(Kind kind, size_t most_body);
  HttpReader(HttpReader&& other) noexcept;
  HttpReader& operator=(HttpReader&& other) noexcept;
  ~HttpReader();

  // How many of the bytes it took. It stops once at the end of the head, and at the end of the message.
  // No bytes means the end of the stream.
  Result<size_t> Step(std::string_view bytes);
  // The same, without the stop after the head.
  Result<size_t> Feed(std::string_view bytes);

  bool HasHead() const;
  bool Complete() const;
  const HttpMessage& Message() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// `more_headers` are whole lines. Unless one of them says otherwise, the connection may carry more.
std::string FormatHttpResponse(int status, std::string_view body, std::string_view more_headers = "");

// A value in a query or a form: "a=1&b=2".
std::string FormValue(std::string_view form, std::string_view name);

}  // namespace cellcheck
