#include "migrate/codex_environment.h"

#include <algorithm>

#include "migrate/globs.h"
#include "profile/environment_filter.h"
#include "profile/language/values.h"

namespace sbx {
namespace {

std::string uppercase(std::string text) {
  for (char& letter : text) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return text;
}

// Codex's patterns ignore letter case.
bool matches_any(const Strings& patterns, std::string_view name) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return matches_wildcard(lowercase(pattern), lowercase(name)); });
}

struct Filters {
  Strings excluded;
  std::optional<Strings> included;
};

Filters read_filters(Table& table, Translation& out) {
  Filters filters;
  const auto add = [&](const Node& setting, const std::string& glob, bool includes) {
    if (!includes) {
      filters.excluded.push_back(with_stars_only(glob));
      return;
    }
    if (!filters.included) filters.included.emplace();
    if (glob.find_first_of("?[") == std::string::npos) {
      filters.included->push_back(glob);
    } else {
      out.skip(setting, "sbx has no ? or [] in patterns");
    }
  };
  for (const Node& item : table.list("exclude")) add(item, read_variable_pattern(item), false);
  for (const Node& item : table.list("include_only")) add(item, read_variable_pattern(item), true);
  if (const Node* newer = table.find("filters")) {
    for (const Node& entry : newer->as_table()) {
      add(entry, entry.key, entry.as_one_of(std::array{"exclude"sv, "include"sv}) == "include");
    }
  }
  if (const Node* keep = table.find("ignore_default_excludes"); keep != nullptr && !keep->as_boolean()) {
    filters.excluded.insert(filters.excluded.end(), {"*KEY*", "*SECRET*", "*TOKEN*"});
  }
  return filters;
}

}  // namespace

void import_codex_environment(const Node& policy, Translation& out) {
  Table table(policy);
  const Node* inherit = table.find("inherit");
  if (inherit != nullptr) (void)inherit->as_one_of(std::array{"all"sv, "core"sv, "none"sv});
  const std::string mode = inherit == nullptr ? "all" : inherit->text;
  const Filters filters = read_filters(table, out);
  const auto remove = [&](std::string_view pattern) { out.profile.add("env", "remove", {toml_string(pattern)}); };

  if (mode == "none") {
    remove("*");
  } else if (mode == "core" || filters.included) {
    out.profile.set("env", "inherit", {toml_string("core")});
  } else if (inherit != nullptr) {
    out.note(*inherit, "sbx still drops variables that look secret; list those you need in env.pass");
  }
  if (filters.included && mode != "none") {
    for (const std::string_view name : core_variables()) {
      if (!matches_any(*filters.included, name)) remove(name);
    }
    for (const std::string& name : mode == "all" ? *filters.included : Strings{}) {
      if (!matches_any(filters.excluded, name)) out.profile.add("env", "pass", {toml_string(name)});
    }
  }
  for (const std::string& pattern : filters.excluded) {
    for (const std::string& spelling : {pattern, uppercase(pattern), lowercase(pattern)}) remove(spelling);
  }
  if (!filters.excluded.empty() && mode == "all") {
    out.widen(policy, "sbx's patterns heed letter case, so an excluded name in Mixed Case may be inherited");
  }
  if (const Node* set = table.find("set")) {
    for (const Node& entry : set->as_table()) {
      if (filters.included && !matches_any(*filters.included, entry.key)) continue;
      out.profile.set("env.set", toml_string(entry.key), {toml_string(entry.as_text())});
    }
  }
  out.flag_unasked(table, "experimental_use_profile");
}

}  // namespace sbx
