#include <fcntl.h>
#include <gtest/gtest.h>
#include <linux/fs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <map>
#include <random>

#include "base/kernel.h"
#include "base/query.h"
#include "base/text.h"
#include "bpf.h"
#include "plan/syscall_table.h"

namespace sbx {
namespace {

constexpr uint64_t upper_half = 0xdead'0000'0000;

constexpr Traits usual =
    trait::supervised | trait::trap_changes | trait::trap_listings | trait::trap_ipc | trait::offline;

// Written out by name, apart from the table that the filter is made from. All arguments are zero.
std::map<int, uint32_t> expected_verdicts() {
  std::map<int, uint32_t> verdicts;
  const auto expect = [&](uint32_t action, std::string_view names) {
    for (const std::string_view name : split(names, ' ')) {
      const int number = seccomp_syscall_resolve_name(std::string(name).c_str());
      EXPECT_NE(number, __NR_SCMP_ERROR) << name;
      verdicts[number] = action;
    }
  };
  expect(notify,
         "flock creat openat2 truncate mkdir mkdirat mknod mknodat symlink symlinkat link linkat unlink unlinkat rmdir "
         "rename renameat renameat2 chmod fchmod fchmodat chown lchown fchown fchownat utime utimes futimesat "
         "utimensat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr socket socketpair bind listen "
         "connect shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl");
  expect(fails(EPERM),
         "mount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount fspick mount_setattr setns "
         "open_by_handle_at bpf perf_event_open userfaultfd fanotify_init add_key request_key keyctl syslog "
         "init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff acct quotactl "
         "quotactl_fd iopl ioperm vhangup uselib");
  expect(fails(ENOSYS), "io_uring_setup io_uring_enter io_uring_register clone3 mq_open mq_unlink");
  expect(fails(EOPNOTSUPP), "landlock_create_ruleset landlock_add_rule landlock_restrict_self");
  verdicts.insert(
      {{452, notify}, {463, fails(ENOSYS)}, {466, fails(ENOSYS)}, {467, fails(EPERM)}, {469, fails(ENOSYS)}});
  return verdicts;
}

TEST(Filter, JudgesEverySyscallNumber) {
#ifdef __x86_64__
  constexpr int last_before_the_gap = 336;
#else
  constexpr int last_before_the_gap = 294;
#endif
  const Filter filter = filter_for(usual);
  const std::map<int, uint32_t> verdicts = expected_verdicts();
  for (int number = 0; number < 4096; ++number) {
    const bool is_reviewed = number <= last_before_the_gap || (number >= 424 && number <= 469);
    const uint32_t otherwise = is_reviewed ? passes : fails(ENOSYS);
    EXPECT_EQ(evaluate(filter, number), verdicts.contains(number) ? verdicts.at(number) : otherwise) << number;
  }
}

TEST(Filter, RefusesForeignSyscallTables) {
  const Filter filter = filter_for(usual);
  for (int number = 0; number < 600; ++number) {
    EXPECT_EQ(evaluate(filter, number, {}, SCMP_ARCH_X86), fails(ENOSYS));
    EXPECT_EQ(evaluate(filter, number, {}, SCMP_ARCH_ARM), fails(ENOSYS));
    EXPECT_EQ(evaluate(filter, number | 0x40000000), fails(ENOSYS));
    EXPECT_EQ(evaluate(filter, -number - 1), fails(ENOSYS));
  }
}

TEST(Filter, TrapsEveryOpenThatCanChangeAFile) {
  const Filter filter = filter_for(usual);
  for (const uint64_t flags : {O_WRONLY, O_RDWR, O_ACCMODE, O_CREAT, O_TRUNC, O_TMPFILE | O_RDWR, O_DIRECTORY}) {
    EXPECT_EQ(evaluate(filter, SYS_openat, {0, 0, flags | upper_half}), notify) << flags;
    EXPECT_EQ(evaluate(filter, SYS_openat, {0, 0, flags | O_PATH}), passes) << flags;
  }
  EXPECT_EQ(evaluate(filter, SYS_openat, {0, 0, O_RDONLY | O_CLOEXEC}), passes);
  EXPECT_EQ(evaluate(filter_for(usual | trait::trap_reads), SYS_openat, {0, 0, O_RDONLY | O_CLOEXEC}), notify);
}

TEST(Filter, IgnoresTheUpperHalfOfAnIntAsTheKernelDoes) {
  const Filter filter = filter_for(usual);
  EXPECT_EQ(evaluate(filter, SYS_ioctl, {0, TIOCSTI | upper_half}), fails(EPERM));
  EXPECT_EQ(evaluate(filter, SYS_ioctl, {0, FS_IOC_SETFLAGS | upper_half}), notify);
  EXPECT_EQ(evaluate(filter, SYS_ioctl, {0, TCGETS}), passes);
  EXPECT_EQ(evaluate(filter, SYS_sendto, {0, 0, 0, MSG_FASTOPEN | upper_half}), fails(EOPNOTSUPP));
  EXPECT_EQ(evaluate(filter, SYS_sendmsg, {0, 0, MSG_NOSIGNAL}), passes);
  EXPECT_EQ(evaluate(filter_for(trait::offline | trait::no_ip_sockets), SYS_socket, {AF_INET | upper_half}),
            fails(EAFNOSUPPORT));
}

TEST(Filter, KeepsASecondListenerAndNewNamespacesOut) {
  const Filter filter = filter_for(usual);
  EXPECT_EQ(evaluate(filter, SYS_seccomp, {SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER}), fails(EBUSY));
  EXPECT_EQ(evaluate(filter, SYS_seccomp, {SECCOMP_SET_MODE_FILTER, 0}), passes);
  EXPECT_EQ(evaluate(filter, SYS_clone, {CLONE_NEWUSER}), fails(EPERM));
  EXPECT_EQ(evaluate(filter, SYS_unshare, {CLONE_NEWUSER}), fails(EPERM));
  EXPECT_EQ(evaluate(filter, SYS_clone, {CLONE_VM | CLONE_THREAD}), passes);
  EXPECT_EQ(evaluate(filter, SYS_prctl, {query_option, 0}), fails(0));
}

// libseccomp merges and reorders conditions, so its program is compared with a plain reading of the table.
void compare_with_table(Traits traits, std::mt19937_64& random) {
  const Filter filter = filter_for(traits);
  const std::vector<SyscallRule> rules = syscall_rules(traits);
  for (const SyscallRule& aimed_at : rules) {
    for (int round = 0; round < 12; ++round) {
      std::array<uint64_t, 6> given{};
      for (uint64_t& value : given) value = random() % 2 == 0 ? random() % 20 : random();
      for (const ArgumentTest& test : aimed_at.tests) {
        given.at(test.argument) = test.value ^ (random() % 2 == 0 ? 0 : 1ULL << (random() % 40));
      }
      uint32_t expected = passes;
      for (const SyscallRule& rule : rules) {
        const auto is_met = [&](const ArgumentTest& test) { return test.passes(given.at(test.argument)); };
        if (rule.number != aimed_at.number || !std::ranges::all_of(rule.tests, is_met)) continue;
        ASSERT_TRUE(expected == passes || expected == rule.action) << "two rules disagree on " << rule.number;
        expected = rule.action;
      }
      const auto [a, b, c, d, e, f] = given;
      ASSERT_EQ(evaluate(filter, aimed_at.number, {a, b, c, d, e, f}), expected)
          << "traits " << traits << ", call " << aimed_at.number << ", " << testing::PrintToString(given);
    }
  }
}

TEST(Filter, DoesWhatTheTableSays) {
  constexpr Traits by_policy = trait::offline | trait::no_debug | trait::no_netlink;
  constexpr Traits traps = trait::trap_changes | trait::trap_listings | trait::trap_reads | trait::trap_signals |
                           trait::trap_kill | trait::trap_ipc | trait::trap_exec | trait::trap_forks |
                           trait::trap_datagrams;
  constexpr Traits refusals = trait::no_ip_sockets | trait::no_unix_sockets | trait::no_ipc | trait::no_truncation |
                              trait::no_group_signals | trait::no_other_pids;
  std::mt19937_64 random(1);  // NOLINT(*-msc*): the same cases in every run
  compare_with_table(usual, random);
  for (int round = 0; round < 20; ++round) {
    compare_with_table(trait::supervised | (random() & (by_policy | traps)), random);
    compare_with_table(random() & (by_policy | refusals), random);
  }
}

}  // namespace
}  // namespace sbx
