#include "rules/trapped_calls.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/kernel.h"
#include "base/query.h"

namespace sbx {
namespace {

using argument::differs, argument::equals, argument::exceeds, argument::has, argument::masked;

struct Traps {
  Traits traits;
  std::vector<TrappedCall> rows;

  [[nodiscard]] bool with(Traits any) const { return (traits & any) != 0; }

  void add(Handler handler, std::initializer_list<int> numbers, const ArgumentTests& tests = {}) {
    for (const int number : numbers) {
      if (number >= 0) rows.push_back({number, handler, tests});
    }
  }

  // O_PATH overrides every other flag, and what is done with such a descriptor is judged then.
  void add_opens(uint64_t flags) {
    add(Handler::open_file, {SBX_OLD_CALL(open)}, {masked(1, flags | O_PATH, flags)});
    add(Handler::open_file, {SYS_openat}, {masked(2, flags | O_PATH, flags)});
  }
};

void trap_file_calls(Traps& traps) {
  if (!traps.with(trait::trap_reads)) {
    for (const uint64_t flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) traps.add_opens(flag);
    if (traps.with(trait::trap_listings)) traps.add_opens(O_DIRECTORY);
  }
  traps.add(Handler::open_file, {SBX_OLD_CALL(creat), SYS_openat2});
  traps.add(Handler::make_directory, {SBX_OLD_CALL(mkdir), SYS_mkdirat});
  traps.add(Handler::make_node, {SBX_OLD_CALL(mknod), SYS_mknodat});
  traps.add(Handler::make_symlink, {SBX_OLD_CALL(symlink), SYS_symlinkat});
  traps.add(Handler::make_link, {SBX_OLD_CALL(link), SYS_linkat});
  traps.add(Handler::remove_entry, {SBX_OLD_CALL(unlink), SBX_OLD_CALL(rmdir), SYS_unlinkat});
  traps.add(Handler::rename_entry, {SBX_OLD_CALL(rename), SYS_renameat, SYS_renameat2});
  traps.add(Handler::change_mode, {SBX_OLD_CALL(chmod), SYS_fchmod, SYS_fchmodat, syscall_number::fchmodat2});
  traps.add(Handler::change_owner, {SBX_OLD_CALL(chown), SBX_OLD_CALL(lchown), SYS_fchown, SYS_fchownat});
  traps.add(Handler::change_times, {SBX_OLD_CALL(utime), SBX_OLD_CALL(utimes), SBX_OLD_CALL(futimesat), SYS_utimensat});
  traps.add(Handler::change_size, {SYS_truncate});
  traps.add(Handler::change_attribute,
            {SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr});
  traps.add(Handler::change_flags, {SYS_ioctl}, {equals(1, FS_IOC_SETFLAGS)});
  traps.add(Handler::change_flags, {SYS_ioctl}, {equals(1, FS_IOC_FSSETXATTR)});
  traps.add(Handler::open_terminal_peer, {SYS_ioctl}, {equals(1, TIOCGPTPEER)});
  traps.add(Handler::take_lock, {SYS_flock});
  traps.add(Handler::take_lock, {SYS_fcntl}, {equals(1, F_OFD_SETLK)});
  traps.add(Handler::take_lock, {SYS_fcntl}, {equals(1, F_OFD_SETLKW)});
  if (traps.with(trait::trap_listings)) {
    traps.add(Handler::overhear_error, {SYS_write, SYS_writev}, {equals(0, STDERR_FILENO)});
  }
}

void trap_socket_calls(Traps& traps) {
  traps.add(Handler::make_socket, {SYS_socket});
  traps.add(Handler::make_socket_pair, {SYS_socketpair}, {differs(0, AF_UNIX)});
  traps.add(Handler::make_socket_pair, {SYS_socketpair}, {masked(1, 0xe, SOCK_DGRAM)});
  traps.add(Handler::bind_socket, {SYS_bind});
  traps.add(Handler::listen_on_socket, {SYS_listen});
  traps.add(Handler::connect_socket, {SYS_connect});
  // Only to deliver or to explain a datagram. Nothing rests on these: the kernel refuses what could leave the sandbox.
  if (traps.with(trait::offline)) {
    traps.add(Handler::send_datagram, {SYS_sendto}, {masked(3, MSG_FASTOPEN, 0), exceeds(5, sizeof(sockaddr_in) - 1)});
  }
  if (traps.with(trait::trap_datagrams)) {
    const ArgumentTest in_range = masked(0, UINT32_MAX - (datagram_numbers - 1), first_datagram_number);
    traps.add(Handler::send_datagram, {SYS_write, SYS_writev}, {in_range});
    traps.add(Handler::send_datagram, {SYS_sendto, SYS_sendmmsg}, {in_range, masked(3, MSG_FASTOPEN, 0)});
    traps.add(Handler::send_datagram, {SYS_sendmsg}, {in_range, masked(2, MSG_FASTOPEN, 0)});
  }
}

void trap_signals(Traps& traps) {
  if (traps.with(trait::trap_kill | trait::trap_signals)) {
    traps.add(Handler::send_signal, {SYS_kill});
    traps.add(Handler::signal_descriptor, {SYS_pidfd_send_signal});
  }
  if (!traps.with(trait::trap_signals)) return;
  traps.add(Handler::reach_process, {SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo});
  traps.add(Handler::set_signal_owner, {SYS_fcntl}, {equals(1, F_SETOWN)});
  // On a terminal this alone makes input signal the whole foreground group.
  traps.add(Handler::signal_on_input, {SYS_fcntl}, {equals(1, F_SETFL), has(2, O_ASYNC)});
  traps.add(Handler::signal_on_input, {SYS_ioctl}, {equals(1, FIOASYNC)});
}

void trap_process_calls(Traps& traps) {
  for (const Query query :
       {Query::handshake, Query::policy, Query::channel, Query::end_step, Query::shared_socket, Query::supervision,
        Query::new_subtree, Query::enter_subtree, Query::describe_agent, Query::start_command}) {
    traps.add(Handler::answer_query, {SYS_prctl}, {equals(0, query_option), equals(1, static_cast<uint64_t>(query))});
  }
  traps.add(Handler::set_priority, {SYS_setpriority}, {equals(0, PRIO_PROCESS), differs(1, 0)});
  traps.add(Handler::set_priority, {SYS_ioprio_set}, {equals(0, ioprio::of_process), differs(1, 0)});
  traps.add(Handler::reach_process, {SYS_prlimit64}, {differs(0, 0), differs(2, 0)});
  traps.add(Handler::reach_process,
            {SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr}, {differs(0, 0)});
  if (traps.with(trait::trap_ipc)) {
    traps.add(Handler::use_ipc, {SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
                                 SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl});
  }
}

void trap_relayable_calls(Traps& traps) {
  if (traps.with(trait::trap_reads)) traps.add_opens(0);
  if (traps.with(trait::trap_exec)) traps.add(Handler::start_program, {SYS_execve, SYS_execveat});
  if (traps.with(trait::trap_forks)) {
    constexpr uint64_t not_a_plain_fork = CLONE_THREAD | CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET |
                                          CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
    traps.add(Handler::start_process, {SBX_OLD_CALL(fork), SBX_OLD_CALL(vfork)});
    traps.add(Handler::start_process, {SYS_clone}, {masked(0, not_a_plain_fork, 0)});
    traps.add(Handler::handle_children, {SYS_rt_sigaction}, {equals(0, SIGCHLD), differs(1, 0)});
  }
}

}  // namespace

std::vector<TrappedCall> relayable_calls(Traits traits) {
  Traps traps{traits};
  trap_relayable_calls(traps);
  return std::move(traps.rows);
}

std::vector<TrappedCall> trapped_calls(Traits traits) {
  Traps traps{traits};
  if (!traps.with(trait::supervised)) return {};
  if (traps.with(trait::trap_changes)) trap_file_calls(traps);
  trap_socket_calls(traps);
  trap_signals(traps);
  trap_process_calls(traps);
  const Traits possible = traps.with(trait::trap_changes) ? relayable_traps : relayable_traps & ~trait::trap_reads;
  for (TrappedCall& row : relayable_calls(possible & traits)) traps.rows.push_back(std::move(row));
  for (TrappedCall& row : relayable_calls(possible & ~traits)) {
    row.tests.push_back(argument::exactly(relay_argument, relay_mark));
    traps.rows.push_back(std::move(row));
  }
  return std::move(traps.rows);
}

}  // namespace sbx
