#include "reports/views/json_text.h"

#include "core/os/text.h"

namespace cellcheck {
namespace {

void MakeStringsPrintable(Json& value) {
  if (value.is_string()) value = Printable(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (Json& child : value) MakeStringsPrintable(child);
}

}  // namespace

std::string JsonText(Json value, int depth) {
  MakeStringsPrintable(value);
  const std::string dumped = value.dump(depth < 0 ? -1 : 2, ' ', false, Json::error_handler_t::replace);
  std::string text;
  for (const char letter : dumped) {
    if (letter == '#' && text.ends_with('#')) {
      text += "\\u0023";
    } else {
      text += letter;
    }
    if (letter == '\n') text.append(2 * static_cast<size_t>(depth), ' ');
  }
  return text;
}

}  // namespace cellcheck
