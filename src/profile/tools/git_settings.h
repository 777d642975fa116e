#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/environment.h"

// The user's git config, rewritten so that git opens no file that a command cannot read: it would stop, or warn.
namespace sbx {

constexpr int deepest_git_include = 10;  // git's own limit

// The files that the config in `file` includes, whatever the conditions, as absolute paths.
Strings git_includes(std::string_view text, const std::string& file, const std::string& home);

// Decides which files a command may have. What a command could have written is not trusted, and earns it no file.
class GitSettingsSource {
 public:
  struct Config {
    std::string real_path;
    std::string text;           // without the secrets
    bool is_uncovered = false;  // git is to read the original
  };

  GitSettingsSource() = default;
  GitSettingsSource(const GitSettingsSource&) = delete;
  GitSettingsSource(GitSettingsSource&&) = delete;
  GitSettingsSource& operator=(const GitSettingsSource&) = delete;
  GitSettingsSource& operator=(GitSettingsSource&&) = delete;
  virtual ~GitSettingsSource() = default;

  [[nodiscard]] virtual bool can_be_changed(const std::string& path) const = 0;
  // Nothing if the file is absent, or must be done without.
  virtual std::optional<Config> config(const std::string& path, bool is_trusted) = 0;
  // Each of these gives the path that git is to open. A list is an ignore or attributes file; nothing if it is absent.
  virtual std::string copy_of_config(const Config& config, std::string text) = 0;
  virtual std::optional<std::string> copy_of_list(const std::string& path, bool is_trusted) = 0;
  virtual void name_as_tool(std::string path) = 0;
};

// One config that says what all of `paths` do, in that order, and that may lie in any folder.
std::string joined_git_config(const Strings& paths, GitSettingsSource& files, const Environment& environment,
                              const std::string& home);

}  // namespace sbx
