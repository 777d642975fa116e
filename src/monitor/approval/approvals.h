#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "base/channel.h"
#include "base/event_loop.h"
#include "monitor/approval/question.h"
#include "monitor/audit/log.h"

namespace sbx {

// Puts a run's questions to whoever answers, one at a time, and logs each answer. It never blocks the loop.
class Approvals {
 public:
  using Callback = std::function<void(const Response&)>;
  using Ticket = uint64_t;

  Approvals(const Policy& policy, const Environment& outside, EventLoop& loop, Log& log)
      : policy_(policy), outside_(outside), loop_(loop), log_(log) {}
  Approvals(const Approvals&) = delete;
  Approvals& operator=(const Approvals&) = delete;
  ~Approvals();

  void prompt_with(PromptSettings prompts) { prompts_ = std::move(prompts); }
  // A question with grants may then be answered with `save`, which its asker carries out.
  void offer_saving() { offers_saving_ = true; }

  // Calls back once, from the loop. After a withdrawal it may or may not.
  Ticket ask(Question question, Callback callback);
  void withdraw(Ticket ticket);
  // For a request that the policy refuses unasked.
  void log_refusal(const Question& question, const std::string& remark) { log(question, {.remark = remark}); }

  // The sandbox beneath this process shares sbx's terminal, until it is left.
  void share_terminal_with(pid_t supervisor) { supervisor_pid_ = supervisor; }
  void leave_terminal();
  [[nodiscard]] bool may_have_stopped_sandbox() const { return helper_ != 0 && helper_has_terminal_; }
  // The child that is asking, or 0.
  [[nodiscard]] pid_t helper() const { return helper_; }

 private:
  struct Waiting {
    Ticket ticket;
    Question question;
    Callback callback;
  };
  struct Refusals {
    int in_a_row = 0;
    EventLoop::Clock::time_point quiet_until;
  };

  [[nodiscard]] bool is_remembered(const Question& question) const;
  void remember(const Question& question);
  void advance_soon();
  void advance();
  [[nodiscard]] std::optional<Response> answer_unasked(const Question& question);
  [[nodiscard]] std::optional<Response> start_helper(const Question& question);
  [[nodiscard]] Response find_answer(Question question, int terminal, int monitor) const;
  void end_helper();
  void settle(const Response& response);
  void log(const Question& question, const Response& response);

  const Policy& policy_;
  const Environment& outside_;
  EventLoop& loop_;
  Log& log_;
  std::deque<Waiting> queue_;  // while there is a helper, it has the first
  Ticket last_ticket_ = 0;
  std::set<std::string> always_;
  std::map<QuestionKind, Refusals> refusals_;
  pid_t supervisor_pid_ = 0;
  PromptSettings prompts_;
  bool offers_saving_ = false;
  pid_t helper_ = 0;
  bool helper_has_terminal_ = false;
  Channel to_helper_;
};

// For a question before or after a run.
Response ask_and_wait(Question question, const Policy& policy, const Environment& outside,
                      const PromptSettings& prompts = {});

}  // namespace sbx
