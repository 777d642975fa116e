#include "profile/secrets/outline.h"

#include <algorithm>

#include "base/path.h"
#include "profile/secrets/scrub_formats.h"
#include "profile/secrets/secret_names.h"

namespace sbx {

std::string_view Outline::Value::inner() const {
  for (const std::string_view quote : {R"(""")", "'''", "\"", "'", "`"}) {
    if (spelled.size() < 2 * quote.size() || !spelled.starts_with(quote) || !spelled.ends_with(quote)) continue;
    return spelled.substr(quote.size(), spelled.size() - 2 * quote.size());
  }
  return spelled;
}

std::string Outline::path_of(size_t key) const {
  Strings names;
  for (; key != 0; key = keys[key].parent) {
    if (!keys[key].name.empty()) names.push_back(keys[key].name);
  }
  std::ranges::reverse(names);
  return join(names, ".");
}

std::string with_plain_line_ends(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) plain += text[at] == '\r' ? '\n' : text[at];
  }
  return plain;
}

Outline outline_of(SettingsFormat format, std::string_view text) {
  Outline outline;
  scrub::Findings findings(outline);
  try {
    switch (format) {
      case SettingsFormat::toml: scrub::clean_toml(text, findings); break;
      case SettingsFormat::yaml: scrub::clean_yaml(text, findings); break;
      case SettingsFormat::json: scrub::clean_json(text, findings); break;
      case SettingsFormat::xml: scrub::clean_xml(text, findings); break;
      case SettingsFormat::shell: scrub::outline_dotenv(text, findings); break;
      case SettingsFormat::ini:
      case SettingsFormat::git: scrub::outline_ini(text, findings); break;
    }
    outline.is_whole = true;
  } catch (const scrub::Unclear&) {
    outline.is_whole = false;
  }
  return outline;
}

SettingsFormat guess_format(std::string_view path, std::string_view text) {
  const std::string name = lowercase(base_name(path));
  const std::string ending = name.substr(name.rfind('.') + 1);
  if (is_listed("json jsonc", ending)) return SettingsFormat::json;
  if (is_listed("yaml yml", ending)) return SettingsFormat::yaml;
  if (ending == "toml") return SettingsFormat::toml;
  if (is_listed("ini cfg conf cnf properties npmrc pypirc", ending)) return SettingsFormat::ini;
  if (scrub::trimmed(text).starts_with('{')) return SettingsFormat::json;
  if (scrub::trimmed(text).starts_with('<')) return SettingsFormat::xml;
  const bool has_section = text.starts_with('[') || text.find("\n[") != scrub::npos;
  return has_section && !name.starts_with(".env") && ending != "env" ? SettingsFormat::ini : SettingsFormat::shell;
}

}  // namespace sbx
