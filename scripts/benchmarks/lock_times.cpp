// Linked into a copy of the supervisor, this adds up the CPU time during which a thread holds any mutex. That covers
// receiving a call, each call that runs alone, and the short turns at the journal and the caches.
// A mkdir of `lock-times` makes a link of that name, whose text is that time and the process's whole CPU time.
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <string>

// NOLINTBEGIN(*-identifier-naming, *-non-const-global-variables): the linker's names for wrapped functions
namespace {

std::atomic<int64_t> held_ns, holds;
thread_local int depth = 0;
thread_local int64_t since = 0;

int64_t nanoseconds(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

int64_t cost_of_a_look() {
  constexpr int looks = 10'000;
  const int64_t start = nanoseconds();
  for (int look = 1; look < looks; ++look) nanoseconds();
  return (nanoseconds() - start) / looks;
}

int count_if_locked(int error) {
  if (error == 0 && depth++ == 0) since = nanoseconds();
  return error;
}

}  // namespace

extern "C" {
int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
int __real_pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* deadline);
int __real_pthread_mutex_unlock(pthread_mutex_t* mutex);
int __real_mkdirat(int directory, const char* name, mode_t mode);

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) { return count_if_locked(__real_pthread_mutex_lock(mutex)); }

int __wrap_pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* deadline) {
  return count_if_locked(__real_pthread_mutex_timedlock(mutex, deadline));
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  if (depth > 0 && --depth == 0) {
    held_ns += nanoseconds() - since;
    ++holds;
  }
  return __real_pthread_mutex_unlock(mutex);
}

int __wrap_mkdirat(int directory, const char* name, mode_t mode) {
  if (std::string_view(name) != "lock-times") return __real_mkdirat(directory, name, mode);
  const int64_t all_ns = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  const int64_t looking_ns =
      holds * cost_of_a_look();  // each hold takes two looks, and the time of one falls inside it
  const std::string text = std::to_string(held_ns - looking_ns) + ' ' + std::to_string(all_ns - 2 * looking_ns);
  return ::symlinkat(text.c_str(), directory, name);
}
}
// NOLINTEND(*-identifier-naming, *-non-const-global-variables)
