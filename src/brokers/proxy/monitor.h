#pragma once

#include <poll.h>

#include <map>
#include <memory>

#include "base/channel.h"
#include "brokers/proxy/task.h"
#include "protocol/proxy.h"
#include "rules/decide.h"

namespace sbx::proxy {

// The monitor, as the proxy sees it.
class Monitor {
 public:
  Monitor(Executor executor, const Channel& channel) : executor_(std::move(executor)), channel_(&channel) {}

  void report(const Denial& denial) const { send(ToMonitor::denial, wire::encode(denial)); }

  // Connections that wait for the same target share one question.
  Task<bool> ask(std::string target) {
    std::shared_ptr<Question>& open = questions_[target];
    if (!open) {
      open = std::make_shared<Question>(executor_);
      send(ToMonitor::domain_question, target);
    }
    const std::shared_ptr<Question> question = open;
    co_await question->answered.wait();
    co_return question->allowed;
  }

  void hear(const Answer& answer) {
    const auto found = questions_.find(answer.target);
    if (found == questions_.end()) return;
    found->second->allowed = answer.allowed;
    found->second->answered.announce();
    questions_.erase(found);
  }

 private:
  struct Question {
    explicit Question(const Executor& executor) : answered(executor) {}
    Event answered;
    bool allowed = false;
  };

  // Waits for room, so that no denial is lost. The monitor never waits in turn.
  void send(ToMonitor kind, const std::string& body) const {
    pollfd room{channel_->get(), POLLOUT, 0};
    while (!channel_->send(kind, body) && errno == EAGAIN) ::poll(&room, 1, -1);
  }

  Executor executor_;
  const Channel* channel_;
  std::map<std::string, std::shared_ptr<Question>> questions_;
};

}  // namespace sbx::proxy
