#include <climits>
#include <cstdlib>

#include "base/text.h"

namespace sbx {

// Takes the place of the weak definition in the product.
int landlock_abi_limit() {
  const char* limit = std::getenv("SBX_TEST_LANDLOCK_ABI");
  return limit == nullptr ? INT_MAX : parse_number<int>(limit).value();
}

}  // namespace sbx
