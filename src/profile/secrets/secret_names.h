#pragma once

#include <cstdint>
#include <string_view>

namespace sbx {

// A wrong guess drops a variable or hides a start-up file. In a masked file it costs one stand-in, so more is guessed.
enum class Caution : uint8_t { usual, high };

// Whether the word is among those in `list`, which has spaces between them.
bool is_listed(std::string_view list, std::string_view word);

// Whether the name of a variable, setting or field makes its value a secret. It does not where both agree on a count,
// a switch or a folder, as in MAX_TOKENS=9. With an empty value the name alone decides.
bool is_secret_by_name(std::string_view name, std::string_view value, Caution caution = Caution::usual);

// Whether the name stands for the secret itself: true of "api-key" and "tokens", false of "key-file" and "no-auth".
bool names_a_secret(std::string_view name, Caution caution = Caution::usual);

// Whether a key such as "http.extraHeader" is for a secret. Its subsection is a URL or a label, and does not count.
bool is_secret_git_key(std::string_view key, std::string_view value = "");

// Whether the setting only says where a secret is kept, as in key-file=/etc/key.
bool points_to_file(std::string_view name, std::string_view value);

}  // namespace sbx
