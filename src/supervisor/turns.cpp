#include "supervisor/turns.h"

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "rules/disk.h"

namespace sbx {
namespace {

thread_local SharedTurn* current_turn = nullptr;  // NOLINT(*-non-const-global-variables)

}  // namespace

void Turns::lock() {
  door_.lock();
  room_.lock();
}

bool Turns::try_lock_for(std::chrono::milliseconds longest_wait) {
  const auto deadline = std::chrono::system_clock::now() + longest_wait;  // the thread sanitizer knows no other
  if (!door_.try_lock_until(deadline)) return false;
  if (room_.try_lock_until(deadline)) return true;
  door_.unlock();
  return false;
}

void Turns::unlock() {
  room_.unlock();
  door_.unlock();
}

SharedTurn::SharedTurn(Turns& turns) : turns_(turns) {
  const std::scoped_lock passing(turns_.door_);
  turns_.room_.lock_shared();
  current_turn = this;
}

SharedTurn::~SharedTurn() {
  current_turn = nullptr;
  drop_claims();
  turns_.room_.unlock_shared();
}

SharedTurn* SharedTurn::of_this_thread() { return current_turn; }

// Both are taken at once, so two calls never wait for each other.
void SharedTurn::claim(std::string_view path, std::string_view other_path) {
  drop_claims();
  const auto key = [](std::string_view text) { return std::hash<std::string>()(folded(text)); };
  claimed_ = {key(path)};
  if (other_path != path) claimed_.push_back(key(other_path));
  std::unique_lock lock(turns_.claims_mutex_);
  turns_.claim_ended_.wait(lock, [&] {
    return std::ranges::none_of(claimed_, [&](size_t wanted) { return contains(turns_.claims_, wanted); });
  });
  turns_.claims_.insert(turns_.claims_.end(), claimed_.begin(), claimed_.end());
}

void SharedTurn::drop_claims() {
  if (claimed_.empty()) return;
  const std::scoped_lock lock(turns_.claims_mutex_);
  std::erase_if(turns_.claims_, [&](size_t held) { return contains(claimed_, held); });
  claimed_.clear();
  turns_.claim_ended_.notify_all();
}

void SharedTurn::end() const {
  if (is_acting_) throw std::logic_error("a call that has begun to act cannot start again");
  throw MustBeAlone{};
}

}  // namespace sbx
