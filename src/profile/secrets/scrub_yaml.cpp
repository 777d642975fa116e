// YAML's block style, by indentation, as Yarn, Bundler and conda write it.
#include <algorithm>

#include "profile/language/node.h"
#include "profile/secrets/scrub_formats.h"

namespace sbx::scrub {
namespace {

bool is_item(std::string_view line) { return trimmed(line) == "-" || trimmed(line).starts_with("- "); }

// Where the first of the marks stands, leaving aside a quoted string at the start.
size_t find_unquoted(std::string_view text, std::string_view mark) {
  size_t at = 0;
  if (text.find_first_of("\"'") == 0) {
    for (at = 1; at < text.size(); ++at) {
      if (text.substr(at).starts_with(text[0] == '"' ? "\\" : "''")) {
        ++at;
      } else if (text[at] == text[0]) {
        break;
      }
    }
  }
  return text.find(mark, at);
}

// The size of "key:" at the start, or 0.
size_t key_size(std::string_view text) {
  if (text.find_first_of("[{") == 0) return 0;
  const size_t colon = find_unquoted(std::string(text) + ' ', ": ");
  return colon < find_unquoted(text, " #") ? colon + 1 : 0;
}

class YamlReader {
 public:
  YamlReader(std::string_view text, Findings& findings)
      : lines_(split(text, '\n')), originals_(lines_), findings_(findings) {}

  std::string document() {
    std::string clean;
    bool has_settings = false;
    findings_.enter("");  // the first document needs no "---"
    while (!at_end()) {
      if (trimmed(lines_[next_]) == "---") {
        clean += std::string(lines_[next_++]) + '\n';
        findings_.return_to(0);
        findings_.enter("");
      } else {
        const std::string kept = node("", 0);
        has_settings = has_settings || !kept.empty();
        clean += kept;
      }
    }
    return has_settings ? clean : "{}\n";
  }

 private:
  // Passes over blank lines and comments.
  bool at_end() {
    for (; next_ < lines_.size(); ++next_) {
      const std::string_view line = trimmed(lines_[next_]);
      if (!line.empty() && !line.starts_with('#')) return false;
      findings_.check_comment(line);
    }
    return true;
  }

  // The next line and all that belongs to it. Empty if it must go.
  std::string node(std::string_view parent, size_t depth) {
    const std::string_view line = lines_[next_];
    const size_t indent = indent_of(line);
    const std::string_view content = trimmed(originals_[next_++].substr(indent));
    if (depth > max_document_depth || content.starts_with("? ") || parent.size() > 1024) throw Unclear();
    const bool item = is_item(content);
    const size_t head_size = item ? 1 : key_size(content);
    const std::string head(line.substr(0, indent + head_size));
    const std::string_view name = item || head_size == 0 ? parent : unquoted(content.substr(0, head_size - 1));
    std::string_view value = trimmed(content.substr(head_size));
    std::string anchor;
    if (value.starts_with('&')) {
      anchor = ' ' + std::string(value.substr(0, value.find(' ')));
      value = trimmed(value.substr(anchor.size() - 1));
    }

    const size_t above = findings_.enter(item || head_size == 0 ? "" : name);
    std::optional<std::string> body;
    if (item && anchor.empty() && (is_item(value) || key_size(value) > 0)) {
      // "- key: value" reads the same with the key on a line of its own.
      const std::string own_line = std::string(line.find(value, head.size()), ' ').append(value);
      lines_[--next_] = own_line;
      body = children(name, indent, false, depth);
    } else if (value.empty() || value.starts_with('#')) {
      findings_.check_comment(value);
      body = children(name, indent, !item, depth);
      if (!item && !findings_.makes_outline() && is_secret_group(parent, name) && body != "\n") body.reset();
    } else {
      body = scalar(name, value, indent);
      if (body) body = (head_size > 0 ? " " : "") + *body + '\n';
    }
    findings_.return_to(above);
    if (body && findings_.clean("", head) == head) return head + anchor + *body;
    // An alias shares its value with another place in the file.
    if (!anchor.empty() || value.starts_with('*')) throw Unclear();
    findings_.mark_secret();
    return {};
  }

  // Nothing if there were some and none is left, since tools refuse a null in the place of a mapping.
  std::optional<std::string> children(std::string_view name, size_t indent, bool under_key, size_t depth) {
    std::string clean;
    bool any = false;
    while (!at_end()) {
      const size_t own = indent_of(lines_[next_]);
      if (own < indent || (own == indent && !(under_key && is_item(lines_[next_])))) break;
      any = true;
      clean += node(name, depth + 1);
    }
    if (any && clean.empty()) return std::nullopt;
    return '\n' + clean;
  }

  std::optional<std::string> scalar(std::string_view name, std::string_view start, size_t indent) {
    const bool is_flow = start.find_first_of("[{") == 0;
    const bool is_block = start.find_first_of("|>") == 0;
    const size_t comment = is_flow ? npos : find_unquoted(start, " #");
    if (comment != npos) findings_.check_comment(start.substr(comment));
    std::string_view spelled = trimmed(start.substr(0, comment));
    std::string value(spelled);
    for (; is_block ? next_ < lines_.size() : !at_end(); ++next_) {
      const std::string_view line = lines_[next_];
      const bool closes = is_flow && trimmed(line).find_first_of("]}") == 0;
      if (indent_of(line) <= indent && !closes && !trimmed(line).empty()) break;
      value.append("\n").append(line);
      spelled = trimmed({spelled.data(), line.data() + line.size()});
    }
    if (is_flow) return clean_yaml_flow(name, spelled, findings_);
    findings_.note_value(spelled);
    if (value.find_first_of("\"'") == 0 && unquoted(value).size() == trimmed(value).size()) throw Unclear();
    return findings_.clean(name, value);
  }

  std::vector<std::string_view> lines_;
  std::vector<std::string_view> originals_;  // each still with the dash of its item
  size_t next_ = 0;
  Findings& findings_;
};

}  // namespace

std::string clean_yaml(std::string_view text, Findings& findings) {
  if (trimmed(text).starts_with('{')) return clean_yaml_flow("", text, findings).value_or("{}") + '\n';
  return YamlReader(text, findings).document();
}

}  // namespace sbx::scrub
