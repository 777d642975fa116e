#pragma once

#include <set>
#include <vector>

#include "base/environment.h"
#include "rules/git/config.h"
#include "rules/git/layout.h"

namespace sbx {

// The words of a line for the shell, unquoted, with the usual ways to say the home and the work tree's top spelled
// "~" and ".". A word such as "--exec=x" or "NAME=x" counts as two.
Strings shell_words(std::string line);

struct ObeyedPath {
  Resolution place;
  std::string_view role;  // "hooks", "config" or "program"
};

// The hooks, config files and programs that git obeys in one work tree, wherever they lie and whether or not they
// exist. Each function throws Failure if a config file is too large, or names a place that cannot be found.
class ObeyedPaths {
 public:
  ObeyedPaths(Resolver& resolver, std::string top, std::string home)
      : resolver_(resolver), top_(std::move(top)), home_(std::move(home)) {}

  void add_repository(const GitLayout& layout);
  // The user's and the machine's config. Returns the relative paths that they name, which hold in every work tree.
  Strings add_user(const Environment& environment);
  // For those, in another work tree.
  void add_relative(const Strings& paths);

  [[nodiscard]] const std::vector<ObeyedPath>& found() const { return found_; }
  // False if a config file is there, or may be, but could not be read.
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  [[nodiscard]] bool template_has_hooks() const { return template_has_hooks_; }

 private:
  void add_config(const std::string& file, int depth = 0);
  void add_setting(const GitSetting& setting, const std::string& directory, int depth);
  void add_hooks(const std::string& path);
  void add_template(const std::string& path);
  void add_programs(const GitSetting& setting);
  Resolution add(const std::string& path, std::string_view role);
  [[nodiscard]] std::string expanded(std::string path) const;

  Resolver& resolver_;
  std::string top_, home_;
  std::set<std::string> seen_;
  Strings relative_;
  std::vector<ObeyedPath> found_;
  bool is_complete_ = true;
  bool template_has_hooks_ = false;
};

}  // namespace sbx
