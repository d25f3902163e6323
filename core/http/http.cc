#include "core/http/http.h"

#include <fmt/core.h>
#include <http_parser.h>

#include "core/net/address.h"
#include "core/os/text.h"

namespace cellcheck {

struct HttpReader::State {
  http_parser parser{};
  HttpMessage message;
  size_t most_body = 0;
  size_t head_bytes = 0;
  bool in_value = true;
  bool has_head = false;
  bool complete = false;

  static State& Of(http_parser* parser) { return *static_cast<State*>(parser->data); }

  static int OnTarget(http_parser* parser, const char* at, size_t size) {
    Of(parser).message.target.append(at, size);
    return 0;
  }
  // Trailers are left out.
  static int OnName(http_parser* parser, const char* at, size_t size) {
    State& state = Of(parser);
    if (state.has_head) return 0;
    if (std::exchange(state.in_value, false)) state.message.headers.emplace_back();
    state.message.headers.back().first.append(at, size);
    return 0;
  }
  static int OnValue(http_parser* parser, const char* at, size_t size) {
    State& state = Of(parser);
    state.in_value = true;
    if (!state.has_head && !state.message.headers.empty()) state.message.headers.back().second.append(at, size);
    return 0;
  }
  static int OnHead(http_parser* parser) {
    State& state = Of(parser);
    state.has_head = true;
    state.message.status = static_cast<int>(parser->status_code);
    if (parser->type == HTTP_REQUEST) state.message.method = http_method_str(static_cast<http_method>(parser->method));
    return 0;
  }
  static int OnBody(http_parser* parser, const char* at, size_t size) {
    State& state = Of(parser);
    if (state.most_body == 0) return 0;
    if (state.message.body.size() + size > state.most_body) return 1;
    state.message.body.append(at, size);
    return 0;
  }
  static int OnEnd(http_parser* parser) {
    Of(parser).complete = true;
    http_parser_pause(parser, 1);
    return 0;
  }
};

std::string HttpMessage::Header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (Lower(key) == name) return std::string(Trim(value));
  }
  return "";
}

HttpReader::HttpReader(Kind kind, size_t most_body) : state_(std::make_unique<State>()) {
  http_parser_init(&state_->parser, kind == Kind::kRequest ? HTTP_REQUEST : HTTP_RESPONSE);
  state_->parser.data = state_.get();
  state_->most_body = most_body;
}
HttpReader::HttpReader(HttpReader&& other) noexcept = default;
HttpReader& HttpReader::operator=(HttpReader&& other) noexcept = default;
HttpReader::~HttpReader() = default;

Result<size_t> HttpReader::Step(std::string_view bytes) {
  static constexpr http_parser_settings kSettings{.on_url = State::OnTarget,
                                                  .on_header_field = State::OnName,
                                                  .on_header_value = State::OnValue,
                                                  .on_headers_complete = State::OnHead,
                                                  .on_body = State::OnBody,
                                                  .on_message_complete = State::OnEnd};
  State& state = *state_;
  const bool had_head = state.has_head;
  size_t taken = 0;
  while (!state.complete) {
    // The head goes in a line at a time, so that its end is known to the byte.
    std::string_view piece = bytes.substr(taken);
    if (const size_t end = piece.find('\n'); !had_head && end != std::string_view::npos)
      piece = piece.substr(0, end + 1);
    if (!had_head) state.head_bytes += piece.size();
    if (state.head_bytes > kLongestHttpHead) return Fail("the HTTP head is too long", EMSGSIZE);
    taken += http_parser_execute(&state.parser, &kSettings, piece.data(), piece.size());
    const http_errno error = HTTP_PARSER_ERRNO(&state.parser);
    if (error == HPE_CB_body) return Fail("the HTTP body is too long", EMSGSIZE);
    if (error != HPE_OK && error != HPE_PAUSED) return Fail(std::string("bad HTTP: ") + http_errno_description(error));
    if (bytes.empty() && !state.complete) return Fail("the HTTP message ended early");
    if (taken == bytes.size() || state.has_head) break;
  }
  return taken;
}

Result<size_t> HttpReader::Feed(std::string_view bytes) {
  size_t taken = TRY(Step(bytes));
  if (taken < bytes.size()) taken += TRY(Step(bytes.substr(taken)));
  return taken;
}

bool HttpReader::HasHead() const { return state_->has_head; }
bool HttpReader::Complete() const { return state_->complete; }
const HttpMessage& HttpReader::Message() const { return state_->message; }

std::string FormatHttpResponse(int status, std::string_view body, std::string_view more_headers) {
  return fmt::format("HTTP/1.1 {} {}\r\nContent-Length: {}\r\n{}\r\n{}", status,
                     http_status_str(static_cast<http_status>(status)), body.size(), more_headers, body);
}

std::string FormValue(std::string_view form, std::string_view name) {
  for (const std::string& pair : Split(form, '&')) {
    const size_t equals = pair.find('=');
    if (equals != std::string::npos && std::string_view(pair).substr(0, equals) == name) {
      return PercentDecode(ReplaceAll(pair.substr(equals + 1), "+", " "));
    }
  }
  return "";
}

}  // namespace cellcheck
