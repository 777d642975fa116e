// Two faults in the supervisor's mkdir, with which a test shows that a report from a handler reaches the tests.
#include <sys/types.h>

#include <climits>
#include <string_view>
#include <vector>

// NOLINTBEGIN(*-identifier-naming): the linker's names for a wrapped function
extern "C" int __real_mkdirat(int directory, const char* name, mode_t mode);

extern "C" int __wrap_mkdirat(int directory, const char* name, mode_t mode) {
  const std::string_view wanted = name;
  if (wanted == "planted-overrun") {
    const std::vector<int> one(1);
    return *one.end();
  }
  if (wanted == "planted-overflow") return INT_MAX + static_cast<int>(wanted.size());
  return __real_mkdirat(directory, name, mode);
}
// NOLINTEND(*-identifier-naming)
