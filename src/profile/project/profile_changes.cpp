#include "profile/project/profile_changes.h"

#include <set>

#include "base/path.h"

namespace sbx {
namespace {

std::string quoted(std::string_view text) {
  std::string word = "\"";
  for (const char letter : text) word += contains("\"\\"sv, letter) ? std::string{'\\', letter} : std::string{letter};
  return word + '"';
}

std::string key_of(const Node& node) { return is_variable_name(node.key) ? node.key : quoted(node.key); }

std::string on_one_line(const Node& node) {
  if (node.type == Node::Type::text) return quoted(node.text);
  const bool is_table = node.type == Node::Type::table;
  if (!is_table && node.type != Node::Type::list) return node.text;
  Strings items;
  for (const Node& item : node.items) items.push_back((is_table ? key_of(item) + " = " : "") + on_one_line(item));
  return is_table ? "{ " + join(items, ", ") + " }" : '[' + join(items, ", ") + ']';
}

void add_settings(const Node& table, const std::string& prefix, Strings& lines) {
  for (const Node& entry : table.items) {
    const std::string key = prefix + key_of(entry);
    if (entry.type == Node::Type::table) {
      add_settings(entry, key + '.', lines);
    } else if (entry.type == Node::Type::list && !entry.items.empty() && entry.key != "command") {
      for (const Node& item : entry.items) lines.push_back(key + " = [" + on_one_line(item) + ']');
    } else {
      lines.push_back(key + " = " + on_one_line(entry));
    }
  }
}

Strings settings_of(const std::vector<ProfileFile>& files) {
  Strings lines;
  for (const ProfileFile& file : files) {
    const std::string prefix = &file == &files.front() ? "" : std::string(base_name(file.path)) + ": ";
    add_settings(parse_toml(file.text, file.path), prefix, lines);
  }
  return lines;
}

void add_missing(const Strings& lines, const Strings& others, const std::string& sign, Strings& changes) {
  const std::set<std::string_view> known(others.begin(), others.end());
  for (const std::string& line : lines) {
    if (!known.contains(line)) changes.push_back(sign + line);
  }
}

}  // namespace

Strings changed_settings(const std::vector<ProfileFile>& before, const std::vector<ProfileFile>& after) {
  const Strings old_lines = settings_of(before);
  const Strings new_lines = settings_of(after);
  Strings changes;
  add_missing(old_lines, new_lines, "- ", changes);
  add_missing(new_lines, old_lines, "+ ", changes);
  return changes;
}

}  // namespace sbx
