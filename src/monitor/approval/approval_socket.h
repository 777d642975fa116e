#pragma once

#include <optional>

#include "base/channel.h"
#include "monitor/approval/deadline.h"
#include "monitor/approval/question.h"

// The socket in the state folder at which `sbx approve` waits. A sandbox cannot normally reach it, and each side
// still makes sure that the other is in none.
namespace sbx {

// Whether that process is in no sandbox but for those around this one.
bool is_no_more_confined(pid_t pid);

// A cheap look, which also says yes to a socket that an ended `sbx approve` left behind.
bool approval_socket_may_be_open(const std::string& state);

// Nothing if nobody is waiting there.
std::optional<Response> ask_through_socket(const Question& question, const std::string& state,
                                           const Deadline& deadline);

class ApprovalSocket {
 public:
  struct Caller {
    Channel channel;  // readable once the question is withdrawn
    Question question;
    void tell(Answer answer) const { channel.send(answer); }
  };

  // Throws Failure, also if another is open.
  explicit ApprovalSocket(const std::string& state);

  // Waits for the next caller. Nothing if it has left, is inside a sandbox, or sent no readable question.
  [[nodiscard]] std::optional<Caller> next() const;

 private:
  Fd lock_, listener_;
};

}  // namespace sbx
