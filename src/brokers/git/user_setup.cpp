#include "brokers/git/user_setup.h"

#include <array>

#include "base/files.h"
#include "base/path.h"
#include "rules/changeable.h"
#include "rules/git/keys.h"
#include "rules/git/obeyed.h"

namespace sbx::git {
namespace {

// The other variables of git's name a repository, or make it trace its logins on stderr.
constexpr auto kept_git_variables = std::to_array<std::string_view>(
    {"GIT_ASKPASS", "GIT_SSH*", "GIT_SSL_*", "GIT_PROXY_SSL_*", "GIT_HTTP_*", "GIT_EXEC_PATH", "GIT_COMMITTER_*"});

// Includes have been read, URLs are rewritten already, and the broker names the one remote itself.
constexpr auto spent_keys = std::to_array<std::string_view>({"include*", "url.*", "remote.*", "trace2.*"});

Environment environment_for_programs(const std::string& folder) {
  Environment variables = own_environment();
  std::erase_if(variables, [](const auto& variable) {
    return variable.first.starts_with("GIT_") && !matches_any(kept_git_variables, variable.first);
  });
  // The sandbox shares the terminal, and could read a passphrase that is typed there.
  variables.erase("GPG_TTY");
  variables.erase("SSH_ASKPASS");
  variables["SSH_ASKPASS_REQUIRE"] = "never";
  variables["GIT_TERMINAL_PROMPT"] = "0";
  variables["TMPDIR"] = variables["PWD"] = folder;
  return variables;
}

std::string_view take_field(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find('\0'));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

// As gitcredentials(7) has it.
std::string helper_line(const std::string& helper) {
  if (helper.starts_with('!')) return helper.substr(1);
  return helper.starts_with('/') ? helper : "git credential-" + helper;
}

// A helper that is only asked for a login, so that no request makes it store or erase one. Its text may hold the
// password, so it stays out of the arguments, which any process can list.
std::string reading_helper(const std::string& line, Environment& environment) {
  const std::string variable = "SBX_GIT_HELPER_" + std::to_string(environment.size());
  environment[variable] = line;
  return R"(!ask() { test "$1" != get || eval "$)" + variable + R"( get"; }; ask)";
}

}  // namespace

UserSetup::UserSetup(const Session& session)
    : session_(session), tree_(session.policy().files), environment_(environment_for_programs(session.folder())) {
  read_config();
}

// git must know the repository to follow a conditional include. What the repository's own config says is dropped.
void UserSetup::read_config() {
  Command list = command({"git", "config", "--list", "--null", "--show-scope", "--show-origin"});
  for (const auto& [name, text] : own_environment()) {
    if (name.starts_with("GIT_CONFIG_")) list.environment[name] = text;
  }
  const std::string& directory = session_.policy().git.directory;
  list.environment["GIT_DIR"] = directory.empty() ? session_.folder() : directory;
  const std::optional<std::string> listed = output_of(std::move(list), session_.patience());
  if (!listed) throw Failure("git cannot read its config");

  constexpr std::string_view file = "file:";
  std::string_view checked;
  for (std::string_view rest = *listed; !rest.empty();) {
    const std::string_view scope = take_field(rest);
    const std::string_view origin = take_field(rest);
    const std::string_view entry = take_field(rest);
    if (scope == "local" || scope == "worktree") continue;
    if (origin.starts_with(file) && origin != checked) require_unchangeable(std::string(origin.substr(file.size())));
    checked = origin;
    const size_t end = entry.find('\n');
    settings_.push_back({std::string(entry.substr(0, end)),
                         std::string(end == std::string_view::npos ? "true" : entry.substr(end + 1))});
  }
}

void UserSetup::require_unchangeable(const std::string& path) const {
  if (path.starts_with('/') && !sandbox_can_change(path, session_.policy(), tree_)) return;
  throw Failure("the sandbox can change " + shell_quote(path) + ", so no key is used with it");
}

// A bare name is found on a PATH without the sandbox's folders, and a relative path starts in an empty folder.
void UserSetup::require_unchangeable_programs(const std::string& line) const {
  const Strings words = shell_words(line);
  for (const std::string& word : words) {
    const std::string path = word.starts_with("~/") ? session_.policy().places.home + word.substr(1) : word;
    struct stat info {};
    const bool is_file = ::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode);
    if (path.starts_with('/') && (is_file || &word == &words.front())) require_unchangeable(path);
  }
}

std::string UserSetup::value(std::string_view key, std::string_view fallback) const {
  std::string found(fallback);
  for (const GitSetting& setting : settings_) {
    if (setting.key == key) found = setting.value.value_or("");
  }
  return found;
}

std::optional<std::string> UserSetup::rewritten(const std::string& url, std::string_view name) const {
  constexpr std::string_view section = "url.";
  std::optional<std::string> result;
  size_t longest = 0;
  for (const auto& [key, given] : settings_) {
    const std::string start = given.value_or("");
    if (!matches_wildcard("url.*." + std::string(name), key) || !url.starts_with(start)) continue;
    if (result && start.size() <= longest) continue;
    longest = start.size();
    result = key.substr(section.size(), key.rfind('.') - section.size()) + url.substr(longest);
  }
  return result;
}

Command UserSetup::command(Strings argv) const {
  return {.argv = std::move(argv), .environment = environment_, .errors = session_.remarks()};
}

void UserSetup::add_settings(std::vector<GitSetting>& settings, Environment& environment) const {
  require_unchangeable_programs(value_of(environment_, "GIT_ASKPASS"));
  require_unchangeable_programs(value("core.askpass"));
  for (GitSetting setting : settings_) {
    if (matches_any(spent_keys, setting.key)) continue;
    const std::string text = setting.value.value_or("");
    if (matches_wildcard("credential*.helper", setting.key) && !text.empty()) {
      require_unchangeable_programs(helper_line(text));
      setting.value = reading_helper(helper_line(text), environment);
    }
    settings.push_back(std::move(setting));
  }
}

// git would pass a login in the URL to its helper as an argument.
void UserSetup::add_login(const GitAddress& address, std::vector<GitSetting>& settings,
                          Environment& environment) const {
  if (address.scheme == GitAddress::Scheme::ssh || (address.user.empty() && !address.password)) return;
  GitAddress server = address;
  server.path.clear();
  const std::string section = "credential." + server.url();
  settings.push_back({section + ".username", address.user});
  if (address.password) settings.push_back({section + ".helper", ""});
  // With no password from anywhere, the user name is a token.
  if (!address.password && (environment.contains("GIT_ASKPASS") || !value("core.askpass").empty())) return;
  environment["SBX_GIT_USER"] = address.user;
  environment["SBX_GIT_PASSWORD"] = address.password.value_or("");
  const char* line = R"(printf 'username=%s\npassword=%s\n' "$SBX_GIT_USER" "$SBX_GIT_PASSWORD"; :)";
  settings.push_back({section + ".helper", reading_helper(line, environment)});
}

Command UserSetup::git_command(Strings argv, const std::optional<GitAddress>& origin) const {
  Command git = command(std::move(argv));
  Environment& environment = git.environment;
  const std::string repository = child_path(session_.folder(), "repository");
  std::vector<GitSetting> settings;
  add_settings(settings, environment);
  settings.insert(settings.end(), {{"core.hookspath", child_path(repository, "hooks")},
                                   {"lfs.storage", child_path(repository, "lfs")},
                                   {"maintenance.auto", "false"},
                                   {"protocol.version", "2"}});
  if (origin) {
    settings.push_back({"remote.origin.url", origin->url()});
    add_login(*origin, settings, environment);
    if (origin->scheme == GitAddress::Scheme::ssh) environment["GIT_SSH_COMMAND"] = guarded_ssh_line();
  }
  for (size_t index = 0; index < settings.size(); ++index) {
    environment["GIT_CONFIG_KEY_" + std::to_string(index)] = settings[index].key;
    environment["GIT_CONFIG_VALUE_" + std::to_string(index)] = settings[index].value.value_or("");
  }
  environment["GIT_CONFIG_COUNT"] = std::to_string(settings.size());
  environment["GIT_CONFIG_GLOBAL"] = "/dev/null";
  environment["GIT_CONFIG_NOSYSTEM"] = "1";
  environment["GIT_DIR"] = repository;
  return git;
}

void UserSetup::make_repository(std::string_view object_format) const {
  remove_tree(AT_FDCWD, "repository");
  const std::string format = "--object-format=" + std::string(object_format);
  if (!output_of(git_command({"git", "init", "--quiet", "--bare", "--template=", format}), session_.patience())) {
    throw Failure("cannot make a repository in " + session_.folder());
  }
}

// In git's own order.
std::string UserSetup::ssh_line() const {
  std::string line = value_of(environment_, "GIT_SSH_COMMAND");
  if (line.empty()) line = value("core.sshcommand");
  if (!line.empty()) return line;
  return environment_.contains("GIT_SSH") ? shell_quote(value_of(environment_, "GIT_SSH")) : "ssh";
}

UserSetup::SshVariant UserSetup::ssh_variant() const {
  std::string name = value_of(environment_, "GIT_SSH_VARIANT");
  if (name.empty()) name = value("ssh.variant", "auto");
  const Strings words = shell_words(ssh_line());
  if (name == "auto" && !words.empty()) name = base_name(words.front());
  if (name == "ssh" || name == "ssh.exe") return SshVariant::openssh;
  return name == "putty" || matches_wildcard("*plink*", name) ? SshVariant::plink : SshVariant::unknown;
}

// A master connection would end with the sandbox, and take along the user's sessions that had come to share it.
std::string UserSetup::guarded_ssh_line() const {
  require_unchangeable_programs(ssh_line());
  require_unchangeable(child_path(session_.policy().places.home, ".ssh/config"));
  return ssh_line() + (ssh_variant() == SshVariant::openssh ? " -o BatchMode=yes -o ControlMaster=no" : "");
}

Command UserSetup::ssh_command(const GitAddress& address) const {
  Command ssh = command({"/bin/sh", "-c", guarded_ssh_line() + R"( "$@")", "ssh"});
  const SshVariant variant = ssh_variant();
  if (variant == SshVariant::openssh) ssh.argv.insert(ssh.argv.end(), {"-o", "SendEnv=GIT_PROTOCOL"});
  if (address.port != 0) {
    ssh.argv.insert(ssh.argv.end(), {variant == SshVariant::plink ? "-P" : "-p", std::to_string(address.port)});
  }
  ssh.argv.push_back(address.user.empty() ? address.host : address.user + '@' + address.host);
  return ssh;
}

}  // namespace sbx::git
