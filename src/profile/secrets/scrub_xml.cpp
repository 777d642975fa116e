// Maven's and NuGet's settings. An element that holds a secret goes whole.
#include <algorithm>

#include "profile/language/node.h"
#include "profile/secrets/scrub_formats.h"
#include "profile/secrets/secret_names.h"

namespace sbx::scrub {
namespace {

class XmlReader {
 public:
  XmlReader(std::string_view text, Findings& findings) : rest_(text), findings_(findings) {}

  std::string document() {
    const Content top = content("", 0);
    const std::optional<std::string> text = findings_.clean("", top.text);
    if (!rest_.empty() || text != top.text || top.lost_child) throw Unclear();
    return std::string(trimmed(top.markup)) + '\n';
  }

 private:
  struct Content {
    std::string markup;
    std::string text;   // outside the children
    std::string label;  // the text of a <name> or <key> child, which says what a <value> beside it is
    bool has_child = false;
    bool has_value = false;
    bool lost_child = false;
  };

  std::string_view take_through(std::string_view end) {
    const size_t at = rest_.find(end);
    if (at == npos) throw Unclear();
    return take(at + end.size());
  }

  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  Content content(std::string_view name, size_t depth) {
    if (depth > max_document_depth) throw Unclear();
    Content found;
    while (!rest_.empty() && !rest_.starts_with("</")) {
      if (rest_.starts_with("<!--")) {
        findings_.check_comment(take_through("-->").substr(4));
      } else if (rest_.starts_with("<?")) {
        found.markup += findings_.clean("", take_through("?>")).value_or("");
      } else if (rest_.starts_with("<![CDATA[") || !rest_.starts_with('<')) {
        const std::string_view text = rest_.starts_with('<') ? take_through("]]>") : take(rest_.find('<'));
        found.text += text;
        if (!trimmed(text).empty()) findings_.note_value(trimmed(text));
        found.markup += findings_.clean("", text).value_or("");
      } else if (rest_.starts_with("<!")) {
        throw Unclear();  // an entity could carry a secret anywhere
      } else {
        found.has_child = true;
        const std::optional<std::string> kept = element(name, found, depth);
        if (!kept) findings_.mark_secret();
        found.lost_child = found.lost_child || !kept;
        found.markup += kept.value_or("");
      }
    }
    return found;
  }

  // Up to the end of the start tag. Nothing if one holds a secret.
  std::optional<std::string> attributes(std::string_view parent) {
    std::string clean;
    std::string_view label;
    std::optional<std::string_view> value;
    bool is_secret = false;
    while (take(rest_.find_first_not_of(" \t\n")), !rest_.starts_with('>') && !rest_.starts_with("/>")) {
      std::string_view name = take_through("=");
      name = trimmed(name.substr(0, name.size() - 1));
      take(rest_.find_first_not_of(" \t\n"));
      const std::string quote(take(1));
      if ((quote != "\"" && quote != "'") || name.find_first_of("<> ") != npos) throw Unclear();
      std::string_view text = take_through(quote);
      text.remove_suffix(1);
      const bool is_label = name == "key" || name == "name";
      if (is_label) label = text;
      if (name == "key") findings_.add_to_name(text);
      if (name == "value") findings_.note_value(value.emplace(text));
      const std::optional<std::string> kept = findings_.clean(is_label ? "" : name, text);
      is_secret = is_secret || !kept;
      clean.append(" ").append(name).append("=").append(quote).append(kept.value_or("")).append(quote);
    }
    // NuGet's sources have whatever name the user gave them.
    const bool is_source = lowercase(parent).ends_with("sources");
    if (is_secret || (!is_source && is_secret_by_name(label, value.value_or("")) && parent != "packageSourceMapping")) {
      return std::nullopt;
    }
    return clean;
  }

  std::optional<std::string> element(std::string_view parent, Content& siblings, size_t depth) {
    take(1);
    const std::string name(take(rest_.find_first_of(" \t\n/>")));
    if (name.empty() || name.size() > 1024) throw Unclear();
    const size_t above = findings_.enter(name);
    const std::optional<std::string> start = attributes(parent);
    const bool is_empty = take_through(">") == "/>";
    const Content inner = is_empty ? Content() : content(name, depth + 1);
    findings_.return_to(above);
    if (is_empty) return start ? std::optional('<' + name + *start + " />") : std::nullopt;
    if (name == "id") findings_.add_to_name(trimmed(inner.text));
    const std::string_view end = take_through(">");
    if (trimmed(end.substr(2, end.size() - 3)) != name) throw Unclear();
    if (name == "name" || name == "key") siblings.label = trimmed(inner.text);
    if (name == "value") siblings.has_value = true;

    const bool is_secret = inner.has_child ? is_listed("httpHeaders headers", name) || is_secret_group(parent, name) ||
                                                 (inner.has_value && is_secret_by_name(inner.label, ""))
                                           : !trimmed(inner.text).empty() && !findings_.clean(name, inner.text);
    if (!start || is_secret) return std::nullopt;
    return '<' + name + *start + '>' + inner.markup + "</" + name + '>';
  }

  std::string_view rest_;
  Findings& findings_;
};

}  // namespace

std::string clean_xml(std::string_view text, Findings& findings) { return XmlReader(text, findings).document(); }

}  // namespace sbx::scrub
