// Faults in the supervisor's mkdir, with which tests show that a report from a handler reaches them.
#include <sys/types.h>
#include <unistd.h>

#include <climits>
#include <string_view>
#include <vector>

// NOLINTBEGIN(*-identifier-naming): the linker's names for a wrapped function
extern "C" int __real_mkdirat(int directory, const char* name, mode_t mode);

extern "C" int __wrap_mkdirat(int directory, const char* name, mode_t mode) {
  const std::string_view wanted = name;
  if (wanted == "planted-overrun") {
    const std::vector<int> few(wanted.size());
    return *few.end();
  }
  if (wanted == "planted-overflow") return INT_MAX + static_cast<int>(wanted.size());
  if (wanted.starts_with("planted-race")) {
    static volatile size_t unguarded = 0;
    unguarded = unguarded + 1;
    ::usleep(100);  // so that another call is sure to come meanwhile
  }
  return __real_mkdirat(directory, name, mode);
}
// NOLINTEND(*-identifier-naming)
