#include "brokers/git/common/stream.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "base/failure.h"

namespace sbx::git {
namespace {

constexpr size_t buffer_size = 256 << 10;

}  // namespace

void Patience::wait_for(int descriptor, short events) const {
  std::array<pollfd, 2> news{{{descriptor, events, 0}, {client, 0, 0}}};
  while (news[0].revents == 0) {
    int64_t left_ms = -1;
    if (deadline) {
      left_ms = std::chrono::ceil<std::chrono::milliseconds>(*deadline - Clock::now()).count();
      if (left_ms <= 0) throw Failure("it took too long, and may have waited for a passphrase or a touch");
    }
    check(TEMP_FAILURE_RETRY(::poll(news.data(), news.size(), std::min<int64_t>(left_ms, INT32_MAX))), "wait");
    if (news[1].revents != 0) throw Failure("the command has hung up");
  }
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  check(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  from = Fd(ends[0]);
  to = Fd(ends[1]);
}

// The sandbox shares some of these descriptors, and can switch O_NONBLOCK at any time.
size_t Stream::read_some(std::span<char> buffer) const {
  while (true) {
    patience_.wait_for(get(), POLLIN);
    const ssize_t count = ::read(get(), buffer.data(), buffer.size());
    if (count >= 0 || (errno != EAGAIN && errno != EINTR)) return check(count, "read");
  }
}

std::string Stream::read_up_to(size_t count) const {
  std::string bytes;
  while (bytes.size() < count) {
    const size_t had = bytes.size();
    bytes.resize(had + std::min(count - had, buffer_size));
    bytes.resize(had + read_some(std::span(bytes).subspan(had)));
    if (bytes.size() == had) break;
  }
  return bytes;
}

std::string Stream::read_exactly(size_t count) const {
  std::string bytes = read_up_to(count);
  if (bytes.size() < count) throw Failure("the connection has ended early");
  return bytes;
}

std::string Stream::read_to_end(size_t limit) const {
  std::string bytes = read_up_to(limit + 1);
  if (bytes.size() > limit) throw Failure("there are more than " + std::to_string(limit) + " bytes");
  return bytes;
}

std::optional<std::string> Stream::read_line() const {
  constexpr size_t longest = 64 << 10;
  std::string line;
  for (std::string byte = read_up_to(1); byte != "\n"; byte = read_up_to(1)) {
    if (byte.empty()) return std::nullopt;
    if (line.size() == longest) throw Failure("a line is too long");
    line += byte;
  }
  return line;
}

void Stream::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    patience_.wait_for(get(), POLLOUT);
    const ssize_t count = ::write(get(), bytes.data(), bytes.size());
    if (count >= 0 || (errno != EAGAIN && errno != EINTR)) bytes.remove_prefix(check(count, "write"));
  }
}

void Stream::copy_to(const Stream& sink) const {
  std::string buffer(buffer_size, '\0');
  while (const size_t count = read_some(buffer)) sink.write({buffer.data(), count});
}

}  // namespace sbx::git
