#include <gtest/gtest.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/text.h"
#include "bpf.h"

namespace sbx {
namespace {

class SupervisorFilter : public testing::Test {
 protected:
  [[nodiscard]] bool lets_through(int number, std::initializer_list<uint64_t> arguments = {}) const {
    const uint32_t action = evaluate(filter, number, arguments);
    EXPECT_TRUE(action == passes || action == fails(ENOSYS)) << number;
    return action == passes;
  }

  // Those of the calls that this processor has and that get the verdict.
  [[nodiscard]] Strings among(std::string_view names, bool verdict) const {
    Strings found;
    for (const std::string_view name : split(names, ' ')) {
      const int number = seccomp_syscall_resolve_name(std::string(name).c_str());
      EXPECT_NE(number, __NR_SCMP_ERROR) << name;
      if (number >= 0 && lets_through(number) == verdict) found.emplace_back(name);
    }
    return found;
  }

  Filter filter = supervisor_filter();
};

TEST_F(SupervisorFilter, TheBuiltInProgramIsTheOneThatTheTableGives) {
  const Filter compiled = compile_supervisor_filter();
  ASSERT_EQ(filter.size(), compiled.size());
  EXPECT_EQ(std::memcmp(filter.data(), compiled.data(), filter.size() * sizeof(sock_filter)), 0);
}

TEST_F(SupervisorFilter, ItStartsNoProgramAndChangesNoWall) {
  EXPECT_EQ(among("execve execveat fork vfork clone clone3 ptrace unshare setns mount umount2 pivot_root chroot "
                  "open_tree move_mount fsopen mount_setattr seccomp prctl capset setuid setresuid setgid setgroups "
                  "setsid personality bpf perf_event_open userfaultfd io_uring_setup keyctl add_key open_by_handle_at "
                  "init_module finit_module kexec_load reboot shmat",
                  true),
            Strings());
}

// Each C library and processor spells some of these differently, and tests on one machine see only one spelling.
TEST_F(SupervisorFilter, TheCLibraryWorksUnderEachOfItsSpellings) {
  EXPECT_EQ(among("brk mmap munmap mremap mprotect madvise futex rseq set_robust_list getrandom exit exit_group "
                  "rt_sigreturn restart_syscall rt_sigprocmask tgkill poll ppoll epoll_wait epoll_pwait dup2 dup3 "
                  "fstat newfstatat statx access faccessat faccessat2 chmod fchmodat renameat renameat2 wait4 "
                  "clock_nanosleep prlimit64 sendto recvfrom",
                  false),
            Strings());
}

TEST_F(SupervisorFilter, ItMakesThreadsButNoProcess) {
  constexpr uint64_t shared = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND;
  EXPECT_TRUE(lets_through(SYS_clone, {shared | CLONE_THREAD}));
  for (const uint64_t flags : std::initializer_list<uint64_t>{SIGCHLD, shared, CLONE_NEWUSER | SIGCHLD}) {
    EXPECT_FALSE(lets_through(SYS_clone, {flags})) << flags;
  }
}

TEST_F(SupervisorFilter, ItLetsGoOfATraceeButTakesNone) {
  EXPECT_TRUE(lets_through(SYS_ptrace, {PTRACE_DETACH}));
  for (const uint64_t request : {PTRACE_ATTACH, PTRACE_SEIZE, PTRACE_POKEDATA, PTRACE_SETREGSET}) {
    EXPECT_FALSE(lets_through(SYS_ptrace, {request})) << request;
  }
}

TEST_F(SupervisorFilter, ItTypesIntoNoTerminal) {
  EXPECT_TRUE(lets_through(SYS_ioctl, {0, TCGETS}));
  EXPECT_TRUE(lets_through(SYS_ioctl, {0, SECCOMP_IOCTL_NOTIF_RECV}));
  for (const uint64_t request : {TIOCSTI, TIOCLINUX, TIOCSCTTY, TIOCSPGRP, TIOCSETD}) {
    EXPECT_FALSE(lets_through(SYS_ioctl, {0, request})) << request;
    EXPECT_FALSE(lets_through(SYS_ioctl, {0, request | uint64_t{TCGETS} << 32U})) << request;
  }
}

TEST_F(SupervisorFilter, ItReadsTheLimitsOfOthersAndSetsOnlyItsOwn) {
  constexpr uint64_t other = 7, pointer = uint64_t{1} << 40U;
  EXPECT_TRUE(lets_through(SYS_prlimit64, {0, RLIMIT_NOFILE, pointer, 0}));
  EXPECT_TRUE(lets_through(SYS_prlimit64, {other, RLIMIT_NOFILE, 0, pointer}));
  EXPECT_FALSE(lets_through(SYS_prlimit64, {other, RLIMIT_NOFILE, pointer, 0}));
}

TEST_F(SupervisorFilter, NewCallsAndThoseOfOtherProcessorsAreRefused) {
  constexpr int x32 = 0x40000000;
  EXPECT_TRUE(lets_through(SYS_read));
  for (const int number : {1000, x32 | SYS_read}) EXPECT_FALSE(lets_through(number)) << number;
  for (const uint32_t architecture : {SCMP_ARCH_X86, SCMP_ARCH_ARM}) {
    EXPECT_EQ(evaluate(filter, SYS_read, {}, architecture), fails(ENOSYS));
  }
}

}  // namespace
}  // namespace sbx
