#include "monitor/approval/deadline.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

namespace sbx {

bool Deadline::wait_for(int descriptor, short events) const {
  while (true) {
    const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(end_ - Clock::now()).count();
    if (left <= 0) return false;
    std::array<pollfd, 2> polled{{{asker_, POLLIN, 0}, {descriptor, events, 0}}};
    const int ready = ::poll(polled.data(), polled.size(), static_cast<int>(std::min<int64_t>(left, INT_MAX)));
    if (ready > 0) return polled[0].revents == 0;
    if (ready < 0 && errno != EINTR) return false;
  }
}

bool Deadline::write(int descriptor, std::string_view bytes) const {
  while (!bytes.empty() && wait_for(descriptor, POLLOUT)) {
    const ssize_t size = ::write(descriptor, bytes.data(), bytes.size());
    if (size < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (size > 0) bytes.remove_prefix(size);
  }
  return bytes.empty();
}

bool Deadline::is_over() const {
  pollfd asker{asker_, POLLIN, 0};
  return Clock::now() >= end_ || ::poll(&asker, 1, 0) != 0;
}

}  // namespace sbx
