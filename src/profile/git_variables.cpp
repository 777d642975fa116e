#include "profile/git_variables.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "profile/tools/tool_variables.h"
#include "rules/git/address.h"
#include "rules/git/layout.h"

namespace sbx {
namespace {

std::string found_on_path(std::string_view name, const Environment& inside) {
  const std::string folders = value_of(inside, "PATH");
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = child_path(folder, name);
    if (path.starts_with('/') && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return {};
}

// What `git --exec-path` would print, which would take a process at each start. Empty if it is not found.
std::string gits_own_folder(const Environment& inside) {
  if (inside.contains("GIT_EXEC_PATH")) return value_of(inside, "GIT_EXEC_PATH");
  const std::string git = Resolver().resolve(found_on_path("git", inside)).path;
  for (const std::string_view prefix : {parent_path(parent_path(git)), std::string_view("/usr")}) {
    for (const char* name : {"libexec/git-core", "lib/git-core"}) {
      std::string folder = child_path(prefix, name);
      if (::access(child_path(folder, "git-remote-https").c_str(), X_OK) == 0) return folder;
    }
  }
  return {};
}

// git finds its helpers only by GIT_EXEC_PATH, which it uses in two ways. It puts the value in front of PATH, where
// "/P/git:/../../usr/lib/git-core" is two folders, of which sbx's comes first. Its scripts take the value for one path,
// which leads through the empty folder "git:" to git's own.
void route_http(const std::string& client_folder, Environment& inside) {
  const std::string own = gits_own_folder(inside);
  if (!own.starts_with('/') || contains(own, ':') || contains(client_folder, ':')) return;
  std::string value = client_folder + ':';
  for (size_t depth = split(client_folder, '/').size(); depth > 0; --depth) value += "/..";
  inside["GIT_EXEC_PATH"] = value + own;
}

// As a setting, so that a command's own `git -c core.sshCommand` still counts. The variables would outrank it.
void route_ssh(const std::string& client_folder, Environment& inside) {
  const std::string client = shell_quote(child_path(client_folder, "sbx-ssh"));
  add_git_config("core.sshcommand", client, inside, inside);
  add_git_config("ssh.variant", "ssh", inside, inside);
  inside.erase("GIT_SSH_VARIANT");
  const auto users = inside.find("GIT_SSH_COMMAND");
  if (users == inside.end()) return;
  inside["SBX_GIT_SSH_COMMAND"] = users->second;
  inside.erase(users);
}

// Where git-lfs expects the server of a remote, as its docs/api/server-discovery.md says.
std::string lfs_server(GitAddress address) {
  if (address.scheme == GitAddress::Scheme::ssh) {
    address = {.scheme = GitAddress::Scheme::https, .host = address.host, .path = address.path};
    if (!address.path.starts_with('/')) address.path.insert(0, "/");
  }
  if (address.path.ends_with('/')) address.path.pop_back();
  return address.url() + (address.path.ends_with(".git") ? "" : ".git") + "/info/lfs";
}

// The work tree's .gitmodules only says which servers to ask the broker about. The broker does not believe it.
void route_lfs(const std::string& client_folder, std::vector<GitAddress> addresses, const Policy& policy,
               Environment& inside) {
  if (found_on_path("git-lfs", inside).empty()) return;
  constexpr size_t most_servers = 64;
  const std::string modules =
      read_file(AT_FDCWD, child_path(policy.files.workspace, ".gitmodules"), 1 << 20).value_or("");
  for (const auto& [key, value] : parse_git_config(modules).settings) {
    if (!value || !matches_wildcard("submodule.*.url", key) || addresses.size() >= most_servers) continue;
    if (auto address = submodule_address(*value, addresses.front())) addresses.push_back(std::move(*address));
  }
  add_git_config("lfs.customtransfer.sbx.path", shell_quote(child_path(client_folder, "sbx-lfs")), inside, inside);
  for (const GitAddress& address : addresses) {
    const std::string section = "lfs." + lfs_server(address);
    add_git_config(section + ".standalonetransferagent", "sbx", inside, inside);
    add_git_config(section + ".locksverify", "false", inside, inside);
  }
}

bool is_set_up_to_sign(const Policy& policy) {
  const auto mentions_it = [](const SettingsCopy& copy) { return copy.text.find("gpgsign") != std::string::npos; };
  return policy.files.git != GitMode::read_only && std::ranges::any_of(policy.tools.copies, mentions_it);
}

std::vector<GitAddress> network_addresses(const std::vector<GitRemote>& remotes) {
  std::vector<GitAddress> addresses;
  for (const GitRemote& remote : remotes) {
    for (const Strings* urls : {&remote.urls, &remote.push_urls}) {
      for (const std::string& url : *urls) {
        if (std::optional<GitAddress> address = parse_git_address(url)) addresses.push_back(std::move(*address));
      }
    }
  }
  return addresses;
}

}  // namespace

bool routes_signing(const Policy& policy) { return policy.git.sign || is_set_up_to_sign(policy); }

void route_git_to_broker(const Policy& policy, Environment& inside) {
  const GitAccess& access = policy.git;
  const std::vector<GitAddress> addresses = network_addresses(access.remotes);
  const bool signs = routes_signing(policy);
  if (policy.files.unrestricted || (addresses.empty() && !signs)) return;
  const std::string client_folder = child_path(installation_root(), SBX_HELPER_DIR "/git");
  if (signs) {
    add_git_config("gpg.program", child_path(client_folder, "sbx-gpg"), inside, inside);
    add_git_config("gpg.ssh.program", child_path(client_folder, "sbx-ssh-keygen"), inside, inside);
  }
  if (addresses.empty()) return;
  route_ssh(client_folder, inside);
  route_http(client_folder, inside);
  if (access.fetch || !access.push.empty()) route_lfs(client_folder, addresses, policy, inside);
}

}  // namespace sbx
