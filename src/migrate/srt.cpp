#include <algorithm>

#include "base/failure.h"
#include "base/path.h"
#include "migrate/json.h"
#include "migrate/translation.h"
#include "policy/domains.h"
#include "policy/language/values.h"

namespace sbx {
namespace {

// In one spelling, so that two paths can be compared, and with no start that means something else to sbx.
std::string path_key(std::string_view path) {
  std::vector<std::string_view> names = split(path, '/');
  const bool is_home = !names.empty() && path.starts_with('~') && names.front() == "~";
  std::erase(names, ".");
  std::string rest = join({names.begin(), names.end()}, "/");
  if (path.starts_with('/')) return '/' + rest;
  if (is_home) return rest;
  return rest.empty() ? ":workspace" : ":workspace/" + rest;
}

bool lies_in_any(const std::string& path, const Strings& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

class SrtImport {
 public:
  SrtImport(bool is_claude, const std::string& name) : out_(is_claude ? "Claude Code" : "sandbox-runtime", name) {}

  Imported from_srt(const Node& document) && {
    Table top(document);
    if (top.find("filesystem") == nullptr && top.find("network") == nullptr) {
      document.refuse("these are not sandbox settings: there is no 'filesystem', 'network' or 'sandbox'");
    }
    read_sandbox(top);
    return std::move(*this).finish();
  }

  Imported from_claude(const Node& document) && {
    Table top(document);
    writable_.emplace_back(":workspace");
    if (const Node* permissions = top.find("permissions")) read_permissions(*permissions);
    if (const Node* block = top.find("sandbox")) {
      Table sandbox(*block);
      if (const Node* enabled = sandbox.find("enabled"); enabled != nullptr && !enabled->as_boolean()) {
        out_.skip(*enabled, "the profile is the sandbox as it would be if it were on");
      }
      if (const Node* escapes = sandbox.find("allowUnsandboxedCommands");
          escapes != nullptr && !escapes->as_boolean()) {
        out_.profile.set("approval", "policy", {toml_string("never")});
      }
      if (const Node* excluded = sandbox.find("excludedCommands")) {
        out_.skip(*excluded, "no command skips sbx; `sbx escalate` asks to run one outside");
      }
      read_sandbox(sandbox);
    }
    out_.skip_unasked(top);
    return std::move(*this).finish();
  }

 private:
  void read_sandbox(Table& top) {
    if (const Node* filesystem = top.find("filesystem")) read_filesystem(*filesystem);
    if (const Node* network = top.find("network")) read_network(*network);
    if (const Node* credentials = top.find("credentials")) read_credentials(*credentials);
    out_.skip_unasked(top);
  }

  Imported finish() && {
    for (const std::string& path : writable_) out_.set_access(path, Effect::write);
    for (const std::string& path : hidden_) out_.set_access(path, Effect::none);
    if (!writable_.empty()) {
      out_.profile.set("protect", "git", {toml_string("commit")});
      out_.profile.set_access(":cache", Effect::write, "keeps the caches of npm, pip, Go and the like", false);
    }
    return std::move(out_).finish();
  }

  std::string restricted(const Node& item, std::string_view glob) { return path_key(out_.restriction(item, glob)); }
  void protect(const std::string& key) { out_.profile.add("protect", "paths", {toml_string(key)}); }

  // Empty for a glob, which sbx does not grant.
  std::string granted(const Node& item) {
    const std::string path = without_tail(read_nonempty(item));
    if (!has_glob(path)) return path_key(path);
    out_.skip(item, "a grant cannot be a pattern");
    return {};
  }

  void read_filesystem(const Node& filesystem) {
    Table table(filesystem);
    if (const Node* disabled = table.find("disabled"); disabled != nullptr && disabled->as_boolean()) {
      out_.profile.extend("external");
      writable_.clear();
      return out_.skip_unasked(table, "the file rules are disabled");
    }
    Strings unread;
    for (const Node& item : table.list("denyRead")) unread.push_back(restricted(item, read_nonempty(item)));
    for (const Node& item : table.list("denyWrite")) protect(restricted(item, read_nonempty(item)));
    for (const Node& item : table.list("allowWrite")) {
      const std::string path = granted(item);
      if (path.empty()) continue;
      writable_.push_back(path);
      if (!contains(unread, path) && lies_in_any(path, unread) && !is_reopened(path, table)) {
        out_.widen(item, "it lies in a denyRead path, and what sbx lets a command write it also lets it read");
      }
    }
    for (const Node& item : table.list("allowRead")) {
      const std::string path = granted(item);
      if (path.empty()) continue;
      // In sbx a `read` rule also takes writing away, and this list only gives reading back.
      std::erase(unread, path);
      if (lies_in_any(path, unread) || !lies_in_any(path, writable_)) out_.set_access(path, Effect::read);
    }
    hidden_.insert(hidden_.end(), unread.begin(), unread.end());
    if (const Node* config = table.find("allowGitConfig"); config != nullptr && config->as_boolean()) {
      out_.skip(*config, "git = \"commit\" lets only harmless keys change; git = \"write\" would open the hooks too");
    }
    out_.skip_unasked(table);
  }

  static bool is_reopened(const std::string& path, Table& filesystem) {
    return std::ranges::any_of(filesystem.list("allowRead"), [&](const Node& item) {
      return is_within(path, path_key(without_tail(item.as_text())));
    });
  }

  void allow_domain(const Node& item, const std::string& pattern) {
    out_.allow_domain(item, pattern);
    domains_.push_back(pattern);
  }

  void read_network(const Node& network) {
    Table table(network);
    for (const Node& item : table.list("allowedDomains")) allow_domain(item, item.as_text());
    for (const Node& item : table.list("deniedDomains")) out_.deny_domain(item, item.as_text());
    for (const Node& item : table.list("deniedResolvedAddresses")) out_.deny_domain(item, item.as_text());
    if (const Node* strict = table.find("strictAllowlist"); strict != nullptr && strict->as_boolean()) {
      out_.profile.set("approval", "policy", {toml_string("never")});
    }
    for (const std::string_view key : {"httpProxyPort", "socksProxyPort", "mitmProxy", "parentProxy"}) {
      if (const Node* proxy = table.find(key)) {
        out_.widen(*proxy, "traffic does not pass through that proxy or its filters; sbx heeds HTTPS_PROXY");
      }
    }
    for (const std::string_view key : {"allowUnixSockets", "allowAllUnixSockets"}) {
      if (const Node* sockets = table.find(key)) out_.skip(*sockets, "name each socket in network.allow_sockets");
    }
    out_.skip_unasked(table);
  }

  void read_credentials(const Node& credentials) {
    Table table(credentials);
    for (const Node& item : table.list("files")) {
      const Node& path = required(item, "path");
      hidden_.push_back(restricted(path, read_nonempty(path)));
      if (is_masked(item)) out_.note(path, "sbx cannot mask a file, so it is hidden");
    }
    for (const Node& item : table.list("envVars")) read_variable(item);
    out_.skip_unasked(table);
  }

  static const Node& required(const Node& item, const std::string& key) {
    const Node* value = Table(item).find(key);
    if (value == nullptr) item.refuse("an entry of '" + item.key + "' needs '" + key + "'");
    return *value;
  }

  static bool is_masked(const Node& item) {
    return required(item, "mode").as_one_of(std::array{"deny"sv, "mask"sv}) == 1;
  }

  void read_variable(const Node& item) {
    const Node& name = required(item, "name");
    out_.profile.add("env", "remove", {toml_string(read_variable_pattern(name))});
    if (!is_masked(item)) return;
    Table table(item);
    Secret secret{.variable = name.text};
    // A secret's domains are allowed by being listed, so only those that are allowed already are taken.
    for (const Node& host : table.list("injectHosts")) {
      if (is_domain_pattern(host.as_text()) && domain_pattern_within(host.text, domains_)) {
        secret.domains.push_back(host.text);
      } else {
        out_.skip(host, "allowedDomains does not cover it");
      }
    }
    if (secret.domains.empty() || !is_variable_name(name.text) || table.find("extract") != nullptr ||
        table.find("decode") != nullptr) {
      return out_.note(name, "sbx masks only a whole value, toward named hosts, so the variable is removed");
    }
    out_.profile.add_secret(secret);
  }

  // Claude Code's rules: //x is absolute, /x starts at the project, and a bare name matches at any depth.
  std::string permission_path(const Node& item, const std::string& path) {
    if (path.starts_with("//")) return restricted(item, path.substr(1));
    if (path.starts_with('/')) return restricted(item, '.' + path);
    return restricted(item, contains(without_tail(path), '/') || path == "~" || path == "." ? path : "**/" + path);
  }

  void restrict_command(const Node& item, std::string_view text, Ruling ruling) {
    if (text.ends_with(":*") || text.ends_with(" *")) text.remove_suffix(2);
    CommandRule rule{.ruling = ruling};
    for (const std::string_view word : split(text, ' ')) {
      rule.prefix.push_back({std::string(rule.prefix.empty() ? base_name(word) : word)});
    }
    if (rule.prefix.empty() || rule.prefix.front().front().empty() ||
        text.find_first_of("*'\"\\$|&;<>") != std::string_view::npos) {
      return out_.widen(item, "an sbx rule matches whole leading words only, so this one is lost");
    }
    out_.profile.add_rule(rule);
  }

  void read_permission(const Node& item, Ruling ruling) {
    const std::string& text = item.as_text();
    const size_t open = text.find('(');
    const std::string tool = text.substr(0, open);
    const std::string inner =
        open != std::string::npos && text.ends_with(')') ? text.substr(open + 1, text.size() - open - 2) : "";
    const bool is_domain = tool == "WebFetch" && inner.starts_with("domain:");
    if (is_domain && ruling == Ruling::allow) {
      allow_domain(item, inner.substr(inner.find(':') + 1));
    } else if (is_domain && ruling == Ruling::forbid) {
      out_.deny_domain(item, inner.substr(inner.find(':') + 1));
    } else if (tool == "Bash" && ruling != Ruling::allow) {
      restrict_command(item, inner, ruling);
    } else if (tool == "Read" && ruling == Ruling::forbid && !inner.empty()) {
      hidden_.push_back(permission_path(item, inner));
    } else if ((tool == "Edit" || tool == "Write") && ruling == Ruling::forbid && !inner.empty()) {
      protect(permission_path(item, inner));
    } else {
      out_.skip(item, "it is for the agent's own tools and prompts");
    }
  }

  void read_permissions(const Node& permissions) {
    Table table(permissions);
    for (const Node& item : table.list("allow")) read_permission(item, Ruling::allow);
    for (const Node& item : table.list("ask")) read_permission(item, Ruling::ask);
    for (const Node& item : table.list("deny")) read_permission(item, Ruling::forbid);
    out_.skip_unasked(table);
  }

  Translation out_;
  Strings writable_, hidden_, domains_;
};

}  // namespace

Imported import_srt(std::string_view text, const std::string& name) {
  const Node document = parse_json(text, name);
  const bool is_claude = Table(document).find("sandbox") != nullptr || Table(document).find("permissions") != nullptr;
  return is_claude ? SrtImport(true, name).from_claude(document) : SrtImport(false, name).from_srt(document);
}

}  // namespace sbx
