#pragma once

#include <string>
#include <vector>

#include "rules/decide.h"

namespace sbx {

enum class QuestionKind : uint8_t {
  escalate,  // run a command outside
  exec,      // run a command inside
  retry,     // run a failed command again, with more
  domain,    // connect through the proxy
  push,      // update references of a remote
  access,    // a refused read, change or connection, which is waiting
};

// A file that a sandbox has changed, and that a command outside may run.
struct ChangedFile {
  std::string path;
  std::string role;  // such as "package scripts"
  uint64_t step = 0;
  SBX_WIRE(path, role, step)
};

struct Question {
  QuestionKind kind = QuestionKind::escalate;
  Strings argv;
  std::string cwd;
  std::string reason;                // for `escalate`, the sandbox's own words
  std::string program;               // the file that would run
  bool program_is_writable = false;  // by the sandbox
  std::string domain;                // "host:port"
  std::vector<Denial> denials;       // for `access`, the one refusal: it marks credentials and protected paths
  Strings grants;                    // the flags that a yes adds
  bool may_leave = false;            // a retry may be answered with `unconfined`
  std::string workspace;
  std::string remote;
  Strings updates;                // what a push would do there
  std::string operation, target;  // for `access`
  std::string diff;               // for `access`: unified, where the new text of a protected file is known
  // Approvals fills in these, and the workspace.
  bool may_save = false;
  std::vector<ChangedFile> changed_files;
  std::string journal_gap;  // why there may be more of those
  SBX_WIRE(kind, argv, cwd, reason, program, program_is_writable, domain, denials, grants, may_leave, workspace, remote,
           updates, operation, target, diff, may_save, changed_files, journal_gap)
};

enum class Answer : uint8_t { no, once, always, unconfined, save };

struct Response {
  Answer answer = Answer::no;
  std::string by;      // "approver", "sbx approve" or "terminal"; empty if nobody was asked
  std::string remark;  // why, if it is not just what they said
  SBX_WIRE(answer, by, remark)

  [[nodiscard]] bool is_yes() const { return answer != Answer::no; }
  // For a no.
  [[nodiscard]] std::string explanation() const {
    return "not approved: " + (remark.empty() ? "the answer was no" : remark);
  }
};

// What differs between a run, a hooked shell and a launch.
struct PromptSettings {
  bool has_terminal = true;    // sbx may ask at its own terminal
  std::string shared_answers;  // a file in which the shells of one launch keep each `always`
};

std::string_view name_of(QuestionKind kind);
std::string_view name_of(Answer answer);

std::vector<Answer> answers_to(const Question& question);  // but for no
bool is_about_credential(const Question& question);

// Exactly one of the answers that this question takes, with any white space around it. Anything else is no.
Answer read_answer(std::string_view text, const Question& question);

// The same for a person, who may also type y, yes or an answer's first letter, in either case.
Answer read_typed_answer(std::string_view text, const Question& question);

// One line, equal for the questions that one `always` covers.
std::string subject_of(const Question& question);

// One line, for an approver program.
std::string question_json(const Question& question);

struct TextStyle {
  bool in_colour = false;
  bool names_keys = false;
};

// For a person, ending in the prompt. Nothing from the question can steer a terminal.
std::string question_text(const Question& question, TextStyle style = {});

}  // namespace sbx
