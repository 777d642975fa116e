#include "brokers/proxy/confine.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "base/failure.h"
#include "base/files.h"
#include "base/host.h"
#include "base/path.h"
#include "shim/execute.h"
#include "shim/ruleset.h"

namespace sbx::proxy {
namespace {

// The resolver's settings and its modules.
constexpr std::array system_paths{"/etc", "/usr", "/lib", "/lib64", "/nix/store", "/gnu/store"};

// What Asio, OpenSSL, the C library and the usual NSS modules need. Those that an architecture lacks are skipped.
constexpr std::string_view allowed_calls =
    "read readv pread64 write writev lseek close fcntl pipe2 splice eventfd2 "
    "socket connect bind shutdown getsockname getpeername getsockopt setsockopt "
    "sendto sendmsg sendmmsg recvfrom recvmsg "
    "poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 "
    "timerfd_create timerfd_settime clock_gettime clock_getres gettimeofday time nanosleep clock_nanosleep "
    "stat lstat fstat newfstatat statx fstatfs access faccessat faccessat2 readlink readlinkat getdents64 getcwd "
    "brk mmap munmap mremap mprotect madvise futex set_robust_list rseq sched_yield sched_getaffinity "
    "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall exit exit_group "
    "getrandom getpid gettid getuid geteuid getgid getegid uname sysinfo";

std::string real_path(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> real(::realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : "";
}

Fd reading_ruleset(Strings paths) {
  paths.insert(paths.end(), system_paths.begin(), system_paths.end());
  // Often a link, to a file that is replaced when the network changes.
  for (const char* name : {"/etc/resolv.conf", "/etc/hosts"}) {
    const std::string file = real_path(name);
    if (!file.empty()) paths.emplace_back(parent_path(file) == "/" ? std::string_view(file) : parent_path(file));
  }
  const landlock::Handled known = probe_host().landlock.handles;
  // Resolvers such as systemd's and nscd listen on Unix sockets.
  Ruleset ruleset{{.files = known.files & ~landlock::resolve_unix, .scopes = known.scopes}};
  for (const std::string& path : paths) {
    if (const std::string real = real_path(path); !real.empty()) ruleset.grants.push_back({real, landlock::reading});
  }
  return shim::build_ruleset(ruleset);
}

void load_filter() {
  // ENOSYS, so that a library falls back on an older call.
  const std::unique_ptr<void, decltype(&::seccomp_release)> filter(::seccomp_init(SCMP_ACT_ERRNO(ENOSYS)),
                                                                   ::seccomp_release);
  const auto require = [](int result) {
    if (result < 0) throw Failure("cannot filter the proxy's system calls: " + error_text(-result));
  };
  const auto allow = [&](std::string_view name, const std::vector<scmp_arg_cmp>& conditions) {
    const int number = ::seccomp_syscall_resolve_name(std::string(name).c_str());
    if (number >= 0) {
      require(::seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, number, conditions.size(), conditions.data()));
    }
  };
  for (const std::string_view name : split(allowed_calls, ' ')) allow(name, {});
  constexpr scmp_datum_t changing = O_ACCMODE | O_CREAT | O_TRUNC;
  allow("open", {{1, SCMP_CMP_MASKED_EQ, changing, O_RDONLY}});
  allow("openat", {{2, SCMP_CMP_MASKED_EQ, changing, O_RDONLY}});
  allow("clone", {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}});
  allow("prlimit64", {{0, SCMP_CMP_EQ, 0, 0}});
  for (const scmp_datum_t request : {FIONBIO, FIONREAD}) allow("ioctl", {{1, SCMP_CMP_EQ, request, 0}});
  require(::seccomp_load(filter.get()));
}

}  // namespace

void confine(const Strings& readable) {
  const Fd ruleset = reading_ruleset(readable);
  const shim::Applied applied = shim::confine({.ruleset = ruleset.get()});
  if (applied.error != 0) throw Failure("the proxy " + shim::describe(applied));
  load_filter();
}

}  // namespace sbx::proxy
