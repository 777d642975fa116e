#pragma once

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <string_view>
#include <vector>

namespace sbx {

class Subtree;

// Who may use the sandbox's state: one thread alone, which has locked this and may do anything, or any number that
// each have a SharedTurn.
class Turns {
 public:
  void lock();
  bool try_lock_for(std::chrono::milliseconds longest_wait);
  void unlock();

 private:
  friend class SharedTurn;

  std::timed_mutex door_;  // held by a thread that is alone or waits to be, so that the others cannot starve it
  std::shared_timed_mutex room_;

  std::mutex claims_mutex_;
  std::condition_variable claim_ended_;
  std::vector<size_t> claims_;
};

// A call that runs beside others. It may read the sandbox's state, but change only what has a mutex of its own.
// Code that it can reach and that does more must call `require_alone` first.
class SharedTurn {
 public:
  // Ends the turn. The call has changed nothing yet, and starts again alone.
  struct MustBeAlone {};

  explicit SharedTurn(Turns& turns);
  SharedTurn(const SharedTurn&) = delete;
  SharedTurn(SharedTurn&&) = delete;
  SharedTurn& operator=(const SharedTurn&) = delete;
  SharedTurn& operator=(SharedTurn&&) = delete;
  ~SharedTurn();

  // Null on a thread that is alone.
  static SharedTurn* of_this_thread();

  // Waits until no other call is at these paths, and keeps the others away until the turn ends or claims anew.
  void claim(std::string_view path, std::string_view other_path);
  // While this is set the call cannot start again, so it fails if it needs to.
  void set_acting(bool is_acting) { is_acting_ = is_acting; }
  [[noreturn]] void end() const;

  // For Subtrees.
  pid_t caller = 0;
  Subtree* subtree = nullptr;

 private:
  void drop_claims();

  Turns& turns_;
  std::vector<size_t> claimed_;
  bool is_acting_ = false;
};

inline void require_alone() {
  if (const SharedTurn* const turn = SharedTurn::of_this_thread()) turn->end();
}

}  // namespace sbx
