#include "monitor/audit/json.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/unicode.h"

namespace sbx {
namespace {

// nlohmann would refuse such bytes, or lose them.
void escape_invalid_bytes(Json& value) {
  if (value.is_string()) value = valid_utf8(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (Json& item : value) escape_invalid_bytes(item);
}

}  // namespace

std::string json_line(Json value) {
  escape_invalid_bytes(value);
  return with_unicode_escapes(value.dump());
}

std::string json_document(Json value) {
  escape_invalid_bytes(value);
  return value.dump(2, ' ', true) + '\n';
}

}  // namespace sbx
