#include "migrate/srt_sandbox.h"

#include <algorithm>

#include "migrate/globs.h"
#include "profile/language/values.h"
#include "rules/domains.h"

namespace sbx {
namespace {

// Keys that only loosen, or that say how the other sandbox is set up, so nothing is opened by leaving them out.
constexpr std::string_view harmless_sandbox_keys =
    "failIfUnavailable autoAllowBashIfSandboxed allowManagedExcludedCommandsOnly ignoreViolations limits ripgrep "
    "enableWeakerNestedSandbox enableWeakerNetworkIsolation allowNestedUserNamespaces allowNewRepositories allowPty "
    "allowAppleEvents mandatoryDenySearchDepth seccomp bwrapPath socatPath javaAgentJarPath windows git";
constexpr std::string_view harmless_network_keys =
    "allow allowLocalBinding allowLocalPorts allowMachLookup covers deniedDomainReasons trustGitOverSsh";

constexpr const char* ignored_in_a_project = "Claude Code ignores it in a project's settings";

bool is_relative(std::string_view path) { return !path.starts_with('/') && path != "~" && !path.starts_with("~/"); }

// In one spelling, and with no start that means something else to sbx.
std::string path_key(std::string_view path, const std::string& root) {
  Strings names;
  if (is_relative(path)) names.push_back(root);
  for (const std::string_view name : split(path, '/')) {
    if (name != ".") names.emplace_back(name);
  }
  return (path.starts_with('/') ? "/" : "") + join(names, "/");
}

const Node& required(Table& table, const Node& item, const std::string& key) {
  const Node* value = table.find(key);
  if (value == nullptr) item.refuse("an entry of '" + item.key + "' needs '" + key + "'");
  return *value;
}

bool is_masked(Table& table, const Node& item) {
  return required(table, item, "mode").as_one_of(std::array{"deny"sv, "mask"sv}) == "mask";
}

std::vector<Node> one_or_more(const Node& node) {
  return node.type == Node::Type::list ? node.items : std::vector{node};
}

}  // namespace

void SrtSandbox::read(Table& sandbox) {
  if (const Node* filesystem = sandbox.find("filesystem")) read_filesystem(*filesystem);
  if (const Node* network = sandbox.find("network")) read_network(*network);
  if (const Node* credentials = sandbox.find("credentials")) read_credentials(*credentials);
  out_.flag_unasked(sandbox, harmless_sandbox_keys);
}

void SrtSandbox::finish() {
  if (has_file_rules_) out_.profile.set_access(":root", Effect::read);
  paths.write_to(out_);
  if (!paths.has_writable()) return;
  out_.profile.set("protect", "git", {toml_string("commit")});
  out_.profile.set_access(":cache", Effect::write, "keeps the caches of npm, pip, Go and the like", false);
}

Strings SrtSandbox::restricted(const Node& item, std::string_view glob, const Strings& roots) {
  Strings keys;
  for (const std::string& pattern : out_.restriction(item, glob)) {
    for (const std::string& root : roots) keys.push_back(path_key(pattern, root));
  }
  return keys;
}

void SrtSandbox::hide(const Node& item, SrtPaths::Denial denial) {
  for (const std::string& key : restricted(item, read_nonempty(item), dialect_.roots)) paths.hide(key, denial);
}

void SrtSandbox::protect(const Node& item) {
  for (const std::string& key : restricted(item, read_nonempty(item), dialect_.roots)) protect(key);
}

void SrtSandbox::grant(const Node& item, Effect effect) {
  const std::string path = without_tail(read_nonempty(item));
  if (has_glob(path)) return out_.skip(item, "a grant cannot be a pattern");
  if (effect == Effect::read && looks_mistyped(path)) return out_.skip(item, "sbx would take it for a mistyped path");
  if (dialect_.ignores_grants) {
    return out_.skip(item, std::string(ignored_in_a_project) + " under blockReadsOutsideWorkingDirectories");
  }
  if (is_relative(path) && dialect_.roots.size() > 1) return out_.skip(item, "it is not known where this path starts");
  out_.count_path(item);
  if (effect == Effect::write) {
    paths.allow_write(item, path_key(path, dialect_.roots.front()));
  } else {
    paths.allow_read(item, path_key(path, dialect_.roots.front()));
  }
}

void SrtSandbox::read_filesystem(const Node& filesystem) {
  Table table(filesystem);
  if (const Node* disabled = table.find("disabled"); is_true(disabled)) {
    if (dialect_.is_trusted) {
      has_file_rules_ = false;
      out_.profile.extend("external");
      return out_.skip_unasked(table, "the file rules are disabled");
    }
    out_.skip(*disabled, ignored_in_a_project);
  }
  for (const Node& item : table.list("denyRead")) hide(item, SrtPaths::Denial::reopenable);
  for (const Node& item : table.list("denyWrite")) protect(item);
  for (const Node& item : table.list("allowWrite")) grant(item, Effect::write);
  for (const Node& item : table.list("allowRead")) grant(item, Effect::read);
  for (const Node& rule : table.list("deny")) read_path_rule(rule, Ruling::forbid);
  for (const Node& rule : table.list("ask")) read_path_rule(rule, Ruling::ask);
  if (dialect_.is_claude) {
    for (const Node& rule : table.list("allow")) read_path_rule(rule, Ruling::allow);
  }
  if (const Node* config = table.find("allowGitConfig"); is_true(config)) {
    out_.skip(*config, R"(git = "commit" lets only harmless keys change; git = "write" would open the hooks too)");
  }
  if (const Node* lock = table.find("allowManagedReadPathsOnly"); is_true(lock)) out_.widen_to_flags(*lock);
  out_.flag_unasked(table);
}

// A path, or an object with `path` and perhaps `access`.
void SrtSandbox::read_path_rule(const Node& rule, Ruling ruling) {
  const Node* named = &rule;
  bool only_writes = false;
  if (rule.type == Node::Type::table) {
    Table table(rule);
    named = &required(table, rule, "path");
    const Node* access = ruling == Ruling::allow ? nullptr : table.find("access");
    only_writes = access != nullptr && access->as_text() == "write";
    out_.flag_unasked(table, "reason yesLasts");
  }
  for (const Node& item : one_or_more(*named)) {
    if (ruling == Ruling::ask) out_.note(item, "sbx does not ask about a path, so it stays closed");
    if (ruling == Ruling::allow) {
      grant(item, Effect::write);
    } else if (only_writes) {
      protect(item);
    } else {
      hide(item, SrtPaths::Denial::firm);
    }
  }
}

void SrtSandbox::allow_domain(const Node& item, const std::string& pattern) {
  if (pattern.starts_with("**"))
    return out_.skip(item, "the source has no ** in domains, so this allows nothing there");
  out_.allow_domain(item, pattern);
  domains_.push_back(pattern);
}

void SrtSandbox::read_network(const Node& network) {
  Table table(network);
  for (const Node& item : table.list("allowedDomains")) allow_domain(item, item.as_text());
  for (const Node& item : table.list("deniedDomains")) out_.deny_domain(item, item.as_text());
  for (const Node& item : table.list("deniedResolvedAddresses")) out_.deny_domain(item, item.as_text());
  for (const Node& rule : table.list("deny")) read_domain_rule(rule, Ruling::forbid);
  for (const Node& rule : table.list("ask")) read_domain_rule(rule, Ruling::ask);
  if (is_true(table.find("strictAllowlist"))) never_ask();
  if (const Node* lock = table.find("allowManagedDomainsOnly"); is_true(lock)) {
    never_ask();
    out_.widen_to_flags(*lock);
  }
  if (const Node* inspection = table.find("tlsTerminate")) {
    inspects_tls_ = true;
    Table details(*inspection);
    if (const Node* excluded = details.find("excludeDomains")) uninspected_ = excluded->as_texts();
    out_.flag_unasked(details, "caCertPath caKeyPath extraCaCertPaths onlyWhereNeeded");
  }
  for (const std::string_view key : {"httpProxyPort", "socksProxyPort", "mitmProxy", "parentProxy"}) {
    if (const Node* proxy = table.find(key)) {
      out_.widen(*proxy, "traffic does not pass through that proxy or its filters; sbx heeds HTTPS_PROXY");
    }
  }
  for (const std::string_view key : {"allowUnixSockets", "allowAllUnixSockets"}) {
    if (const Node* sockets = table.find(key)) out_.skip(*sockets, "name each socket in network.allow_sockets");
  }
  out_.flag_unasked(table, harmless_network_keys);
}

// A domain, or an object with `domain` and keys that narrow the rule to some requests.
void SrtSandbox::read_domain_rule(const Node& rule, Ruling ruling) {
  const Node* named = &rule;
  if (rule.type == Node::Type::table) {
    Table table(rule);
    named = &required(table, rule, "domain");
    out_.flag_unasked(table, "access path when unless reason yesLasts yesCovers");
  }
  for (const Node& item : one_or_more(*named)) {
    if (ruling == Ruling::ask || named != &rule) out_.note(item, "every request to this domain is denied");
    out_.deny_domain(item, item.as_text());
  }
}

void SrtSandbox::read_credentials(const Node& credentials) {
  Table table(credentials);
  if (const Node* preset = table.find("preset"); preset != nullptr && preset->as_text() != "standard") {
    hides_credential_stores_ = preset->text != "none" || !dialect_.is_trusted;
    if (preset->text == "none") {
      out_.skip(*preset, "sbx hides its own list of credentials; name those that the command needs");
    } else {
      out_.widen(*preset, "not carried over: sbx does not know this preset");
    }
  }
  for (const Node& item : table.list("files")) {
    Table file(item);
    const Node& path = required(file, item, "path");
    hide(path, SrtPaths::Denial::firm);
    if (is_masked(file, item)) out_.note(path, "sbx cannot mask a file, so it is hidden");
    out_.flag_unasked(file, "extract onExtractNoMatch decode maskClaims maskDuplicates injectHosts");
  }
  Strings denied;
  for (const Node& item : table.list("envVars")) {
    if (Table variable(item); !is_masked(variable, item)) denied.push_back(required(variable, item, "name").as_text());
  }
  for (const Node& item : table.list("envVars")) read_variable(item, denied);
  out_.flag_unasked(table, "allowPlaintextInject awsPairs sigv4");
}

// Empty if the source would send the value, and sbx can.
std::string SrtSandbox::obstacle_to_masking(Table& variable) const {
  if (!dialect_.is_trusted) return "Claude Code ignores a mask in a project's settings";
  if (dialect_.is_claude && !inspects_tls_) return "with no network.tlsTerminate Claude Code never sends the value";
  if (variable.find("extract") != nullptr || variable.find("decode") != nullptr) return "sbx masks only a whole value";
  return {};
}

void SrtSandbox::read_variable(const Node& item, const Strings& denied) {
  Table table(item);
  const Node& name = required(table, item, "name");
  out_.profile.add("env", "remove", {toml_string(read_variable_pattern(name))});
  const bool masks = is_masked(table, item) && !contains(denied, name.text);
  const std::string obstacle = obstacle_to_masking(table);
  const std::vector<Node>& hosts = table.list("injectHosts");
  out_.flag_unasked(table, "extract decode onExtractNoMatch maskClaims");
  if (!masks) return;
  if (!obstacle.empty()) return out_.note(name, obstacle + ", so the variable is removed");

  Secret secret{.variable = name.text};
  for (const Node& host : hosts) {
    const auto overlaps = [&](const std::string& other) {
      return domain_pattern_within(other, {host.text}) || domain_pattern_within(host.text, {other});
    };
    // A secret's domains are allowed by being listed, so only those that are allowed already are taken.
    if (!is_domain_pattern(host.as_text()) || !domain_pattern_within(host.text, domains_)) {
      out_.skip(host, "allowedDomains does not cover it");
    } else if (std::ranges::any_of(uninspected_, overlaps)) {
      out_.skip(host, "the value is not sent to a host in tlsTerminate.excludeDomains");
    } else {
      secret.domains.push_back(host.text);
    }
  }
  if (secret.domains.empty() || !is_variable_name(name.text)) {
    return out_.note(name, "sbx masks a value only toward named hosts, so the variable is removed");
  }
  out_.profile.add_secret(secret);
}

}  // namespace sbx
