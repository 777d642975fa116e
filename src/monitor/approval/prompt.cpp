#include "monitor/approval/prompt.h"

#include <termios.h>
#include <unistd.h>

namespace sbx {
namespace {

// Ends any sequence that was left open, and undoes those that would hide or disguise text: colours, character sets,
// insert mode, no wrapping, a scrolling region and synchronised output.
constexpr std::string_view plain_display =
    "\030\033\\\033[0m\033(B\017\033[4l\033[?7h\033[?2026l\0337\033[r\0338\n\033[J";
constexpr std::chrono::milliseconds time_to_settle{150}, end_of_typing{500};
constexpr char interrupt = 3, end_of_input = 4, kill_line = 21, rub_out = 127;

// The settings that were found could map one key to another, so none of them is kept.
class PlainMode {
 public:
  explicit PlainMode(int terminal) : terminal_(terminal) {
    if (::tcgetattr(terminal, &found_) < 0) return;
    termios plain = found_;
    plain.c_iflag = ICRNL;
    plain.c_oflag = OPOST | ONLCR;
    plain.c_lflag = 0;
    plain.c_cc[VMIN] = 1;
    plain.c_cc[VTIME] = 0;
    is_set_ = ::tcsetattr(terminal, TCSANOW, &plain) == 0;
    ::tcflow(terminal, TCOON);
  }
  PlainMode(const PlainMode&) = delete;
  PlainMode& operator=(const PlainMode&) = delete;
  ~PlainMode() {
    if (!is_set_) return;
    ::tcflush(terminal_, TCIFLUSH);  // half an answer is not for whoever reads next
    ::tcsetattr(terminal_, TCSANOW, &found_);
  }
  explicit operator bool() const { return is_set_; }

 private:
  int terminal_;
  termios found_{};
  bool is_set_ = false;
};

// A program can make a terminal type, by sending it queries. Each reply starts with a control character, so a line
// that has had one is no answer, whatever follows.
std::optional<std::string> read_line(int terminal, const Deadline& deadline) {
  constexpr size_t longest = 64;
  std::string line;
  bool is_spoiled = false;
  while (deadline.wait_for(terminal)) {
    char key = 0;
    const ssize_t size = ::read(terminal, &key, 1);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (size <= 0) break;
    if (key == '\n') return is_spoiled ? "" : line;
    if (key == interrupt || key == end_of_input) return "";
    if (key == rub_out || key == '\b' || key == kill_line) {
      const size_t kept = key == kill_line || line.empty() ? 0 : line.size() - 1;
      for (; line.size() > kept; line.pop_back()) std::ignore = deadline.write(terminal, "\b \b");
    } else if (key >= ' ' && key <= '~' && line.size() < longest) {
      line += key;
      std::ignore = deadline.write(terminal, {&key, 1});
    } else {
      is_spoiled = true;
    }
  }
  return std::nullopt;
}

// Takes what is typed until there is a lull. Nothing at the end of the input.
std::optional<std::string> read_until_lull(int terminal, const Deadline& deadline, std::chrono::milliseconds lull) {
  constexpr size_t longest = 64;
  std::string keys;
  while (deadline.at_most(lull).wait_for(terminal)) {
    char key = 0;
    const ssize_t size = ::read(terminal, &key, 1);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (size <= 0) return std::nullopt;
    if (keys.size() < longest) keys += key;
  }
  return keys;
}

// Nothing unless the keys start one of the answers. An arrow key and a paste come as several keys, and so start none.
std::optional<Answer> answer_to_keys(std::string keys, const Question& question) {
  if (keys.ends_with('\n')) keys.pop_back();
  keys = lowercase(keys);
  if (keys.empty()) return std::nullopt;
  if (std::string_view("no").starts_with(keys) || keys[0] == interrupt || keys[0] == end_of_input) return Answer::no;
  if (std::string_view("yes").starts_with(keys)) keys = name_of(Answer::once);
  for (const Answer answer : answers_to(question)) {
    if (name_of(answer).starts_with(keys)) return answer;
  }
  return std::nullopt;
}

std::optional<Answer> read_key(const Question& question, int terminal, const Deadline& deadline) {
  constexpr std::chrono::milliseconds one_keystroke{30};
  while (deadline.wait_for(terminal)) {
    const std::optional<std::string> keys = read_until_lull(terminal, deadline, one_keystroke);
    if (!keys) break;
    if (const std::optional<Answer> answer = answer_to_keys(*keys, question)) {
      std::ignore = deadline.write(terminal, name_of(*answer));
      return answer;
    }
    // Somebody is typing into the wrong window, and no later letter of that is an answer.
    std::ignore = deadline.write(terminal, "\a");
    if (!read_until_lull(terminal, deadline, end_of_typing)) break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Answer> prompt(const Question& question, int terminal, const Deadline& deadline,
                             const PromptStyle& style) {
  const PlainMode mode(terminal);
  if (!mode || !deadline.write(terminal, plain_display)) return std::nullopt;
  std::ignore = deadline.at_most(style.pause + time_to_settle).wait_for(-1);
  if (style.is_own_terminal && !read_until_lull(terminal, deadline, end_of_typing)) return std::nullopt;
  const bool takes_key = style.is_own_terminal && !is_about_credential(question);
  const std::string text = (style.is_own_terminal ? "\a" : "") + question_text(question, {style.in_colour, takes_key});
  if (::tcflush(terminal, TCIFLUSH) < 0 || !deadline.write(terminal, text)) return std::nullopt;
  std::optional<Answer> answer;
  if (takes_key) {
    answer = read_key(question, terminal, deadline);
  } else if (const std::optional<std::string> line = read_line(terminal, deadline)) {
    answer = read_typed_answer(*line, question);
  }
  std::ignore = ::write(terminal, "\n", 1);
  return answer;
}

}  // namespace sbx
