#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/secrets/secret_names.h"

namespace sbx {

// Whether there is a secret anywhere in the text: in a URL, a connection string, a header, JSON or a command's options,
// or as a private key or a token with a well-known prefix. Stars in a secret's place are none. Takes linear time.
bool holds_secret(std::string_view text, Caution caution = Caution::usual);

// The text with the logins taken out of its URLs, and conda's /t/TOKEN too.
std::string without_url_logins(std::string_view text, Caution caution = Caution::usual);

// The passwords and tokens among what that takes out.
std::vector<std::string_view> url_secrets(std::string_view text, Caution caution);

// Whether a part of the text looks like a key that was drawn at random, and not like a name, a path or a UUID.
bool has_random_key(std::string_view text);

}  // namespace sbx
