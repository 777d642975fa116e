#pragma once

#include <string>

#include "base/fd.h"
#include "rules/policy.h"

namespace sbx {

// The folders that a run needs. The private temporary one goes with this object.
class Scratch {
 public:
  enum class Tmp : uint8_t { own, borrowed };  // borrowed: another process makes and removes it

  explicit Scratch(const Places& places, Tmp tmp = Tmp::own);
  Scratch(const Scratch&) = delete;
  Scratch(Scratch&&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch() { remove(); }

  void remove();

  // Empty if sbx can keep no state, which does not stop a run.
  [[nodiscard]] Fd open_state() const;

 private:
  std::string state_, private_tmp_;
};

}  // namespace sbx
