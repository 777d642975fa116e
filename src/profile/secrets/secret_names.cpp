#include "profile/secrets/secret_names.h"

#include <algorithm>

#include "base/text.h"
#include "profile/secrets/letters.h"

namespace sbx {
namespace {

// Lists are words with spaces between, which costs no relocation at start-up.
// A name is taken word by word, so that KEYBOARD and TOKENIZERS_PARALLELISM stay.
constexpr std::string_view secret_words =
    "key keys pass sshpass smtppass storepass keypass pw auth oauth authorization bearer creds cookie cookies pat jwt "
    "dsn webhook extraheader passcode pincode apikeys dbpass dbpw dbpwd pgpass adminpass rootpass rootpw requirepass "
    "masterauth";
constexpr std::string_view secret_endings =
    "token tokens apikey accesskey accountkey privatekey authkey licensekey masterkey signingkey sshkey encryptionkey";
constexpr std::string_view secret_parts = "secret password passwd passphrase credential";

constexpr std::string_view doubtful_endings = "pass pw pwd pwds key keys psk salt salts pepper mnemonic phrase";
constexpr std::string_view ordinary_endings =
    "bypass compass askpass overpass multipass renderpass lowpass highpass monkey donkey turkey hockey jockey whiskey "
    "valkey hotkey hotkeys";

constexpr std::string_view switch_values = "0 1 true false yes no on off";
constexpr std::string_view switch_words = "use no skip disable enable allow require always ask show hide save";
constexpr std::string_view count_words = "max min num limit budget thinking input output context total";
constexpr std::string_view measure_words =
    "max min limit count budget length len size bits ttl timeout expiry expiration lifetime age interval port retries "
    "attempts rounds threshold ms seconds minutes hours days";
constexpr std::string_view folder_words = "dir directory folder home root cache";
constexpr std::string_view choice_words = "type method mode provider providers helper store backend scheme";

template <class Test>
bool any_word(std::string_view list, const Test& test) {
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(' ', start), list.size());
    if (end > start && test(list.substr(start, end - start))) return true;
    start = end + 1;
  }
  return false;
}

// "npmAuth_IDENT2" gives "npm auth ident".
std::string words_of(std::string_view name) {
  std::string words;
  char previous = ' ';
  for (const char letter : name) {
    const bool starts_word = !is_lower(previous) ? !is_upper(previous) : is_upper(letter);
    previous = letter;
    if (!is_lower(letter) && !is_upper(letter)) continue;
    if (starts_word && !words.empty()) words += ' ';
    words += letter;
  }
  return lowercase(words);
}

std::string_view last_of(std::string_view words) { return words.substr(words.rfind(' ') + 1); }

bool has_word(std::string_view words, std::string_view list) {
  return any_word(words, [&](std::string_view word) { return is_listed(list, word); });
}

bool is_secret_word(std::string_view word) {
  if (word.size() < 5) return is_listed(secret_words, word);
  if (word == "tiktoken") return false;
  return is_listed(secret_words, word) ||
         any_word(secret_endings, [&](std::string_view end) { return word.ends_with(end); }) ||
         any_word(secret_parts, [&](std::string_view part) { return word.find(part) != npos; });
}

bool is_path(std::string_view value) {
  const size_t slash = value.find('/');
  return slash == 0 || (slash != npos && is_listed("~ . ..", value.substr(0, slash)));
}

bool is_doubtful_word(std::string_view word, std::string_view value) {
  if (is_listed("pwd oldpwd", word) && (is_path(value) || value == ".")) return false;
  const auto ends_it = [&](std::string_view end) { return word.ends_with(end); };
  return any_word(doubtful_endings, ends_it) && !any_word(ordinary_endings, ends_it);
}

// Digits, perhaps with a unit as in 30s or 8k.
bool is_amount(std::string_view value) {
  const size_t digits = std::min(value.find_first_not_of("0123456789"), value.size());
  return digits > 0 && digits <= 10 && (digits == value.size() || is_listed("k K m M ms s h d", value.substr(digits)));
}

bool is_plain_setting(std::string_view words, std::string_view value) {
  const std::string_view last = last_of(words);
  if (value.size() <= 5 && is_listed(switch_values, lowercase(value)) &&
      (!is_secret_word(last) || last == "auth" || has_word(words, switch_words))) {
    return true;
  }
  if (is_amount(value)) {
    return is_listed(measure_words, last) || (is_listed("token tokens keys", last) && has_word(words, count_words));
  }
  if (is_listed(folder_words, last)) return is_path(value);
  const auto is_in_choice = [](char c) { return is_lower(c) || c == '-' || c == '_' || c == ':'; };
  return is_listed(choice_words, last) && !value.empty() && std::ranges::all_of(value, is_in_choice);
}

// Bundler keeps a host's login under the host's name, with "__" for each dot.
bool is_bundler_login(std::string_view name, std::string_view value) {
  constexpr std::string_view prefix = "BUNDLE_";
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  const std::string_view first = name.substr(0, name.find("__"));
  if (is_listed("BUILD MIRROR LOCAL WITH WITHOUT ONLY PATH", first)) return false;
  if (contains(value, ':') && !is_path(value) && value.find("://") == npos) return true;
  if (is_listed("GEM__TEST GEM__CI GEM__LINTER GEM__EXT", name)) return false;
  return (first != name || contains(name, ':')) && !is_listed("true false", value);
}

}  // namespace

bool is_listed(std::string_view list, std::string_view word) {
  if (word.empty() || contains(word, ' ')) return false;
  for (size_t at = list.find(word); at != npos; at = list.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool is_secret_by_name(std::string_view name, std::string_view value, Caution caution) {
  // The first two are sessions of password managers.
  if (name == "BW_SESSION" || name.starts_with("OP_SESSION_") || is_bundler_login(name, value)) return true;
  const std::string words = words_of(name);
  if (last_of(words) == "pin") return !is_listed(switch_values, lowercase(value));
  if (words.ends_with(" pwd") || words.ends_with("sonar login")) return true;  // Sonar's login is a token
  const auto tells = [&](std::string_view word) {
    return is_secret_word(word) || (caution == Caution::high && is_doubtful_word(word, value));
  };
  // A capital may also stand inside a word, as in extraHeader.
  const bool has_capital_inside = std::ranges::any_of(name, is_lower) && std::ranges::any_of(name, is_upper);
  const bool has_secret_word =
      any_word(words, tells) || (has_capital_inside && any_word(words_of(lowercase(name)), tells));
  return has_secret_word && !is_plain_setting(words, value);
}

bool names_a_secret(std::string_view name, Caution caution) {
  const std::string words = words_of(name);
  const std::string_view last = last_of(words);
  return (is_secret_word(last) || (caution == Caution::high && is_doubtful_word(last, ""))) &&
         !has_word(words, switch_words);
}

bool is_secret_git_key(std::string_view key, std::string_view value) {
  const std::string section = lowercase(key.substr(0, key.find('.')));
  const std::string_view name = key.substr(key.rfind('.') + 1);
  // These name a key or a file, or are the user's own words.
  if (section == "alias" || is_listed("signingkey sslkey cookiefile defaultkeycommand", lowercase(name))) return false;
  return is_secret_by_name(name, value) || (section != "credential" && names_a_secret(section));
}

bool points_to_file(std::string_view name, std::string_view value) {
  const std::string words = words_of(name);
  return is_listed("sock socket", last_of(words)) || (is_listed("file path store", last_of(words)) && is_path(value));
}

}  // namespace sbx
