#include "base/query.h"
#include "cli/subcommands.h"
#include "monitor/approval/approval_socket.h"
#include "monitor/approval/prompt.h"
#include "profile/options.h"
#include "profile/places.h"

namespace sbx::cli {
namespace {

// An answer that was meant for a withdrawn question must not land on the next.
constexpr std::chrono::milliseconds pause_after_withdrawal{2000};

// For a script's answers. A byte at a time, so that the next answer stays where it is.
std::optional<Answer> read_from_script(const Question& question, const Deadline& deadline) {
  constexpr size_t longest = 256;
  print(question_text(question) + '\n');
  std::string line;
  char letter = 0;
  while (letter != '\n') {
    if (!deadline.wait_for(STDIN_FILENO)) return std::nullopt;
    if (::read(STDIN_FILENO, &letter, 1) != 1) break;
    if (line.size() <= longest) line += letter;
  }
  if (line.empty()) return std::nullopt;
  return line.size() > longest ? Answer::no : read_answer(line, question);
}

}  // namespace

int approve(const Options& options) {
  if (!options.operands.empty()) throw Failure("approve takes no arguments");
  if (is_confined()) throw Failure("nothing inside a sandbox can answer", "run sbx approve in another terminal");

  const bool is_person = ::isatty(STDIN_FILENO) == 1;
  const ApprovalSocket socket(find_places(own_environment()).state);
  print(is_person ? "Waiting for questions. Ctrl-C ends this.\n" : "Waiting for questions.\n");
  Deadline::Clock::time_point calm_from;
  while (true) {
    const std::optional<ApprovalSocket::Caller> caller = socket.next();
    if (!caller) continue;
    const Deadline deadline(caller->channel.get(), Deadline::Clock::time_point::max());
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(std::max(calm_from - Deadline::Clock::now(), {}));
    const std::optional<Answer> answer = is_person ? prompt(caller->question, STDIN_FILENO, deadline, pause)
                                                   : read_from_script(caller->question, deadline);
    if (answer) {
      caller->tell(*answer);
      print("Answered " + std::string(name_of(*answer)) + ".\n");
    } else if (deadline.is_over()) {
      print("The question was withdrawn.\n");
      calm_from = Deadline::Clock::now() + pause_after_withdrawal;
    } else {
      caller->tell(Answer::no);
      return 0;  // the input has ended
    }
  }
}

}  // namespace sbx::cli
