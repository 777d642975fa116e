#pragma once

#include <string>
#include <string_view>

#include "profile/language/node.h"

// Other tools' globs as sbx's patterns, which have only `*` and a `**` that is a whole name.
namespace sbx {

// Patterns that together match all that a restricting glob does. Tools differ on whether braces, a backslash and `**`
// inside a name are special, so every reading is covered. Refuses the setting if that takes too many patterns.
Strings covering_patterns(const Node& setting, std::string_view glob);

// With `*` in place of each `?` and `[...]`.
std::string with_stars_only(std::string_view glob);

// sbx may refuse such a path in a `read` rule, as it does in a restriction.
bool looks_mistyped(std::string_view path);

bool has_glob(std::string_view path);

// Without a final `/**` or slash, which say no more than the folder's name does.
std::string without_tail(std::string_view path);

}  // namespace sbx
