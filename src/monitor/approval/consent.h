#pragma once

#include <functional>
#include <optional>

#include "base/environment.h"
#include "monitor/approval/question.h"
#include "monitor/audit/report.h"

// The questions before and after a run.
namespace sbx {

struct Admission {
  std::optional<Denial> refusal;
  bool was_approved = false;  // somebody was asked, and said yes
};

// Judges the command that a run would start, and asks if a rule or `untrusted` says so.
Admission admit(const Strings& command, const Policy& policy, const Environment& outside,
                const PromptSettings& prompts);

// The outcome of a run that was not admitted, which is logged as any other.
Outcome refused_run(const Strings& command, const Denial& refusal, const Policy& policy, const Environment& outside);

// Loads the run's policy with further flags. Throws Failure if a ceiling forbids them.
using Widen = std::function<Policy(const Strings& flags)>;

// Under `on-failure`: the policy under which a failed command is to run again, if that has been approved.
std::optional<Policy> policy_for_retry(const Strings& command, const Outcome& outcome, const Policy& policy,
                                       const Environment& outside, const Widen& widen);

}  // namespace sbx
