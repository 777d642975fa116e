#include "policy/language/flag_keys.h"

#include <algorithm>
#include <array>

namespace sbx {
namespace {

enum class Shape : uint8_t { scalar, on, item, path_item, access };

struct FlagKey {
  std::string_view flag, section, key;
  Shape shape;
};

constexpr auto flag_keys = std::to_array<FlagKey>({
    {"read", "filesystem", "", Shape::access},
    {"write", "filesystem", "", Shape::access},
    {"deny", "filesystem", "", Shape::access},
    {"protect", "protect", "paths", Shape::path_item},
    {"unprotect", "protect", "except", Shape::path_item},
    {"git", "protect", "git", Shape::scalar},
    {"net", "network", "enabled", Shape::on},
    {"loopback", "network", "loopback", Shape::scalar},
    {"allow-domain", "network", "allow_domains", Shape::item},
    {"allow-port", "network", "allow_ports", Shape::item},
    {"listen-port", "network", "listen_ports", Shape::item},
    {"allow-socket", "network", "allow_sockets", Shape::path_item},
    {"env", "env", "pass", Shape::item},
    {"timeout", "process", "timeout", Shape::scalar},
    {"max-output", "process", "max_output", Shape::scalar},
    {"max-lines", "process", "max_lines", Shape::scalar},
    {"max-processes", "process", "max_processes", Shape::scalar},
    {"max-memory", "process", "max_memory", Shape::scalar},
    {"background", "process", "background", Shape::scalar},
    {"ask", "approval", "policy", Shape::scalar},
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
  } else if (found->shape == Shape::access) {  // the flag's name is the access word
    entry.key = value;
    entry.text = name;
  } else if (found->shape == Shape::on) {
    entry.type = Node::Type::boolean;
    entry.text = "true";
  } else if (found->shape != Shape::scalar) {
    entry = holding(Node::Type::list, found->key, entry);
  }
  return holding(Node::Type::table, "", holding(Node::Type::table, found->section, entry));
}

bool flag_takes_path(const std::string& name) {
  const auto* found = std::ranges::find(flag_keys, name, &FlagKey::flag);
  return found != flag_keys.end() && (found->shape == Shape::access || found->shape == Shape::path_item);
}

}  // namespace sbx
