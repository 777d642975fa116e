#pragma once

#include <string_view>

// What a line that a program writes to descriptor 2 tells of. Only hints rest on this.
namespace sbx {

// Whether it reports EACCES, in English or by the error's name or number.
bool reports_refusal(std::string_view line);

// Whether it reads as an error of any kind.
bool reports_failure(std::string_view line);

// Whether it says that the program goes on all the same.
bool is_warning(std::string_view line);

// Whether the word stands in the text with no letter, digit or underscore on either side.
bool has_word(std::string_view text, std::string_view word);

}  // namespace sbx
