#pragma once

#include "brokers/git/session.h"
#include "rules/git/address.h"
#include "rules/git/config.h"

namespace sbx::git {

// The user's own git config and environment, without anything that a sandbox can write. The config is read once. Every
// program then gets it through its environment, and reads no file of it again.
class UserSetup {
 public:
  // Throws Failure if the sandbox can change the config.
  explicit UserSetup(const Session& session);

  // The last value of a key in lower case, or `fallback`.
  [[nodiscard]] std::string value(std::string_view key, std::string_view fallback = {}) const;

  // What the longest url.BASE.insteadOf, or the key of that `name`, makes of a URL. Nothing if none matches.
  [[nodiscard]] std::optional<std::string> rewritten(const std::string& url, std::string_view name = "insteadof") const;

  // For a program other than git. It has no way to ask at a terminal.
  [[nodiscard]] Command command(Strings argv) const;
  // For git, in the repository that make_repository makes, whose remote "origin" is that address.
  [[nodiscard]] Command git_command(Strings argv, const std::optional<GitAddress>& origin = {}) const;
  void make_repository(std::string_view object_format = "sha1") const;

  // The user's ssh command for this address, up to the host.
  [[nodiscard]] Command ssh_command(const GitAddress& address) const;

  // Throws Failure if the sandbox can change that file, or a program in that line for the shell.
  void require_unchangeable(const std::string& path) const;
  void require_unchangeable_programs(const std::string& line) const;

 private:
  enum class SshVariant : uint8_t { openssh, plink, unknown };

  void read_config();
  [[nodiscard]] std::string ssh_line() const;
  [[nodiscard]] SshVariant ssh_variant() const;
  [[nodiscard]] std::string guarded_ssh_line() const;
  void add_settings(std::vector<GitSetting>& settings, Environment& environment) const;
  void add_login(const GitAddress& address, std::vector<GitSetting>& settings, Environment& environment) const;

  const Session& session_;
  FileTree tree_;
  Environment environment_;
  std::vector<GitSetting> settings_;
};

}  // namespace sbx::git
