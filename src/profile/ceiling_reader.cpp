
#include "base/path.h"
#include "profile/ceiling.h"
#include "rules/domains.h"
#include "rules/git/push_patterns.h"

namespace sbx {
namespace {

template <class Reader>
auto read_each(Table& table, std::string_view key, Reader reader) {
  std::optional<std::vector<std::invoke_result_t<Reader, const Node&>>> values;
  if (const Node* list = table.find(key)) {
    values.emplace();
    for (const Node& item : list->as_list()) values->push_back(reader(item));
  }
  return values;
}

auto path_reader(Effect effect) {
  return [effect](const Node& item) {
    if (effect == Effect::write && contains(item.as_text(), '*')) {
      item.refuse("'" + item.text + "' has a wildcard, which only 'deny' and 'protect' take");
    }
    return PathRequest{.key = with_tilde(read_nonempty(item)),
                       .effect = effect,
                       .layer = FileRule::ceiling,
                       .origin = std::string(base_name(item.origin)),
                       .source = RuleSource::profile};
  };
}

std::string read_domain_pattern(const Node& item) {
  const std::string& pattern = item.as_text();
  if (is_registry_set(pattern)) {
    check_registry_set(pattern, item.origin, {});
    return pattern;
  }
  try {
    check_domain_pattern(pattern);
  } catch (const Failure& failure) {
    item.refuse(failure.what());
  }
  return pattern;
}

std::string read_push_pattern(const Node& item) {
  check_push_pattern(item.as_text(), item.origin);
  return item.text;
}

bool read_switch(Table& table, std::string_view key, bool fallback) {
  const Node* node = table.find(key);
  return node == nullptr ? fallback : node->as_boolean();
}

}  // namespace

Ceiling read_ceiling(const std::string& file, std::string_view text) {
  const Node document = parse_toml(text, file);
  Table table(document);
  check_version(table);
  Ceiling ceiling{.file = file};
  for (const Node& item : table.list("deny")) ceiling.restrictions.push_back(path_reader(Effect::none)(item));
  for (const Node& item : table.list("protect")) ceiling.restrictions.push_back(path_reader(Effect::protect)(item));
  ceiling.writable = read_each(table, "writable", path_reader(Effect::write));
  ceiling.sockets = read_each(table, "sockets", path_reader(Effect::write));
  ceiling.domains = read_each(table, "domains", read_domain_pattern);
  ceiling.variables = read_each(table, "env", read_variable_pattern);
  ceiling.ports = read_each(table, "ports", read_port);
  ceiling.features = read_each(table, "features", read_word<Feature>);
  if (const Node* node = table.find("loopback")) ceiling.loopback = read_word<Loopback>(*node);
  if (const Node* node = table.find("git")) ceiling.git = read_word<GitMode>(*node);
  for (const Node& node : table.list("rule")) ceiling.commands.push_back(read_command_rule(node));

  ceiling.host_loopback = ceiling.loopback ? ceiling.loopback == Loopback::host : !ceiling.ports;
  ceiling.network = read_switch(table, "network", !ceiling.domains && !ceiling.ports && ceiling.host_loopback);
  if (!read_switch(table, "network", true) && !ceiling.domains) ceiling.domains.emplace();

  ceiling.git_sign = read_switch(table, "git_sign", !ceiling.sockets);
  ceiling.git_fetch = read_switch(table, "git_fetch", ceiling.network);
  ceiling.git_push = read_each(table, "git_push", read_push_pattern);
  if (!ceiling.network && !ceiling.git_push) ceiling.git_push.emplace();

  const bool confines = !ceiling.git_sign || !ceiling.git_fetch || ceiling.git_push || !ceiling.restrictions.empty() ||
                        ceiling.writable || ceiling.sockets || ceiling.domains || ceiling.variables || ceiling.ports ||
                        ceiling.features || !ceiling.network || !ceiling.host_loopback ||
                        ceiling.git.value_or(GitMode::write) != GitMode::write;
  ceiling.leave = read_switch(table, "unconfined", !confines);
  ceiling.unconfined = read_switch(table, "unconfined", !confines && ceiling.commands.empty());
  ceiling.best_effort = read_switch(table, "best_effort", !confines && ceiling.commands.empty());
  table.refuse_unasked();
  return ceiling;
}

}  // namespace sbx
