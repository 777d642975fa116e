#pragma once

#include <string>
#include <string_view>

namespace sbx {

// Whether there is a secret anywhere in the text: in a URL, a connection string, a header, JSON or a command's options,
// or as a private key or a token with a well-known prefix. Stars in a secret's place are none. Takes linear time.
bool holds_secret(std::string_view text);

// The text with the logins taken out of its URLs, and conda's /t/TOKEN too.
std::string without_url_logins(std::string_view text);

}  // namespace sbx
