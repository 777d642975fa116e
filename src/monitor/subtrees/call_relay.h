#pragma once

#include <sys/types.h>

#include "base/channel.h"

namespace sbx {

// A nested policy may need calls trapped that the enclosing filter lets through, such as every open. A further filter
// cannot send a call to the listener, but it can send it to a tracer. This tracer marks the call, and the enclosing
// filter traps it when the kernel asks again. It decides nothing, and without it those calls fail.
class CallRelay {
 public:
  // Forks the tracer, which ends with the last process that it traces. Throws Failure.
  CallRelay();

  // In the process to be traced, before it loads its filter. Throws Failure.
  void attach() const;

 private:
  Channel channel_;
  pid_t tracer_ = 0;
};

}  // namespace sbx
