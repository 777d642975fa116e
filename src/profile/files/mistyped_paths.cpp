#include "profile/files/mistyped_paths.h"

#include <dirent.h>

#include <algorithm>
#include <cctype>
#include <deque>
#include <optional>

#include "base/files.h"
#include "base/path.h"
#include "profile/files/path_key.h"

namespace sbx {
namespace {

using namespace std::string_view_literals;

struct Typo {
  std::string_view cause, advice;
};

constexpr Typo variable{"sbx expands no variable but $HOME at the start of a path",
                        "write the path out, or start it with ~ or :workspace"};
constexpr Typo braces{"sbx does not expand {a,b}", "give each alternative a rule of its own"};
constexpr Typo inner_stars{"** stands for folders only as a whole name",
                           "write **/*.env for any depth, or *.env for one folder"};
constexpr Typo space{"it starts or ends with a space", "take the space out"};

constexpr auto spaces = std::to_array({" "sv, "\t"sv, "\r"sv, "\n"sv, "\u00a0"sv});

bool has_variable(std::string_view name) {
  for (size_t at = name.find('$'); at != std::string_view::npos && at + 1 < name.size(); at = name.find('$', at + 1)) {
    if (std::isalpha(static_cast<unsigned char>(name[at + 1])) != 0 || contains("_{("sv, name[at + 1])) return true;
  }
  return false;
}

bool has_inner_stars(std::string_view name) { return name != "**" && name.find("**") != std::string_view::npos; }

struct Suspicion {
  const Typo* typo = nullptr;
  size_t length = 0;  // of the key up to the end of the last name that has a typo
};

Suspicion examine(std::string_view key, size_t start) {
  Suspicion found;
  const auto suspect = [&](const Typo& typo, size_t position) {
    const size_t length = std::min(key.find('/', position), key.size());
    if (length > found.length) found = {&typo, length};
  };
  if (std::ranges::any_of(spaces, [&](std::string_view blank) { return key.starts_with(blank); })) suspect(space, 0);
  if (std::ranges::any_of(spaces, [&](std::string_view blank) { return key.ends_with(blank); })) {
    suspect(space, key.size() - 1);
  }
  // An alternative may hold a slash.
  const size_t closing = key.find('}', key.find(',', key.find('{', start)));
  if (closing != std::string_view::npos) suspect(braces, closing);
  for (const std::string_view name : split(key.substr(start), '/')) {
    const auto position = static_cast<size_t>(name.data() - key.data());
    if (has_variable(name)) suspect(variable, position);
    if (has_inner_stars(name)) suspect(inner_stars, position);
  }
  return found;
}

// What sbx may not look at can be there.
bool may_exist(const std::string& path) {
  const Result<struct stat> info = stat_at(AT_FDCWD, path);
  return info || info.failed_with(EACCES);
}

// Searches the nearest folders first, and only so far, since a start must not take as long as the tree is large.
bool matches_something(const std::string& start, const Strings& pattern) {
  size_t entries_left = 20'000;
  std::deque<std::pair<std::string, size_t>> pending{{start, 0}};
  for (; !pending.empty(); pending.pop_front()) {
    const auto& [path, depth] = pending.front();
    if (!may_exist(path)) continue;
    if (depth == pattern.size()) return true;
    const std::string& name = pattern[depth];
    // Such stars would match as one does, and so find the file at the top while missing those below.
    if (!contains(name, '*') || has_inner_stars(name)) {
      pending.emplace_back(child_path(path, name), depth + 1);
      continue;
    }
    if (name == "**") pending.emplace_back(path, depth + 1);
    if (entries_left == 0) continue;
    for (const DirectoryEntry& entry : list_directory(AT_FDCWD, path).value_or({})) {
      if (entries_left == 0) break;
      --entries_left;
      if (name == "**" ? entry.type == DT_DIR : matches_wildcard(name, entry.name)) {
        pending.emplace_back(child_path(path, entry.name), name == "**" ? depth : depth + 1);
      }
    }
  }
  return false;
}

}  // namespace

void refuse_if_mistyped(const PathRequest& request, const std::string& workspace, const Environment& environment,
                        const Places& places) {
  if (request.effect == Effect::write) return;
  const std::string variable_name = credential_variable(request);
  const size_t start = variable_name.empty() ? 0 : std::min(request.key.find('/'), request.key.size());
  const Suspicion suspicion = examine(request.key, start);
  if (suspicion.typo == nullptr) return;

  PathRequest doubted = request;
  doubted.key.resize(suspicion.length);
  if (!variable_name.empty()) {
    doubted.key.replace(0, start, ".");
    doubted.base = value_of(environment, variable_name);
  }
  const PathKey key = parse_key(doubted, workspace, environment, places);
  const auto has_it = [&](const KeyStart& place) {
    return matches_something(child_path(place.directory, key.literal), key.pattern);
  };
  if (std::ranges::any_of(key.starts, has_it)) return;
  refuse_key(request, "nothing has this name, and " + std::string(suspicion.typo->cause),
             std::string(suspicion.typo->advice) + "; if the name is meant, make the file, or put * for the odd part");
}

}  // namespace sbx
