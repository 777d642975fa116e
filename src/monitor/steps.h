#pragma once

#include <functional>
#include <map>
#include <optional>

#include "journal/store/journal.h"
#include "monitor/audit/log.h"
#include "monitor/messages.h"

namespace sbx {

// The monitor's part in the journal. The supervisor writes each step into a slot; this numbers it, seals it, and says
// what the user should know. Whatever goes wrong with the journal, the run goes on.
class Steps {
 public:
  Steps(const Policy& policy, const Log& log) : policy_(policy), log_(log) {}

  void open(const Strings& command);
  [[nodiscard]] int slot() const { return slot_.folder.get(); }  // -1 if nothing can be kept
  [[nodiscard]] uint64_t room() const { return room_; }

  // For a grant that is given while the sandbox runs.
  void add_roots(const Strings& roots);

  void begun(const std::string& name);
  void ended(const checked::StepEnded& ended);
  // Once the supervisor has gone: seals what it could not end.
  void close();

  [[nodiscard]] const std::optional<journal::Step>& last() const { return last_; }
  [[nodiscard]] const std::vector<uint64_t>& numbers() const { return numbers_; }

  // In place of stderr.
  void say_with(std::function<void(std::string_view)> say) { say_ = std::move(say); }

 private:
  [[nodiscard]] journal::Retention retention() const;
  [[nodiscard]] std::string cause_of(int error) const;
  void enter(const std::string& name);
  void tell(const std::optional<journal::Sealed>& sealed, const std::optional<StepLoss>& loss);

  const Policy& policy_;
  const Log& log_;
  Strings command_;
  Strings roots_;
  std::optional<journal::Journal> journal_;
  std::string why_not_open_;
  journal::Slot slot_;
  uint64_t room_ = 0;
  std::map<std::string, journal::Step> running_;  // by the folder's name
  std::optional<journal::Step> last_;
  std::vector<uint64_t> numbers_;
  std::function<void(std::string_view)> say_ = [](std::string_view line) { say(line); };
};

}  // namespace sbx
