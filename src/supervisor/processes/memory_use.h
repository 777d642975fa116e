#pragma once

#include <cstdint>

namespace sbx {

// Whether this process's descendants together hold more memory than this, in RAM or swap. Address space that is only
// reserved does not count, nor do pages of files on disk, which the kernel can take back.
bool descendants_use_more_than(uint64_t bytes);

}  // namespace sbx
