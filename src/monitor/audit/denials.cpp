#include "monitor/audit/denials.h"

#include "base/failure.h"

namespace sbx {

bool Denials::add(Denial denial) {
  constexpr size_t most_bytes = 64 << 10;
  std::string key = denial.operation + ' ' + denial.target;
  if (const auto known = index_.find(key); known != index_.end()) {
    ++kept_[known->second].count;
    return false;
  }
  // A flood of other denials must not push out the ones that a person has to see.
  if (bytes_ > (denial.notable ? 2 : 1) * most_bytes) {
    ++dropped_;
    return false;
  }
  bytes_ += key.size() + denial.rule.size();
  index_.emplace(std::move(key), kept_.size());
  kept_.push_back({std::move(denial), 1});
  return true;
}

bool Denials::has_target(const std::string& target) const {
  return index_.contains("read " + target) || index_.contains("write " + target);
}

void Denials::tell(bool command_failed) const {
  constexpr size_t most_lines = 10;
  size_t worth_telling = 0;
  for (const auto& [denial, count] : kept_) {
    if ((command_failed || denial.notable) && ++worth_telling <= most_lines) say(denial_line(denial));
  }
  if (worth_telling > most_lines) say("there were more denials; --report FILE lists them");
}

std::string denial_line(const Denial& denial) {
  std::string line = "denied " + denial.operation + ' ' + shell_quote(denial.target) + ": " + denial.rule;
  if (!denial.allow_with.empty()) line += "; allow with " + shell_line(denial.allow_with);
  return line;
}

}  // namespace sbx
