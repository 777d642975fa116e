#include <algorithm>
#include <functional>

#include "base/path.h"
#include "profile/language/layer.h"

namespace sbx {
namespace {

// One table of a profile.
class Section : public Table {
 public:
  Section(const Node& node, const Source& source) : Table(node), source_(source) {}

  template <class T>
  [[nodiscard]] Given<T> given(T value, const Node& node) const {
    const bool built_in = !source_.built_in.empty();
    return {std::move(value), built_in ? source_.built_in : node.origin, built_in};
  }

  [[nodiscard]] PathRequest path(const std::string& key, Effect effect, const Node& node) const {
    if (key.empty()) node.refuse("a path cannot be empty");
    const std::string origin = source_.built_in.empty() ? std::string(base_name(node.origin)) : source_.built_in;
    return {
        .key = with_tilde(key), .base = source_.base, .effect = effect, .origin = origin, .source = source_.of_rules};
  }

  template <class T, class Reader>
  void take(std::string_view key, Setting<T>& into, Reader reader) {
    if (const Node* node = find(key)) into = given<T>(std::invoke(reader, *node), *node);
  }

  template <class T, class Reader>
  void take(std::string_view key, Settings<T>& into, Reader reader) {
    for (const Node& item : list(key)) into.push_back(given<T>(std::invoke(reader, item), item));
  }

  void read_section(std::string_view key, void (*reader)(Section&, Layer&), Layer& layer) {
    if (const Node* node = find(key)) {
      Section section(*node, source_);
      reader(section, layer);
      section.refuse_unasked();
    }
  }

 private:
  const Source& source_;
};

bool made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(lowercase(text), [&](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || contains(punctuation, letter);
  });
}

Effect read_effect(const Node& node) {
  if (node.type == Node::Type::table) node.refuse("put the path that starts with '" + node.key + ".' in quotes");
  return read_word<Effect>(node);
}

std::string read_guarded_name(const Node& node) {
  const std::string name = read_nonempty(node);
  const std::vector<std::string_view> parts = split(name, '/');
  if (contains("/~:"sv, name.front()) || contains(name, '*') || contains(parts, ".") || contains(parts, "..")) {
    node.refuse("'" + name + "' is not a plain name under a work tree; for a path or a pattern, use 'paths'");
  }
  return join({parts.begin(), parts.end()}, "/");
}

uint16_t read_usable_port(const Node& node) {
  const uint16_t port = read_port(node);
  if (port == NetworkPolicy::proxy_port) node.refuse("port " + node.text + " is kept for sbx's proxy");
  return port;
}

Forward read_service(const Node& node) {
  const size_t colon = node.text.rfind(':');
  if (colon == std::string::npos) return {.port = read_usable_port(node)};
  if (colon == 0) node.refuse("'" + node.text + "' has no host before the port");
  Node port = node;
  port.text.erase(0, colon + 1);
  return {node.text.substr(0, colon), read_usable_port(port)};
}

Secret read_secret(const Node& node) {
  Table table(node);
  const Node* variable = table.find("env");
  const Node* domains = table.find("domains");
  const Node* body = table.find("body");
  const Node* file = table.find("file");
  table.refuse_unasked();
  if (variable == nullptr || domains == nullptr || domains->as_list().empty()) {
    node.refuse("a secret needs 'env' and one or more 'domains'");
  }
  if (file == nullptr && !is_variable_name(variable->as_text())) {
    variable->refuse("'" + variable->text + "' is not a variable's name");
  }
  return {read_nonempty(*variable), domains->as_texts(), body != nullptr && body->as_boolean(),
          file == nullptr ? "" : with_tilde(read_nonempty(*file))};
}

std::string read_route_prefix(const Node& node) {
  const std::vector<std::string_view> parts = split(node.as_text(), '/');
  if (!node.text.starts_with('/') || !made_of(node.text, "/-._~") || parts.empty() || contains(parts, ".") ||
      contains(parts, "..")) {
    node.refuse("'" + node.text + "' is not a route's prefix: write a plain path such as /tracker");
  }
  return '/' + join({parts.begin(), parts.end()}, "/");
}

std::string read_upstream(const Node& node) {
  const std::string& url = node.as_text();
  if (!(url.starts_with("https://") || url.starts_with("http://")) || !made_of(url, "/-._~:[]%+,;=!$&'()*")) {
    node.refuse("'" + url + "' is not an upstream: write an https:// or http:// URL with no user, query or fragment");
  }
  return url;
}

Route read_route(const Node& node) {
  Table table(node);
  const Node* prefix = table.find("prefix");
  const Node* upstream = table.find("upstream");
  const Node* header = table.find("header");
  const Node* value = table.find("value");
  const Node* methods = table.find("methods");
  table.refuse_unasked();
  if (prefix == nullptr || upstream == nullptr || header == nullptr || value == nullptr) {
    node.refuse("a route needs 'prefix', 'upstream', 'header' and 'value'");
  }
  if (!made_of(header->as_text(), "-_")) header->refuse("'" + header->text + "' is not a header's name");
  if (printable(value->as_text()) != value->text || !referenced_variables(value->text)) {
    value->refuse("a header's value is one line of text, in which a variable is written ${NAME}");
  }
  Route route{read_route_prefix(*prefix), read_upstream(*upstream), header->text, value->text, {"GET"}};
  if (methods == nullptr) return route;
  for (const Node& method : methods->as_list()) {
    (void)method.as_one_of(std::array{"GET"sv, "HEAD"sv, "POST"sv, "PUT"sv, "PATCH"sv, "DELETE"sv, "OPTIONS"sv});
  }
  route.methods = methods->as_texts();
  if (route.methods.empty()) methods->refuse("a route with no method serves nothing");
  return route;
}

void read_protect(Section& section, Layer& layer) {
  Layer::Files& files = layer.files;
  section.take("git", files.git, read_word<GitMode>);
  for (const Node& item : section.list("paths")) {
    files.paths.push_back(section.path(item.as_text(), Effect::protect, item));
  }
  for (const Node& item : section.list("except")) {
    files.lifted.push_back(section.path(item.as_text(), Effect::protect, item));
  }
  for (const Node& item : section.list("credentials")) {
    files.paths.emplace_back(section.path(item.as_text(), Effect::none, item)).kind = PathKind::credential;
  }
  section.take("names", files.guarded_names, read_guarded_name);
  section.take("new_repositories", files.new_repositories, &Node::as_boolean);
}

void read_network(Section& section, Layer& layer) {
  Layer::Network& network = layer.network;
  section.take("enabled", network.enabled, &Node::as_boolean);
  section.take("loopback", network.loopback, read_word<Loopback>);
  section.take("proxy", network.proxy, &Node::as_boolean);
  section.take("netlink", network.netlink, &Node::as_boolean);
  section.take("allow_domains", network.allow_domains, read_nonempty);
  section.take("deny_domains", network.deny_domains, read_nonempty);
  section.take("allow_ports", network.allow_ports, read_service);
  section.take("listen_ports", network.listen_ports, read_usable_port);
  section.take("allow_sockets", network.allow_sockets,
               [&](const Node& item) { return section.path(item.as_text(), Effect::read, item); });
}

void read_environment(Section& section, Layer& layer) {
  Layer::Variables& environment = layer.environment;
  section.take("inherit", environment.inherit, read_word<Inherit>);
  section.take("pass", environment.pass, read_variable_pattern);
  section.take("remove", environment.remove, read_variable_pattern);
  const Node* set = section.find("set");
  if (set == nullptr) return;
  for (const Node& entry : set->as_table()) {
    if (entry.key.empty() || entry.key.find_first_of("=*") != std::string::npos) {
      entry.refuse("'" + entry.key + "' is not a variable's name");
    }
    environment.set.push_back(section.given(Assignment{entry.key, entry.as_text()}, entry));
  }
}

void read_process(Section& section, Layer& layer) {
  Layer::Process& process = layer.process;
  section.take("timeout", process.timeout_ms, read_time);
  section.take("max_output", process.max_output, read_size);
  section.take("max_lines", process.max_lines, read_count);
  section.take("max_processes", process.max_processes, read_count);
  section.take("max_memory", process.max_memory, read_size);
  section.take("background", process.background, read_word<Background>);
  section.take("hide_others", process.hide_others, &Node::as_boolean);
  if (section.find("allow") == nullptr) return;
  section.take("allow", process.features ? *process.features : process.features.emplace(), read_word<Feature>);
}

void read_git(Section& section, Layer& layer) {
  section.take("sign", layer.git.sign, &Node::as_boolean);
  section.take("fetch", layer.git.fetch, &Node::as_boolean);
  const Node* push = section.find("push");
  if (push == nullptr || push->type != Node::Type::boolean) return section.take("push", layer.git.push, read_nonempty);
  if (push->as_boolean()) push->refuse("name the branches that may be pushed, as in push = [\"agent/*\"]");
  layer.git.no_other_push = section.given(true, *push);
}

std::string read_skipped_folder(const Node& node) {
  std::string name = read_nonempty(node);
  if (name.size() > 1 && name.ends_with('/')) name.pop_back();
  const std::string_view last = base_name(name);
  if (name.find('/', 1) != std::string::npos || last.empty() || last == "." || last == "..") {
    node.refuse("'" + node.text +
                "' is not a folder's name: write NAME for any depth, or /NAME for the workspace's top");
  }
  return name;
}

void read_undo(Section& section, Layer& layer) {
  Layer::Undo& undo = layer.undo;
  section.take("enabled", undo.enabled, &Node::as_boolean);
  section.take("keep", undo.keep_ms, read_time);
  section.take("max_size", undo.max_size, read_size);
  section.take("max_file", undo.max_file, read_size);
  if (section.find("skip") != nullptr) section.take("skip", undo.skip.emplace(), read_skipped_folder);
}

void read_approval(Section& section, Layer& layer) {
  section.take("policy", layer.approval.ask, read_word<Ask>);
  section.take("command", layer.approval.command, &Node::as_texts);
  section.take("timeout", layer.approval.timeout_ms, read_time);
}

void read_agent_rights(Section& section, Layer& layer) {
  Layer::AgentRights& agent = layer.agent;
  agent.is_described = Given<bool>{true};
  section.take("read", agent.read, [&](const Node& item) { return section.path(item.as_text(), Effect::read, item); });
  for (const auto& [key, paths] : {std::pair{"write", &agent.write}, {"login", &agent.login}}) {
    for (const Node& item : section.list(key)) paths->push_back(section.path(item.as_text(), Effect::write, item));
  }
  section.take("domains", agent.domains, read_nonempty);
  section.take("env", agent.variables, read_variable_pattern);
}

}  // namespace

void read_layer(const Node& document, const Source& source, Layer& layer) {
  Section top(document, source);
  check_version(top);
  top.take("extends", layer.extends, read_nonempty);
  if (!source.built_in.empty()) top.take("confinement", layer.confinement, read_word<Confinement>);
  if (const Node* filesystem = top.find("filesystem")) {
    for (const Node& entry : filesystem->as_table()) {
      (entry.text == "mask" ? layer.files.masks : layer.files.paths)
          .push_back(top.path(entry.key, read_effect(entry), entry));
    }
  }
  top.read_section("protect", read_protect, layer);
  top.read_section("network", read_network, layer);
  top.read_section("git", read_git, layer);
  top.read_section("env", read_environment, layer);
  top.read_section("process", read_process, layer);
  top.read_section("undo", read_undo, layer);
  top.read_section("approval", read_approval, layer);
  top.read_section("agent", read_agent_rights, layer);
  top.take("secret", layer.network.secrets, read_secret);
  for (const Node& secret : top.list("secret")) {
    if (const Node* file = Table(secret).find("file"))
      layer.files.masks.push_back(top.path(file->text, Effect::none, *file));
  }
  top.take("route", layer.network.routes, read_route);
  for (const Node& rule : top.list("rule")) layer.commands.push_back(read_command_rule(rule));
  top.refuse_unasked();
}

}  // namespace sbx
