#include "profile/language/read_tool.h"

#include <algorithm>

#include "base/path.h"
#include "profile/language/values.h"

namespace sbx {

constexpr auto words_of(SettingsFormat /*type*/) {
  return std::to_array<Word<SettingsFormat>>({{"ini", SettingsFormat::ini},
                                              {"toml", SettingsFormat::toml},
                                              {"yaml", SettingsFormat::yaml},
                                              {"json", SettingsFormat::json},
                                              {"xml", SettingsFormat::xml},
                                              {"git", SettingsFormat::git},
                                              {"shell", SettingsFormat::shell}});
}
constexpr auto words_of(Tool::Condition::Test /*type*/) {
  using Test = Tool::Condition::Test;
  return std::to_array<Word<Test>>({{"readable", Test::readable},
                                    {"hidden", Test::hidden},
                                    {"granted", Test::granted},
                                    {"has", Test::has},
                                    {"finds", Test::finds},
                                    {"reaches", Test::reaches},
                                    {"set", Test::set},
                                    {"online", Test::online},
                                    {"proxy", Test::proxy},
                                    {"hooked", Test::hooked},
                                    {"root", Test::root},
                                    {"commit", Test::commit},
                                    {"template-hooks", Test::template_hooks}});
}

namespace {

using Test = Tool::Condition::Test;
using Action = Tool::Variable::Action;

constexpr std::array tests_of_paths{Test::readable, Test::hidden, Test::granted};
constexpr std::array tests_of_names{Test::has, Test::finds, Test::reaches, Test::set};
constexpr std::string_view cache_prefix = ":cache/";

template <class Reader>
auto read_each(Table& table, std::string_view key, Reader reader) {
  std::vector<std::invoke_result_t<Reader, const Node&>> values;
  for (const Node& item : table.list(key)) values.push_back(reader(item));
  return values;
}

std::string checked_name(const std::string& name, const Node& node) {
  if (!is_variable_name(name)) node.refuse("'" + name + "' is not a variable's name");
  return name;
}

std::string read_variable_name(const Node& node) { return checked_name(node.as_text(), node); }

std::string read_pattern(const Node& node) {
  std::string path = with_tilde(read_nonempty(node));
  const size_t slash = std::min(path.find('/'), path.size());
  std::string start = path.substr(0, slash);
  if (start.starts_with("${") && start.ends_with('}')) start = '$' + start.substr(2, start.size() - 3);
  const bool is_variable = start.starts_with('$') && is_variable_name(start.substr(1));
  const std::vector<std::string_view> names = split(std::string_view(path).substr(slash), '/');
  if (!is_variable && ((!start.empty() && start != "~") || names.empty())) {
    node.refuse("'" + node.text + "' is not a tool's path: start it with ~/, / or $NAME, and name something in there");
  }
  if (contains(names, ".") || contains(names, "..")) node.refuse("'" + node.text + "' has . or .. in it");
  for (const std::string_view name : names) (start += '/') += name;
  return start;
}

std::string read_path(const Node& node) {
  if (contains(node.as_text(), '*'))
    node.refuse("'" + node.text + "': a credential, a place and settings that are copied can have no wildcard");
  return read_pattern(node);
}

std::string checked_relative(const std::string& path, const Node& node) {
  if (path.empty() || path.starts_with('/') || contains(split(path, '/'), "..")) {
    node.refuse("'" + node.text + "' must name something inside its folder");
  }
  return path;
}

std::string read_relative(const Node& node) { return checked_relative(node.as_text(), node); }

std::string read_cache_folder(const Node& node) {
  if (!node.as_text().starts_with(cache_prefix)) node.refuse("'" + node.key + "' takes a folder such as :cache/name");
  return checked_relative(node.text.substr(cache_prefix.size()), node);
}

Tool::OwnRegistry read_own_registry(const Node& node) {
  using Part = Tool::OwnRegistry::Part;
  Table table(node);
  Tool::OwnRegistry own{.url = read_each(table, "url", read_nonempty),
                        .index_names = read_each(table, "index_names", read_nonempty)};
  for (const auto& [key, part] : {std::pair("bearer", Part::bearer),
                                  {"authorization", Part::authorization},
                                  {"basic", Part::basic},
                                  {"basic_base64", Part::basic_base64},
                                  {"user", Part::user},
                                  {"password", Part::password},
                                  {"password_base64", Part::password_base64}}) {
    for (const Node& item : table.list(key)) own.login.push_back({part, read_nonempty(item)});
  }
  if (const Node* netrc = table.find("netrc")) own.netrc = netrc->as_boolean();
  table.refuse_unasked();
  if (own.url.empty()) node.refuse("a registry needs 'url', the keys of the settings that name it");
  return own;
}

std::string read_file_name(const Node& node) {
  if (contains(node.as_text(), '/')) node.refuse("'" + node.text + "' must be a name at the top of a project");
  return read_nonempty(node);
}

Tool::Registries read_registries(const Node& node, const std::string& tool_name) {
  Table table(node);
  const Node* set = table.find("set");
  Tool::Registries registries{.set = set == nullptr ? '@' + tool_name : set->as_text(),
                              .hosts = read_each(table, "hosts", read_nonempty),
                              .posts = read_each(table, "posts", read_relative),
                              .login_files = read_each(table, "login_files", read_path),
                              .own = read_each(table, "own", read_own_registry),
                              .project_files = read_each(table, "project_files", read_file_name),
                              .source_markers = read_each(table, "source_markers", read_nonempty)};
  table.refuse_unasked();
  if (set != nullptr && !set->text.starts_with('@')) set->refuse("the name of a set starts with @");
  return registries;
}

Tool::Proxy read_proxy_variables(const Node& node) {
  Table table(node);
  Tool::Proxy proxy{.address = read_each(table, "address", read_variable_name),
                    .trust = read_each(table, "trust", read_variable_name),
                    .remove = read_each(table, "remove", read_variable_name)};
  table.refuse_unasked();
  return proxy;
}

Tool::Hint read_hint(const Node& node) {
  Table table(node);
  const Node* error = table.find("error");
  const Node* refused = table.find("refused");
  const Node* advice = table.find("advice");
  table.refuse_unasked();
  if (error == nullptr || refused == nullptr || advice == nullptr)
    node.refuse("a hint needs 'error', 'refused' and 'advice'");
  return {read_nonempty(*error), read_nonempty(*refused), read_nonempty(*advice)};
}

class Reader {
 public:
  explicit Reader(Tool& tool) : tool_(tool) {}

  void read(const Node& document) {
    Table top(document);
    check_version(top);
    tool_.read = read_each(top, "read", read_pattern);
    tool_.credentials = read_each(top, "credentials", read_path);
    tool_.probes = read_each(top, "probes", read_pattern);
    tool_.write_probes = read_each(top, "write_probes", read_pattern);
    if (const Node* table = top.find("registries")) tool_.registries = read_registries(*table, tool_.name);
    tool_.path_lists = read_each(top, "path_lists", read_variable_name);
    if (const Node* places = top.find("places")) {
      for (const Node& entry : places->as_table()) add_place(entry);
    }
    if (const Node* variables = top.find("env")) {
      for (const Node& entry : variables->as_table()) {
        tool_.variables.push_back({.name = checked_name(entry.key, entry), .value = value(entry)});
      }
    }
    for (const Node& item : top.list("variable")) tool_.variables.push_back(variable(item));
    tool_.links = read_each(top, "link", [&](const Node& item) { return link(item); });
    tool_.copies = read_each(top, "copy", [&](const Node& item) { return link(item); });
    tool_.owner_checked = read_each(top, "owner_checked", read_pattern);
    if (const Node* proxy = top.find("proxy")) tool_.proxy = read_proxy_variables(*proxy);
    tool_.hints = read_each(top, "hint", read_hint);
    tool_.settings = read_each(top, "settings", settings);
    top.refuse_unasked();
  }

 private:
  void add_place(const Node& entry) {
    if (!is_variable_name(entry.key) || contains(place_names_, entry.key))
      entry.refuse("a place cannot be called '" + entry.key + "'");
    Tool::Place& place = tool_.places.emplace_back(Tool::Place{.name = entry.key});
    for (const Node& item : entry.as_list()) place.paths.push_back(read_path(item));
    if (place.paths.empty()) entry.refuse("a place needs one path or more");
    place_names_.push_back(entry.key);
  }

  // Text in which each {name} is a place.
  [[nodiscard]] std::string with_places(std::string text, const Node& node) const {
    for (size_t start = text.find('{'); start != std::string::npos; start = text.find('{', start + 1)) {
      const size_t end = text.find('}', start);
      const std::string name = text.substr(start + 1, end - start - 1);
      if (end == std::string::npos || !is_variable_name(name) || contains(place_names_, name)) continue;
      node.refuse("unknown place '" + name + "'; " + suggest(name, place_names_));
    }
    return text;
  }

  [[nodiscard]] std::string value(const Node& node) const {
    return with_places(node.as_text().starts_with(cache_prefix) ? "{cache}/" + read_cache_folder(node) : node.text,
                       node);
  }

  [[nodiscard]] std::string path_in_place(const std::string& text, const Node& node) const {
    const std::string start = text.substr(0, text.find('/'));
    if (!start.starts_with('{') || !start.ends_with('}') || !is_variable_name(start.substr(1, start.size() - 2))) {
      node.refuse("'" + text + "' must start with one of the file's places, as in {home}/bin");
    }
    return with_places(text, node);
  }

  [[nodiscard]] Tool::Condition condition(const Node& node) const {
    constexpr std::string_view negation = "not ";
    Tool::Condition condition{.is_negated = node.as_text().starts_with(negation)};
    const std::string text = node.text.substr(condition.is_negated ? negation.size() : 0);
    const size_t space = std::min(text.find(' '), text.size());
    Node word = node;
    word.text = text.substr(0, space);
    condition.test = read_word<Test>(word);
    condition.subject = text.substr(std::min(space + 1, text.size()));
    const bool takes_path = contains(tests_of_paths, condition.test);
    const bool takes_subject = takes_path || contains(tests_of_names, condition.test);
    if (takes_subject == condition.subject.empty()) {
      node.refuse("the condition '" + word.text + (takes_subject ? "' needs something after it" : "' stands alone"));
    }
    if (takes_path) condition.subject = path_in_place(condition.subject, node);
    if (condition.test == Test::has || condition.test == Test::finds) checked_relative(condition.subject, node);
    if (condition.test == Test::set) checked_name(condition.subject, node);
    return condition;
  }

  [[nodiscard]] std::vector<Tool::Condition> conditions(Table& table) const {
    return read_each(table, "when", [&](const Node& item) { return condition(item); });
  }

  [[nodiscard]] Tool::Variable variable(const Node& node) const {
    Table table(node);
    Tool::Variable variable{.when = conditions(table)};
    const Node* name = table.find("name");
    const Node* stored_in = table.find("stored_in");
    const Node* otherwise = table.find("default");
    const Node* separator = table.find("separator");
    if (const Node* unsafe = table.find("unsafe")) variable.unsafe = unsafe->as_text();
    int actions = 0;
    for (const auto& [key, action] : {std::pair("value", Action::set),
                                      {"append", Action::append},
                                      {"prepend", Action::prepend},
                                      {"git_config", Action::git_config}}) {
      if (const Node* given = table.find(key)) {
        ++actions;
        variable.action = action;
        variable.value = value(*given);
      }
    }
    table.refuse_unasked();
    if (name == nullptr || actions != 1) {
      node.refuse("a variable needs 'name' and one of 'value', 'append', 'prepend' and 'git_config'");
    }
    if ((stored_in != nullptr || otherwise != nullptr) && variable.action != Action::prepend) {
      node.refuse("'stored_in' and 'default' go only with 'prepend'");
    }
    if (separator != nullptr && variable.action != Action::append && variable.action != Action::prepend) {
      node.refuse("'separator' goes only with 'append' and 'prepend'");
    }
    const char* const usual_separator = variable.action == Action::prepend ? "," : " ";
    variable.separator = separator != nullptr ? read_nonempty(*separator) : usual_separator;
    variable.name = variable.action == Action::git_config ? read_nonempty(*name) : read_variable_name(*name);
    if (stored_in != nullptr) variable.stored_in = path_in_place(stored_in->as_text(), *stored_in);
    if (otherwise != nullptr) variable.otherwise = otherwise->as_text();
    return variable;
  }

  [[nodiscard]] Tool::Link link(const Node& node) const {
    Table table(node);
    Tool::Link link{.except = read_each(table, "except", read_nonempty), .when = conditions(table)};
    const Node* from = table.find("from");
    const Node* each = table.find("each");
    const Node* into = table.find("into");
    table.refuse_unasked();
    if (from == nullptr || each == nullptr || into == nullptr)
      node.refuse("a link or a copy needs 'from', 'each' and 'into'");
    link.from = path_in_place(from->as_text(), *from);
    link.each = read_relative(*each);
    link.into = read_cache_folder(*into);
    return link;
  }

  static Tool::Settings settings(const Node& node) {
    Table table(node);
    const bool is_copied = table.find("variable") != nullptr || table.find("copy_into") != nullptr;
    Tool::Settings settings{.paths = read_each(table, "paths", is_copied ? read_path : read_pattern),
                            .in_place_with = read_each(table, "in_place_with", read_relative)};
    const Node* format = table.find("format");
    if (const Node* variable = table.find("variable")) settings.variable = read_variable_name(*variable);
    if (const Node* folder = table.find("copy_into")) settings.copy_into = read_cache_folder(*folder);
    if (const Node* whole = table.find("whole")) settings.whole = whole->as_boolean();
    if (const Node* key = table.find("trust_key")) settings.trust_key = read_nonempty(*key);
    table.refuse_unasked();
    if (settings.paths.empty() || format == nullptr) node.refuse("settings need one or more 'paths', and a 'format'");
    settings.format = read_word<SettingsFormat>(*format);
    if (!settings.in_place_with.empty() && settings.variable.empty() && settings.copy_into.empty()) {
      node.refuse("'in_place_with' goes only with 'variable' or 'copy_into'");
    }
    if (!settings.trust_key.empty() && (settings.variable.empty() || settings.format != SettingsFormat::ini)) {
      node.refuse("'trust_key' goes only with 'variable' and the format 'ini'");
    }
    if (settings.format == SettingsFormat::git && !settings.copy_into.empty()) {
      node.refuse("git's settings cannot have 'copy_into'");
    }
    return settings;
  }

  Tool& tool_;
  Strings place_names_{"cache", "proxy", "wrappers"};
};

}  // namespace

Tool read_tool(const std::string& file) {
  Tool tool{.name = std::string(base_name(file).substr(0, base_name(file).rfind('.')))};
  Reader(tool).read(parse_toml(read_document(file), file));
  return tool;
}

}  // namespace sbx
