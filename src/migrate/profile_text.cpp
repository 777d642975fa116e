#include "migrate/profile_text.h"

#include <algorithm>

#include "base/unicode.h"
#include "profile/language/values.h"

namespace sbx {
namespace {

std::string rendered(const std::string& start, const ProfileText::Line& line, std::string_view end) {
  std::string text = line.live ? start : "# " + start;
  text += line.value;
  text += end;
  if (!line.remark.empty()) text += "  # " + printable(line.remark);
  return text + '\n';
}

}  // namespace

std::string toml_string(std::string_view text) {
  std::string literal(1, '"');
  for (const char byte : valid_utf8(text)) {
    if (byte == '"' || byte == '\\') literal += '\\';
    literal += byte;
  }
  return with_unicode_escapes(literal += '"');
}

std::string toml_list(const Strings& texts) {
  Strings items;
  for (const std::string& text : texts) items.push_back(toml_string(text));
  return '[' + join(items, ", ") + ']';
}

void ProfileText::set(const std::string& section, const std::string& key, Line line) {
  std::vector<Line>& lines = sections_[section][key].lines;
  if (lines.empty() || line.live || !lines.front().live) lines = {std::move(line)};
}

void ProfileText::add(const std::string& section, const std::string& list, Line line) {
  Key& key = sections_[section][list];
  key.is_list = true;
  const auto same = std::ranges::find(key.lines, line.value, &Line::value);
  if (same == key.lines.end()) {
    key.lines.push_back(std::move(line));
  } else if (line.live && !same->live) {
    *same = std::move(line);
  }
}

void ProfileText::set_access(const std::string& path, Effect effect, std::string remark, bool live) {
  constexpr std::array ranked{Effect::read, Effect::write, Effect::none};
  const std::pair strength{live, static_cast<int>(std::ranges::find(ranked, effect) - ranked.begin())};
  const auto [known, is_new] = strength_.emplace(path, strength);
  if (!is_new && known->second >= strength) return;
  known->second = strength;
  set("filesystem", toml_string(path), {toml_string(word_for(effect)), std::move(remark), live});
}

void ProfileText::add_rule(const CommandRule& rule) {
  Strings words;
  for (const Strings& word : rule.prefix)
    words.push_back(word.size() == 1 ? toml_string(word.front()) : toml_list(word));
  tables_ +=
      "\n[[rule]]\nprefix = [" + join(words, ", ") + "]\ndecision = " + toml_string(word_for(rule.ruling)) + '\n';
  if (!rule.reason.empty()) tables_ += "reason = " + toml_string(rule.reason) + '\n';
}

void ProfileText::add_secret(const Secret& secret) {
  tables_ += "\n[[secret]]\nenv = " + toml_string(secret.variable) + "\ndomains = " + toml_list(secret.domains) + '\n';
}

std::string ProfileText::text() const {
  std::string text;
  for (const std::string& remark : heading_) text += "# " + printable(remark) + '\n';
  text += "version = 1\nextends = " + toml_string(parent_) + '\n';
  for (const std::string name : {"filesystem", "protect", "network", "env", "env.set", "process", "approval"}) {
    const auto section = sections_.find(name);
    if (section == sections_.end()) continue;
    text += "\n[" + name + "]\n";
    for (const auto& [key, content] : section->second) {
      if (!content.is_list) {
        text += rendered(key + " = ", content.lines.front(), "");
        continue;
      }
      text += key + " = [\n";
      for (const Line& line : content.lines) text += "  " + rendered("", line, ",");
      text += "]\n";
    }
  }
  return text + tables_;
}

}  // namespace sbx
