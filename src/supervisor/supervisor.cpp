#include "supervisor/supervisor.h"

#include <sched.h>

#include <algorithm>

#include "base/heartbeat.h"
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
constexpr std::chrono::milliseconds little_patience{5};

}  // namespace

void Supervisor::serve(Fd listener) {
  listener_ = std::move(listener);
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  most_descriptors_ = limit.rlim_cur;
  if (most_descriptors_ < fewest_descriptors) {
    throw Failure("cannot start the supervisor, which needs " + std::to_string(fewest_descriptors) +
                  " descriptors: " + too_many_descriptors);
  }
  const unsigned threads = most_threads();
  callers_.resize(std::max(16U, 4 * threads));
  workers_.emplace(listener_.get(), threads,
                   [this](seccomp_notif& notice, Workers::Callers callers) { answer(notice, callers); });
  if (!workers_->start_thread()) {
    throw Failure(std::string("cannot start the supervisor's thread: ") + too_many_processes);
  }
}

// One for each core, and one to receive. A call that a signal can restart needs calls to be answered in order, and
// threads keep each other away with the locks in the state folder.
unsigned Supervisor::most_threads() const {
  if (manner_ == Call::Manner::careful || !sandbox_.resources.state) return 1;
  constexpr rlim_t at_most = 32, descriptors_for_each = 128;
  cpu_set_t cores;
  const rlim_t wanted = ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) + 1 : at_most;
  return std::clamp<rlim_t>(std::min(wanted, most_descriptors_ / descriptors_for_each), 1, at_most);
}

void Supervisor::answer(seccomp_notif& notice, Workers::Callers callers) {
  const TrappedCall* const trap = find_trap(traps_, notice.data);
  modernize(notice.data);
  const bool may_share =
      callers == Workers::Callers::several && trap != nullptr && may_run_beside_others(trap->handler);
  if (!may_share || !answer_beside_others(notice, trap->handler)) answer_alone(notice, trap);
}

// False if nothing has been done, and the call must run alone.
bool Supervisor::answer_beside_others(const seccomp_notif& notice, Handler handler) {
  std::optional<SharedTurn> turn(std::in_place, busy_);
  std::shared_ptr<ThreadFiles> files = callers_.take(static_cast<pid_t>(notice.pid));
  Call call(listener_.get(), notice, files);
  std::optional<Reply> reply = handle_beside_others(call, handler);
  Locks::release();
  callers_.put_back(std::move(files));
  if (!reply) return false;
  const bool is_plain = !reply->denial && reply->signal == 0 && reply->kind != Reply::Kind::later;
  // With a file the turn lasts until the supervisor's copy is closed, since a lock or an exec may count on that.
  if (!is_plain || !reply->file) turn.reset();
  if (is_plain) {
    call.answer(*reply);
    return true;
  }
  const std::scoped_lock lock(busy_);
  std::ignore = sandbox_.subtrees.switch_to_caller(call.thread());
  deliver(call, *reply);
  return true;
}

std::optional<Reply> Supervisor::handle_beside_others(Call& call, Handler handler) try {
  if (is_short_of_descriptors() || inbox_.has_news()) return std::nullopt;
  if (has_git_files_to_land(sandbox_) || !sandbox_.subtrees.switch_to_caller(call.thread())) return std::nullopt;
  call.belongs_to(sandbox_.subtree());
  return dispatch(handler, call, sandbox_);
} catch (const SharedTurn::MustBeAlone&) {
  return std::nullopt;
} catch (const std::exception&) {
  return Errno{ENOMEM};
}

void Supervisor::answer_alone(const seccomp_notif& notice, const TrappedCall* trap) {
  const std::scoped_lock lock(busy_);
  std::shared_ptr<ThreadFiles> files = callers_.take(static_cast<pid_t>(notice.pid));
  Call call(listener_.get(), notice, files);
  Reply reply = handle(call, trap);
  Locks::release();
  callers_.put_back(std::move(files));
  deliver(call, reply);
}

void Supervisor::deliver(Call& call, Reply& reply) {
  if (reply.denial) sandbox_.denials.report(*std::exchange(reply.denial, {}), call.thread());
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
    inbox_.adopt(sandbox_);
    land_git_files(sandbox_, GitFiles::Which::closed);
    if (!sandbox_.subtrees.switch_to_caller(call.thread())) return Errno{ENOSYS};  // as if its supervisor had died
    call.belongs_to(sandbox_.subtree());
    return parked_calls_.park(call, trap->handler, dispatch(trap->handler, call, sandbox_));
  } catch (const std::exception&) {
    if (only_looks) return Reply::proceed(Because::nothing_rests_on_it);
    return Errno{ENOMEM};  // only running out of memory or descriptors throws
  }
}

bool Supervisor::is_short_of_descriptors() {
  if (unchecked_calls_++ < most_descriptors_ / 16) return false;  // a call leaves only a few behind
  // The lowest free number is always given out, so those past the middle are in use only when half of all are.
  constexpr int widest_gap = 16;
  const int middle = static_cast<int>(most_descriptors_ / 2);
  for (int number = middle; number < middle + widest_gap; ++number) {
    if (::fcntl(number, F_GETFD) >= 0) return true;
  }
  unchecked_calls_ = 0;
  return false;
}

// Calls can make the supervisor hold descriptors, and without any the supervisor could not find the tree to end it.
bool Supervisor::has_spare_descriptors() {
  if (!is_short_of_descriptors()) return true;
  callers_.clear();
  sandbox_.sockets.sweep();
  return !is_short_of_descriptors();
}

void Supervisor::tidy() {
  const std::unique_lock lock(busy_, little_patience);
  if (!lock) return;
  if (sandbox_.sockets.holds_any()) {
    const Heartbeat heartbeat(longest_close);
    sandbox_.sockets.sweep();
  }
  inbox_.adopt(sandbox_);
  parked_calls_.tidy();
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
