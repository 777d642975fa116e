#pragma once

#include <map>
#include <tuple>

#include "supervisor/call.h"

namespace sbx {

// Stands in for an ipc namespace. Each System V object that the command makes is a private one of the host's, and
// its key exists only here.
class IpcObjects {
 public:
  Reply answer(const Call& call);
  void remove_all();

 private:
  enum class Kind : uint8_t { memory, semaphores, queue };
  struct Object {
    key_t key;
    uint64_t size;
  };
  Reply get(Kind kind, key_t key, uint64_t size, int flags);
  Reply control(Kind kind, int id, int command);
  [[nodiscard]] Reply use(Kind kind, int id) const;
  static Status remove(Kind kind, int id);

  std::map<std::pair<Kind, int>, Object> objects_;
};

}  // namespace sbx
