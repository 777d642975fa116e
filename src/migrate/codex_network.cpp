#include "migrate/codex_network.h"

#include <algorithm>

#include "profile/language/values.h"

namespace sbx {
namespace {

// These only loosen, or say where Codex's proxy listens.
constexpr std::string_view harmless_keys =
    "proxy_url socks_url http_port socks_port enable_socks5 enable_socks5_udp dangerously_allow_non_loopback_proxy "
    "dangerously_allow_all_unix_sockets allow_unix_sockets";

bool is_false(const Node* node) { return node != nullptr && !node->as_boolean(); }
bool is_allow(const Node& entry) { return entry.as_one_of(std::array{"allow"sv, "deny"sv}) == "allow"; }

// Codex drops the port, so its denial holds on every one.
std::string without_port(const std::string& pattern) {
  const size_t colon = pattern.rfind(':');
  const bool has_port = colon != std::string::npos && (pattern.find(':') == colon || pattern[colon - 1] == ']');
  return has_port ? pattern.substr(0, colon) : pattern;
}

// The three tables have the same keys. Where they disagree, the stricter one holds.
class NetworkImport {
 public:
  NetworkImport(const CodexNetwork& network, Translation& out) : out_(out) {
    enabled_ = is_true(tables_.emplace_back(network.permissions).find("enabled"));
    for (const Node* proxy : {network.feature, network.required}) {
      if (proxy == nullptr) continue;
      const bool is_table = proxy->type == Node::Type::table;
      uses_proxy_ |= !is_false(is_table ? tables_.emplace_back(*proxy).find("enabled") : proxy);
    }
  }

  void run() && {
    const bool is_open = write_reach();
    write_loopback(is_open);
    write_sockets(is_open);
    for (const std::string_view key : {"mitm", "header_injections"}) {
      for (const Node* filter : each(key)) {
        if (enabled_) out_.widen(*filter, "requests are not filtered or rewritten; see [[secret]] and [[route]]");
      }
    }
    for (const Node* upstream : each("allow_upstream_proxy")) {
      if (enabled_ && is_false(upstream)) out_.widen(*upstream, "sbx's proxy heeds HTTPS_PROXY");
    }
    for (const Table& table : tables_) out_.flag_unasked(table, harmless_keys);
  }

 private:
  std::vector<const Node*> each(std::string_view key) {
    std::vector<const Node*> found;
    for (Table& table : tables_) {
      if (const Node* setting = table.find(key)) found.push_back(setting);
    }
    return found;
  }

  // With its proxy off, Codex ignores `domains`. They are held here all the same, which is the narrower reading.
  // Returns whether the whole network is open.
  bool write_reach() {
    std::vector<const Node*> lists;
    for (const std::string_view key : {"domains", "allowed_domains", "denied_domains"}) {
      std::ranges::copy(each(key), std::back_inserter(lists));
    }
    const std::vector<const Node*> locks = each("managed_allowed_domains_only");
    const auto lock = std::ranges::find_if(locks, is_true);
    if (lock != locks.end()) out_.widen_to_flags(**lock);
    for (const Node* mode : each("mode")) {
      if (enabled_ && mode->as_one_of(std::array{"full"sv, "limited"sv}) == "limited") {
        out_.skip(*mode, "sbx cannot limit a domain to some methods, so the network is left off");
        return false;
      }
    }
    if (!enabled_) {
      for (const Node* list : lists) out_.skip(*list, "the network is not enabled");
      return false;
    }
    if (lists.empty() && !uses_proxy_) {
      out_.profile.set("network", "enabled", {"true"});
      return true;
    }
    for (Table& table : tables_) write_domains(table, lock == locks.end() || &table == &tables_.back());
    return false;
  }

  void write_domains(Table& table, bool may_allow) {
    const auto write = [&](const Node& setting, const std::string& pattern, bool allows) {
      if (!allows) return out_.deny_domain(setting, without_port(pattern));
      if (!may_allow) return out_.skip(setting, "managed_allowed_domains_only is set");
      out_.allow_domain(setting, pattern);
    };
    if (const Node* domains = table.find("domains")) {
      for (const Node& entry : domains->as_table()) write(entry, entry.key, is_allow(entry));
    }
    for (const Node& item : table.list("allowed_domains")) write(item, item.as_text(), true);
    for (const Node& item : table.list("denied_domains")) write(item, item.as_text(), false);
  }

  void write_loopback(bool is_open) {
    const std::vector<const Node*> bindings = each("allow_local_binding");
    if (is_open) return;
    if (enabled_ && !bindings.empty() && std::ranges::all_of(bindings, is_true)) {
      out_.note(*bindings.front(), "the command reaches its own servers only; see loopback = \"host\" and allow_ports");
    } else {
      out_.profile.set("network", "loopback", {toml_string("off"), "\"private\" lets tests run their own servers"});
    }
  }

  void write_sockets(bool is_open) {
    std::vector<const Node*> allowed;
    Strings denied;
    for (const Node* sockets : each("unix_sockets")) {
      if (!enabled_ || is_open) {
        out_.skip(*sockets, is_open ? "name each socket in network.allow_sockets" : "the network is not enabled");
        continue;
      }
      for (const Node& entry : sockets->as_table()) {
        if (is_allow(entry)) {
          allowed.push_back(&entry);
        } else {
          denied.push_back(entry.key);
        }
      }
    }
    for (const Node* entry : allowed) {
      if (!entry->key.starts_with('/') || contains(entry->key, '*')) {
        out_.skip(*entry, "it is not one socket's absolute path");
      } else if (!contains(denied, entry->key)) {
        out_.profile.add("network", "allow_sockets", {toml_string(entry->key)});
      }
    }
  }

  Translation& out_;
  std::vector<Table> tables_;
  bool enabled_ = false;
  bool uses_proxy_ = false;
};

}  // namespace

void import_codex_network(const CodexNetwork& network, Translation& out) { NetworkImport(network, out).run(); }

}  // namespace sbx
