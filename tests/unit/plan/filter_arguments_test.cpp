// The rows that depend on an argument or a trait, written out apart from the table.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

#include "base/kernel.h"
#include "bpf.h"

namespace sbx {
namespace {

// The filters with and without some traits.
class Contrast {
 public:
  explicit Contrast(Traits added, Traits base = 0) : with_(filter_for(base | added)), without_(filter_for(base)) {}

  void expect(uint32_t action, int number, std::initializer_list<uint64_t> arguments = {}) const {
    SCOPED_TRACE("call " + std::to_string(number) + ' ' + testing::PrintToString(std::vector(arguments)));
    EXPECT_EQ(evaluate(with_, number, arguments), action);
    EXPECT_EQ(evaluate(without_, number, arguments), passes);
  }

 private:
  Filter with_, without_;
};

TEST(FilterArguments, NoNamespaceOfAnyKindCanBeMade) {
  const Filter filter = filter_for(trait::supervised);
  for (const uint64_t space :
       {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP}) {
    EXPECT_EQ(evaluate(filter, SYS_clone, {space | SIGCHLD}), fails(EPERM)) << space;
    EXPECT_EQ(evaluate(filter, SYS_unshare, {space}), fails(EPERM)) << space;
  }
  EXPECT_EQ(evaluate(filter, SYS_unshare, {CLONE_NEWTIME}), fails(EPERM));
  EXPECT_EQ(evaluate(filter, SYS_unshare, {CLONE_FILES}), passes);
}

TEST(FilterArguments, AReadOnlyDescriptorChangesNoFileSystemAndStallsNobody) {
  const Filter filter = filter_for(trait::supervised);
  for (const uint64_t request :
       {FS_IOC_SETVERSION, _IOW('f', 4, long), FS_IOC_ENABLE_VERITY, FS_IOC_SET_ENCRYPTION_POLICY,
        FS_IOC_ADD_ENCRYPTION_KEY, FS_IOC_REMOVE_ENCRYPTION_KEY, BTRFS_IOC_SNAP_CREATE, BTRFS_IOC_SNAP_CREATE_V2,
        BTRFS_IOC_SUBVOL_CREATE, BTRFS_IOC_SUBVOL_CREATE_V2, BTRFS_IOC_SNAP_DESTROY, BTRFS_IOC_SNAP_DESTROY_V2,
        BTRFS_IOC_SUBVOL_SETFLAGS, BTRFS_IOC_SET_RECEIVED_SUBVOL}) {
    EXPECT_EQ(evaluate(filter, SYS_ioctl, {0, request}), fails(EPERM)) << request;
  }
  EXPECT_EQ(evaluate(filter, SYS_ioctl, {0, FS_IOC_GETVERSION}), passes);
  EXPECT_EQ(evaluate(filter, SYS_fcntl, {0, F_SETLEASE}), fails(EACCES));
  EXPECT_EQ(evaluate(filter, SYS_fcntl, {0, F_GETLEASE}), passes);
  constexpr uint64_t get_delegation = 1039, set_delegation = 1040;
  EXPECT_EQ(evaluate(filter, SYS_fcntl, {0, set_delegation}), fails(EACCES));
  EXPECT_EQ(evaluate(filter, SYS_fcntl, {0, get_delegation}), passes);
}

TEST(FilterArguments, DebuggingCanBeTakenAway) {
  const Contrast no_debug(trait::no_debug, trait::supervised);
  for (const int number : {SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_getfd}) {
    no_debug.expect(fails(EPERM), number);
  }
}

TEST(FilterArguments, ASupervisedProcessCannotHideItsMemory) {
  Contrast(trait::supervised).expect(fails(0), SYS_prctl, {PR_SET_DUMPABLE, 0});
}

TEST(FilterArguments, WithoutASupervisorOpensThatLandlockMissesAreRefused) {
  const Contrast old_kernel(trait::no_truncation);
  old_kernel.expect(fails(EACCES), SYS_truncate);
  old_kernel.expect(fails(EACCES), SYS_openat, {0, 0, O_RDONLY | O_TRUNC});
  const Filter filter = filter_for(trait::no_truncation);
  EXPECT_EQ(evaluate(filter, SYS_openat, {0, 0, O_WRONLY | O_TRUNC}), passes);
  EXPECT_EQ(evaluate(filter, SYS_openat, {0, 0, O_ACCMODE}), fails(EACCES));
  EXPECT_EQ(evaluate(filter, SYS_openat2), fails(ENOSYS));
}

TEST(FilterArguments, WithoutASupervisorOnlyKnownSocketsCanBeMade) {
  const uint32_t unsupported = fails(EAFNOSUPPORT);
  const Filter filter = filter_for(0);
  for (uint64_t family = 0; family < AF_MAX; ++family) {
    const bool is_known = family == AF_UNIX || family == AF_INET || family == AF_INET6 || family == AF_NETLINK;
    EXPECT_EQ(evaluate(filter, SYS_socket, {family}), is_known ? passes : unsupported) << family;
    EXPECT_EQ(evaluate(filter, SYS_socketpair, {family}), family == AF_UNIX ? passes : unsupported) << family;
  }
  EXPECT_EQ(evaluate(filter, SYS_socket, {AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK}), unsupported);
  Contrast(trait::no_netlink).expect(unsupported, SYS_socket, {AF_NETLINK, SOCK_RAW, NETLINK_ROUTE});
  Contrast(trait::no_unix_sockets).expect(unsupported, SYS_socket, {AF_UNIX, SOCK_STREAM});
}

TEST(FilterArguments, APairThatCanSendToAnyAddressIsTrappedOrRefused) {
  for (const uint64_t type : {SOCK_DGRAM, SOCK_RAW}) {
    Contrast(trait::supervised).expect(notify, SYS_socketpair, {AF_UNIX, type | SOCK_CLOEXEC});
    Contrast(trait::no_unix_sockets).expect(fails(EAFNOSUPPORT), SYS_socketpair, {AF_UNIX, type | SOCK_CLOEXEC});
  }
}

TEST(FilterArguments, OfflineThereIsNoFastOpenAndNoMulticast) {
  const Contrast offline(trait::offline, trait::supervised);
  offline.expect(fails(EOPNOTSUPP), SYS_sendmsg, {0, 0, MSG_FASTOPEN});
  offline.expect(fails(EOPNOTSUPP), SYS_sendmmsg, {0, 0, 0, MSG_FASTOPEN});
  offline.expect(fails(EOPNOTSUPP), SYS_setsockopt, {0, IPPROTO_TCP, TCP_FASTOPEN_CONNECT});
  for (const uint64_t join : {IP_ADD_MEMBERSHIP, IP_ADD_SOURCE_MEMBERSHIP, MCAST_JOIN_GROUP, MCAST_JOIN_SOURCE_GROUP}) {
    offline.expect(fails(ENODEV), SYS_setsockopt, {0, IPPROTO_IP, join});
  }
  for (const uint64_t join : {IPV6_ADD_MEMBERSHIP, MCAST_JOIN_GROUP, MCAST_JOIN_SOURCE_GROUP}) {
    offline.expect(fails(ENODEV), SYS_setsockopt, {0, IPPROTO_IPV6, join});
  }
}

TEST(FilterArguments, WithoutLandlocksScopeEveryWayToSignalIsTrappedOrRefused) {
  const Contrast trapped(trait::trap_signals, trait::supervised);
  for (const int number :
       {SYS_kill, SYS_pidfd_send_signal, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo}) {
    trapped.expect(notify, number);
  }
  trapped.expect(notify, SYS_fcntl, {0, F_SETOWN});
  trapped.expect(notify, SYS_fcntl, {0, F_SETFL, O_ASYNC});
  trapped.expect(notify, SYS_ioctl, {0, FIOASYNC});
  trapped.expect(fails(EPERM), SYS_fcntl, {0, F_SETOWN_EX});
  trapped.expect(fails(EPERM), SYS_ioctl, {0, FIOSETOWN});
  trapped.expect(fails(EPERM), SYS_ioctl, {0, SIOCSPGRP});

  const Contrast refused(trait::no_group_signals);
  refused.expect(fails(EPERM), SYS_kill, {0});
  refused.expect(fails(EPERM), SYS_fcntl, {0, F_SETFL, O_ASYNC});
  refused.expect(fails(EPERM), SYS_ioctl, {0, FIOASYNC});
  refused.expect(fails(ENOSYS), SYS_pidfd_send_signal);
}

TEST(FilterArguments, OtherProcessesKeepTheirLimitsAndPriorities) {
  constexpr uint64_t pid = 7, io_of_process = 1, io_of_group = 2, io_of_user = 3;
  for (const auto& [added, action] :
       {std::pair(trait::supervised, notify), std::pair(trait::no_other_pids, fails(EPERM))}) {
    const Contrast guarded(added);
    guarded.expect(action, SYS_setpriority, {PRIO_PROCESS, pid});
    guarded.expect(action, SYS_ioprio_set, {io_of_process, pid});
    guarded.expect(action, SYS_prlimit64, {pid, RLIMIT_NOFILE, 1});
    for (const int number : {SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr}) {
      guarded.expect(action, number, {pid});
    }
  }
  const Filter filter = filter_for(0);
  for (const uint64_t many : {PRIO_PGRP, PRIO_USER}) EXPECT_EQ(evaluate(filter, SYS_setpriority, {many}), fails(EPERM));
  for (const uint64_t many : {io_of_group, io_of_user}) {
    EXPECT_EQ(evaluate(filter, SYS_ioprio_set, {many}), fails(EPERM));
  }
}

TEST(FilterArguments, EveryWayToStartAProcessOrAProgramCanBeTrapped) {
  const Contrast trapped(trait::trap_forks | trait::trap_exec, trait::supervised);
  trapped.expect(notify, SYS_execve);
  trapped.expect(notify, SYS_execveat);
  trapped.expect(notify, SYS_clone, {SIGCHLD});
  trapped.expect(passes, SYS_clone, {CLONE_VM | CLONE_THREAD});
#ifdef __x86_64__
  trapped.expect(notify, SYS_fork);
  trapped.expect(notify, SYS_vfork);
#endif
}

}  // namespace
}  // namespace sbx
