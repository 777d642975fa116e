#pragma once

#include <array>
#include <mutex>

#include "journal/recording/format.h"

namespace sbx {

// The last few files that the gate made and that the command may change in every way. A program that unpacks or copies
// goes on to give each its times and owner, through the descriptor that it writes with. That needs no second decision.
class NewFiles {
 public:
  void add(const journal::State& file);
  // For a new policy. Only for a thread that is alone.
  void forget() { files_ = {}; }
  // False too if the descriptor is not open for writing.
  bool is_being_written_through(int descriptor);

 private:
  struct Known {
    uint64_t device = 0, inode = 0;
    int64_t born = 0;
    bool operator==(const Known&) const = default;
  };

  std::mutex mutex_;
  std::array<Known, 64> files_;
  size_t next_ = 0;
};

}  // namespace sbx
