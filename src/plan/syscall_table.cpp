#include "plan/syscall_table.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <initializer_list>

#include "base/kernel.h"
#include "base/query.h"
#include "rules/trapped_calls.h"

// SCMP_SYS gives a negative number for a call that this architecture lacks.
namespace sbx {
namespace {

constexpr int set_delegation = 1040;  // F_SETDELEG, which older headers lack

using argument::differs, argument::equals, argument::exactly, argument::exceeds, argument::has, argument::masked;
using Values = std::initializer_list<uint64_t>;

constexpr uint32_t fail(int code) { return SCMP_ACT_ERRNO(code); }

class RuleTable {
 public:
  explicit RuleTable(Traits traits) : traits_(traits) {}
  [[nodiscard]] bool with(Traits any) const { return (traits_ & any) != 0; }

  void add(uint32_t action, std::initializer_list<int> numbers, const ArgumentTests& tests = {}) {
    for (const int number : numbers) {
      if (number >= 0) rules_.push_back({number, action, tests});
    }
  }
  void add_each(uint32_t action, int number, unsigned argument, Values values, ArgumentTests others = {}) {
    for (const uint64_t value : values) {
      others.push_back(equals(argument, value));
      add(action, {number}, others);
      others.pop_back();
    }
  }
  void add_opens(uint32_t action, uint64_t mask, uint64_t flags) {
    // O_PATH overrides every other flag, and what is done with such a descriptor is judged then.
    add(action, {SCMP_SYS(open)}, {masked(1, mask | O_PATH, flags)});
    add(action, {SCMP_SYS(openat)}, {masked(2, mask | O_PATH, flags)});
  }
  std::vector<SyscallRule> rules() && { return std::move(rules_); }

 private:
  Traits traits_;
  std::vector<SyscallRule> rules_;
};

void refuse_privileged_calls(RuleTable& table) {
  table.add(fail(EPERM), {SCMP_SYS(mount), SCMP_SYS(umount2), SCMP_SYS(pivot_root), SCMP_SYS(chroot), SYS_open_tree,
                          SYS_move_mount, SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_fspick, SYS_mount_setattr,
                          syscall_number::open_tree_attr, SCMP_SYS(setns), SCMP_SYS(open_by_handle_at)});
  table.add(fail(EPERM), {SCMP_SYS(bpf), SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd), SCMP_SYS(fanotify_init),
                          SCMP_SYS(add_key), SCMP_SYS(request_key), SCMP_SYS(keyctl), SCMP_SYS(syslog)});
  // These need a capability that is gone, but a second lock costs nothing.
  table.add(fail(EPERM), {SCMP_SYS(init_module), SCMP_SYS(finit_module), SCMP_SYS(delete_module), SCMP_SYS(kexec_load),
                          SCMP_SYS(kexec_file_load), SCMP_SYS(reboot), SCMP_SYS(swapon), SCMP_SYS(swapoff),
                          SCMP_SYS(acct), SCMP_SYS(quotactl), SYS_quotactl_fd, SCMP_SYS(iopl), SCMP_SYS(ioperm),
                          SCMP_SYS(vhangup), SCMP_SYS(uselib)});
  // ENOSYS makes callers fall back to calls that a filter can see into.
  table.add(fail(ENOSYS), {SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register, SYS_clone3, SCMP_SYS(mq_open),
                           SCMP_SYS(mq_unlink)});
  for (const uint64_t space :
       {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP}) {
    table.add(fail(EPERM), {SCMP_SYS(clone), SCMP_SYS(unshare)}, {has(0, space)});
  }
  table.add(fail(EPERM), {SCMP_SYS(unshare)}, {has(0, CLONE_NEWTIME)});
  table.add_each(fail(EPERM), SCMP_SYS(ioctl), 1, {TIOCSTI, TIOCLINUX, TIOCCONS, TIOCSETD});
  // These change a file system through a descriptor that is open only for reading.
  constexpr uint64_t ext4_set_version = _IOW('f', 4, long);
  table.add_each(fail(EPERM), SCMP_SYS(ioctl), 1,
                 {FS_IOC_SETVERSION, ext4_set_version, FS_IOC_ENABLE_VERITY, FS_IOC_SET_ENCRYPTION_POLICY,
                  FS_IOC_ADD_ENCRYPTION_KEY, FS_IOC_REMOVE_ENCRYPTION_KEY, BTRFS_IOC_SNAP_CREATE,
                  BTRFS_IOC_SNAP_CREATE_V2, BTRFS_IOC_SUBVOL_CREATE, BTRFS_IOC_SUBVOL_CREATE_V2, BTRFS_IOC_SNAP_DESTROY,
                  BTRFS_IOC_SNAP_DESTROY_V2, BTRFS_IOC_SUBVOL_SETFLAGS, BTRFS_IOC_SET_RECEIVED_SUBVOL});
  // A lease or a delegation stalls whoever opens or changes the file outside.
  table.add_each(fail(EACCES), SCMP_SYS(fcntl), 1, {F_SETLEASE, set_delegation});
}

void refuse_features(RuleTable& table) {
  if (table.with(trait::no_ipc)) {
    table.add(fail(EPERM), {SCMP_SYS(shmget), SCMP_SYS(shmat), SCMP_SYS(shmctl), SCMP_SYS(semget), SCMP_SYS(semop),
                            SCMP_SYS(semtimedop), SCMP_SYS(semctl), SCMP_SYS(msgget), SCMP_SYS(msgsnd),
                            SCMP_SYS(msgrcv), SCMP_SYS(msgctl)});
  }
  if (table.with(trait::no_debug)) {
    table.add(fail(EPERM),
              {SCMP_SYS(ptrace), SCMP_SYS(process_vm_readv), SCMP_SYS(process_vm_writev), SYS_pidfd_getfd});
  }
}

void guard_the_supervisor(RuleTable& table) {
  const auto is_confined = static_cast<uint64_t>(Query::is_confined);
  table.add(fail(0), {SCMP_SYS(prctl)}, {equals(0, query_option), equals(1, is_confined)});
  if (!table.with(trait::supervised)) return;
  // The supervisor could no longer read the caller's arguments.
  table.add(fail(0), {SCMP_SYS(prctl)}, {equals(0, PR_SET_DUMPABLE), equals(1, 0)});
  // Once the supervisor is dead, a new listener could wave the trapped calls through.
  table.add(fail(EBUSY), {SCMP_SYS(seccomp)}, {has(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
  // What the supervisor performs would bypass a ruleset that the command adds.
  table.add(fail(EOPNOTSUPP), {SYS_landlock_create_ruleset, SYS_landlock_add_rule, SYS_landlock_restrict_self},
            {differs(4, own_landlock_call)});
}

// A filter cannot tell a file from a directory, on which the set-group-id bit is ordinary. So chmod may set that one.
void refuse_set_id_files(RuleTable& table) {
  table.add(fail(EPERM), {SCMP_SYS(chmod), SCMP_SYS(fchmod)}, {has(1, S_ISUID)});
  table.add(fail(EPERM), {SCMP_SYS(fchmodat), syscall_number::fchmodat2}, {has(2, S_ISUID)});
  for (const uint64_t bit : {S_ISUID, S_ISGID}) {
    table.add(fail(EACCES), {SCMP_SYS(creat), SCMP_SYS(mknod)}, {has(1, bit)});
    table.add(fail(EACCES), {SCMP_SYS(mknodat)}, {has(2, bit)});
    for (const uint64_t creates : {O_CREAT, O_TMPFILE}) {
      table.add(fail(EACCES), {SCMP_SYS(open)}, {masked(1, creates | O_PATH, creates), has(2, bit)});
      table.add(fail(EACCES), {SCMP_SYS(openat)}, {masked(2, creates | O_PATH, creates), has(3, bit)});
    }
  }
}

void guard_files(RuleTable& table) {
  if (table.with(trait::no_truncation)) {
    table.add(fail(EACCES), {SCMP_SYS(truncate)});
    table.add_opens(fail(EACCES), O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC);
  }
  if (!table.with(trait::trap_changes)) {
    // Access mode 3 needs no grant and still serves ioctls, and openat2 hides its mode behind a pointer.
    table.add_opens(fail(EACCES), O_ACCMODE, O_ACCMODE);
    table.add(fail(ENOSYS), {SYS_openat2});
    refuse_set_id_files(table);
    return;
  }
  // So new that every caller still falls back to the calls that are trapped.
  table.add(fail(ENOSYS), {syscall_number::setxattrat, syscall_number::removexattrat, syscall_number::file_setattr});
}

void refuse_sockets_without_a_supervisor(RuleTable& table) {
  const int socket = SCMP_SYS(socket);
  const uint32_t unsupported = fail(EAFNOSUPPORT);
  table.add(unsupported, {socket}, {exceeds(0, AF_NETLINK)});
  for (uint64_t family = 0; family < AF_NETLINK; ++family) {
    const bool is_known = family == AF_UNIX || family == AF_INET || family == AF_INET6;
    const Traits refusal = family == AF_UNIX ? trait::no_unix_sockets : trait::no_ip_sockets;
    if (!is_known || table.with(refusal)) table.add(unsupported, {socket}, {exactly(0, family)});
  }
  ArgumentTests netlink{exactly(0, AF_NETLINK)};
  if (!table.with(trait::no_netlink)) netlink.push_back(differs(2, NETLINK_ROUTE));
  table.add(unsupported, {socket}, netlink);
  table.add(unsupported, {SCMP_SYS(socketpair)}, {differs(0, AF_UNIX)});
  // A datagram or raw pair can still send to any address.
  if (table.with(trait::no_unix_sockets)) table.add(unsupported, {SCMP_SYS(socketpair)}, {masked(1, 0xe, SOCK_DGRAM)});
}

void guard_the_network(RuleTable& table) {
  if (!table.with(trait::offline)) return;
  // Fast Open connects with no call to connect, or long after it.
  table.add(fail(EOPNOTSUPP), {SCMP_SYS(sendto), SCMP_SYS(sendmmsg)}, {has(3, MSG_FASTOPEN)});
  table.add(fail(EOPNOTSUPP), {SCMP_SYS(sendmsg)}, {has(2, MSG_FASTOPEN)});
  const int set = SCMP_SYS(setsockopt);
  table.add_each(fail(EOPNOTSUPP), set, 2, {TCP_FASTOPEN_CONNECT}, {equals(1, IPPROTO_TCP)});
  // Joining a group makes the kernel announce it on a real interface.
  table.add_each(fail(ENODEV), set, 2,
                 {IP_ADD_MEMBERSHIP, IP_ADD_SOURCE_MEMBERSHIP, MCAST_JOIN_GROUP, MCAST_JOIN_SOURCE_GROUP},
                 {equals(1, IPPROTO_IP)});
  table.add_each(fail(ENODEV), set, 2, {IPV6_ADD_MEMBERSHIP, MCAST_JOIN_GROUP, MCAST_JOIN_SOURCE_GROUP},
                 {equals(1, IPPROTO_IPV6)});
}

void guard_signals(RuleTable& table) {
  if (table.with(trait::trap_signals)) {
    // These name the receiver behind a pointer.
    table.add_each(fail(EPERM), SCMP_SYS(fcntl), 1, {F_SETOWN_EX});
    table.add_each(fail(EPERM), SCMP_SYS(ioctl), 1, {FIOSETOWN, SIOCSPGRP});
  }
  if (!table.with(trait::no_group_signals)) return;
  table.add_each(fail(EPERM), SCMP_SYS(kill), 0, {0});
  table.add(fail(ENOSYS), {SYS_pidfd_send_signal});
  // On a terminal this alone makes input signal the whole foreground group.
  table.add_each(fail(EPERM), SCMP_SYS(fcntl), 1, {F_SETFL}, {has(2, O_ASYNC)});
  table.add_each(fail(EPERM), SCMP_SYS(ioctl), 1, {FIOASYNC});
}

void guard_other_processes(RuleTable& table) {
  // A group or a user takes in processes outside, even from a pid namespace.
  table.add_each(fail(EPERM), SCMP_SYS(setpriority), 0, {PRIO_PGRP, PRIO_USER});
  table.add_each(fail(EPERM), SCMP_SYS(ioprio_set), 0, {ioprio::of_group, ioprio::of_user});
  if (table.with(trait::no_other_pids)) {
    const uint32_t action = fail(EPERM);
    table.add(action, {SCMP_SYS(setpriority)}, {equals(0, PRIO_PROCESS), differs(1, 0)});
    table.add(action, {SCMP_SYS(ioprio_set)}, {equals(0, ioprio::of_process), differs(1, 0)});
    table.add(action, {SCMP_SYS(prlimit64)}, {differs(0, 0), differs(2, 0)});
    table.add(
        action,
        {SCMP_SYS(sched_setaffinity), SCMP_SYS(sched_setscheduler), SCMP_SYS(sched_setparam), SCMP_SYS(sched_setattr)},
        {differs(0, 0)});
  }
}

}  // namespace

std::vector<SyscallRule> syscall_rules(Traits traits) {
  RuleTable table(traits);
  refuse_privileged_calls(table);
  refuse_features(table);
  guard_the_supervisor(table);
  guard_files(table);
  if (!table.with(trait::supervised)) refuse_sockets_without_a_supervisor(table);
  guard_the_network(table);
  guard_signals(table);
  guard_other_processes(table);
  for (const TrappedCall& call : trapped_calls(traits)) table.add(SCMP_ACT_NOTIFY, {call.number}, call.tests);
  return std::move(table).rules();
}

std::vector<SyscallRule> subtree_syscall_rules(Traits refused, Traits relayed) {
  RuleTable table(refused);
  // That limit is how the supervisor knows the subtree.
  table.add(fail(EPERM), {SCMP_SYS(setrlimit)}, {equals(0, RLIMIT_LOCKS)});
  table.add(fail(EPERM), {SCMP_SYS(prlimit64)}, {equals(1, RLIMIT_LOCKS), differs(2, 0)});
  refuse_features(table);
  guard_the_network(table);
  for (const TrappedCall& call : relayable_calls(relayed)) table.add(SCMP_ACT_TRACE(0), {call.number}, call.tests);
  return std::move(table).rules();
}

std::vector<NumberRange> reviewed_syscalls() {
  constexpr NumberRange common{SYS_pidfd_send_signal, syscall_number::file_setattr};
#ifdef __x86_64__
  constexpr uint32_t uprobe = 336;
  return {{0, uprobe}, common};
#else
  return {{0, SYS_kexec_file_load}, common};
#endif
}

}  // namespace sbx
