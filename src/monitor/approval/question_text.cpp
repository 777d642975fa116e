#include <algorithm>

#include "monitor/approval/question.h"
#include "monitor/audit/denials.h"

namespace sbx {
namespace {

namespace colour {
constexpr std::string_view none, bold = "1", alarm = "1;37;41", warning = "1;33", removed = "31", added = "32";
}  // namespace colour

std::string headline(const Question& question) {
  switch (question.kind) {
    case QuestionKind::escalate: return "Run this OUTSIDE the sandbox, with all your rights?";
    case QuestionKind::exec: return "Run this inside the sandbox?";
    case QuestionKind::retry: return "The command failed after a denial. Run it again?";
    case QuestionKind::push: return "Push this, with your keys?";
    case QuestionKind::access: return "Allow this access? The command is waiting.";
    case QuestionKind::domain: break;
  }
  return "Let the sandbox connect to this host?";
}

std::string_view key_meaning(Answer answer) {
  switch (answer) {
    case Answer::once: return "y once";
    case Answer::always: return "a always, until the sandbox ends";
    case Answer::save: return "s save for this workspace";
    case Answer::unconfined: return "u unconfined";
    case Answer::no: break;
  }
  return "n no";
}

class QuestionText {
 public:
  QuestionText(const Question& question, TextStyle style) : question_(question), style_(style) {}

  // What the sandbox is free to word comes first, so that it cannot push the rest off the screen.
  std::string finish() && {
    text_ = "sbx: " + painted(headline(question_), colour::bold) + '\n';
    show_diff();
    show(question_.kind == QuestionKind::escalate ? "it says" : "reason", question_.reason);
    show_denials();
    show_changed_files();
    show_command();
    show("host", question_.domain);
    show("remote", question_.remote);
    for (const std::string& update : question_.updates) show("push", update);
    if (!question_.target.empty()) show(question_.operation, shell_quote(question_.target), colour::bold);
    show("adding", shell_line(question_.grants));
    if (is_about_credential(question_)) {
      show("CREDENTIAL", "a yes lets the sandbox use or change your keys or logins", colour::alarm);
    }
    show_prompt();
    return std::move(text_);
  }

 private:
  [[nodiscard]] std::string painted(const std::string& text, std::string_view code) const {
    return style_.in_colour && !code.empty() ? "\033[" + std::string(code) + 'm' + text + "\033[0m" : text;
  }

  void show(std::string_view label, const std::string& value, std::string_view code = colour::none) {
    constexpr size_t label_width = 11;
    if (!value.empty())
      text_ += "sbx:   " + painted(padded(printable(label), label_width) + printable(value), code) + '\n';
  }

  void show_diff() {
    constexpr size_t most_lines = 1000;
    constexpr size_t screenful = 40;
    const std::vector<std::string_view> lines = split(question_.diff, '\n');
    for (size_t index = 0; index < std::min(lines.size(), most_lines); ++index) {
      std::string line;
      for (const char letter : lines[index]) line += letter == '\t' ? "    " : std::string(1, letter);
      const std::string_view code = line[0] == '+' ? colour::added : line[0] == '-' ? colour::removed : colour::none;
      text_ += "sbx:   | " + painted(printable(line), code) + '\n';
    }
    if (lines.size() <= screenful) return;
    const std::string rest = lines.size() > most_lines ? ", and only its start is shown" : "; read them all";
    show("warning", "the diff has " + std::to_string(lines.size()) + " lines" + rest, colour::warning);
  }

  void show_denials() {
    for (const Denial& denial : question_.denials) {
      const bool is_access = question_.kind == QuestionKind::access;
      const std::string line = is_access ? denial.rule : denial_line({denial.operation, denial.target, denial.rule});
      if (denial.sensitive) {
        show("SENSITIVE", line, colour::warning);
      } else if (!is_access || !question_.reason.starts_with(line)) {
        show(is_access ? "rule" : "", line);
      }
    }
  }

  void show_changed_files() {
    constexpr size_t most_shown = 12;
    const std::vector<ChangedFile>& files = question_.changed_files;
    if (!files.empty()) show("warning", "a sandbox changed these, and the command may run them:", colour::warning);
    for (size_t index = 0; index < std::min(files.size(), most_shown); ++index) {
      const ChangedFile& file = files[index];
      const std::string inside = question_.workspace + '/';
      const std::string name = file.path.starts_with(inside) ? file.path.substr(inside.size()) : file.path;
      show("", shell_quote(name) + " (" + file.role + "; sbx diff " + std::to_string(file.step) + ')');
    }
    if (files.size() > most_shown) show("", "and " + std::to_string(files.size() - most_shown) + " more");
    show("warning", question_.journal_gap, colour::warning);
  }

  void show_command() {
    constexpr size_t screenful = 1000;
    show("workspace", shell_quote(question_.workspace));
    if (question_.cwd != question_.workspace) show("directory", shell_quote(question_.cwd));
    std::string command = shell_line(question_.argv);
    // It is running already, and is not what is approved. Agents put a page of their own before the model's words.
    constexpr size_t head = 40;
    constexpr size_t tail = 240;
    if (question_.kind == QuestionKind::access && command.size() > 2 * head + tail) {
      command = command.substr(0, head) + " [...] " + command.substr(command.size() - tail);
    }
    show("command", command, question_.kind == QuestionKind::access ? colour::none : colour::bold);
    if (command.size() > screenful) {
      show("warning", "that was " + std::to_string(command.size()) + " bytes; read them all", colour::warning);
    }
    if (!question_.program.empty()) show("program", shell_quote(question_.program));
    if (question_.program_is_writable) show("warning", "the sandbox can change that program", colour::warning);
  }

  void show_prompt() {
    Strings keys;
    std::string words;
    for (const Answer answer : answers_to(question_)) {
      keys.emplace_back(key_meaning(answer));
      words.append(name_of(answer)) += ", ";
    }
    keys.emplace_back(key_meaning(Answer::no));
    if (style_.names_keys) show("keys", join(keys, " | "));
    text_ += "sbx: Answer " + words + "or no: ";
  }

  const Question& question_;
  TextStyle style_;
  std::string text_;
};

}  // namespace

std::string question_text(const Question& question, TextStyle style) { return QuestionText(question, style).finish(); }

}  // namespace sbx
