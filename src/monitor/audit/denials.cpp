#include "monitor/audit/denials.h"

#include <algorithm>

#include "base/failure.h"
#include "base/path.h"
#include "profile/grants/grant.h"
#include "rules/complaints.h"

namespace sbx {
namespace {

std::string key_of(const Denial& denial) { return denial.operation + ' ' + denial.target; }

}  // namespace

bool Denials::is_news(const Denial& denial) const {
  // A flood of lesser denials must not push out the ones that a person has to see.
  constexpr size_t share = 32 << 10;
  const size_t shares = denial.notable ? 4 : denial.subject == Denial::Subject::probe ? 1 : 2;
  return bytes_ <= shares * share && !index_.contains(key_of(denial));
}

bool Denials::add(Denial denial) {
  const auto now = std::chrono::steady_clock::now();
  std::string key = key_of(denial);
  if (const auto known = index_.find(key); known != index_.end()) {
    ++kept_[known->second].count;
    states_[known->second].last_seen = now;
    return false;
  }
  if (!is_news(denial)) {
    ++dropped_;
    return false;
  }
  bytes_ += key.size() + denial.rule.size();
  index_.emplace(std::move(key), kept_.size());
  kept_.push_back({std::move(denial), 1});
  states_.push_back({now});
  return true;
}

bool Denials::has_target(const std::string& target) const {
  return index_.contains("read " + target) || index_.contains("write " + target);
}

bool Denials::any_named_in(std::string_view text) const {
  return std::ranges::any_of(kept_,
                             [&](const CountedDenial& one) { return has_word(text, base_name(one.denial.target)); });
}

void Denials::feel(size_t index, std::vector<Denial>& felt) {
  if (!std::exchange(states_.at(index).is_felt, true)) felt.push_back(kept_.at(index).denial);
}

std::vector<Denial> Denials::feel_last() {
  std::vector<Denial> felt;
  feel(kept_.size() - 1, felt);
  return felt;
}

std::vector<Denial> Denials::feel_all() {
  std::vector<Denial> felt;
  for (size_t index = 0; index < kept_.size(); ++index) feel(index, felt);
  return felt;
}

std::vector<Denial> Denials::feel_causes_of(std::string_view complaint) {
  const auto since = std::chrono::steady_clock::now() - std::chrono::seconds(3);
  const bool is_about_access = reports_refusal(complaint);
  std::vector<size_t> named;
  std::vector<size_t> possible;
  for (size_t index = 0; index < kept_.size(); ++index) {
    if (states_[index].last_seen < since) continue;
    const std::string& target = kept_[index].denial.target;
    if (has_word(complaint, base_name(target))) named.push_back(index);
    // A refused file gives one error, while a refused connection is reported in a hundred ways.
    if (is_about_access || !target.starts_with('/')) possible.push_back(index);
  }
  std::vector<Denial> felt;
  for (const size_t index : named.empty() ? possible : named) feel(index, felt);
  return felt;
}

void Denials::tell(Telling telling) const {
  const size_t most_lines = telling == Telling::every ? kept_.size() : 10;
  size_t worth_telling = 0;
  for (const auto& [denial, count] : kept_) {
    if ((telling != Telling::notable || denial.notable) && ++worth_telling <= most_lines) say(denial_line(denial));
  }
  if (worth_telling > most_lines) say("there were more denials; --report FILE lists them");
}

void propose_sbx_allow(Denial& denial) {
  if (are_grants(denial.allow_with)) denial.allow_with.insert(denial.allow_with.begin(), {"sbx", "allow"});
}

std::string denial_line(const Denial& denial) {
  std::string line = "denied " + denial.operation + ' ' + shell_quote(denial.target) + ": " + denial.rule;
  if (denial.allow_with.empty() || denial.subject == Denial::Subject::credential) return line;
  return line + "; allow with " + shell_line(denial.allow_with);
}

}  // namespace sbx
