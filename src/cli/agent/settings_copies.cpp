#include "cli/agent/settings_copies.h"

#include <cstdio>
#include <nlohmann/json.hpp>
#include <span>

#include "base/files.h"
#include "base/path.h"
#include "cli/agent/json_input.h"
#include "cli/agent/run_folder.h"
#include "profile/files/path_key.h"

namespace sbx::cli {
namespace {

using nlohmann::json;

constexpr size_t largest_copy = size_t{64} << 20;

// Empty if there is no such file.
std::string text_to_copy(const std::string& path) {
  Result<std::string> text = read_file(AT_FDCWD, path, largest_copy);
  if (text || text.failed_with(ENOENT)) return text.value_or({});
  throw Failure("cannot read " + path + ": " + error_text(text.error().code));
}

// Tables merge by key and lists add up.
void add_settings(json& settings, const json& more) {
  if (settings.is_object() && more.is_object()) {
    for (const auto& [key, value] : more.items()) add_settings(settings[key], value);
  } else if (settings.is_array() && more.is_array()) {
    settings.insert(settings.end(), more.begin(), more.end());
  } else {
    settings = more;
  }
}

// Null if it is not there.
json value_at(const json& settings, const Strings& keys) {
  const json* value = &settings;
  for (const std::string& key : keys) {
    if (!value->is_object() || !value->contains(key)) return {};
    value = &value->at(key);
  }
  return *value;
}

void set_value_at(json& settings, const Strings& keys, const json& value) {
  json* table = &settings;
  for (const std::string& key : std::span(keys).first(keys.size() - 1)) {
    table = &(*table)[key];
    if (!table->is_object()) *table = json::object();
  }
  if (value.is_null()) {
    table->erase(keys.back());
  } else {
    (*table)[keys.back()] = value;
  }
}

// The keys of each value that the pattern stands for.
std::vector<Strings> keys_matching(const json& settings, const std::string& pattern) {
  std::vector<Strings> found(1);
  for (const std::string_view name : split(pattern, '/')) {
    for (const Strings& above : std::exchange(found, {})) {
      const json table = contains(name, '*') ? value_at(settings, above) : json{{std::string(name), true}};
      if (!table.is_object()) continue;
      for (const auto& [key, value] : table.items()) {
        if (matches_wildcard(name, key)) found.emplace_back(above).push_back(key);
      }
    }
  }
  return found;
}

// A record maps each list of keys, as JSON, to what the user's file said then and what the agent has made of it.
json read_record(const std::string& path) {
  const json record = parse_object(text_to_copy(path), path);
  if (!record.empty() && record.value("version", 0) != 1) throw Failure(path + " is not of version 1");
  return record.value("kept", json::object());
}

// What the user has changed since, outside, wins.
void apply_record(const std::string& path, json& settings) try {
  const json kept = read_record(path);
  for (const auto& [name, entry] : kept.items()) {
    const auto keys = json::parse(name).get<Strings>();
    if (!keys.empty() && value_at(settings, keys) == entry.at("was")) set_value_at(settings, keys, entry.at("is"));
  }
} catch (const json::exception&) {
  throw Failure(path + " is damaged", "delete it, and the agent asks its first questions again");
}

}  // namespace

SettingsCopies::SettingsCopies(const Agent& agent, const Places& places,
                               const std::function<std::string(const std::string&)>& fill) {
  for (const AgentFile::Copy& asked : agent.file.copies) {
    const std::string original = agent.path(asked.from);
    Copy copy{.path = agent.path("${private}/" + asked.to),
              .record = places.state + "/agents/" + agent.name + '-' + fingerprint(original) + ".json",
              .keep = asked.keep,
              .users_text = text_to_copy(original)};
    copy.first_text = copy.users_text;
    if (!asked.add.empty() || !asked.keep.empty()) {
      json settings = parse_object(copy.users_text, original);
      apply_record(copy.record, settings);
      add_settings(settings, parse_object(fill(asked.add), agent.origin + ": 'add' of " + asked.to));
      copy.first_text = settings.dump(2) + '\n';
    }
    write_private_file(copy.path, copy.first_text);
    if (!copy.keep.empty()) copies_.push_back(std::move(copy));
  }
}

void SettingsCopies::keep_changes_of(const Copy& copy) {
  const Result<Fd> file = open_without_links(AT_FDCWD, copy.path, O_PATH);
  if (!file) return;
  const json last = parse_object(text_to_copy(descriptor_path(file->get())), copy.path);
  const json first = parse_object(copy.first_text, copy.path);
  const json users = parse_object(copy.users_text, copy.path);
  json changes = json::object();
  for (const std::string& pattern : copy.keep) {
    for (const Strings& keys : keys_matching(last, pattern)) {
      const json value = value_at(last, keys);
      if (value != value_at(first, keys)) changes[json(keys).dump()] = {{"was", value_at(users, keys)}, {"is", value}};
    }
  }
  if (changes.empty()) return;
  json kept = read_record(copy.record);  // another run may have added to it
  kept.update(changes);
  const std::string draft = copy.record + '.' + random_hex(8);
  write_private_file(draft, json{{"version", 1}, {"kept", kept}}.dump(2) + '\n');
  check(::rename(draft.c_str(), copy.record.c_str()), "write " + copy.record);
}

void SettingsCopies::keep_changes() const {
  for (const Copy& copy : copies_) {
    try {
      keep_changes_of(copy);
    } catch (const std::exception& error) {
      say(std::string("the agent may ask its first questions again: ") + error.what());
    }
  }
}

}  // namespace sbx::cli
