#include "profile/language/flag_keys.h"

#include <algorithm>
#include <array>

namespace sbx {
namespace {

enum class RunKind : uint8_t { scalar, on, off, item, path_item, access };

struct FlagKey {
  std::string_view flag, section, key;
  RunKind run_kind;
};

constexpr auto flag_keys = std::to_array<FlagKey>({
    {"read", "filesystem", "", RunKind::access},
    {"write", "filesystem", "", RunKind::access},
    {"deny", "filesystem", "", RunKind::access},
    {"mask", "filesystem", "", RunKind::access},
    {"protect", "protect", "paths", RunKind::path_item},
    {"unprotect", "protect", "except", RunKind::path_item},
    {"git", "protect", "git", RunKind::scalar},
    {"net", "network", "enabled", RunKind::on},
    {"loopback", "network", "loopback", RunKind::scalar},
    {"allow-domain", "network", "allow_domains", RunKind::item},
    {"allow-port", "network", "allow_ports", RunKind::item},
    {"listen-port", "network", "listen_ports", RunKind::item},
    {"allow-socket", "network", "allow_sockets", RunKind::path_item},
    {"git-sign", "git", "sign", RunKind::on},
    {"git-fetch", "git", "fetch", RunKind::on},
    {"git-push", "git", "push", RunKind::item},
    {"env", "env", "pass", RunKind::item},
    {"timeout", "process", "timeout", RunKind::scalar},
    {"max-output", "process", "max_output", RunKind::scalar},
    {"max-lines", "process", "max_lines", RunKind::scalar},
    {"max-processes", "process", "max_processes", RunKind::scalar},
    {"max-memory", "process", "max_memory", RunKind::scalar},
    {"background", "process", "background", RunKind::scalar},
    {"no-undo", "undo", "enabled", RunKind::off},
    {"ask", "approval", "policy", RunKind::scalar},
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
  } else if (found->run_kind == RunKind::access) {  // the flag's name is the access word
    entry.key = value;
    entry.text = name;
  } else if (found->run_kind == RunKind::on || found->run_kind == RunKind::off) {
    entry.type = Node::Type::boolean;
    entry.text = found->run_kind == RunKind::on ? "true" : "false";
  } else if (found->run_kind != RunKind::scalar) {
    entry = holding(Node::Type::list, found->key, entry);
  }
  return holding(Node::Type::table, "", holding(Node::Type::table, found->section, entry));
}

bool flag_takes_path(const std::string& name) {
  const auto* found = std::ranges::find(flag_keys, name, &FlagKey::flag);
  return found != flag_keys.end() && (found->run_kind == RunKind::access || found->run_kind == RunKind::path_item);
}

}  // namespace sbx
