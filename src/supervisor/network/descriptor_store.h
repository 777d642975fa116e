#pragma once

#include <vector>

#include "base/channel.h"
#include "base/result.h"

namespace sbx {

// Keeps files open without using up this thread's descriptors. RLIMIT_NOFILE bounds each descriptor table, so the
// files lie in the private tables of other threads, which are started as the earlier ones fill. They inherit the
// caller's signal mask.
class DescriptorStore {
 public:
  struct Slot {
    size_t holder = 0;
    int number = -1;
  };

  Result<Slot> put(int descriptor);
  [[nodiscard]] Result<Fd> copy_of(Slot slot) const;
  // Frees the slot. The last close of the file, which can block, is left to the caller.
  Fd take(Slot slot);

 private:
  struct Holder {
    Channel channel;
    size_t room = 0;
  };
  Status add_holder();

  std::vector<Holder> holders_;
};

}  // namespace sbx
