#include "monitor/approval/approvals.h"

#include <sys/wait.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/query.h"
#include "monitor/approval/approval_socket.h"
#include "monitor/approval/approver_program.h"
#include "monitor/approval/changed_files.h"
#include "monitor/approval/outside.h"
#include "monitor/approval/shared_terminal.h"

namespace sbx {
namespace {

constexpr int refusals_before_quiet = 5;
constexpr const char* nobody_to_ask = "nobody is there to ask; a person can run `sbx approve` in another terminal";

}  // namespace

Approvals::~Approvals() {
  if (helper_ != 0) withdraw(queue_.front().ticket);
}

// The queue needs no bound of its own: visitors and the proxy's connections have theirs.
Approvals::Ticket Approvals::ask(Question question, Callback callback) {
  question.workspace = policy_.files.workspace;
  question.may_save = offers_saving_ && !question.grants.empty();
  // What is remembered does not wait behind a question to a person.
  if (is_remembered(question)) {
    loop_.after({}, [this, asked = std::move(question), tell = std::move(callback)] {
      const Response remembered{Answer::always, "", "answered before"};
      if (asked.kind != QuestionKind::domain) log(asked, remembered);
      tell(remembered);
    });
    return ++last_ticket_;
  }
  queue_.push_back({++last_ticket_, std::move(question), std::move(callback)});
  advance_soon();
  return last_ticket_;
}

void Approvals::withdraw(Ticket ticket) {
  const auto found = std::ranges::find(queue_, ticket, &Waiting::ticket);
  if (found == queue_.end()) return;
  if (helper_ == 0 || found != queue_.begin()) {
    queue_.erase(found);
    return;
  }
  found->callback = [](const Response&) {};
  settle({Answer::no, "sandbox", "the question was withdrawn"});
}

void Approvals::leave_terminal() {
  prompts_.has_terminal = false;
  if (may_have_stopped_sandbox()) settle({.remark = "the command has ended"});
}

bool Approvals::is_remembered(const Question& question) const {
  const std::string subject = subject_of(question);
  if (always_.contains(subject)) return true;
  return !prompts_.shared_answers.empty() &&
         contains(split(read_file(AT_FDCWD, prompts_.shared_answers, 64 << 20).value_or({}), '\n'), subject);
}

void Approvals::remember(const Question& question) {
  if (is_remembered(question)) return;
  const std::string& subject = *always_.insert(subject_of(question)).first;
  if (const Result<Fd> shared = open_at(AT_FDCWD, prompts_.shared_answers, O_WRONLY | O_APPEND)) {
    std::ignore = write_all(shared->get(), subject + '\n');
  }
}

void Approvals::advance_soon() {
  loop_.after({}, [this] { advance(); });
}

void Approvals::advance() {
  if (helper_ != 0 || queue_.empty()) return;
  const Question& question = queue_.front().question;
  std::optional<Response> response = answer_unasked(question);
  if (!response) response = start_helper(question);
  if (response) settle(*response);
}

std::optional<Response> Approvals::answer_unasked(const Question& question) {
  if (policy_.approval.ask == Ask::never) return Response{.remark = "the approval policy is never"};
  if (is_remembered(question)) return Response{Answer::always, "", "answered before"};
  if (is_confined()) return Response{.remark = "nothing inside a sandbox can answer"};
  if (EventLoop::Clock::now() < refusals_[question.kind].quiet_until) {
    return Response{.remark = "too many requests in a row were refused, so nobody is asked for a while"};
  }
  return std::nullopt;
}

// Nothing if it has started.
std::optional<Response> Approvals::start_helper(const Question& question) {
  const bool has_program = !policy_.approval.command.empty();
  const bool wants_terminal = prompts_.has_terminal && !has_program && question.kind != QuestionKind::domain;
  const Fd terminal = wants_terminal ? shared_terminal(supervisor_pid_) : Fd();
  if (!has_program && !terminal && !approval_socket_may_be_open(policy_.places.state))
    return Response{.remark = nobody_to_ask};

  std::pair<Channel, Channel> ends = Channel::make_pair();
  const Channel& monitor = ends.second;
  const Result<pid_t> helper = fork_helper({monitor.get(), terminal.get()}, [&] {
    monitor.send(0, wire::encode(find_answer(question, terminal.get(), monitor.get())));
  });
  if (!helper) return Response{.remark = "cannot ask: " + error_text(helper.error().code)};
  helper_ = *helper;
  helper_has_terminal_ = static_cast<bool>(terminal);
  to_helper_ = std::move(ends.first);
  loop_.watch(to_helper_.get(), [this] {
    const std::optional<Message> message = to_helper_.receive();
    settle(message ? wire::decode<Response>(message->body) : Response{.remark = "asking failed"});
  });
  return std::nullopt;
}

// In the helper.
Response Approvals::find_answer(Question question, int terminal, int monitor) const {
  if (question.kind == QuestionKind::escalate || question.may_leave) name_changed_files(question, policy_);
  const Deadline deadline(monitor, Deadline::Clock::now() + std::chrono::milliseconds(policy_.approval.timeout_ms));
  if (!policy_.approval.command.empty()) {
    return ask_program(question, policy_.approval.command, trusted_environment(policy_, outside_), deadline);
  }
  if (std::optional<Response> response = ask_through_socket(question, policy_.places.state, deadline)) return *response;
  return terminal >= 0 ? ask_at_terminal(question, terminal, supervisor_pid_, deadline)
                       : Response{.remark = nobody_to_ask};
}

// It gives the terminal back and lets the sandbox go on before it exits.
void Approvals::end_helper() {
  if (helper_ == 0) return;
  loop_.forget(to_helper_.get());
  to_helper_.close();
  TEMP_FAILURE_RETRY(::waitpid(std::exchange(helper_, 0), nullptr, 0));
}

void Approvals::settle(const Response& response) {
  end_helper();
  const Waiting settled = std::move(queue_.front());
  queue_.pop_front();
  const Question& question = settled.question;
  // For an access, the asker adds a grant instead, which can be revoked.
  if (response.answer == Answer::always && question.kind != QuestionKind::access) remember(question);
  if (!response.by.empty()) {
    Refusals& refusals = refusals_[question.kind];
    refusals.in_a_row = response.is_yes() ? 0 : refusals.in_a_row + 1;
    if (const int excess = refusals.in_a_row - refusals_before_quiet; excess >= 0) {
      refusals.quiet_until = EventLoop::Clock::now() + std::chrono::minutes(1 << std::min(excess, 6));
    }
  }
  // A host that nobody was asked about is in the log as a denial.
  if (question.kind != QuestionKind::domain || !response.by.empty()) log(question, response);
  if (!queue_.empty()) advance_soon();
  settled.callback(response);
}

void Approvals::log(const Question& question, const Response& response) {
  const auto make_entry = [&] {
    return log_.entry("approval", {{"kind", name_of(question.kind)},
                                   {"argv", log_.clean(question.argv)},
                                   {"cwd", log_.clean(question.cwd)},
                                   {"reason", log_.clean(question.reason)},
                                   {"domain", log_.clean(question.domain)},
                                   {"operation", question.operation},
                                   {"target", log_.clean(question.target)},
                                   {"grants", log_.clean(question.grants)},
                                   {"answer", name_of(response.answer)},
                                   {"by", response.by},
                                   {"remark", log_.clean(response.remark)}});
  };
  if (response.by.empty()) return log_.write_within_bound(make_entry);
  log_.write(make_entry());
}

Response ask_and_wait(Question question, const Policy& policy, const Environment& outside,
                      const PromptSettings& prompts) {
  EventLoop loop;
  Log log(policy, outside);
  Approvals approvals(policy, outside, loop, log);
  approvals.prompt_with(prompts);
  std::optional<Response> response;
  approvals.ask(std::move(question), [&](const Response& given) { response = given; });
  while (!response) loop.run_once();
  return *response;
}

}  // namespace sbx
