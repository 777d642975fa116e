#pragma once

#include <optional>

#include "approval/patience.h"
#include "approval/question.h"
#include "base/channel.h"

// The socket in the state folder at which `sbx approve` waits. A sandbox cannot normally reach it, and each side
// still makes sure that the other is in none.
namespace sbx {

// A cheap look, which a socket that was left behind fools.
bool desk_may_be_open(const std::string& state);

// Nothing if nobody is waiting there.
std::optional<Response> ask_at_desk(const Question& question, const std::string& state, const Patience& patience);

class Desk {
 public:
  struct Caller {
    Channel channel;  // readable once the question is withdrawn
    Question question;
    void tell(Answer answer) const { channel.send(answer); }
  };

  // Throws Failure, also if another is open.
  explicit Desk(const std::string& state);

  // Waits for the next caller. Nothing if it has left, or is not to be heard.
  [[nodiscard]] std::optional<Caller> next() const;

 private:
  Fd lock_, listener_;
};

}  // namespace sbx
