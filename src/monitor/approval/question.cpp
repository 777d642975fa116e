#include "monitor/approval/question.h"

#include <array>

#include "monitor/audit/denials.h"
#include "monitor/audit/json_line.h"

namespace sbx {
namespace {

std::vector<Answer> answers_to(const Question& question) {
  std::vector<Answer> answers;
  if (question.topic != QuestionKind::retry || !question.grants.empty()) answers = {Answer::once, Answer::always};
  if (question.topic == QuestionKind::retry && question.may_leave) answers.push_back(Answer::unconfined);
  return answers;
}

std::string_view headline(QuestionKind topic) {
  switch (topic) {
    case QuestionKind::escalate: return "Run this OUTSIDE the sandbox, with all your rights?";
    case QuestionKind::exec: return "Run this inside the sandbox?";
    case QuestionKind::retry: return "The command failed after a denial. Run it again?";
    case QuestionKind::domain: break;
  }
  return "Let the sandbox connect to this host?";
}

}  // namespace

std::string_view name_of(QuestionKind topic) {
  return std::to_array<std::string_view>({"escalate", "exec", "retry", "domain"}).at(static_cast<size_t>(topic));
}

std::string_view name_of(Answer answer) {
  return std::to_array<std::string_view>({"no", "once", "always", "unconfined"}).at(static_cast<size_t>(answer));
}

Answer read_answer(std::string_view text, const Question& question) {
  constexpr std::string_view space = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(space) + 1);
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  for (const Answer answer : answers_to(question)) {
    if (text == name_of(answer)) return answer;
  }
  return Answer::no;
}

std::string subject_of(const Question& question) {
  if (question.topic == QuestionKind::domain) return shell_line({"domain", question.domain});
  return shell_line({std::string(name_of(question.topic)), question.cwd, question.program, shell_line(question.argv),
                     shell_line(question.grants)});
}

std::string question_json(const Question& question) {
  Strings denials;
  for (const Denial& denial : question.denials) {
    JsonLine item;
    item.text("operation", denial.operation).text("target", denial.target).text("rule", denial.rule);
    denials.push_back(
        item.text("allow_with", shell_line(denial.allow_with)).truth("sensitive", denial.sensitive).str());
  }
  Strings answers;
  for (const Answer answer : answers_to(question)) answers.emplace_back(name_of(answer));
  JsonLine json;
  json.number("version", 1).text("kind", name_of(question.topic)).texts("argv", question.argv);
  json.text("cwd", question.cwd).text("reason", question.reason).raw("denials", '[' + join(denials, ",") + ']');
  json.text("program", question.program).truth("program_is_writable", question.program_is_writable);
  json.text("domain", question.domain).texts("grants", question.grants).text("workspace", question.workspace);
  return json.texts("answers", answers).text("text", question_text(question)).str() + '\n';
}

std::string question_text(const Question& question) {
  constexpr size_t label_width = 11;
  constexpr size_t screenful = 1000;
  std::string text = "sbx: " + std::string(headline(question.topic)) + '\n';
  const auto show = [&](std::string_view label, const std::string& value) {
    text.append("sbx:   ").append(label).append(label_width - label.size(), ' ').append(printable(value)) += '\n';
  };
  // What the sandbox is free to word comes first, so that it cannot push the command off the screen.
  if (!question.reason.empty()) show(question.topic == QuestionKind::escalate ? "it says" : "reason", question.reason);
  for (const Denial& denial : question.denials) {
    show(denial.sensitive ? "SENSITIVE" : "", denial_line({denial.operation, denial.target, denial.rule}));
  }
  show("workspace", shell_quote(question.workspace));
  show("directory", shell_quote(question.cwd));
  const std::string command = shell_line(question.argv);
  show("command", command);
  if (command.size() > screenful)
    show("warning", "that was " + std::to_string(command.size()) + " bytes; read them all");
  if (!question.program.empty()) show("program", shell_quote(question.program));
  if (question.program_is_writable) show("warning", "the sandbox can change that program");
  if (!question.domain.empty()) show("host", question.domain);
  if (!question.grants.empty()) show("adding", shell_line(question.grants));
  text += "sbx: Answer ";
  for (const Answer answer : answers_to(question)) text.append(name_of(answer)) += ", ";
  return text + "or no: ";
}

}  // namespace sbx
