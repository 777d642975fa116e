// The supervisor has no environment to take a sanitizer's options from, and nowhere to write a report. So the options
// are built in, and reports go to the socket `sanitizer-reports` in a folder above the program, where the tests listen.
// That takes only calls which the supervisor's filter allows anyway.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <string_view>

namespace {

// By syscall, since the sanitizer that is reporting has replaced the library's functions.
long connect_to_tests() {
  constexpr std::string_view name = "sanitizer-reports";
  sockaddr_un address{.sun_family = AF_UNIX};
  char* const path = address.sun_path;
  long end = ::syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof address.sun_path - name.size() - 1);
  const long connection = ::syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  for (; end > 0; --end) {
    if (path[end - 1] != '/') continue;
    path[end + name.copy(path + end, name.size())] = '\0';
    if (::syscall(SYS_connect, connection, &address, sizeof address) == 0) break;
  }
  return connection;
}

// The search for leaks and the lookup of symbols each start a process. No test takes the status 127 for a refusal.
constexpr const char* options = "detect_leaks=0:symbolize=0:print_stacktrace=1:exitcode=127";

}  // namespace

// NOLINTBEGIN(*-identifier-naming): the sanitizers look these names up
extern "C" const char* __asan_default_options() { return options; }
extern "C" const char* __ubsan_default_options() { return options; }
// Threads that read and write the same descriptor would count as being in step.
extern "C" const char* __tsan_default_options() { return "symbolize=0:io_sync=0:atexit_sleep_ms=0:exitcode=127"; }

extern "C" void __sanitizer_on_print(const char* text) {
  static const long tests = connect_to_tests();
  ::syscall(SYS_sendto, tests, text, std::string_view(text).size(), MSG_NOSIGNAL | MSG_DONTWAIT, nullptr, 0);
}
// NOLINTEND(*-identifier-naming)
