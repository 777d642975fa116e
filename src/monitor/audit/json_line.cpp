#include "monitor/audit/json_line.h"

#include "base/unicode.h"

namespace sbx {

JsonLine& JsonLine::text(std::string_view key, std::string_view value) { return raw(key, string_literal(value)); }

JsonLine& JsonLine::texts(std::string_view key, const Strings& values) {
  Strings items;
  for (const std::string& value : values) items.push_back(string_literal(value));
  return raw(key, '[' + join(items, ",") + ']');
}

JsonLine& JsonLine::raw(std::string_view key, std::string_view json) {
  members_.append(members_.empty() ? "\"" : ",\"").append(key).append("\":").append(json);
  return *this;
}

}  // namespace sbx
