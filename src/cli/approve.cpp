#include <array>
#include <ctime>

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
  return line.size() > longest ? Answer::no : read_typed_answer(line, question);
}

// Somebody who comes back to the terminal can then tell what happened when.
void tell_with_time(const std::string& news) {
  const time_t now = std::time(nullptr);
  tm local{};
  std::array<char, 16> time{};
  std::ignore = std::strftime(time.data(), time.size(), "%H:%M:%S ", ::localtime_r(&now, &local));
  print(time.data() + news + '\n');
}

bool wants_colour(const Environment& environment) {
  const std::string terminal = value_of(environment, "TERM");
  return !terminal.empty() && terminal != "dumb" && value_of(environment, "NO_COLOR").empty();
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
    const PromptStyle style{.is_own_terminal = true, .in_colour = wants_colour(own_environment()), .pause = pause};
    const std::optional<Answer> answer = is_person ? prompt(caller->question, STDIN_FILENO, deadline, style)
                                                   : read_from_script(caller->question, deadline);
    if (answer) {
      caller->tell(*answer);
      tell_with_time("Answered " + std::string(name_of(*answer)) + '.');
    } else if (deadline.is_over()) {
      tell_with_time("The question was withdrawn, which counts as no: its time ran out, or the command ended.");
      calm_from = Deadline::Clock::now() + pause_after_withdrawal;
    } else {
      caller->tell(Answer::no);
      return 0;  // the input has ended
    }
  }
}

}  // namespace sbx::cli
