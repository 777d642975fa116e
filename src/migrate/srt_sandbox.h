#pragma once

#include <string>

#include "migrate/srt_paths.h"
#include "migrate/translation.h"

namespace sbx {

// Reads sandbox-runtime's settings, which Claude Code has as `sandbox` with a few keys of its own.
class SrtSandbox {
 public:
  // Where the tool that reads the file differs from sandbox-runtime alone.
  struct Dialect {
    bool is_claude = false;
    bool is_trusted = true;       // false: the keys that Claude Code ignores in a repository do not count
    bool ignores_grants = false;  // of paths
    Strings roots{":workspace"};  // where a relative path starts; several if that is not known
  };

  SrtSandbox(Translation& out, const SettingsSource& source, Dialect dialect)
      : paths(source), out_(out), dialect_(std::move(dialect)) {}

  SrtPaths paths;

  void read(Table& sandbox);
  void allow_domain(const Node& item, const std::string& pattern);
  void protect(const std::string& path) { out_.profile.add("protect", "paths", {toml_string(path)}); }
  void never_ask() { out_.profile.set("approval", "policy", {toml_string("never")}); }

  // The paths that cover a restricting glob, from each of the roots if it is relative.
  Strings restricted(const Node& item, std::string_view glob, const Strings& roots);

  [[nodiscard]] bool has_file_rules() const { return has_file_rules_; }
  [[nodiscard]] bool hides_credential_stores() const { return hides_credential_stores_; }

  void finish();

 private:
  void read_filesystem(const Node& filesystem);
  void read_path_rule(const Node& rule, Ruling ruling);
  void hide(const Node& item, SrtPaths::Denial denial);
  void protect(const Node& item);
  void grant(const Node& item, Effect effect);
  void read_network(const Node& network);
  void read_domain_rule(const Node& rule, Ruling ruling);
  void read_credentials(const Node& credentials);
  void read_variable(const Node& item, const Strings& denied);
  [[nodiscard]] std::string obstacle_to_masking(Table& variable) const;

  Translation& out_;
  Dialect dialect_;
  Strings domains_, uninspected_;
  bool has_file_rules_ = true;
  bool hides_credential_stores_ = true;
  bool inspects_tls_ = false;
};

}  // namespace sbx
