#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"

namespace sbx {

// Writes one JSON object on one line. Every run writes two, and this builds no tree to do it.
// Bytes that are not UTF-8 appear as the text \xNN.
class JsonLine {
 public:
  JsonLine& text(std::string_view key, std::string_view value);
  JsonLine& texts(std::string_view key, const Strings& values);
  JsonLine& number(std::string_view key, int64_t value) { return raw(key, std::to_string(value)); }
  JsonLine& truth(std::string_view key, bool value) { return raw(key, value ? "true" : "false"); }
  JsonLine& raw(std::string_view key, std::string_view json);

  [[nodiscard]] std::string str() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

}  // namespace sbx
