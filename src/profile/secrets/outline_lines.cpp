// The outline of a dotenv or INI file. Their many readers differ on where a value ends, so the longest reading counts.
#include <algorithm>

#include "profile/secrets/scrub_formats.h"

namespace sbx::scrub {
namespace {

class LineReader {
 public:
  LineReader(std::string_view text, Findings& findings) : text_(text), findings_(findings) {}

  void dotenv() {
    constexpr std::string_view in_name = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    while (find_setting("#")) {
      const bool exports = line().starts_with("export ") || line().starts_with("export\t");
      if (exports) skip_blanks(at_ + std::string_view("export").size());
      const std::string_view name = line().substr(0, line().find_first_not_of(in_name));
      skip_blanks(at_ + name.size());
      if (exports && line().empty()) continue;
      if (name.empty() || !(line().starts_with('=') || line().starts_with(": "))) throw Unclear();
      skip_blanks(at_ + 1);
      const bool is_empty = line().starts_with('#') && text_[at_ - 1] != '=';
      if (!is_empty) add(name, value_end(" #"));
    }
  }

  void ini() {
    while (find_setting("#;!")) {
      if (line().starts_with('[')) {
        section();
        continue;
      }
      const size_t indent = at_ - (text_.rfind('\n', at_) + 1);
      const std::string_view name = ini_name();
      at_ += name.size();
      skip_blanks(at_);
      if (line().find_first_of("=:") == 0) skip_blanks(at_ + 1);
      add(unquoted(name), with_indented_lines(value_end(" #", " ;"), indent));
    }
  }

 private:
  [[nodiscard]] size_t line_end(size_t from) const { return std::min(text_.find('\n', from), text_.size()); }
  [[nodiscard]] std::string_view line() const { return text_.substr(at_, line_end(at_) - at_); }
  void skip_blanks(size_t from) { at_ = std::min(text_.find_first_not_of(" \t", from), text_.size()); }

  // Passes over blanks and comments.
  bool find_setting(std::string_view comment_marks) {
    while ((at_ = text_.find_first_not_of(" \t\n", at_)) != npos) {
      if (comment_marks.find(text_[at_]) == npos) return true;
      findings_.check_comment(line());
      at_ = line_end(at_);
    }
    return false;
  }

  void section() {
    const size_t end = line().find(']');
    if (end == npos) throw Unclear();
    findings_.return_to(0);
    findings_.enter(trimmed(line().substr(1, end - 1)));
    skip_blanks(at_ + end + 1);
    if (line().find_first_not_of("#;") == 0) throw Unclear();
  }

  // npm and Yarn put a registry or a scope before the name, with a colon: //host/:_authToken, "@team:registry".
  [[nodiscard]] std::string_view ini_name() const {
    const std::string_view rest = line();
    if (rest.find_first_of("/@") <= 1) return rest.substr(0, rest.find_first_of("= \t"));
    const size_t sign = rest.find_first_of("=:");
    const bool has_sign = sign != npos && !rest.substr(sign).starts_with("://");
    return trimmed(rest.substr(0, has_sign ? sign : rest.find_first_of(" \t")));
  }

  [[nodiscard]] size_t closing_quote(size_t opening) const {
    const std::string triple(3, text_[opening]);
    const size_t size = text_.substr(opening).starts_with(triple) ? 3 : 1;
    for (size_t at = opening + size; at < text_.size(); ++at) {
      if (text_.substr(at).starts_with(triple.substr(0, size))) return at + size;
      // In 'C:\' the backslash escapes nothing.
      const bool ends_literal = text_[opening] == '\'' && text_.substr(at).starts_with("\\'\n");
      if (text_[at] == '\\' && !ends_literal) ++at;
    }
    throw Unclear();
  }

  [[nodiscard]] size_t value_end(std::string_view comment, std::string_view other_comment = "\t#") const {
    size_t end = at_;
    if (line().find_first_of("\"'`") == 0) {
      end = closing_quote(at_);
      const std::string_view after = trimmed(text_.substr(end, line_end(end) - end));
      if (after.empty() || after.starts_with('#') || after.starts_with(other_comment.back())) return end;
      if (std::ranges::count(after, text_[at_]) % 2 != 0 && after.back() != text_[at_]) throw Unclear();
    } else if (line().find("-----BEGIN") != npos) {
      end = text_.find("-----END", at_);
      if (end == npos) throw Unclear();
    }
    while (line_end(end) < text_.size() && text_[line_end(end) - 1] == '\\') end = line_end(end) + 1;
    const std::string_view last = text_.substr(end, line_end(end) - end);
    return end + std::min({last.find(comment), last.find(other_comment), last.size()});
  }

  // Python joins to a value the lines that are indented more than its key. npm does not.
  [[nodiscard]] size_t with_indented_lines(size_t end, size_t indent) const {
    for (size_t start = line_end(end) + 1; start < text_.size(); start = line_end(start) + 1) {
      const std::string_view next = text_.substr(start, line_end(start) - start);
      if (trimmed(next).find_first_not_of("#;") != 0) continue;
      if (indent_of(next) <= indent || trimmed(next).starts_with("//") || trimmed(next).starts_with('@')) break;
      end = line_end(start);
    }
    return end;
  }

  void add(std::string_view name, size_t end) {
    const size_t parent = findings_.enter(name);
    findings_.note_value(trimmed(text_.substr(at_, end - at_)));
    findings_.return_to(parent);
    at_ = end;
  }

  std::string_view text_;
  size_t at_ = 0;
  Findings& findings_;
};

}  // namespace

void outline_dotenv(std::string_view text, Findings& findings) { LineReader(text, findings).dotenv(); }
void outline_ini(std::string_view text, Findings& findings) { LineReader(text, findings).ini(); }

}  // namespace sbx::scrub
