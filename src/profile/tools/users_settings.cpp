#include "profile/tools/users_settings.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/path.h"
#include "profile/language/values.h"
#include "profile/secrets/outline.h"
#include "profile/tools/tool_files.h"
#include "profile/tools/tools.h"

namespace sbx {
namespace {

std::string folded_key(std::string_view key) {
  std::string folded = lowercase(key);
  std::ranges::replace(folded, '-', '_');
  return folded;
}

std::string without_entities(std::string text) {
  for (const auto& [entity, letter] : {std::pair<std::string_view, char>("&lt;", '<'),
                                       {"&gt;", '>'},
                                       {"&quot;", '"'},
                                       {"&apos;", '\''},
                                       {"&amp;", '&'}}) {
    for (size_t at = text.find(entity); at != std::string::npos; at = text.find(entity, at + 1)) {
      text.replace(at, entity.size(), 1, letter);
    }
  }
  return text;
}

}  // namespace

std::optional<std::string> capture_in(std::string_view key, std::string_view pattern) {
  if (key.starts_with('$') != pattern.starts_with('$')) return std::nullopt;
  const std::string text = folded_key(key);
  const size_t open = pattern.find('{');
  const std::string before = folded_key(pattern.substr(0, open));
  if (open == std::string_view::npos) return matches_wildcard(before, text) ? std::optional("") : std::nullopt;
  const std::string after = folded_key(pattern.substr(pattern.find('}') + 1));
  if (!text.ends_with(after)) return std::nullopt;
  const size_t end = text.size() - after.size();
  for (size_t start = 0; start < end; ++start) {
    if (matches_wildcard(before, std::string_view(text).substr(0, start)))
      return std::string(key.substr(start, end - start));
  }
  return std::nullopt;
}

UsersSettings::UsersSettings(const std::vector<const Tool*>& tools, const Policy& policy, const Environment& outside)
    : policy_(policy), outside_(outside), tree_(policy.files) {
  for (const Tool* tool : tools) {
    add_first_of(*tool, tool->registries.login_files, std::nullopt);
    for (const Tool::Settings& entry : tool->settings) {
      if (entry.format != SettingsFormat::shell) add_first_of(*tool, entry.paths, entry.format);
    }
  }
}

// A command that could write the file could name its own server, and any variable as the token for it.
bool UsersSettings::is_users_own(const std::string& path) const {
  const Places& places = policy_.places;
  if (policy_.files.unrestricted) return true;
  const auto holds_it = [&](const std::string& root) { return is_within(path, root); };
  const auto writes_it = [&](const FileRule& rule) { return rule.effect == Effect::write && holds_it(rule.path); };
  if (std::ranges::any_of(policy_.files.rules, writes_it) || std::ranges::any_of(places.tainted, holds_it) ||
      (places.is_project && holds_it(policy_.files.workspace))) {
    return false;
  }
  // sbx itself hides every file with a login. What counts is whether someone else has denied it.
  const PathDisk disk(places.state);
  PathMatch match = tree_.match(path, disk);
  while (match.is(PathKind::credential) && match.access->layer <= 1 && match.access->path != "/") {
    match = tree_.match(parent_path(match.access->path), disk);
  }
  return !match.is_denied();
}

std::optional<std::string> UsersSettings::read(const std::string& path) const {
  const Resolution place = Resolver().resolve(path);
  if (!S_ISREG(place.type)) return std::nullopt;
  const auto is_own = [&](const std::string& one) { return is_users_own(one); };
  if (!is_own(place.path) || !std::ranges::all_of(place.links, is_own)) return "";
  return with_plain_line_ends(read_file(AT_FDCWD, place.path, largest_settings).value_or(""));
}

void UsersSettings::add_first_of(const Tool& tool, const Strings& keys, std::optional<SettingsFormat> format) {
  for (const std::string& key : keys) {
    for (const ToolPath& one : tool_paths(tool, key, outside_, policy_.places)) {
      const std::optional<std::string> text = read(one.path);
      if (!text) continue;
      const Outline outline = outline_of(format ? *format : guess_format(one.path, *text), *text);
      for (const Outline::Value& value : outline.values) {
        const std::string inner(value.inner());
        stored_.push_back(
            {outline.path_of(value.key), format == SettingsFormat::xml ? without_entities(inner) : inner});
      }
      return;
    }
  }
}

// ${NAME} with npm's `?` or Yarn's `:-default`, Maven's ${env.NAME}, and as a whole value $NAME or NuGet's %NAME%.
UsersSettings::Value UsersSettings::filled(std::string_view text) const {
  Value value;
  std::string whole;
  if (text.size() > 2 && text.starts_with('%') && text.ends_with('%')) whole = text.substr(1, text.size() - 2);
  if (text.starts_with('$')) whole = text.substr(1);
  if (outside_.contains(whole)) return {value_of(outside_, whole), {whole}};
  for (size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const size_t end = text.find('}', start);
    if (end == std::string_view::npos) break;
    std::string_view reference = text.substr(start + 2, end - start - 2);
    if (reference.starts_with("env.")) reference.remove_prefix(4);
    std::string piece =
        value_of(outside_, value.variables.emplace_back(reference.substr(0, reference.find_first_of(":-?"))));
    if (piece.empty() && contains(reference, '-')) piece = reference.substr(reference.find('-') + 1);
    value.text.append(text.substr(0, start)).append(piece);
    text.remove_prefix(end + 1);
  }
  value.text += text;
  return value;
}

std::vector<UsersSettings::Match> UsersSettings::matching(std::string_view pattern) const {
  std::vector<Match> matches;
  if (pattern.starts_with('$')) {
    for (const auto& [name, text] : outside_) {
      if (const auto capture = capture_in('$' + name, pattern))
        matches.push_back({'$' + name, *capture, {text, {name}}});
    }
    return matches;
  }
  for (const auto& [key, text] : stored_) {
    if (const auto capture = capture_in(key, pattern)) matches.push_back({key, *capture, filled(text)});
  }
  return matches;
}

std::optional<UsersSettings::Value> UsersSettings::find(std::string_view pattern, std::string_view capture) const {
  // Two hosts may differ in no more than a dash and an underscore.
  const bool is_name = pattern.find("{name}") != std::string_view::npos;
  for (Match& match : matching(pattern)) {
    const bool fits = is_name ? folded_key(match.capture) == folded_key(capture) : match.capture == capture;
    if (fits && !match.value.text.empty()) return std::move(match.value);
  }
  return std::nullopt;
}

std::string UsersSettings::netrc_login(const std::string& host) const {
  const std::string named = value_of(outside_, "NETRC");
  std::string text = read(named.starts_with('/') ? named : policy_.places.home + "/.netrc").value_or("");
  std::ranges::replace(text, '\t', ' ');
  Strings words;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> in_line = split(line, ' ');
    if (!in_line.empty() && !in_line.front().starts_with('#'))
      words.insert(words.end(), in_line.begin(), in_line.end());
  }
  std::string machine;
  std::string user;
  std::string password;
  for (size_t at = 0; at + 1 < words.size(); ++at) {
    const std::string& word = words[at];
    if (machine == host && (word == "machine" || word == "default")) break;
    if (!contains(std::array{"machine"sv, "login"sv, "password"sv}, word)) continue;
    const std::string value(Outline::Value{.spelled = words[++at]}.inner());
    if (word == "machine") machine = lowercase(value);
    if (word != "machine" && machine == host) (word == "login" ? user : password) = value;
  }
  return password.empty() ? "" : user + ':' + password;
}

}  // namespace sbx
