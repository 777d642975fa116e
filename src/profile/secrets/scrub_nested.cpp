// JSON, TOML and YAML's flow style, which nest alike. Values are copied as they are spelled, not parsed and printed, so
// that numbers and dates stay exact and a file with no secret costs one pass.
#include <algorithm>

#include "base/failure.h"
#include "profile/language/node.h"
#include "profile/secrets/scrub_formats.h"
#include "profile/secrets/secret_shapes.h"

namespace sbx::scrub {

std::string with_plain_letters(std::string_view string) {
  if (!string.starts_with('"')) return std::string(string);
  std::string plain;
  for (size_t at = 0; at < string.size(); ++at) {
    const std::string_view rest = string.substr(at);
    const int code = rest.starts_with("\\u") ? parse_number<int>(rest.substr(2, 4), 16).value_or(0) : 0;
    if (code >= ' ' && code <= '~' && code != '"' && code != '\\') {
      plain += static_cast<char>(code);
      at += 5;
    } else if (rest.starts_with('\\')) {
      plain += rest.starts_with("\\/") ? "/" : rest.substr(0, 2);
      ++at;
    } else {
      plain += rest[0];
    }
  }
  return plain;
}

namespace {

class Reader {
 public:
  Reader(SettingsFormat format, std::string_view text, Findings& findings)
      : format_(format), rest_(text), findings_(findings) {}

  std::optional<std::string> single_value(std::string_view name) {
    if (at_end()) return "";
    std::optional<std::string> clean = value(name, 0);
    if (!at_end()) throw Unclear();
    return clean;
  }

  std::string toml_document() {
    std::string clean;
    Key table;
    while (!at_end()) {
      if (take("[")) {
        const bool is_list = take("[");
        findings_.return_to(0);
        table = key("");
        if (is_list) findings_.enter("");
        expect(is_list ? "]]" : "]");
        if (table.is_secret_group) findings_.mark_secret();
        if (!table.is_secret_group) clean += is_list ? "[[" + table.text + "]]\n" : '[' + table.text + "]\n";
      } else if (const std::optional<std::string> kept = entry(table.name, 0); kept && !table.is_secret_group) {
        clean += *kept + '\n';
      }
    }
    return clean;
  }

 private:
  struct Key {
    std::string text;
    std::string name;              // the last of its dotted parts
    bool in_secret_group = false;  // by the parts before that
    bool is_secret_group = false;
    size_t above = 0;  // in the outline
  };

  [[nodiscard]] bool is_toml() const { return format_ == SettingsFormat::toml; }

  std::string_view advance(size_t size) {
    const std::string_view passed = rest_.substr(0, size);
    rest_.remove_prefix(passed.size());
    return passed;
  }

  // Passes over blanks and comments.
  bool at_end() {
    for (;;) {
      advance(rest_.find_first_not_of(" \t\n"));
      if (rest_.starts_with(format_ == SettingsFormat::json ? "//" : "#")) {
        findings_.check_comment(advance(rest_.find('\n')));
      } else if (format_ == SettingsFormat::json && rest_.starts_with("/*")) {
        findings_.check_comment(advance(std::min(rest_.find("*/", 2), rest_.size()) + 2));
      } else {
        return rest_.empty();
      }
    }
  }

  bool take(std::string_view mark) { return !at_end() && rest_.starts_with(mark) && !advance(mark.size()).empty(); }

  void expect(std::string_view mark) {
    if (!take(mark)) throw Unclear();
  }

  std::string quoted_string() {
    const char quote = rest_[0];
    const std::string mark(is_toml() && rest_.starts_with(std::string(3, quote)) ? 3 : 1, quote);
    for (size_t at = mark.size(); at < rest_.size(); ++at) {
      const bool is_doubled = format_ == SettingsFormat::yaml && quote == '\'' && rest_.substr(at).starts_with("''");
      if (is_doubled || (quote == '"' && rest_[at] == '\\')) {
        ++at;
      } else if (rest_.substr(at).starts_with(mark)) {
        return with_plain_letters(advance(rest_.find_first_not_of(quote, at)));
      } else if (rest_[at] == '\n' && mark.size() == 1) {
        break;
      }
    }
    throw Unclear();
  }

  std::string scalar(std::string_view ends) {
    if (at_end()) throw Unclear();
    if (rest_[0] == '"' || rest_[0] == '\'') return quoted_string();
    const std::string_view bare = trimmed(advance(rest_.find_first_of(ends)));
    // A YAML alias takes its value from elsewhere.
    if (bare.empty() || bare[0] == '*' || bare[0] == '&') throw Unclear();
    return std::string(bare);
  }

  Key key(std::string parent) {
    Key found;
    do {
      const std::string part = scalar(is_toml() ? ".=[]{},#\n" : ":[]{},\n");
      const size_t above = findings_.enter(unquoted(part));
      if (found.text.empty()) found.above = above;
      found.text += (found.text.empty() ? "" : ".") + part;
      found.name = unquoted(part);
      found.in_secret_group = found.is_secret_group || holds_secret(part);
      found.is_secret_group = found.in_secret_group || is_secret_group(parent, found.name);
      parent = found.name;
    } while (is_toml() && take("."));
    return found;
  }

  std::optional<std::string> entry(std::string_view parent, size_t depth) {
    const Key found = key(std::string(parent));
    expect(is_toml() ? "=" : ":");
    const bool is_group = !at_end() && rest_.starts_with('{');
    const std::optional<std::string> kept = value(found.name == "value" ? parent : std::string_view(found.name), depth);
    findings_.return_to(found.above);
    if (kept && !(is_group ? found.is_secret_group : found.in_secret_group)) {
      return found.text + (is_toml() ? " = " : ": ") + *kept;
    }
    findings_.mark_secret();
    return std::nullopt;
  }

  std::optional<std::string> value(std::string_view name, size_t depth) {
    constexpr size_t longest_name = 1024;  // it is judged again for each item of a list
    if (depth > max_document_depth || name.size() > longest_name) throw Unclear();
    if (take("[")) return list(name, depth + 1);
    if (!take("{")) {
      const std::string_view from = rest_;
      const std::string text = scalar(format_ == SettingsFormat::json ? ",]}/ \t\n" : ",]}#\n");
      findings_.note_value(trimmed(from.substr(0, from.size() - rest_.size())));
      return findings_.clean(name, text);
    }
    Strings entries;
    bool lost_value = false;  // Cargo refuses NAME = { force = true }
    while (!take("}")) {
      const bool is_value = rest_.starts_with("value");
      std::optional<std::string> kept = entry(name, depth + 1);
      lost_value = lost_value || (is_value && !kept);
      if (kept) entries.push_back(std::move(*kept));
      if (!take(",") && !rest_.starts_with('}')) throw Unclear();
    }
    if (lost_value) return std::nullopt;
    return '{' + join(entries, ", ") + '}';
  }

  std::optional<std::string> list(std::string_view name, size_t depth) {
    Strings items;
    bool lost_item = false;
    std::string command;  // a secret may be named by the item before it, as in ["--token", "x"]
    while (!take("]")) {
      const size_t above = findings_.enter("");
      std::optional<std::string> kept = value(name, depth);
      findings_.return_to(above);
      lost_item = lost_item || !kept;
      if (kept && kept->find_first_of("[{") != 0) command.append(unquoted(*kept)).append(" ");
      if (kept) items.push_back(std::move(*kept));
      if (!take(",") && !rest_.starts_with(']')) throw Unclear();
    }
    if ((lost_item && items.empty()) || !findings_.clean("", command)) return std::nullopt;
    return '[' + join(items, is_toml() ? ",\n  " : ", ") + ']';
  }

  SettingsFormat format_;
  std::string_view rest_;
  Findings& findings_;
};

}  // namespace

std::string clean_toml(std::string_view text, Findings& findings) {
  std::string clean = Reader(SettingsFormat::toml, text, findings).toml_document();
  try {
    if (findings.any() || findings.makes_outline())
      parse_toml(text, "settings");  // in a broken file a secret may end anywhere
  } catch (const Failure&) {
    throw Unclear();
  }
  return clean;
}

std::string clean_json(std::string_view text, Findings& findings) {
  return Reader(SettingsFormat::json, text, findings).single_value("").value_or("{}") + '\n';
}

std::optional<std::string> clean_yaml_flow(std::string_view name, std::string_view text, Findings& findings) {
  return Reader(SettingsFormat::yaml, text, findings).single_value(name);
}

}  // namespace sbx::scrub
