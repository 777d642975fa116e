#include "rules/git/config.h"

#include "base/text.h"

namespace sbx {
namespace {

// git has its own character classes, which no locale changes. A form feed is no space to it.
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_name_character(char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '-'; }
bool starts_comment(char c) { return c == '#' || c == ';'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  GitConfig parse() && {
    // git would cut a name or a value short at a zero byte.
    config_.exact = rest_.find('\0') == std::string_view::npos;
    if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
    while (!rest_.empty()) {
      advance();
      if (current_ == '\n' || is_blank(current_)) continue;
      if (starts_comment(current_)) {
        skip_line();
      } else if (current_ == '[' ? !read_header() : !read_setting()) {
        config_.exact = false;
        skip_line();
      }
    }
    return std::move(config_);
  }

 private:
  // CRLF and the end of the text both read as a line feed.
  char advance() {
    if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
    if (rest_.empty()) return current_ = '\n';
    current_ = rest_.front();
    rest_.remove_prefix(1);
    return current_;
  }

  void skip_line() {
    while (current_ != '\n') advance();
  }

  bool read_header() {
    section_.clear();
    while (is_name_character(advance()) || current_ == '.') section_ += current_;
    if (section_.empty()) return false;
    section_ = lowercase(section_) + '.';
    if (!is_blank(current_)) return current_ == ']';
    while (is_blank(current_)) advance();
    if (current_ != '"') return false;
    while (advance() != '"') {
      if (current_ == '\\') advance();
      if (current_ == '\n') return false;
      section_ += current_;
    }
    section_ += '.';
    return advance() == ']';
  }

  bool read_setting() {
    if (!is_letter(current_)) return false;
    std::string name;
    for (; is_name_character(current_); advance()) name += current_;
    while (current_ == ' ' || current_ == '\t') advance();
    GitSetting setting{section_ + lowercase(name)};
    if (current_ != '\n' && (current_ != '=' || !read_value(setting.value.emplace()))) return false;
    config_.settings.push_back(std::move(setting));
    return true;
  }

  bool read_value(std::string& value) {
    bool quoted = false;
    std::string blanks;  // they count only if something follows them
    while (advance() != '\n') {
      if (!quoted && starts_comment(current_)) break;
      if (!quoted && is_blank(current_)) {
        if (!value.empty()) blanks += current_;
        continue;
      }
      value += blanks;
      blanks.clear();
      if (current_ == '"') {
        quoted = !quoted;
      } else if (current_ != '\\') {
        value += current_;
      } else if (!read_escape(value)) {
        return false;
      }
    }
    skip_line();
    return !quoted;
  }

  bool read_escape(std::string& value) {
    switch (advance()) {
      case '\n': return true;
      case 'n': value += '\n'; return true;
      case 't': value += '\t'; return true;
      case 'b': value += '\b'; return true;
      case '\\':
      case '"': value += current_; return true;
      default: return false;
    }
  }

  std::string_view rest_;
  char current_ = '\n';
  std::string section_;  // with its final dot
  GitConfig config_;
};

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '\n') result += '\\';
    result += letter == '\n' ? 'n' : letter;
  }
  return result + '"';
}

}  // namespace

GitConfig parse_git_config(std::string_view text) { return Parser(text).parse(); }

std::string as_config_text(const GitSetting& setting) {
  const std::string_view key = setting.key;
  const size_t first = key.find('.');
  const size_t last = key.rfind('.');
  std::string text = '[' + std::string(key.substr(0, first));
  if (first != last) text += ' ' + quoted(key.substr(first + 1, last - first - 1));
  text += "]\n\t" + std::string(key.substr(last + 1));
  return text + (setting.value ? " = " + quoted(*setting.value) : "") + '\n';
}

}  // namespace sbx
