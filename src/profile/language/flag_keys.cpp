#include "profile/language/flag_keys.h"

#include <algorithm>
#include <array>

namespace sbx {
namespace {

enum class Form : uint8_t { scalar, on, off, item, path_item, access };

struct FlagKey {
  std::string_view flag, section, key;
  Form form;
};

constexpr auto flag_keys = std::to_array<FlagKey>({
    {"read", "filesystem", "", Form::access},
    {"write", "filesystem", "", Form::access},
    {"deny", "filesystem", "", Form::access},
    {"mask", "filesystem", "", Form::access},
    {"protect", "protect", "paths", Form::path_item},
    {"unprotect", "protect", "except", Form::path_item},
    {"git", "protect", "git", Form::scalar},
    {"net", "network", "enabled", Form::on},
    {"loopback", "network", "loopback", Form::scalar},
    {"allow-domain", "network", "allow_domains", Form::item},
    {"allow-port", "network", "allow_ports", Form::item},
    {"listen-port", "network", "listen_ports", Form::item},
    {"allow-socket", "network", "allow_sockets", Form::path_item},
    {"git-sign", "git", "sign", Form::on},
    {"git-fetch", "git", "fetch", Form::on},
    {"git-push", "git", "push", Form::item},
    {"env", "env", "pass", Form::item},
    {"timeout", "process", "timeout", Form::scalar},
    {"max-output", "process", "max_output", Form::scalar},
    {"max-lines", "process", "max_lines", Form::scalar},
    {"max-processes", "process", "max_processes", Form::scalar},
    {"max-memory", "process", "max_memory", Form::scalar},
    {"background", "process", "background", Form::scalar},
    {"no-undo", "undo", "enabled", Form::off},
    {"ask", "approval", "policy", Form::scalar},
});

}  // namespace

std::optional<Node> flag_as_profile(const std::string& name, const std::string& value) {
  const auto* found = std::ranges::find(flag_keys, name, &FlagKey::flag);
  if (found == flag_keys.end()) return std::nullopt;
  const std::string origin = "--" + name;
  const auto holding = [&](Node::Type type, std::string_view key, const Node& item) {
    return Node{.type = type, .key = std::string(key), .items = {item}, .origin = origin};
  };
  Node entry{.type = Node::Type::text, .key = std::string(found->key), .text = value, .origin = origin};
  if (const size_t equals = value.find('='); name == "env" && equals != std::string::npos) {
    entry.key = value.substr(0, equals);
    entry.text = value.substr(equals + 1);
    entry = holding(Node::Type::table, "set", entry);
  } else if (found->form == Form::access) {  // the flag's name is the access word
    entry.key = value;
    entry.text = name;
  } else if (found->form == Form::on || found->form == Form::off) {
    entry.type = Node::Type::boolean;
    entry.text = found->form == Form::on ? "true" : "false";
  } else if (found->form != Form::scalar) {
    entry = holding(Node::Type::list, found->key, entry);
  }
  return holding(Node::Type::table, "", holding(Node::Type::table, found->section, entry));
}

bool flag_takes_path(const std::string& name) {
  const auto* found = std::ranges::find(flag_keys, name, &FlagKey::flag);
  return found != flag_keys.end() && (found->form == Form::access || found->form == Form::path_item);
}

}  // namespace sbx
