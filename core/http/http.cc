#include "core/http/http.h"

#include <fmt/core.h>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <variant>

#include "core/net/address.h"
#include "core/os/text.h"

namespace cellcheck {

namespace http = boost::beast::http;

// Fills in a message. It also refuses the ambiguous body lengths that Beast allows, since they can smuggle a request.
template <bool kIsRequest>
class BeastParser final : public http::basic_parser<kIsRequest> {
 public:
  BeastParser(HttpMessage& message, size_t most_body) : message_(message), most_body_(most_body) {
    this->header_limit(2 * kLongestHttpHead);
    this->body_limit(boost::none);
  }

 private:
  using Text = boost::beast::string_view;
  using Code = boost::beast::error_code;

  void on_request_impl(http::verb verb, Text method, Text target, int /*version*/, Code& error) override {
    if (verb == http::verb::unknown) error = http::error::bad_method;
    message_ = {.method = method, .target = target};
  }
  void on_response_impl(int status, Text, int /*version*/, Code&) override { message_.status = status; }
  void on_field_impl(http::field field, Text name, Text value, Code& error) override {
    // Trailers are left out.
    if (this->is_header_done()) return;
    message_.headers.emplace_back(name, value);
    if (field != http::field::content_length && field != http::field::transfer_encoding) return;
    const bool chunked = this->chunked() && Lower(Trim(value.substr(value.rfind(',') + 1))) == "chunked";
    if (field == http::field::transfer_encoding && kIsRequest && !chunked) error = http::error::bad_transfer_encoding;
    if (std::exchange(has_length_, true) || (field == http::field::content_length && Contains(value, ",")))
      error = http::error::multiple_content_length;
  }
  size_t on_body_impl(Text piece, Code& error) override {
    if (most_body_ != 0 && message_.body.size() + piece.size() > most_body_) error = http::error::body_limit;
    if (most_body_ != 0 && !error) message_.body += piece;
    return piece.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text piece, Code& error) override { return on_body_impl(piece, error); }
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Code&) override {}
  void on_chunk_header_impl(uint64_t, Text, Code&) override {}
  void on_finish_impl(Code&) override {}

  HttpMessage& message_;
  size_t most_body_;
  bool has_length_ = false;
};

struct HttpReader::State {
  State(Kind kind, size_t most_body) : parser(std::in_place_index<0>, message, most_body) {
    if (kind == Kind::kResponse) parser.emplace<1>(message, most_body);
  }

  // Takes at most one line, so that the ends of the head and of the message are known to the byte.
  Result<size_t> Put(auto& beast, std::string_view line) {
    const bool in_head = !beast.is_header_done();
    if (in_head) head_bytes += line.size();
    if (head_bytes > kLongestHttpHead) return Fail("the HTTP head is too long", EMSGSIZE);
    if (!beast.got_some() && line.find_first_not_of("\r\n") == std::string_view::npos) return line.size();
    if (!beast.got_some() && (line[0] < 'A' || line[0] > 'Z')) return Fail("bad HTTP: bad method");
    unparsed += line;
    const auto bare_newline = [&] { return unparsed.ends_with('\n') && !unparsed.ends_with("\r\n"); };
    if (in_head && bare_newline()) unparsed.insert(unparsed.size() - 1, "\r");
    boost::beast::error_code error;
    while (!error && !unparsed.empty() && !beast.is_done())
      unparsed.erase(0, beast.put(boost::asio::const_buffer(unparsed.data(), unparsed.size()), error));
    if (error == http::error::body_limit) return Fail("the HTTP body is too long", EMSGSIZE);
    if (error && error != http::error::need_more) return Fail("bad HTTP: " + error.message());
    if (beast.is_done()) return line.size() - unparsed.size();
    // The proxy forwards what Beast has not judged yet, so that must hold nothing at which a server could end a body.
    if (bare_newline() || unparsed.ends_with("\r\n\r\n") || (!in_head && unparsed.size() > kLongestHttpHead))
      return Fail("bad HTTP: bad chunk");
    return line.size();
  }

  HttpMessage message;
  std::variant<BeastParser<true>, BeastParser<false>> parser;
  std::string unparsed;
  size_t head_bytes = 0;
};

std::string HttpMessage::Header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (Lower(key) == name) return std::string(Trim(value));
  }
  return "";
}

HttpReader::HttpReader(Kind kind, size_t most_body) : state_(std::make_unique<State>(kind, most_body)) {}
HttpReader::HttpReader(HttpReader&& other) noexcept = default;
HttpReader& HttpReader::operator=(HttpReader&& other) noexcept = default;
HttpReader::~HttpReader() = default;

Result<size_t> HttpReader::Step(std::string_view bytes) {
  if (bytes.empty() && !Complete()) {
    boost::beast::error_code error;
    if (HasHead()) std::visit([&](auto& beast) { beast.put_eof(error); }, state_->parser);
    if (!Complete()) return Fail("the HTTP message ended early");
  }
  size_t taken = 0;
  for (const bool had_head = HasHead(); taken < bytes.size() && !Complete() && HasHead() == had_head;) {
    const std::string_view line = bytes.substr(taken, std::min(bytes.find('\n', taken), bytes.size()) - taken + 1);
    taken += TRY(std::visit([&](auto& beast) { return state_->Put(beast, line); }, state_->parser));
  }
  return taken;
}

Result<size_t> HttpReader::Feed(std::string_view bytes) {
  size_t taken = TRY(Step(bytes));
  if (taken < bytes.size()) taken += TRY(Step(bytes.substr(taken)));
  return taken;
}

bool HttpReader::HasHead() const {
  return std::visit([](auto& beast) { return beast.is_header_done(); }, state_->parser);
}
bool HttpReader::Complete() const {
  return std::visit([](auto& beast) { return beast.is_done(); }, state_->parser);
}
const HttpMessage& HttpReader::Message() const { return state_->message; }

std::string FormatHttpResponse(int status, std::string_view body, std::string_view more_headers) {
  return fmt::format("HTTP/1.1 {} {}\r\nContent-Length: {}\r\n{}\r\n{}", status,
                     std::string_view(http::obsolete_reason(static_cast<http::status>(status))), body.size(),
                     more_headers, body);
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
