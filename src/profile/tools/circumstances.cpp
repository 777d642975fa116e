#include "profile/tools/circumstances.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "profile/tools/proxy_variables.h"
#include "profile/tools/tool_files.h"
#include "profile/tools/tool_variables.h"
#include "profile/tools/tools.h"
#include "rules/domains.h"
#include "rules/file_tree.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

// Empty if nothing is there, which is the usual case and takes one call.
std::string existing_path(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0 ? Resolver().resolve(path).path : "";
}

bool is_on_path(std::string_view program, const Environment& environment) {
  const std::string folders = value_of(environment, "PATH");
  return std::ranges::any_of(split(folders, ':'), [&](std::string_view folder) {
    return ::access(child_path(folder, program).c_str(), X_OK) == 0;
  });
}

}  // namespace

bool Circumstances::hold(const std::vector<Tool::Condition>& conditions, std::string_view unsafe) const {
  return std::ranges::all_of(conditions, [&](const Tool::Condition& condition) {
    const View view = condition.test == Tool::Condition::Test::hidden ? View::commands : View::users;
    const std::optional<std::string> subject = filled(condition.subject, unsafe, view);
    return (subject && is_true(condition.test, *subject)) != condition.is_negated;
  });
}

std::optional<std::string> Circumstances::content_of(const std::string& file) const {
  const std::string path = existing_path(file);
  if (path.empty()) return std::nullopt;
  for (const SettingsCopy& copy : policy_.tools.copies) {
    if (contains(copy.originals, path)) return copy.text;
  }
  if (const StandIn* stand_in = stand_in_at(path)) return stand_in->text;
  // What /proc shows depends on who reads it.
  if (effect_at(path) == Effect::none || is_within(path, "/proc")) return std::nullopt;
  // A command may have put a link on the way since the path was judged.
  const Result<Fd> opened = open_without_links(AT_FDCWD, path, O_PATH);
  if (!opened) return std::nullopt;
  Result<std::string> text = read_file(AT_FDCWD, descriptor_path(opened->get()), largest_settings);
  return text ? std::optional(std::move(*text)) : std::nullopt;
}

// Nothing if the name is no place's, and empty if the place has no path here.
std::optional<std::string> Circumstances::place_named(std::string_view name, View view) const {
  if (name == "cache") return tool_cache(policy_);
  if (name == "proxy") return proxy_url();
  if (name == "wrappers") return child_path(installation_root(), SBX_HELPER_DIR "/wrappers");
  const auto place = std::ranges::find(tool_.places, name, &Tool::Place::name);
  if (place == tool_.places.end()) return std::nullopt;
  for (const std::string& key : place->paths) {
    std::vector<ToolPath> paths = view == View::users
                                      ? tool_paths(tool_, key, outside_, policy_.places)
                                      : tool_paths(tool_, key, inherited_, {.home = policy_.places.home});
    if (!paths.empty()) return std::move(paths.front().path);
  }
  return "";
}

std::optional<std::string> Circumstances::filled(std::string text, std::string_view unsafe, View view) const {
  for (size_t start = text.find('{'); start != std::string::npos; start = text.find('{', start + 1)) {
    const size_t end = text.find('}', start);
    if (end == std::string::npos) break;
    const std::optional<std::string> path = place_named(text.substr(start + 1, end - start - 1), view);
    if (!path) continue;
    if (path->empty() || path->find_first_of(unsafe) != std::string::npos) return std::nullopt;
    text.replace(start, end - start + 1, *path);
    start += path->size() - 1;
  }
  return text;
}

bool Circumstances::is_true(Tool::Condition::Test test, const std::string& subject) const {
  using enum Tool::Condition::Test;
  const NetworkPolicy& network = policy_.network;
  switch (test) {
    case readable:
    case hidden: {
      const std::string path = existing_path(subject);
      if (path.empty()) return false;
      return (effect_at(path) == Effect::none && stand_in_at(path) == nullptr) == (test == hidden);
    }
    case granted: return has_grant_within(Resolver().resolve(subject).path);
    case has: return static_cast<bool>(stat_at(AT_FDCWD, child_path(policy_.files.workspace, subject)));
    case finds: return is_on_path(subject, inherited_);
    case reaches: return reaches_network(network) && decide_host(network, {subject, 443}).listing == Listing::allowed;
    case set: return inherited_.contains(subject);
    case online: return reaches_network(network);
    case proxy: return network.proxy;
    case hooked: return policy_.tools.in_hooked_shell || policy_.agent;
    // In another user's workspace, root keeps the capability to give files away.
    case root: return ::geteuid() == 0 && stat_at(AT_FDCWD, policy_.files.workspace).value_or({}).st_uid == 0;
    case commit: return policy_.files.git == GitMode::commit;
    case template_hooks: break;
  }
  return policy_.files.template_has_hooks;
}

bool Circumstances::has_grant_within(const std::string& path) const {
  const auto is_socket_in_it = [&](const std::string& socket) { return is_within(socket, path); };
  const auto writes_in_it = [&](const FileRule& rule) {
    return rule.effect == Effect::write && is_within(rule.path, path);
  };
  return effect_at(path) == Effect::write || std::ranges::any_of(policy_.files.rules, writes_in_it) ||
         std::ranges::any_of(policy_.network.allow_sockets, is_socket_in_it);
}

const StandIn* Circumstances::stand_in_at(const std::string& path) const {
  const auto found = std::ranges::find(policy_.files.stand_ins, path, &StandIn::path);
  return found == policy_.files.stand_ins.end() ? nullptr : &*found;
}

// Indexing only the rules above the path is much cheaper, and no other can matter.
Effect Circumstances::effect_at(const std::string& path) const {
  if (policy_.files.unrestricted) return Effect::write;
  FilePolicy above;
  std::ranges::copy_if(policy_.files.rules, std::back_inserter(above.rules),
                       [&](const FileRule& rule) { return is_within(path, rule.path); });
  return FileTree(above).match(path, PathDisk(policy_.places.state)).effect();
}

}  // namespace sbx
