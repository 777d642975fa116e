#include "policy/tool_variables.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "policy/domains.h"
#include "policy/file_tree.h"

namespace sbx {
namespace {

// "VARIABLE=folder", for the tools that keep nothing worth reusing, or that ignore XDG_CACHE_HOME.
constexpr std::string_view cache_folders =
    "XDG_CACHE_HOME=xdg npm_config_cache=npm YARN_CACHE_FOLDER=yarn "
    "YARN_GLOBAL_FOLDER=yarn-berry BUN_INSTALL_CACHE_DIR=bun DENO_DIR=deno PIP_CACHE_DIR=pip UV_CACHE_DIR=uv "
    "POETRY_CACHE_DIR=poetry CCACHE_DIR=ccache CCACHE_TEMPDIR=ccache/tmp SCCACHE_DIR=sccache GOCACHE=go-build "
    "GOPATH=go GOMODCACHE=go/pkg/mod COMPOSER_CACHE_DIR=composer BUNDLE_USER_CACHE=bundler GRADLE_USER_HOME=gradle "
    "CUDA_CACHE_PATH=cuda TRITON_CACHE_DIR=triton CHROME_CONFIG_HOME=chrome";

// "VARIABLE=file in the home directory", for the tools that stop when that file exists and cannot be read.
constexpr std::string_view config_files =
    "npm_config_userconfig=.npmrc GIT_CONFIG_GLOBAL=.gitconfig GIT_CONFIG_GLOBAL=.config/git/config NETRC=.netrc "
    "KUBECONFIG=.kube/config AWS_CONFIG_FILE=.aws/config AWS_SHARED_CREDENTIALS_FILE=.aws/credentials";

constexpr std::string_view cache_prefix = ":cache/";

std::pair<std::string, std::string> sides_of(std::string_view assignment) {
  const size_t equals = assignment.find('=');
  return {std::string(assignment.substr(0, equals)), std::string(assignment.substr(equals + 1))};
}

// The user's own files, as the command will find them.
class UserFiles {
 public:
  UserFiles(const Policy& policy, const Environment& outside) : policy_(policy), outside_(outside) {}

  // Without :cache, what tools keep lasts for one run.
  [[nodiscard]] const std::string& cache() const {
    return policy_.places.cache.empty() ? policy_.places.private_tmp : policy_.places.cache;
  }

  [[nodiscard]] std::string in_home(std::string_view name) const {
    return policy_.places.home.empty() ? "" : child_path(policy_.places.home, name);
  }

  // Where the user has the thing that this variable moves. An outer sandbox's value does not count.
  [[nodiscard]] std::string place(std::string_view variable, const std::string& usual) const {
    const std::string chosen = value_of(outside_, variable);
    return chosen.starts_with('/') && !is_within(chosen, cache()) ? chosen : usual;
  }

  [[nodiscard]] bool is_readable(const std::string& path) const {
    return exists(path) && effect_at(path) != Effect::none;
  }
  [[nodiscard]] bool is_hidden(const std::string& path) const {
    return exists(path) && effect_at(path) == Effect::none;
  }

  [[nodiscard]] std::string cargo_home() const { return place("CARGO_HOME", in_home(".cargo")); }
  [[nodiscard]] std::string gradle_home() const { return place("GRADLE_USER_HOME", in_home(".gradle")); }

  // Cargo cannot lay one store over another. It gets the user's, read-only, unless it could fill a new one.
  [[nodiscard]] bool cargo_uses_users_store() const {
    return !reaches("index.crates.io") && is_readable(cargo_home() + "/registry");
  }

  [[nodiscard]] bool reaches(const std::string& host) const {
    return reaches_network(policy_.network) && decide_host(policy_.network, {host, 443}).listing == Listing::allowed;
  }

 private:
  static bool exists(const std::string& path) { return path.starts_with('/') && ::access(path.c_str(), F_OK) == 0; }

  // Indexing only the rules above the path is much cheaper, and no other can matter.
  [[nodiscard]] Effect effect_at(const std::string& path) const {
    std::array<char, PATH_MAX> buffer{};
    if (::realpath(path.c_str(), buffer.data()) == nullptr) return Effect::none;
    const std::string_view real = buffer.data();
    FilePolicy above;
    std::ranges::copy_if(policy_.files.rules, std::back_inserter(above.rules),
                         [&](const FileRule& rule) { return is_within(real, rule.path); });
    return FileTree(above).standing(real, PathDisk(policy_.places.state)).effect();
  }

  const Policy& policy_;
  const Environment& outside_;
};

std::string appended(const std::string& words, const std::string& more) {
  if (words.find(more) != std::string::npos) return words;
  return words.empty() ? more : words + ' ' + more;
}

void add_cargo(const UserFiles& user, Environment& variables) {
  if (user.cargo_uses_users_store()) {
    variables["CARGO_HOME"] = user.cargo_home();
    variables["CARGO_NET_OFFLINE"] = "true";
  } else {
    variables["CARGO_HOME"] = user.cache() + "/cargo";
  }
}

// What `go env -w` has stored, which a variable would override.
std::string stored_go_setting(const UserFiles& user, const std::string& name) {
  const std::string file = user.place("GOENV", user.place("XDG_CONFIG_HOME", user.in_home(".config")) + "/go/env");
  const std::string text = user.is_readable(file) ? read_file(AT_FDCWD, file, 1 << 16).value_or("") : "";
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(name + '=')) return sides_of(line).second;
  }
  return {};
}

// The download folder of a module cache has the layout of a proxy, so the user's comes first in the list of proxies.
void add_go(const UserFiles& user, const Environment& inherited, bool online, Environment& variables) {
  const std::string paths = user.place("GOPATH", user.in_home("go"));
  const std::string store = user.place("GOMODCACHE", paths.substr(0, paths.find(':')) + "/pkg/mod") + "/cache/download";
  if (store.find_first_of(",|%?#") != std::string::npos || !user.is_readable(store)) return;
  std::string proxies = value_of(inherited, "GOPROXY");
  if (proxies.empty()) proxies = stored_go_setting(user, "GOPROXY");
  if (proxies.empty()) proxies = "https://proxy.golang.org,direct";
  variables["GOPROXY"] = proxies.starts_with("file://" + store) ? proxies : "file://" + store + ',' + proxies;
  if (online) return;
  // All that can be had is in the store: private modules too, and each was verified when it was put there.
  variables["GONOPROXY"] = "none";
  variables["GONOSUMDB"] = "*";
}

// Maven 3.9 reads MAVEN_ARGS, and can lay one repository over another. Older ones get one or the other, as Cargo does.
void add_maven(const UserFiles& user, const Environment& inherited, bool online, Environment& variables) {
  const std::string store = user.in_home(".m2/repository");
  if ((store + user.cache()).find_first_of(" \t\n*?[") != std::string::npos) return;  // its launcher splits words
  const std::string own = "-Dmaven.repo.local=" + user.cache() + "/maven";
  const bool has_store = user.is_readable(store);
  if (has_store) {
    variables["MAVEN_ARGS"] = appended(value_of(inherited, "MAVEN_ARGS"),
                                       own + " -Dmaven.repo.local.tail=" + store + (online ? "" : " --offline"));
  }
  if (!has_store || user.reaches("repo.maven.apache.org")) {
    variables["MAVEN_OPTS"] = appended(value_of(inherited, "MAVEN_OPTS"), own);
  }
}

void add_caches(const UserFiles& user, const Environment& inherited, bool online, Environment& variables) {
  for (const std::string_view entry : split(cache_folders, ' ')) {
    const auto [name, folder] = sides_of(entry);
    variables[name] = child_path(user.cache(), folder);
  }
  if (inherited.contains("NPM_CONFIG_CACHE")) variables["NPM_CONFIG_CACHE"] = variables["npm_config_cache"];
  add_cargo(user, variables);
  add_go(user, inherited, online, variables);
  add_maven(user, inherited, online, variables);
  if (const std::string caches = user.gradle_home() + "/caches"; user.is_readable(caches + "/modules-2")) {
    variables["GRADLE_RO_DEP_CACHE"] = caches;
  }
  // Installed programs that happen to live in the user's cache.
  const std::string browsers = user.place("XDG_CACHE_HOME", user.in_home(".cache")) + "/ms-playwright";
  if (!inherited.contains("PLAYWRIGHT_BROWSERS_PATH") && user.is_readable(browsers)) {
    variables["PLAYWRIGHT_BROWSERS_PATH"] = browsers;
  }
  if (user.is_hidden(user.place("GH_CONFIG_DIR", user.in_home(".config/gh")))) {
    variables["GH_CONFIG_DIR"] = user.cache() + "/gh";
  }
}

// Packed objects are never removed under `commit`, so each automatic repack would add a copy of the whole history.
void stop_automatic_repacking(const Environment& inherited, Environment& variables) {
  const std::string given = value_of(inherited, "GIT_CONFIG_COUNT");
  std::optional<int> count = given.empty() ? 0 : parse_number<int>(given);
  if (!count) return;  // git refuses to start
  for (const auto& [key, value] : {std::pair("gc.auto", "0"), {"maintenance.auto", "false"}}) {
    variables["GIT_CONFIG_KEY_" + std::to_string(*count)] = key;
    variables["GIT_CONFIG_VALUE_" + std::to_string((*count)++)] = value;
  }
  variables["GIT_CONFIG_COUNT"] = std::to_string(*count);
}

// The command can have put anything in the cache, so each step down refuses a link.
Result<Fd> make_in_cache(const std::string& cache, std::string_view folder) {
  Result<Fd> directory = open_at(AT_FDCWD, cache, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  for (const std::string_view part : split(folder, '/')) {
    if (!directory) break;
    const std::string name(part);
    ::mkdirat(directory->get(), name.c_str(), 0700);
    directory = open_at(directory->get(), name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  }
  return directory;
}

void link_in_cache(const std::string& cache, const std::string& folder, const std::string& target) {
  const Result<Fd> directory = make_in_cache(cache, folder);
  if (directory) (void)status_of(::symlinkat(target.c_str(), directory->get(), std::string(base_name(target)).c_str()));
}

Strings paths_in(const std::string& folder) {
  Strings paths;
  for (const DirectoryEntry& entry : list_directory(AT_FDCWD, folder).value_or({})) {
    paths.push_back(child_path(folder, entry.name));
  }
  return paths;
}

// The wrapper locks a file beside the distribution, so it needs a folder of its own with the rest linked in.
void link_gradle_distributions(const std::string& cache, const std::string& home) {
  for (const std::string& version : paths_in(home + "/wrapper/dists")) {
    for (const std::string& download : paths_in(version)) {
      for (const std::string& path : paths_in(download)) {
        if (!path.ends_with(".lck") && !path.ends_with(".part")) {
          link_in_cache(cache, "gradle" + download.substr(home.size()), path);
        }
      }
    }
  }
}

}  // namespace

bool reaches_network(const NetworkPolicy& network) {
  return network.enabled || !network.allow_domains.empty() || !network.secrets.empty();
}

Environment tool_variables(const Policy& policy, const Environment& outside, const Environment& inherited) {
  Environment variables;
  // Root's tar gives files their archived owners, and fails when the sandbox has taken the capability for that.
  // It keeps it only in another user's workspace.
  if (::geteuid() == 0 && stat_at(AT_FDCWD, policy.files.workspace).value_or({}).st_uid == 0) {
    variables["TAR_OPTIONS"] = appended(value_of(inherited, "TAR_OPTIONS"), "--no-same-owner");
  }
  if (policy.files.unrestricted) return variables;

  if (policy.files.git == GitMode::commit) stop_automatic_repacking(inherited, variables);
  // `git init` and `git clone` would stop at the first hook in it.
  if (policy.files.template_has_hooks) variables["GIT_TEMPLATE_DIR"] = "";
  const UserFiles user(policy, outside);
  if (!user.cache().empty()) add_caches(user, inherited, reaches_network(policy.network), variables);
  for (const std::string_view entry : split(config_files, ' ')) {
    const auto [name, file] = sides_of(entry);
    const std::string chosen = value_of(inherited, name);
    if (user.is_hidden(chosen.empty() ? user.in_home(file) : chosen)) variables[name] = "/dev/null";
  }
  return variables;
}

std::string assigned_value(const Policy& policy, const Assignment& assignment) {
  if (!assignment.value.starts_with(cache_prefix)) return assignment.value;
  const std::string cache = UserFiles(policy, {}).cache();
  const std::string folder = assignment.value.substr(cache_prefix.size());
  if (cache.empty() || contains(split(folder, '/'), "..")) {
    throw Failure("cannot set " + assignment.name + " to " + assignment.value + ": the policy has no such folder");
  }
  return child_path(cache, folder);
}

void prepare_tool_folders(const Policy& policy, const Environment& outside) {
  const UserFiles user(policy, outside);
  for (const auto& [name, value] : policy.environment.set) {
    if (value.starts_with(cache_prefix) && !contains(split(value, '/'), "..")) {
      (void)make_in_cache(user.cache(), value.substr(cache_prefix.size()));
    }
  }
  if (policy.files.unrestricted || user.cache().empty()) return;
  const auto link_if_readable = [&](const std::string& folder, const std::string& target) {
    if (user.is_readable(target)) link_in_cache(user.cache(), folder, target);
  };
  if (!user.cargo_uses_users_store()) link_if_readable("cargo", user.cargo_home() + "/config.toml");
  if (!user.is_readable(user.gradle_home())) return;
  link_if_readable("gradle", user.gradle_home() + "/gradle.properties");
  link_if_readable("gradle", user.gradle_home() + "/init.d");
  if (stat_at(AT_FDCWD, child_path(policy.files.workspace, "gradlew"))) {
    link_gradle_distributions(user.cache(), user.gradle_home());
  }
}

}  // namespace sbx
