#include "cli/policy_summary.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "profile/environment_filter.h"
#include "profile/language/values.h"
#include "rules/decide.h"
#include "rules/rule_list.h"
#include "rules/undo_scope.h"

namespace sbx::cli {
namespace {

using Rows = std::vector<SummaryRow>;

// Items with the same label and origin share a row.
void add_item(Rows& rows, const std::string& label, const std::string& item, const std::string& origin = {}) {
  const auto row =
      std::ranges::find_if(rows, [&](const auto& one) { return one.label == label && one.origin == origin; });
  if (row == rows.end()) {
    rows.push_back({label, {item}, origin});
  } else if (!contains(row->items, item)) {
    row->items.push_back(item);
  }
}

void add_list(Rows& rows, const std::string& label, const Strings& items) {
  if (!items.empty()) rows.push_back({label, items});
}

std::string meaning_of(GitMode mode) {
  switch (mode) {
    case GitMode::read_only: return "no existing .git changes";
    case GitMode::commit: return "commits and branches, but no hooks or config";
    case GitMode::write: break;
  }
  return "nothing in .git is protected";
}

class FileRows {
 public:
  FileRows(const Policy& policy, bool in_full)
      : policy_(policy), in_full_(in_full), tree_(policy.files), disk_(policy.places.state) {}

  Rows build() && {
    if (policy_.files.unrestricted) return {{"write", {"everything"}, policy_.profile}};
    std::vector<const FileRule*> rules = effective_rules(policy_);
    const auto rank = [](const FileRule* rule) {
      constexpr std::array listed{Effect::read, Effect::write, Effect::none, Effect::protect, Effect::git_directory};
      return std::pair(std::ranges::find(listed, rule->effect) - listed.begin(), rule->layer == 0);
    };
    std::ranges::stable_sort(rules, {}, rank);
    for (const FileRule* rule : rules) {
      const bool is_masked = rule->kind == PathKind::plain && rule->pattern.empty() &&
                             std::ranges::count(policy_.files.stand_ins, rule->path, &StandIn::path) > 0;
      if (!is_masked && (in_full_ || !fold(*rule))) add(*rule, shown(spelling(*rule)));
    }
    for (const StandIn& file : policy_.files.stand_ins) {
      const PathMatch match = tree_.match(file.path, disk_);
      if (match.is(PathKind::plain)) add_item(rows_, "mask", shown(file.path), origin_of(*match.access));
    }
    for (const auto& [origin, count] : absent_credentials_) {
      add_item(rows_, "none", std::to_string(count) + " absent credential paths", origin);
    }
    add_protections();
    return std::move(rows_);
  }

 private:
  void add(const FileRule& rule, const std::string& item) {
    add_item(rows_, effect_word(rule.effect), item, origin_of(rule));
  }

  // The lines of a list of credentials would give each its own row.
  [[nodiscard]] std::string origin_of(const FileRule& rule) const {
    return shown(rule.kind == PathKind::credential ? rule.origin.substr(0, rule.origin.rfind(':')) : rule.origin);
  }

  [[nodiscard]] std::string shown(const std::string& path) const {
    const std::string& home = policy_.places.home;
    return home.size() > 1 && is_within(path, home) ? "~" + path.substr(home.size()) : path;
  }

  // True if the rule needs no item of its own.
  bool fold(const FileRule& rule) {
    if (rule.effect == Effect::pin || rule.effect == Effect::git_directory) return true;
    if (rule.kind == PathKind::credential && !stat_at(AT_FDCWD, rule.path)) {
      ++absent_credentials_[origin_of(rule)];
      add(rule, "");  // keeps the row's place until the count is known
      return true;
    }
    const FileRule* above = rule.path == "/" ? nullptr : tree_.match(parent_path(rule.path), disk_).access;
    if (above != nullptr && rule.effect == Effect::read && above->effect == Effect::read &&
        above->origin == rule.origin) {
      return true;
    }
    if (rule.layer != 0) return false;
    if (rule.kind == PathKind::device && rule.source == RuleSource::sbx) {
      add(rule, rule.effect == Effect::write ? "the harmless devices" : "other devices");
      return true;
    }
    if (rule.kind == PathKind::shared_memory) {
      add(rule, "its own entries in " + rule.path);
      return true;
    }
    if (rule.effect != Effect::protect) return false;
    if (tree_.match(rule.path, disk_).effect() != Effect::write) return true;
    const auto name = std::ranges::find_if(policy_.files.guarded_names,
                                           [&](const std::string& one) { return rule.path.ends_with('/' + one); });
    if (rule.source != RuleSource::protected_name || name == policy_.files.guarded_names.end()) return false;
    tops_.insert(rule.path.substr(0, std::max<size_t>(rule.path.size() - name->size() - 1, 1)));
    return true;
  }

  void add_protections() {
    const FilePolicy& files = policy_.files;
    const std::string by_default(default_origin);
    if (!tops_.empty()) {
      Strings places;
      for (const std::string& top : tops_) places.push_back(shown(top));
      places.front().insert(0, std::to_string(files.guarded_names.size()) + " names such as .mcp.json at the top of ");
      places.emplace_back("each existing work tree");
      rows_.push_back({"protect", places, by_default});
    }
    if (in_full_) rows_.push_back({"work tree", files.guarded_names, by_default});
    for (const std::string& path : files.lifted) add_item(rows_, "unprotect", shown(path));
    add_item(rows_, "git", word_for(files.git) + ": " + meaning_of(files.git));
    if (!files.new_repositories) add_item(rows_, "git", "no new repositories");
  }

  const Policy& policy_;
  bool in_full_;
  const FileTree tree_;
  const PathDisk disk_;
  Rows rows_;
  std::map<std::string, int> absent_credentials_;
  std::set<std::string> tops_;
};

Rows network_rows(const NetworkPolicy& network) {
  Rows rows;
  add_item(rows, "ip", network.enabled ? "on" : network.proxy ? "only through the proxy" : "off");
  if (!network.enabled) add_item(rows, "ip", "loopback " + word_for(network.loopback));
  add_list(rows, "domains", network.allow_domains);
  for (const Registry& one : network.registries) {
    add_item(rows, "download", one.host + one.path + (one.has_login ? " with your login" : ""));
  }
  add_list(rows, "never", network.deny_domains);
  for (const uint16_t port : network.allow_ports) add_item(rows, "ports", std::to_string(port));
  for (const Forward& to : network.forwards) add_item(rows, "ports", to.host + ":" + std::to_string(to.port));
  for (const uint16_t port : network.listen_ports) add_item(rows, "listen", std::to_string(port));
  add_list(rows, "sockets", network.allow_sockets);
  for (const Secret& secret : network.secrets) {
    rows.push_back({"secret",
                    {secret.variable + (secret.file.empty() ? "" : " of " + secret.file) + " toward " +
                     join(secret.domains, ", ")}});
  }
  for (const Route& route : network.routes) {
    rows.push_back({"route", {join(route.methods, "|") + " " + route.prefix + " to " + route.upstream}});
  }
  return rows;
}

Rows git_rows(const GitAccess& git) {
  Rows rows;
  if (git.sign) add_item(rows, "sign", "commits and tags");
  if (git.fetch && git.remotes.empty()) add_item(rows, "fetch", "there is no remote");
  for (const GitRemote& remote : git.remotes) {
    if (git.fetch)
      add_item(rows, "fetch", git.has_foreign_remotes ? "nothing, as a sandbox chose the remotes" : remote.name);
  }
  add_list(rows, "push", git.push);
  return rows;
}

// Names only, since a value may be a secret.
Rows environment_rows(const Policy& policy, const Environment& environment, bool in_full) {
  Rows rows = {{"inherit", {word_for(policy.environment.inherit)}}};
  add_list(rows, "pass", policy.environment.pass);
  for (const Assignment& assignment : policy.environment.set) add_item(rows, "set", assignment.name);
  Strings dropped = dropped_variables(policy, environment);
  constexpr size_t most_shown = 12;
  if (!in_full && policy.environment.inherit == Inherit::core && dropped.size() > most_shown) {
    dropped = {std::to_string(dropped.size()) + " others, which --all lists"};
  }
  add_list(rows, "dropped", dropped);
  return rows;
}

Rows process_rows(const Policy& policy) {
  const ProcessPolicy& process = policy.process;
  Rows rows;
  if (process.debug) add_item(rows, "allow", "debug");
  if (process.gpu) add_item(rows, "allow", "gpu");
  if (process.host_ipc) add_item(rows, "allow", "sysv-ipc");
  if (process.hide_others) add_item(rows, "hidden", "other processes");
  for (const auto& [limit, unit] : {std::pair(process.timeout_ms, " ms"),
                                    {process.max_output, " bytes of output"},
                                    {process.max_lines, " lines"},
                                    {process.max_processes, " processes"},
                                    {process.max_memory, " bytes of memory"}}) {
    if (limit) add_item(rows, "limits", std::to_string(*limit) + unit);
  }
  if (process.background) add_item(rows, "leftovers", word_for(*process.background));
  add_item(rows, "approval", word_for(policy.approval.ask));
  if (!policy.approval.command.empty()) add_item(rows, "approval", "by " + shell_line(policy.approval.command));
  for (const CommandRule& rule : policy.commands) {
    Strings words;
    for (const Strings& choices : rule.prefix) words.push_back(join(choices, "|"));
    rows.push_back({word_for(rule.ruling), {join(words, " ")}, rule.origin});
  }
  return rows;
}

Rows undo_rows(const Policy& policy, bool in_full) {
  const UndoPolicy& undo = policy.undo;
  if (recorded_roots(policy).empty() || !policy.mechanisms.supervisor) return {{"", {"nothing is kept"}}};
  constexpr uint64_t hour = 3'600'000, mebibyte = 1 << 20;
  const auto size = [](uint64_t bytes) {
    return bytes % mebibyte == 0 ? std::to_string(bytes / mebibyte) + " MiB" : std::to_string(bytes) + " bytes";
  };
  const std::string time =
      undo.keep_ms % hour == 0 ? std::to_string(undo.keep_ms / hour) + " h" : std::to_string(undo.keep_ms) + " ms";
  Rows rows = {{"kept", {"for " + time, size(undo.max_size) + " in all", "copies of up to " + size(undo.max_file)}}};
  constexpr size_t most_shown = 6;
  const bool is_folded = !in_full && undo.skip.size() > most_shown;
  add_list(rows, "skipped",
           is_folded ? Strings{std::to_string(undo.skip.size()) + " folders, which --all lists"} : undo.skip);
  return rows;
}

Rows agent_rows(const Policy& policy) {
  if (!policy.agent) return {};
  Rows rows = {{"", {"the process of " + policy.agent->name + " also gets these; no program that it starts does"}}};
  const std::string& home = policy.files.home;
  for (const FileRule* rule : agents_own_grants(policy)) {
    const std::string path = spelling(*rule);
    add_item(rows, effect_word(rule->effect), is_within(path, home) ? '~' + path.substr(home.size()) : path,
             rule->origin);
  }
  add_list(rows, "domains", policy.network.agent_domains);
  add_list(rows, "variables", policy.agent->variables);
  for (const Assignment& assignment : policy.agent->set) add_item(rows, "set", assignment.name);
  return rows;
}

// Lines break only between items, so that a path stays in one piece.
std::string lay_out(const SummaryRow& row, const std::string& lead, size_t width) {
  Strings pieces;
  for (const std::string& item : row.items) {
    if (item.empty()) continue;
    if (!pieces.empty()) pieces.back() += ',';
    pieces.push_back(printable(item));
  }
  if (!row.origin.empty()) pieces.push_back("(" + printable(row.origin) + ")");
  std::string text;
  std::string line = lead;
  for (const std::string& piece : pieces) {
    if (line.size() > lead.size() && line.size() + piece.size() >= width) {
      text += line + '\n';
      line.assign(lead.size(), ' ');
    }
    line += (line.size() > lead.size() ? " " : "") + piece;
  }
  return text + line + '\n';
}

}  // namespace

std::string effect_word(Effect effect) {
  switch (effect) {
    case Effect::none: return "none";
    case Effect::read: return "read";
    case Effect::write: return "write";
    case Effect::pin: return "pin";
    case Effect::git_directory: return "git";
    case Effect::protect:
    case Effect::mirror: break;
  }
  return "protect";
}

std::vector<const FileRule*> effective_rules(const Policy& policy) {
  const FileTree tree(policy.files);
  const PathDisk disk(policy.places.state);
  std::vector<const FileRule*> rules;
  for (const FileRule& rule : policy.files.rules) {
    const bool competes = sets_access(rule.effect) && rule.pattern.empty();
    if (!competes || tree.match(rule.path, disk).access == &rule) rules.push_back(&rule);
  }
  return rules;
}

std::vector<const FileRule*> agents_own_grants(const Policy& policy) {
  std::vector<const FileRule*> grants;
  if (!policy.agent) return grants;
  const FileTree commands(policy.files);
  const FileTree own(policy.agent->files);
  const PathDisk disk(policy.places.state);
  for (const FileRule& rule : policy.agent->files.rules) {
    if (!is_grant(rule.effect) || commands.match(spelling(rule), disk).effect() == rule.effect) continue;
    // A folder can be writable only for the sake of some names in it.
    if (own.match(child_path(spelling(rule), "*"), disk).access == &rule) grants.push_back(&rule);
  }
  return grants;
}

std::vector<SummarySection> summarise(const Policy& policy, const Environment& environment, bool in_full) {
  return {{"Files", FileRows(policy, in_full).build()},
          {"Network", network_rows(policy.network)},
          {"Git keys", git_rows(policy.git)},
          {"Variables", environment_rows(policy, environment, in_full)},
          {"Process", process_rows(policy)},
          {"Undo", undo_rows(policy, in_full)},
          {"Agent", agent_rows(policy)}};
}

std::string lay_out(const std::vector<SummarySection>& sections, size_t width) {
  constexpr size_t title_width = 11;
  constexpr size_t label_width = 10;
  std::string text;
  for (const SummarySection& section : sections) {
    std::string title = section.title;
    for (const SummaryRow& row : section.rows) {
      const std::string label = row.label.empty() ? "" : padded(row.label, label_width);
      text += lay_out(row, padded(title, title_width) + label, width);
      title.clear();
    }
  }
  return text;
}

}  // namespace sbx::cli
