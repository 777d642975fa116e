#include "monitor/audit/redaction.h"

#include <algorithm>
#include <utility>

#include "profile/environment_filter.h"

namespace sbx {
namespace {

constexpr std::string_view blank = "[redacted]";
constexpr size_t shortest_secret = 6;  // shorter values, such as "true", turn up by chance
constexpr size_t npos = std::string_view::npos;

void blank_out(std::string& text, const std::string& secret) {
  for (size_t at = text.find(secret); at != npos; at = text.find(secret, at + blank.size())) {
    text.replace(at, secret.size(), blank);
  }
}

std::string without_url_password(std::string_view word) {
  const size_t scheme_end = word.find("://");
  if (scheme_end == npos) return std::string(word);
  const size_t start = scheme_end + 3;
  const size_t user_end = word.substr(0, word.find('/', start)).rfind('@');
  if (user_end == npos || user_end < start || !looks_secret("", word.substr(0, user_end + 1))) return std::string(word);
  return std::string(word.substr(0, start)).append(blank).append(word.substr(user_end));
}

// Where the value starts in a word such as TOKEN=x or https://a.org/?page=1&key=x.
size_t secret_value_start(std::string_view word) {
  for (size_t equals = word.find('='); equals != npos; equals = word.find('=', equals + 1)) {
    const std::string_view before = word.substr(0, equals);
    if (looks_secret(before.substr(before.find_last_of("=?&;/") + 1), "")) return equals + 1;
  }
  return npos;
}

// Goes through a command line word by word, since a secret is often named by the word before it.
class FormScanner {
 public:
  std::string scan(std::string_view text) {
    std::string clean;
    while (!text.empty()) {
      const size_t size = std::min(text.find_first_of(" \t\n\"'"), text.size());
      if (size > 0) clean += scan_word(text.substr(0, size));
      clean += text.substr(size, 1);
      text.remove_prefix(std::min(size + 1, text.size()));
    }
    return clean;
  }

 private:
  std::string scan_word(std::string_view word) {
    const std::string lower = lowercase(word);
    const bool is_scheme = lower == "bearer" || (secret_follows_ && (lower == "basic" || lower == "token"));
    if (std::exchange(secret_follows_, is_scheme) && !is_scheme && !word.starts_with('-')) return std::string(blank);
    std::string clean = without_url_password(word);
    if (const size_t start = secret_value_start(clean); start != npos) {
      secret_follows_ = start == clean.size();  // a quote comes first
      if (!secret_follows_) clean.replace(start, npos, blank);
    } else if ((word.starts_with("--") && !contains(word, '=')) || word.ends_with(':')) {
      secret_follows_ = looks_secret(word, "");
    }
    return clean;
  }

  bool secret_follows_ = false;
};

}  // namespace

bool Redactor::is_masked(std::string_view name) const {
  const auto refers_to_it = [&](const Route& route) {
    return route.value.find("${" + std::string(name) + '}') != npos;
  };
  return std::ranges::count(policy_.network.secrets, name, &Secret::variable) > 0 ||
         std::ranges::any_of(policy_.network.routes, refers_to_it) || contains(policy_.environment.remove, name);
}

Strings Redactor::words(Strings words) const {
  // A variable is classified only if its value turns up, which few do.
  Strings secrets;
  const auto consider = [&](const std::string& name, const std::string& value) {
    const auto has_value = [&](const std::string& word) { return word.find(value) != npos; };
    if (value.size() < shortest_secret || std::ranges::none_of(words, has_value)) return;
    if (is_masked(name) || looks_secret(name, value)) secrets.push_back(value);
  };
  for (const auto& [name, value] : outside_) consider(name, value);
  for (const auto& [name, value] : policy_.environment.set) consider(name, value);
  std::ranges::sort(secrets, std::greater(), &std::string::size);  // one may be part of another

  FormScanner scanner;
  for (std::string& word : words) {
    for (const std::string& secret : secrets) blank_out(word, secret);
    word = scanner.scan(word);
  }
  return words;
}

}  // namespace sbx
