// What the formats behind without_secrets() share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/secrets/outline.h"
#include "profile/secrets/scrubbing.h"
#include "profile/secrets/secret_names.h"

namespace sbx::scrub {

constexpr size_t npos = std::string_view::npos;

// Thrown where it cannot be told for sure what is a secret, or where one ends.
struct Unclear {};

// Judges the pieces of one file, and remembers whether any held a secret.
class Findings {
 public:
  Findings() = default;
  // Judges nothing, and fills in the outline instead.
  explicit Findings(Outline& outline) : outline_(&outline) {}

  // The value, less the logins in its URLs. Nothing if the whole setting must go.
  std::optional<std::string> clean(std::string_view name, std::string_view value);
  void check_comment(std::string_view comment);
  void mark_secret() { any_ = true; }
  [[nodiscard]] bool any() const { return any_; }

  // For an outline. Values go under the key that was last entered; enter() returns the one to return to.
  size_t enter(std::string_view name);
  void return_to(size_t key) { key_ = key; }
  void note_value(std::string_view spelled);
  void add_to_name(std::string_view label);
  [[nodiscard]] bool makes_outline() const { return outline_ != nullptr; }

 private:
  bool any_ = false;
  Outline* outline_ = nullptr;
  size_t key_ = 0;
};

std::string_view trimmed(std::string_view text);
std::string_view unquoted(std::string_view text);
size_t indent_of(std::string_view line);

// For a string in double quotes: undoes the escapes that could hide a name or a URL. The result is still a valid
// string.
std::string with_plain_letters(std::string_view string);

// Whether all that is nested under `name` is secret. A registry or a scope may be called anything.
bool is_secret_group(std::string_view parent, std::string_view name, Caution caution = Caution::usual);

struct IniSetting {
  std::string_view name;
  std::string_view value;
};
IniSetting split_ini_line(std::string_view line);

// Each takes text with LF line ends, and leaves out every comment, since a secret in one may run on over the next.
std::string clean_ini(std::string_view text, Findings& findings);
std::string clean_toml(std::string_view text, Findings& findings);
std::string clean_json(std::string_view text, Findings& findings);
std::string clean_yaml(std::string_view text, Findings& findings);
std::string clean_xml(std::string_view text, Findings& findings);
std::string clean_git(std::string_view text, Findings& findings);

// A YAML value in brackets or braces. Nothing if all of it must go.
std::optional<std::string> clean_yaml_flow(std::string_view name, std::string_view text, Findings& findings);

void outline_dotenv(std::string_view text, Findings& findings);
void outline_ini(std::string_view text, Findings& findings);

bool shell_reveals_secret(std::string_view text);

}  // namespace sbx::scrub
