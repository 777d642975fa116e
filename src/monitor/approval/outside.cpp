#include "monitor/approval/outside.h"

#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "rules/changeable.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

constexpr std::string_view system_path = "/usr/local/bin:/usr/bin:/bin";

// Files and folders from which a loader or an interpreter takes code.
constexpr std::string_view code_places =
    "PATH LD_LIBRARY_PATH LD_PRELOAD LD_AUDIT GCONV_PATH BASH_ENV ENV ZDOTDIR FPATH PYTHONPATH PYTHONHOME "
    "PYTHONSTARTUP PYTHONUSERBASE PYTHONPYCACHEPREFIX NODE_PATH NODE_COMPILE_CACHE PERL5LIB PERLLIB RUBYLIB RUBYPATH "
    "GEM_HOME GEM_PATH BUNDLE_GEMFILE CLASSPATH PHPRC PHP_INI_SCAN_DIR TCLLIBPATH R_LIBS R_LIBS_USER R_PROFILE_USER "
    "JULIA_LOAD_PATH GIT_EXEC_PATH OPENSSL_CONF OPENSSL_MODULES GTK_PATH GIO_EXTRA_MODULES QT_PLUGIN_PATH";

// These name code too, each in a syntax of its own.
constexpr std::string_view code_options =
    "NODE_OPTIONS BUN_OPTIONS PERL5OPT PERL5DB PERL_USE_UNSAFE_INC RUBYOPT JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS "
    "_JAVA_OPTIONS LUA_INIT* LUA_PATH* LUA_CPATH* DOTNET_STARTUP_HOOKS";

}  // namespace

Result<pid_t> fork_helper(const std::vector<int>& kept, const std::function<void()>& work) {
  const pid_t pid = ::fork();
  if (pid < 0) return Errno::last();
  if (pid > 0) return pid;
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  std::ignore = ::signal(SIGCHLD, SIG_DFL);
  try {
    close_descriptors_except(kept);
    release_standard_streams();
    work();
  } catch (const std::exception&) {
    ::_exit(exit_status::refused);  // whoever waits for the helper takes its silence for a no
  }
  ::_exit(0);
}

bool sandbox_can_change(const std::string& path, const Policy& policy) {
  return sandbox_can_change(path, policy, FileTree(policy.files));
}

Environment trusted_environment(const Policy& policy, Environment outside) {
  const FileTree tree(policy.files);
  const auto is_safe = [&](std::string_view name, std::string_view entry) {
    if (!entry.starts_with('/')) return false;
    if (policy.files.unrestricted) return true;  // with no file rules, one folder is as good as another
    // Some readers expand an entry or split it further, and a module can lie at any depth in it.
    if (name != "PATH" && (entry.find_first_of("$`; \t") != std::string_view::npos ||
                           is_within(policy.files.workspace, Resolver().resolve(entry).path))) {
      return false;
    }
    return !sandbox_can_change(std::string(entry), policy, tree);
  };
  for (const std::string_view name : split(code_places, ' ')) {
    const std::string value = value_of(outside, name);
    // Outside a shell's start-up, ENV is often just a word such as "production".
    if (name == "ENV" && value.find_first_of("/.$`") == std::string::npos) continue;
    Strings kept;
    for (const std::string_view entry : split(value, ':')) {
      if (is_safe(name, entry)) kept.emplace_back(entry);
    }
    outside.erase(std::string(name));
    if (!kept.empty()) outside.emplace(name, join(kept, ":"));
  }
  for (const std::string_view pattern : split(code_options, ' ')) {
    std::erase_if(outside, [&](const auto& variable) { return matches_wildcard(pattern, variable.first); });
  }
  outside.emplace("PATH", system_path);
  return outside;
}

std::optional<std::string> find_program(const std::string& word, const std::string& cwd, const Environment& trusted) {
  if (word.starts_with('/')) return word;
  if (contains(word, '/')) return child_path(cwd, word.starts_with("./") ? word.substr(2) : word);
  const std::string folders = value_of(trusted, "PATH");
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = child_path(folder, word);
    struct stat info {};
    if (::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && ::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

Result<Job> Job::start(const std::string& program, Strings argv, const Environment& environment, int directory,
                       const std::array<int, 3>& streams) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  Fd news(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!news) return Errno::last();

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int error = ::posix_spawn_file_actions_addfchdir_np(&actions, directory);
  for (size_t number = 0; number < streams.size() && error == 0; ++number) {
    error = ::posix_spawn_file_actions_adddup2(&actions, streams.at(number), static_cast<int>(number));
  }
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  Strings variables = assignments(environment);
  pid_t pid = 0;
  if (error == 0) {
    error =
        ::posix_spawn(&pid, program.c_str(), &actions, &attributes, c_array(argv).data(), c_array(variables).data());
  }
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return Errno{error};
  return Job(pid, std::move(news));
}

bool Job::has_ended() const {
  signalfd_siginfo ignored{};
  std::ignore = ::read(news_.get(), &ignored, sizeof ignored);
  siginfo_t info{};
  return ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

void Job::signal(int number) const { ::kill(-pid_, number); }

int Job::reap() const {
  int status = W_EXITCODE(exit_status::refused, 0);
  ::waitpid(pid_, &status, 0);
  return status;
}

}  // namespace sbx
