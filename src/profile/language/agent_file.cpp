#include "profile/language/agent_file.h"

#include <algorithm>

#include "profile/language/values.h"

namespace sbx {
namespace {

class AgentReader {
 public:
  AgentFile read(const Node& document) && {
    Table top(document);
    check_version(top);
    for (const Node& entry : entries(top, "places")) add_place(entry);
    read_rights(top);
    section(top, "run", &AgentReader::read_run);
    section(top, "commands", &AgentReader::read_commands);
    section(top, "private", &AgentReader::read_private);
    section(top, "file_tools", &AgentReader::read_file_tools);
    top.refuse_unasked();
    return std::move(file_);
  }

 private:
  static std::vector<Node> entries(Table& table, std::string_view key) {
    const Node* node = table.find(key);
    return node == nullptr ? std::vector<Node>() : node->as_table();
  }

  void section(Table& top, std::string_view key, void (AgentReader::*reader)(Table&)) {
    const Node* node = top.find(key);
    if (node == nullptr) return;
    Table table(*node);
    (this->*reader)(table);
    table.refuse_unasked();
  }

  [[nodiscard]] std::string path(const Node& node) const {
    std::string text = with_tilde(read_nonempty(node));
    const std::string start = text.substr(0, text.find('/'));
    const auto is_it = [&](const std::string& name) { return start == "${" + name + '}'; };
    if (!start.empty() && start != "~" && std::ranges::none_of(places_, is_it)) {
      node.refuse("'" + text + "' must start with /, ~ or one of ${" + join(places_, "}, ${") + '}');
    }
    return text;
  }

  [[nodiscard]] Strings paths(const std::vector<Node>& nodes) const {
    Strings all;
    for (const Node& node : nodes) all.push_back(path(node));
    return all;
  }

  [[nodiscard]] std::string text(const Node& node) const {
    Strings known = places_;
    known.insert(known.end(), other_names_.begin(), other_names_.end());
    fill_placeholders(node.as_text(), [&](const std::string& placeholder) {
      const std::string name = placeholder.substr(0, placeholder.find('|'));
      if (!contains(known, name)) node.refuse("there is no ${" + name + "}; " + suggest(name, known));
      if (placeholder != name && placeholder != name + "|json") node.refuse("only |json can follow ${" + name);
      return std::string();
    });
    return node.text;
  }

  static std::string inner_path(const std::string& text, const Node& node) {
    if (text.empty() || text.starts_with('/') || text.starts_with('~') || text.starts_with('$') ||
        contains(text, '*') || contains(text, '\0') || contains(split(text, '/'), "..")) {
      node.refuse("'" + text + "' must be a relative path, with no wildcard and no ..");
    }
    return text;
  }

  void add_place(const Node& entry) {
    const bool is_taken = contains(places_, entry.key) || contains(other_names_, entry.key);
    if (is_taken || !is_variable_name(entry.key)) entry.refuse("'" + entry.key + "' cannot be a place's name");
    AgentFile::Place place{entry.key};
    bool has_fallback = false;
    for (const Node& choice : entry.as_list()) {
      const std::string spelled = with_tilde(choice.as_text());
      has_fallback = !spelled.starts_with('$') || !is_variable_name(spelled.substr(1, spelled.find('/') - 1));
      place.choices.push_back(has_fallback ? path(choice) : spelled);
    }
    if (!has_fallback) entry.refuse("the last choice of '" + entry.key + "' must not depend on a variable");
    file_.places.push_back(std::move(place));
    places_.push_back(entry.key);
  }

  void read_rights(Table& top) {
    file_.read = paths(top.list("read"));
    file_.write = paths(top.list("write"));
    file_.login = paths(top.list("login"));
    file_.probes = paths(top.list("probes"));
    file_.installation = paths(top.list("installation"));
    for (const Node& item : top.list("interpreter_options")) file_.interpreter_options.push_back(read_nonempty(item));
    for (const Node& item : top.list("launcher_options")) file_.launcher_options.push_back(read_nonempty(item));
    for (const Node& item : top.list("domains")) file_.domains.push_back(read_nonempty(item));
    for (const Node& item : top.list("env")) file_.variables.push_back(read_variable_pattern(item));
  }

  void read_run(Table& run) {
    for (const Node& item : run.list("arguments")) file_.arguments.push_back(text(item));
    for (const Node& entry : entries(run, "arguments_without")) {
      file_.arguments_without.push_back({inner_path(entry.key, entry)});
      for (const Node& item : entry.as_list()) file_.arguments_without.back().arguments.push_back(text(item));
    }
    for (const Node& entry : entries(run, "set")) {
      if (!is_variable_name(entry.key)) entry.refuse("'" + entry.key + "' is not a variable's name");
      file_.set.push_back({entry.key, text(entry)});
    }
    for (const Node& entry : entries(run, "files")) file_.files.push_back({inner_path(entry.key, entry), text(entry)});
  }

  void read_commands(Table& commands) { file_.commands_read = paths(commands.list("read")); }

  void read_private(Table& folder) {
    for (const Node& item : folder.list("shared")) file_.shared.push_back(inner_path(item.as_text(), item));
    for (const Node& item : folder.list("scratch")) {
      file_.shared.push_back(file_.scratch.emplace_back(inner_path(item.as_text(), item)));
    }
    for (const Node& entry : entries(folder, "links")) {
      file_.links.push_back({inner_path(entry.key, entry), paths(entry.as_list())});
    }
    for (const Node& item : folder.list("copy")) add_copy(item);
  }

  void add_copy(const Node& node) {
    Table table(node);
    const Node* from = table.find("from");
    const Node* to = table.find("to");
    const Node* add = table.find("add");
    const Node* keep = table.find("keep");
    table.refuse_unasked();
    if (from == nullptr || to == nullptr) node.refuse("a copy needs 'from' and 'to'");
    file_.copies.push_back({path(*from), inner_path(to->as_text(), *to), add == nullptr ? "" : text(*add),
                            keep == nullptr ? Strings() : keep->as_texts()});
  }

  void read_file_tools(Table& tools) {
    using Use = FileTool::Use;
    for (const auto& [key, use] : {std::pair{"read", Use::read}, {"write", Use::write}, {"patch", Use::patch}}) {
      for (const Node& entry : entries(tools, key)) file_.tools.push_back({entry.key, read_nonempty(entry), use});
    }
    file_.tools_read = paths(tools.list("may_read"));
    file_.tools_write = paths(tools.list("may_write"));
  }

  AgentFile file_;
  Strings places_{"program", "package", "run", "private"};
  const Strings other_names_{"workspace", "directory", "briefing", "hook"};
};

}  // namespace

AgentFile read_agent_file(std::string_view text, const std::string& origin) {
  return AgentReader().read(parse_toml(text, origin));
}

std::string fill_placeholders(std::string_view text,
                              const std::function<std::string(const std::string& placeholder)>& value_for) {
  std::string filled;
  for (size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    filled += text.substr(0, start);
    const bool is_escaped = start > 0 && text[start - 1] == '$';
    const size_t end = is_escaped ? start + 1 : std::min(text.find('}', start), text.size() - 1);
    filled += is_escaped ? "{" : value_for(std::string(text.substr(start + 2, end - start - 2)));
    text.remove_prefix(end + 1);
  }
  return filled += text;
}

}  // namespace sbx
