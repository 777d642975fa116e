#include "supervisor/live/parked_calls.h"

#include <poll.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "supervisor/handlers.h"

namespace sbx {
namespace {

constexpr int most_questions_for_one_call = 3;
constexpr std::chrono::seconds time_to_complete_change{10};

bool sets_metadata(Handler handler) {
  return contains(
      std::array{Handler::change_mode, Handler::change_owner, Handler::change_times, Handler::change_attribute},
      handler);
}

bool has_pending(const Call& call, std::initializer_list<int> signals) {
  const std::string status = read_file(AT_FDCWD, process_path(call.thread(), "status"), 1 << 20).value_or({});
  const auto set = [&](std::string_view key) {
    return parse_number<uint64_t>(proc_field(status, key), 16).value_or(0);
  };
  const uint64_t pending = (set("SigPnd") | set("ShdPnd")) & ~set("SigBlk");
  return std::ranges::any_of(signals, [&](int signal) { return ((pending >> (signal - 1)) & 1U) != 0; });
}

bool has_ended(pid_t thread) { return process_info(thread).value_or(ProcessInfo{'Z'}).state == 'Z'; }

// A nested sbx looks around the home to build its policy, and does without what it cannot read.
bool is_sbx_itself(const Call& call, const std::string& installation) {
  const std::string program = read_link(AT_FDCWD, process_path(call.thread(), "exe")).value_or({});
  return program == child_path(installation, "bin/sbx") || program == child_path(installation, "bin/sbx-shell");
}

std::string caller_of(const Call& call) {
  constexpr size_t longest = 200;
  const Result<Fd> file = open_at(AT_FDCWD, process_path(call.thread(), "cmdline"), O_RDONLY);
  std::string words(longest, '\0');
  words.resize(std::max<ssize_t>(file ? ::read(file->get(), words.data(), words.size()) : 0, 0));
  std::ranges::replace(words, '\0', ' ');
  return words.substr(0, words.find_last_not_of(' ') + 1);
}

// BlockingCalls interrupts the waiting thread, which must not break off a change that has begun.
class Uninterrupted {
 public:
  Uninterrupted() {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

struct ParkedCalls::Question {
  AccessQuery query;
  Channel channel;
  std::mutex listener;  // the thread of a restarted call may come before the first has left
};

struct ParkedCalls::Parked {
  Call call;
  Handler handler;
  Reply refusal;
  std::shared_ptr<Question> question;
  int questions_left = most_questions_for_one_call;
};

// Any other error is one that programs get around, as they copy a file that cannot be linked.
bool ParkedCalls::is_worth_asking(Handler handler, const Reply& reply) const {
  return reply.denial && sandbox_.policy().approval.ask == Ask::live && !sandbox_.subtree().is_nested() &&
         contains(std::array{EACCES, ECONNREFUSED, ENETUNREACH}, -reply.value) && !reply.is_final &&
         handler != Handler::send_datagram && !reply.denial->allow_with.empty() &&
         reply.denial->subject != Denial::Subject::probe;
}

bool ParkedCalls::completes_last_change(const Parked& parked) const {
  return last_change_ && sets_metadata(parked.handler) && last_change_->process == parked.call.process() &&
         contains(last_change_->approved.paths, parked.refusal.denial->target);
}

Reply ParkedCalls::park(Call& call, Handler handler, Reply reply) {
  if (!is_worth_asking(handler, reply)) return reply;
  if (handler == Handler::open_file && !reply.change && is_sbx_itself(call, sandbox_.resources.installation))
    return reply;
  call.keep_arguments();
  const auto parked = std::make_shared<Parked>(Parked{call, handler, std::move(reply)});
  if (completes_last_change(*parked)) return handle_again(*parked, &last_change_->wider, &last_change_->approved);
  if (!ask(*parked, {})) return std::move(parked->refusal);
  return Reply::later([this, parked]() -> Reply {
    try {
      Reply last = wait(*parked);
      return last.kind == Reply::Kind::later ? last.work() : std::move(last);
    } catch (const std::exception&) {
      return Errno{ENOMEM};
    }
  });
}

bool ParkedCalls::ask(Parked& parked, const Strings& approved_flags) {
  const Call& call = parked.call;
  AccessQuery query{*parked.refusal.denial, parked.refusal.change.value_or(RefusedChange()),
                    caller_of(call),        call.process(),
                    call.number(),          inbox_.generation()};
  Strings& flags = query.denial.allow_with;
  flags.insert(flags.begin(), approved_flags.begin(), approved_flags.end());
  const bool is_about_socket = parked.handler == Handler::connect_socket || parked.handler == Handler::listen_on_socket;
  if (query.change.paths.empty() && !is_about_socket) query.change.paths = {query.denial.target};

  std::shared_ptr<Question>& question = questions_[call.thread()];
  const auto subject = [](const AccessQuery& one) { return wire::encode(one.denial) + wire::encode(one.change); };
  if (!question || question->query.call != query.call || subject(question->query) != subject(query)) {
    auto [ours, theirs] = Channel::make_pair();
    question.reset();
    if (!sandbox_.monitor.send(ToMonitor::access_question, wire::encode(query), {theirs.get()})) return false;
    question = std::make_shared<Question>();
    question->query = std::move(query);
    question->channel = std::move(ours);
  }
  parked.question = question;
  return true;
}

// On the call's own thread. Like a slow disk, it lets most signals wait: few programs expect EINTR from such a call.
Reply ParkedCalls::wait(Parked& parked) {
  const Call& call = parked.call;
  while (true) {
    const std::shared_ptr<Question> question = parked.question;
    const std::scoped_lock listening(question->listener);
    pollfd news{question->channel.get(), POLLIN, 0};
    const bool is_answered = ::poll(&news, 1, -1) > 0;
    const Uninterrupted uninterrupted;
    const bool gives_up = has_ended(call.thread()) || has_pending(call, {SIGINT, SIGTERM, SIGHUP, SIGQUIT});
    if (!gives_up && (!call.is_waiting() || has_pending(call, {SIGSTOP, SIGTSTP}))) return Errno{EINTR};
    if (!gives_up && !is_answered) continue;

    const std::scoped_lock turn(turns_);
    std::erase_if(questions_, [&](const auto& open) { return open.second == question; });
    if (gives_up) return Errno{EINTR};
    std::optional<Reply> reply = go_on(parked, question->channel.receive().value_or(Message()));
    if (reply) return std::move(*reply);
  }
}

// Nothing if there is a further question.
std::optional<Reply> ParkedCalls::go_on(Parked& parked, Message answer) {
  const AccessQuery asked = parked.question->query;
  std::optional<LaterPolicy> once;
  if (answer.is(AccessAnswer::once)) once = receive_from_deputy(std::move(answer.descriptors.at(0)));
  if (answer.is(AccessAnswer::no)) {
    if (!answer.body.empty()) parked.refusal.denial->rule += " (" + answer.body + ')';
    return finish(parked, std::move(parked.refusal));
  }
  inbox_.adopt(sandbox_);
  Reply reply = once ? handle_again(parked, &*once, &asked.change) : handle_again(parked);
  if (once && reply.value >= 0 && parked.refusal.change && !sets_metadata(parked.handler)) {
    last_change_ = {
        asked.process, {asked.change.paths}, *once, std::chrono::steady_clock::now() + time_to_complete_change};
  }
  if (!is_worth_asking(parked.handler, reply)) return finish(parked, std::move(reply));

  // A move can need a second grant. A call that has come to lead elsewhere gets no second question.
  const bool was_granted = once || answer.is(AccessAnswer::granted);
  const bool is_further_need = contains(asked.change.paths, reply.denial->target) &&
                               reply.denial->allow_with != parked.refusal.denial->allow_with;
  if (was_granted && (!is_further_need || --parked.questions_left == 0)) return finish(parked, std::move(reply));
  parked.refusal = std::move(reply);
  if (ask(parked, once ? wire::decode<Strings>(answer.body) : Strings())) return std::nullopt;
  return finish(parked, std::move(parked.refusal));
}

Reply ParkedCalls::handle_again(Parked& parked, const LaterPolicy* once, const RefusedChange* approved) {
  if (!sandbox_.subtrees.switch_to_caller(parked.call.thread())) return Errno{ENOSYS};
  parked.call.belongs_to(sandbox_.subtree());
  const LaterPolicy standing = once != nullptr ? put_in_force(sandbox_, *once) : LaterPolicy();
  sandbox_.approved = approved;
  Reply reply = Errno{ENOMEM};
  try {
    reply = dispatch(parked.handler, parked.call, sandbox_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only a shortage throws, and the reply says so
  }
  sandbox_.approved = nullptr;
  if (once != nullptr) put_in_force(sandbox_, standing);
  Locks::release();
  return reply;
}

Reply ParkedCalls::finish(const Parked& parked, Reply reply) {
  if (reply.denial && sandbox_.subtrees.switch_to_caller(parked.call.thread())) {
    sandbox_.denials.report(*std::exchange(reply.denial, {}), parked.call.thread());
  }
  reply.may_linger = false;  // this reply is sent out of turn
  return reply;
}

void ParkedCalls::tidy() {
  std::erase_if(questions_, [](const auto& open) { return !open.second || has_ended(open.first); });
  if (last_change_ && last_change_->until < std::chrono::steady_clock::now()) last_change_.reset();
}

}  // namespace sbx
