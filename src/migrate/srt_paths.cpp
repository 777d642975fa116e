#include "migrate/srt_paths.h"

#include <algorithm>

#include "base/path.h"

namespace sbx {
namespace {

// One more than the number of leading names of the path that the pattern can match, or 0 if it matches none.
size_t reach(const Strings& pattern, const Strings& path) {
  size_t fixed = 0;
  for (; fixed < pattern.size() && pattern[fixed] != "**"; ++fixed) {
    if (fixed == path.size() || !matches_wildcard(pattern[fixed], path[fixed])) return 0;
  }
  if (fixed == pattern.size()) return fixed + 1;
  std::vector<size_t> ends{fixed};  // ascending
  for (size_t at = fixed; at < pattern.size() && !ends.empty(); ++at) {
    std::vector<size_t> next;
    if (pattern[at] == "**") {
      for (size_t end = ends.front(); end <= path.size(); ++end) next.push_back(end);
    } else {
      for (const size_t end : ends) {
        if (end < path.size() && matches_wildcard(pattern[at], path[end])) next.push_back(end + 1);
      }
    }
    ends = std::move(next);
  }
  return ends.empty() ? 0 : ends.back() + 1;
}

}  // namespace

// A workspace that is not known is taken to lie in the home, as most do.
SrtPaths::SrtPaths(const SettingsSource& source)
    : home_(source.home.empty() ? "/home/~" : source.home),
      workspace_(source.project.empty() ? child_path(home_, ":workspace") : source.project) {}

SrtPaths::Entry SrtPaths::entry(const std::string& path, const Node& setting) const {
  const std::string_view first = std::string_view(path).substr(0, path.find('/'));
  const std::string absolute = first.empty() ? path : (first == "~" ? home_ : workspace_) + path.substr(first.size());
  Entry made{.path = path, .setting = setting};
  for (const std::string_view name : split(absolute, '/')) {
    if (name != "..") {
      made.names.emplace_back(name);
    } else if (!made.names.empty()) {
      made.names.pop_back();
    }
  }
  return made;
}

size_t SrtPaths::deepest(const std::vector<Entry>& entries, const Entry& inner) {
  size_t depth = 0;
  for (const Entry& outer : entries) depth = std::max(depth, reach(outer.names, inner.names));
  return depth;
}

void SrtPaths::hide(const std::string& path, Denial denial) { hidden_.emplace_back(entry(path)).denial = denial; }

void SrtPaths::hide_credential(const std::string& path, Denial denial) {
  hide(path, denial);
  hidden_.back().is_credential = true;
}

void SrtPaths::allow_read(const Node& setting, const std::string& path) { readable_.push_back(entry(path, setting)); }

void SrtPaths::allow_write(const Node& setting, const std::string& path) { writable_.push_back(entry(path, setting)); }

bool SrtPaths::is_hidden(const std::string& path) const { return deepest(hidden_, entry(path)) > 0; }

void SrtPaths::write_to(Translation& out) const {
  std::vector<Entry> firm;
  std::ranges::copy_if(hidden_, std::back_inserter(firm), [](const Entry& one) { return one.denial == Denial::firm; });
  const auto open_ones = [&](std::vector<Entry> grants) {
    std::erase_if(grants, [&](const Entry& grant) {
      if (deepest(firm, grant) == 0) return false;
      if (!grant.setting.key.empty()) out.skip(grant.setting, "it lies in a denied path that it cannot open");
      return true;
    });
    return grants;
  };
  const std::vector<Entry> readable = open_ones(readable_);
  const std::vector<Entry> writable = open_ones(writable_);

  for (const Entry& denial : hidden_) {
    if (std::ranges::find(readable, denial.names, &Entry::names) != readable.end()) continue;
    if (denial.is_credential) {
      out.profile.add("protect", "credentials", {toml_string(denial.path)});
    } else {
      out.set_access(denial.path, Effect::none);
    }
  }
  for (const Entry& one : protected_) out.profile.add("protect", "paths", {toml_string(one.path)});
  for (const Entry& grant : writable) {
    out.set_access(grant.path, Effect::write);
    if (deepest(protected_, grant) > 0) out.note(grant.setting, "it holds the agent's settings, so it stays protected");
    const size_t hidden = deepest(hidden_, grant);
    if (hidden <= deepest(readable, grant)) continue;
    if (hidden > grant.names.size()) {
      out.skip(grant.setting, "it may not be read, and sbx cannot grant writing alone");
    } else {
      out.widen(grant.setting, "where it lies in a path that may not be read, sbx lets a command read it all the same");
    }
  }
  for (const Entry& grant : readable) {
    const size_t written = deepest(writable, grant);
    if (written == 0 || deepest(hidden_, grant) > written) out.set_access(grant.path, Effect::read);
  }
}

}  // namespace sbx
