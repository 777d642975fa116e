#include "supervisor/supervisor.h"

#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <system_error>
#include <thread>

#include "base/heartbeat.h"
#include "base/kernel.h"
#include "base/processes.h"
#include "base/shortage.h"
#include "supervisor/handlers.h"

namespace sbx {
namespace {

constexpr size_t most_undelivered = 64;
constexpr rlim_t fewest_descriptors = 48;
// The supervisor's thread must not wait in the close of a socket that lingers.
constexpr std::chrono::milliseconds longest_close{10};
constexpr std::chrono::milliseconds patience{500};  // for a call that hangs, on a dead network file system say

}  // namespace

void Supervisor::serve(Fd listener) {
  listener_ = std::move(listener);
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  most_descriptors_ = limit.rlim_cur;
  ::ioctl(listener_.get(), seccomp::set_listener_flags, seccomp::sync_wake_up);  // only speed is lost without it
  if (most_descriptors_ < fewest_descriptors) {
    throw Failure("cannot start the supervisor, which needs " + std::to_string(fewest_descriptors) +
                  " descriptors: " + too_many_descriptors);
  }
  try {
    std::thread([this] { answer_all(); }).detach();
  } catch (const std::system_error&) {
    throw Failure(std::string("cannot start the supervisor's thread: ") + too_many_processes);
  }
}

void Supervisor::answer_all() {
  while (true) {
    seccomp_notif notice{};
    if (::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &notice) == 0) {
      answer(notice);
      continue;
    }
    pollfd state{listener_.get(), 0, 0};
    if ((errno != EINTR && errno != ENOENT) || (::poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) != 0)) break;
  }
}

void Supervisor::answer(seccomp_notif& notice) {
  const std::scoped_lock lock(busy_);
  const TrappedCall* const trap = find_trap(traps_, notice.data);
  modernize(notice.data);
  std::shared_ptr<ThreadFiles>& files = threads_.at(notice.pid % threads_.size());
  const auto thread = static_cast<pid_t>(notice.pid);
  if (!files || files->thread() != thread) files = std::make_shared<ThreadFiles>(thread);
  Call call(listener_.get(), notice, files);
  Reply reply = handle(call, trap);
  sandbox_.guard.locks.release();
  if (reply.denial) sandbox_.denials.report(*std::exchange(reply.denial, {}), thread);
  if (reply.kind == Reply::Kind::later) return blocking_calls_.start(call, std::move(reply.work));
  if (call.answer(reply, manner_) || reply.kind == Reply::Kind::proceed || reply.value < 0 ||
      !process_info(call.thread()))
    return;
  // Before Linux 5.19 a signal can restart a call that has already been performed.
  if (undelivered_.size() == most_undelivered) undelivered_.pop_front();
  undelivered_.push_back({std::move(call), std::move(reply)});
}

Reply Supervisor::handle(Call& call, const TrappedCall* trap) {
  const auto earlier =
      std::ranges::find_if(undelivered_, [&](const Undelivered& lost) { return call.repeats(lost.call); });
  if (earlier != undelivered_.end()) {
    Reply reply = std::move(earlier->reply);
    undelivered_.erase(earlier);
    return reply;
  }
  if (trap == nullptr) return Errno{ENOSYS};
  const bool only_looks = trap->handler == Handler::overhear_error;
  if (!only_looks && trap->handler != Handler::remove_entry && !has_spare_descriptors()) {
    return Refusal({.operation = "calls",
                    .target = "to the supervisor",
                    .rule = "it has used up its descriptors; raise ulimit -Hn",
                    .notable = true},
                   ENFILE);
  }
  try {
    land_git_files(sandbox_, GitFiles::Which::closed);
    if (!sandbox_.subtrees.switch_to_caller(call.thread())) return Errno{ENOSYS};  // as if its supervisor had died
    call.belongs_to(sandbox_.subtree());
    return dispatch(trap->handler, call, sandbox_);
  } catch (const std::exception&) {
    if (only_looks) return Reply::proceed(Because::nothing_rests_on_it);
    return Errno{ENOMEM};  // only running out of memory or descriptors throws
  }
}

// Calls can make the supervisor hold descriptors, and without any the supervisor could not find the tree to end it.
bool Supervisor::has_spare_descriptors() {
  if (unchecked_calls_++ < most_descriptors_ / 16) return true;  // a call leaves only a few behind
  // The lowest free number is always given out, so those past the middle are in use only when half of all are.
  const auto has_room = [middle = static_cast<int>(most_descriptors_ / 2)] {
    constexpr int widest_gap = 16;
    for (int number = middle; number < middle + widest_gap; ++number) {
      if (::fcntl(number, F_GETFD) >= 0) return false;
    }
    return true;
  };
  if (!has_room()) {
    threads_ = {};
    sandbox_.sockets.sweep();
    if (!has_room()) return false;
  }
  unchecked_calls_ = 0;
  return true;
}

void Supervisor::tidy() {
  const std::unique_lock lock(busy_, std::try_to_lock);
  if (!lock) return;
  if (sandbox_.sockets.holds_any()) {
    const Heartbeat heartbeat(longest_close);
    sandbox_.sockets.sweep();
  }
  sandbox_.exec.tidy();
  sandbox_.agent.tidy();
  sandbox_.agent_steps.tidy();
  sandbox_.subtrees.tidy();
  land_git_files(sandbox_, GitFiles::Which::closed);
  // A command's denials are shown when it ends, and by then a later git may have brought the files back in line.
  const auto tell = sandbox_.resources.caller == Caller::shell ? Checkouts::Tell::ended : Checkouts::Tell::nothing;
  for (Denial& denial : sandbox_.checkouts.finish(tell)) sandbox_.denials.report(std::move(denial));
  std::erase_if(undelivered_, [](const Undelivered& lost) { return !process_info(lost.call.thread()); });
}

void Supervisor::drop_connected_sockets() {
  const std::unique_lock lock(busy_, patience);
  if (!lock) return;
  const Heartbeat heartbeat(longest_close);
  sandbox_.sockets.drop_connected();
}

void Supervisor::report() {
  const std::unique_lock lock(busy_, patience);
  if (!lock) return;
  land_git_files(sandbox_, GitFiles::Which::all);
  for (Denial& denial : sandbox_.checkouts.finish(Checkouts::Tell::all)) sandbox_.denials.report(std::move(denial));
  sandbox_.journal.end_step(Journaling::Wait::no);
  sandbox_.guard.repositories.report();
}

void Supervisor::clean_up() {
  const std::unique_lock lock(busy_, patience);
  if (!lock) return;
  sandbox_.guard.shared_memory.remove_all();
  sandbox_.ipc.remove_all();
  sandbox_.owned.withdraw();
}

}  // namespace sbx
