#include "monitor/approval/question.h"

#include <array>
#include <nlohmann/json.hpp>

#include "monitor/audit/denials.h"
#include "monitor/audit/json.h"

namespace sbx {
namespace {

std::vector<Answer> answers_to(const Question& question) {
  std::vector<Answer> answers;
  if (question.kind != QuestionKind::retry || !question.grants.empty()) answers = {Answer::once, Answer::always};
  if (question.kind == QuestionKind::retry && question.may_leave) answers.push_back(Answer::unconfined);
  return answers;
}

std::string_view headline(QuestionKind kind) {
  switch (kind) {
    case QuestionKind::escalate: return "Run this OUTSIDE the sandbox, with all your rights?";
    case QuestionKind::exec: return "Run this inside the sandbox?";
    case QuestionKind::retry: return "The command failed after a denial. Run it again?";
    case QuestionKind::push: return "Push this, with your keys?";
    case QuestionKind::domain: break;
  }
  return "Let the sandbox connect to this host?";
}

}  // namespace

std::string_view name_of(QuestionKind kind) {
  switch (kind) {
    case QuestionKind::escalate: return "escalate";
    case QuestionKind::exec: return "exec";
    case QuestionKind::retry: return "retry";
    case QuestionKind::push: return "push";
    case QuestionKind::domain: break;
  }
  return "domain";
}

std::string_view name_of(Answer answer) {
  switch (answer) {
    case Answer::once: return "once";
    case Answer::always: return "always";
    case Answer::unconfined: return "unconfined";
    case Answer::no: break;
  }
  return "no";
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
  if (question.kind == QuestionKind::domain) return shell_line({"domain", question.domain});
  if (question.kind == QuestionKind::push) return shell_line({"push", question.remote, shell_line(question.grants)});
  return shell_line({std::string(name_of(question.kind)), question.cwd, question.program, shell_line(question.argv),
                     shell_line(question.grants)});
}

std::string question_json(const Question& question) {
  Json denials = Json::array();
  for (const Denial& denial : question.denials) {
    denials.push_back({{"operation", denial.operation},
                       {"target", denial.target},
                       {"rule", denial.rule},
                       {"allow_with", shell_line(denial.allow_with)},
                       {"sensitive", denial.sensitive}});
  }
  Strings answers;
  for (const Answer answer : answers_to(question)) answers.emplace_back(name_of(answer));
  const Json all = {{"version", 1},
                    {"kind", name_of(question.kind)},
                    {"argv", question.argv},
                    {"cwd", question.cwd},
                    {"reason", question.reason},
                    {"denials", denials},
                    {"program", question.program},
                    {"program_is_writable", question.program_is_writable},
                    {"domain", question.domain},
                    {"remote", question.remote},
                    {"updates", question.updates},
                    {"grants", question.grants},
                    {"workspace", question.workspace},
                    {"answers", answers},
                    {"text", question_text(question)}};
  return json_line(all) + '\n';
}

std::string question_text(const Question& question) {
  constexpr size_t label_width = 11;
  constexpr size_t screenful = 1000;
  std::string text = "sbx: " + std::string(headline(question.kind)) + '\n';
  const auto show = [&](std::string_view label, const std::string& value) {
    text.append("sbx:   ").append(padded(label, label_width)).append(printable(value)) += '\n';
  };
  // What the sandbox is free to word comes first, so that it cannot push the command off the screen.
  if (!question.reason.empty()) show(question.kind == QuestionKind::escalate ? "it says" : "reason", question.reason);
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
  if (!question.remote.empty()) show("remote", question.remote);
  for (const std::string& update : question.updates) show("push", update);
  if (!question.grants.empty()) show("adding", shell_line(question.grants));
  text += "sbx: Answer ";
  for (const Answer answer : answers_to(question)) text.append(name_of(answer)) += ", ";
  return text + "or no: ";
}

}  // namespace sbx
