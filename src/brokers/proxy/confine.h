#pragma once

#include "base/text.h"

namespace sbx::proxy {

// For the rest of its life this process can change no file, start no program, accept no connection and signal no other
// process. With Landlock it reads only what the resolver needs, and these directories. Throws Failure.
void confine(const Strings& readable);

}  // namespace sbx::proxy
