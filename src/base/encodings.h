#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sbx {

// What is not a valid escape stays as it is.
std::string percent_decoded(std::string_view text);

std::string to_base64(std::string_view bytes);

// Nothing unless the text is just what to_base64 would write.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace sbx
