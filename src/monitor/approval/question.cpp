#include "monitor/approval/question.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "monitor/audit/json.h"

namespace sbx {
namespace {

std::string_view trimmed_answer(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(space) + 1);
  return text.substr(std::min(text.find_first_not_of(space), text.size()));
}

}  // namespace

std::string_view name_of(QuestionKind kind) {
  switch (kind) {
    case QuestionKind::escalate: return "escalate";
    case QuestionKind::exec: return "exec";
    case QuestionKind::retry: return "retry";
    case QuestionKind::push: return "push";
    case QuestionKind::access: return "access";
    case QuestionKind::domain: break;
  }
  return "domain";
}

std::string_view name_of(Answer answer) {
  switch (answer) {
    case Answer::once: return "once";
    case Answer::always: return "always";
    case Answer::unconfined: return "unconfined";
    case Answer::save: return "save";
    case Answer::no: break;
  }
  return "no";
}

std::vector<Answer> answers_to(const Question& question) {
  std::vector<Answer> answers;
  if (question.kind != QuestionKind::retry || !question.grants.empty()) answers = {Answer::once, Answer::always};
  if (question.may_save) answers.push_back(Answer::save);
  if (question.kind == QuestionKind::retry && question.may_leave) answers.push_back(Answer::unconfined);
  return answers;
}

bool is_about_credential(const Question& question) {
  return std::ranges::count(question.denials, Denial::Subject::credential, &Denial::subject) > 0;
}

Answer read_answer(std::string_view text, const Question& question) {
  text = trimmed_answer(text);
  for (const Answer answer : answers_to(question)) {
    if (text == name_of(answer)) return answer;
  }
  return Answer::no;
}

Answer read_typed_answer(std::string_view text, const Question& question) {
  const std::string word = lowercase(trimmed_answer(text));
  if (word == "y" || word == "yes") return read_answer(name_of(Answer::once), question);
  for (const Answer answer : answers_to(question)) {
    if (word == name_of(answer).substr(0, 1)) return answer;
  }
  return read_answer(word, question);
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
  Json changed = Json::array();
  for (const ChangedFile& file : question.changed_files) {
    changed.push_back({{"path", file.path}, {"role", file.role}, {"step", file.step}});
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
                    {"changed_files", changed},
                    {"operation", question.operation},
                    {"target", question.target},
                    {"diff", question.diff},
                    {"credential", is_about_credential(question)},
                    {"domain", question.domain},
                    {"remote", question.remote},
                    {"updates", question.updates},
                    {"grants", question.grants},
                    {"workspace", question.workspace},
                    {"answers", answers},
                    {"text", question_text(question)}};
  return json_line(all) + '\n';
}

}  // namespace sbx
