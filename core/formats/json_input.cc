#include "core/formats/json_input.h"

#include <string>
#include <utility>
#include <vector>

namespace cellcheck {
namespace {

// NOLINTNEXTLINE(bugprone-exception-escape): the library's null value cannot throw
class JsonBuilder : public nlohmann::json_sax<nlohmann::ordered_json> {
 public:
  using Value = nlohmann::ordered_json;

  explicit JsonBuilder(const JsonTaker& take) : take_(take) {}

  Result<Value> Parse(std::string_view text) {
    if (!Value::sax_parse(text, this)) return Fail(error_);
    return std::move(root_);
  }

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  bool number_integer(number_integer_t value) override { return Add(value); }
  bool number_unsigned(number_unsigned_t value) override { return Add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return Add(value); }
  bool string(string_t& value) override { return Add(value); }
  bool binary(binary_t& /*value*/) override { return Refuse("it is not text"); }
  bool start_object(size_t /*size*/) override { return Open(Value::object()); }
  bool start_array(size_t /*size*/) override { return Open(Value::array()); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(string_t& name) override {
    path_.back() = name;
    return open_.back().size() < kMostKeys || Refuse("an object has more than " + std::to_string(kMostKeys) + " keys");
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Value::exception& error) override {
    const std::string_view what = error.what();
    return Refuse(Printable(what.substr(what.find(' ') + 1, 200)));
  }

 private:
  static constexpr size_t kDeepestNesting = 32;
  static constexpr size_t kMostKeys = 1024;

  bool Refuse(std::string why) {
    error_ = std::move(why);
    return false;
  }

  bool Open(Value container) {
    open_.push_back(std::move(container));
    path_.emplace_back();
    return open_.size() <= kDeepestNesting || Refuse("it is nested too deeply");
  }

  bool Close() {
    Value whole = std::move(open_.back());
    open_.pop_back();
    path_.pop_back();
    return Add(std::move(whole));
  }

  bool Add(Value value) {
    if (take_ && take_(path_, value)) return true;
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().is_array()) {
      open_.back().push_back(std::move(value));
    } else {
      open_.back()[path_.back()] = std::move(value);
    }
    return true;
  }

  const JsonTaker& take_;
  std::vector<Value> open_;
  Strings path_;
  Value root_;
  std::string error_;
};

}  // namespace

Result<nlohmann::ordered_json> ParseJson(std::string_view text, const JsonTaker& take) {
  return JsonBuilder(take).Parse(text);
}

}  // namespace cellcheck
