#include "audit/json_line.h"

namespace sbx {
namespace {

std::string quoted(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string json = "\"";
  for (const char letter : valid_utf8(bytes)) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code == 0x7f) {
      json += {'\\', 'u', '0', '0', digits[code / 16], digits[code % 16]};
    } else if (letter == '"' || letter == '\\') {
      json += {'\\', letter};
    } else {
      json += letter;
    }
  }
  return json + '"';
}

}  // namespace

JsonLine& JsonLine::text(std::string_view key, std::string_view value) { return raw(key, quoted(value)); }

JsonLine& JsonLine::texts(std::string_view key, const Strings& values) {
  Strings items;
  for (const std::string& value : values) items.push_back(quoted(value));
  return raw(key, '[' + join(items, ",") + ']');
}

JsonLine& JsonLine::raw(std::string_view key, std::string_view json) {
  members_.append(members_.empty() ? "\"" : ",\"").append(key).append("\":").append(json);
  return *this;
}

}  // namespace sbx
