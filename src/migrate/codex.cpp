#include <algorithm>
#include <map>

#include "base/failure.h"
#include "base/path.h"
#include "migrate/codex_environment.h"
#include "migrate/codex_network.h"
#include "migrate/globs.h"
#include "migrate/translation.h"
#include "profile/language/values.h"

namespace sbx {
namespace {

constexpr std::string_view roots_key = ":workspace_roots";

// The file's top level has settings of every kind. One that is named like these and is not read counts as wider.
constexpr std::string_view security_keys =
    "*sandbox* *permission* *network* *filesystem* *writable* *approval_polic* *environment_polic* deny* denied*";

// A permission profile with its parents folded in.
struct Permissions {
  struct Access {
    Effect effect = Effect::none;
    Node setting;
  };
  std::map<std::pair<std::string, std::string>, Access> files;  // by key and subpath
  std::map<std::string, bool> roots;
  Node network;
  bool full_access = false;
};

// Tables merge key by key, and the child wins.
void merge_table(Node& parent, const Node& child) {
  for (const Node& entry : child.as_table()) {
    const auto known = std::ranges::find(parent.items, entry.key, &Node::key);
    if (known == parent.items.end()) {
      parent.items.push_back(entry);
    } else if (known->type == Node::Type::table && entry.type == Node::Type::table) {
      merge_table(*known, entry);
    } else {
      *known = entry;
    }
  }
}

// With the entry of [profiles] that `profile` names laid over the top level.
Node with_config_profile(Node document) {
  const Node* name = Table(document).find("profile");
  if (name == nullptr) return document;
  const Node* profiles = Table(document).find("profiles");
  const Node* chosen = profiles == nullptr ? nullptr : Table(*profiles).find(name->as_text());
  if (chosen == nullptr) name->refuse("there is no [profiles." + name->as_text() + "]");
  const Node overrides = *chosen;
  std::erase_if(document.items, [](const Node& entry) { return entry.key == "profile" || entry.key == "profiles"; });
  merge_table(document, overrides);
  return document;
}

class CodexImport {
 public:
  CodexImport(const Node& document, const std::string& name) : top_(document), out_("Codex", name) {}

  Imported run(const std::string& wanted) && {
    read_permissions(wanted);
    if (permissions_.full_access) {
      out_.profile.extend("external");
    } else {
      write_files();
    }
    write_network();
    write_approval();
    if (const Node* policy = top_.find("shell_environment_policy")) import_codex_environment(*policy, out_);
    write_requirements();
    flag_security_keys();
    out_.skip_unasked(top_);
    return std::move(out_).finish();
  }

 private:
  void flag_security_keys() {
    for (const Node* setting : top_.unasked()) {
      const auto names_it = [&](std::string_view pattern) { return matches_wildcard(pattern, setting->key); };
      if (std::ranges::none_of(split(security_keys, ' '), names_it)) continue;
      top_.find(setting->key);
      if (setting->key.starts_with("allowed_")) {
        out_.widen_to_flags(*setting);
      } else {
        out_.flag_unknown(*setting);
      }
    }
  }

  void read_permissions(const std::string& wanted) {
    profiles_ = top_.find("permissions");
    const Node* name = top_.find("default_permissions");
    const Node* mode = top_.find("sandbox_mode");
    const Node option{.type = Node::Type::text, .key = "--permissions", .text = wanted, .origin = "--permissions"};
    if (!wanted.empty()) name = &option;
    const auto is_profile = [](const Node& entry) { return entry.key != "filesystem"; };
    if (name != nullptr) {
      const std::string instead = "the permission profile '" + name->as_text() + "' is taken instead";
      if (mode != nullptr && mode->text == "danger-full-access") {
        out_.skip(*mode, instead);
      } else if (mode != nullptr) {
        out_.widen(*mode, "not carried over: " + instead + ", which may allow more");
      }
      read_profile(*name);
    } else if (profiles_ != nullptr && std::ranges::any_of(profiles_->as_table(), is_profile)) {
      profiles_->refuse("there is no default_permissions; set it, or choose a profile with --permissions");
    } else {
      read_mode(mode);
    }
  }

  void allow(std::string_view key, Effect effect, const Node& setting) {
    permissions_.files[{std::string(key), "."}] = {effect, setting};
  }

  void open_fully(const Node& setting) {
    permissions_.full_access = true;
    permissions_.network.items.push_back({.type = Node::Type::boolean, .key = "enabled", .text = "true"});
    out_.note(setting,
              "no profile can turn sbx off, so this one has no file rules; "
              "`--profile danger-full-access` is the equal");
  }

  void read_mode(const Node* mode) {
    if (mode != nullptr) (void)mode->as_one_of(std::array{"read-only"sv, "workspace-write"sv, "danger-full-access"sv});
    if (mode != nullptr && mode->text == "danger-full-access") return open_fully(*mode);
    allow(":root", Effect::read, {});
    const Node* details = top_.find("sandbox_workspace_write");
    if (mode == nullptr || mode->text == "read-only") {
      if (details != nullptr) out_.skip(*details, "sandbox_mode is not workspace-write");
      return;
    }
    const Node none;
    Table table(details == nullptr ? none : *details);
    allow(roots_key, Effect::write, *mode);
    if (!is_true(table.find("exclude_tmpdir_env_var"))) allow(":tmpdir", Effect::write, *mode);
    if (!is_true(table.find("exclude_slash_tmp"))) allow(":slash_tmp", Effect::write, *mode);
    for (const Node& root : table.list("writable_roots")) {
      if (is_anchored(read_nonempty(root)) && !contains(root.text, '*')) {
        permissions_.roots[without_tail(root.text)] = true;
      } else {
        out_.skip(root, "give it as an absolute path with no *");
      }
    }
    if (const Node* access = table.find("network_access"); is_true(access)) {
      permissions_.network.items.emplace_back(*access).key = "enabled";
    }
    out_.flag_unasked(table);
  }

  void read_profile(const Node& name) {
    if (contains(lineage_, name.as_text())) name.refuse("'extends' goes round in a cycle at '" + name.text + "'");
    if (lineage_.size() == max_document_depth) name.refuse("'extends' is nested too deep");
    lineage_.push_back(name.text);
    if (name.text.starts_with(':')) return read_built_in(name);
    const Node* profile = profiles_ == nullptr ? nullptr : Table(*profiles_).find(name.text);
    if (profile == nullptr) name.refuse("there is no [permissions." + name.text + "]");

    Table table(*profile);
    if (const Node* parent = table.find("extends")) read_profile(*parent);
    if (const Node* description = table.find("description")) out_.profile.explain(description->as_text());
    if (const Node* roots = table.find("workspace_roots")) {
      for (const Node& root : roots->as_table()) {
        if (root.key.empty() || contains(root.key, '*')) root.refuse("'" + root.key + "' is not a folder's path");
        permissions_.roots[is_anchored(root.key) ? without_tail(root.key) : ":workspace/" + without_tail(root.key)] =
            root.as_boolean();
      }
    }
    if (const Node* filesystem = table.find("filesystem")) read_filesystem(*filesystem);
    if (const Node* network = table.find("network")) merge_table(permissions_.network, *network);
    out_.flag_unasked(table);
  }

  void read_built_in(const Node& name) {
    (void)name.as_one_of(std::array{":read-only"sv, ":workspace"sv, ":danger-full-access"sv});
    if (name.text == ":danger-full-access") {
      if (lineage_.size() > 1) name.refuse(":danger-full-access cannot be extended");
      return open_fully(name);
    }
    allow(":root", Effect::read, name);
    if (name.text != ":workspace") return;
    for (const std::string_view key : {roots_key, ":tmpdir"sv, ":slash_tmp"sv}) allow(key, Effect::write, name);
  }

  static bool is_anchored(const std::string& path) {
    return path.starts_with('/') || path == "~" || path.starts_with("~/");
  }

  void read_filesystem(const Node& filesystem) {
    for (const Node& entry : filesystem.as_table()) {
      if (entry.key == "glob_scan_max_depth") {
        out_.skip(entry, "sbx matches patterns at any depth");
        continue;
      }
      if (!is_anchored(entry.key) && !entry.key.starts_with(':'))
        entry.refuse("'" + entry.key + "' is a relative path");
      const std::string key = entry.key == ":project_roots" ? std::string(roots_key) : entry.key;
      if (entry.type != Node::Type::table) {
        allow(key, read_word<Effect>(entry), entry);
        continue;
      }
      for (const Node& inner : entry.items) {
        if (inner.key.empty() || inner.key.starts_with('/') || contains(split(inner.key, '/'), "..")) {
          inner.refuse("'" + inner.key + "' is not a path beneath " + entry.key);
        }
        permissions_.files[{key, inner.key}] = {read_word<Effect>(inner), inner};
      }
    }
  }

  [[nodiscard]] std::optional<Effect> effect_on(const std::string& key) const {
    const auto found = permissions_.files.find({key, "."});
    return found == permissions_.files.end() ? std::nullopt : std::optional(found->second.effect);
  }

  // What a key is called in sbx.
  Strings places_for(const std::string& key, const Permissions::Access& access) {
    const bool tmp_as_one = effect_on(":tmpdir") && effect_on(":tmpdir") == effect_on(":slash_tmp");
    if (key == roots_key) {
      Strings places{":workspace"};
      for (const auto& [root, enabled] : permissions_.roots) {
        if (enabled) places.push_back(root);
      }
      return places;
    }
    if (!key.starts_with(':') || key == ":root") return {key};
    if (key == ":slash_tmp" || (key == ":tmpdir" && tmp_as_one)) return {tmp_as_one ? ":tmp" : "/tmp"};
    if (key == ":minimal") {
      if (access.effect != Effect::none)
        out_.widen(access.setting, ":system also has /opt, /nix/store and parts of /sys");
      return {":system"};
    }
    if (key == ":tmpdir" && access.effect == Effect::none) {
      out_.widen(access.setting, "sbx has no name for $TMPDIR alone, so it is not hidden");
    } else if (key != ":tmpdir" && access.effect != Effect::write) {
      out_.flag_unknown(access.setting);
    } else {
      out_.skip(access.setting, key == ":tmpdir" ? "sbx gives a private $TMPDIR instead" : "it names no place");
    }
    return {};
  }

  void hide(const Node& setting, const std::string& glob) {
    for (const std::string& pattern : out_.restriction(setting, glob)) out_.set_access(pattern, Effect::none);
  }

  void protect(const Node& setting, const std::string& path) {
    for (const std::string& pattern : out_.restriction(setting, path)) {
      out_.profile.add("protect", "paths", {toml_string(pattern), "also while it does not exist"});
    }
  }

  void write_access(const std::string& place, const std::string& subpath, const Permissions::Access& access) {
    const std::string path = subpath == "." ? place : child_path(without_tail(place), subpath);
    if (access.effect == Effect::none) return hide(access.setting, path);
    const std::string plain = without_tail(path);
    if (contains(plain, '*') || has_glob(without_tail(access.setting.key))) {
      access.setting.refuse("only 'deny' takes a glob, and '" + access.setting.key + "' is one");
    }
    if (access.effect == Effect::write && base_name(plain) == ".git") {
      out_.profile.set("protect", "git", {toml_string("commit")});
      return out_.widen(access.setting,
                        "git = \"commit\" holds in every writable repository; hooks and config stay "
                        "protected unless you set git = \"write\"");
    }
    if (access.effect == Effect::write && contains(std::array{".codex"sv, ".agents"sv, ".aws"sv}, base_name(plain))) {
      out_.profile.add("protect", "except", {toml_string(plain)});
    }
    if (access.effect == Effect::read && looks_mistyped(plain)) {
      out_.skip(access.setting, "sbx would take it for a mistyped path, so it is only protected");
      return protect(access.setting, plain);
    }
    out_.set_access(plain, access.effect);
    if (access.effect == Effect::read && subpath != ".") hold_while_absent(plain, place, subpath, access.setting);
  }

  // In Codex a `read` entry keeps its path from being made, while sbx skips one on a missing path.
  void hold_while_absent(const std::string& path, const std::string& place, const std::string& subpath,
                         const Node& setting) {
    const bool has_writable_part = std::ranges::any_of(permissions_.files, [&](const auto& entry) {
      return entry.second.effect == Effect::write && is_within(entry.first.second, without_tail(subpath));
    });
    if (place == ":workspace" && !has_writable_part) {
      protect(setting, path);
    } else {
      out_.widen(setting, "if " + path + " does not exist and its folder is writable, a command can make it");
    }
  }

  void write_files() {
    for (const auto& [where, access] : permissions_.files) {
      const auto& [key, subpath] = where;
      if (key == ":root" && subpath == "." && access.effect == Effect::none) continue;
      for (const std::string& place : places_for(key, access)) write_access(place, subpath, access);
    }
    if (effect_on(std::string(roots_key)) == Effect::write) {
      out_.profile.set_access(":cache", Effect::write, "keeps the caches of npm, pip, Go and the like", false);
    }
  }

  void write_network() {
    const Node no_features;
    const Node* listed = top_.find("features");
    Table features(listed == nullptr ? no_features : *listed);
    import_codex_network({permissions_.network, features.find("network_proxy"), top_.find("experimental_network")},
                         out_);
    out_.skip_unasked(features);
  }

  void write_approval() {
    const Node* policy = top_.find("approval_policy");
    if (policy == nullptr) return;
    const bool is_granular = policy->type == Node::Type::table || policy->text == "granular";
    if (is_granular) out_.skip(*policy, "sbx has no granular policy, so it never asks");
    out_.profile.set("approval", "policy", {toml_string(word_for(is_granular ? Ask::never : read_word<Ask>(*policy)))});
  }

  // What a profile can say of requirements.toml.
  void write_requirements() {
    if (const Node* files = profiles_ == nullptr ? nullptr : Table(*profiles_).find("filesystem")) {
      Table table(*files);
      for (const Node& path : table.list("deny_read")) hide(path, read_nonempty(path));
      out_.widen(*files, "a flag can override a profile; to bind users, list these under `deny` in sbx's requirements");
      out_.flag_unasked(table);
    }
    if (const Node* rules = top_.find("rules")) {
      Table table(*rules);
      for (const Node& rule : table.list("prefix_rules")) out_.profile.add_rule(prefix_rule(rule));
      out_.flag_unasked(table);
    }
  }

  CommandRule prefix_rule(const Node& node) {
    Table table(node);
    const Node* decision = table.find("decision");
    const Node* justification = table.find("justification");
    if (decision == nullptr || table.list("pattern").empty()) node.refuse("a rule needs 'pattern' and 'decision'");
    const bool forbids = decision->as_one_of(std::array{"prompt"sv, "forbidden"sv}) == "forbidden";
    CommandRule rule{.ruling = forbids ? Ruling::forbid : Ruling::ask,
                     .reason = justification == nullptr ? "" : justification->as_text()};
    for (const Node& element : table.list("pattern")) {
      const Node* token = Table(element).find("token");
      const Node* any_of = Table(element).find("any_of");
      if ((token == nullptr) == (any_of == nullptr)) element.refuse("give either 'token' or 'any_of'");
      rule.prefix.push_back(token != nullptr ? Strings{token->as_text()} : any_of->as_texts());
    }
    out_.flag_unasked(table);
    for (std::string& program : rule.prefix.front()) program = std::string(base_name(program));
    return rule;
  }

  Table top_;
  const Node* profiles_ = nullptr;
  Strings lineage_;
  Permissions permissions_;
  Translation out_;
};

}  // namespace

Imported import_codex(std::string_view text, const std::string& name, const std::string& permissions) {
  if (name.ends_with(".rules")) {
    throw Failure(name + " is a Starlark program, which sbx does not run",
                  "write each prefix_rule as a [[rule]] table");
  }
  const Node document = with_config_profile(parse_toml(text, name));
  return CodexImport(document, name).run(permissions);
}

}  // namespace sbx
