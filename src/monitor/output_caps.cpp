#include "monitor/output_caps.h"

#include <poll.h>
#include <sys/ioctl.h>

#include <array>

#include "base/files.h"
#include "monitor/watchdog.h"

namespace sbx {
namespace {

constexpr size_t pipe_size = 64 << 10;

bool is_writable(int stream) {
  const int flags = ::fcntl(stream, F_GETFL);
  return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

bool lead_to_one_place(int one, int other) {
  const Result<struct stat> first = stat_at(one);
  const Result<struct stat> second = stat_at(other);
  return first && second && same_file(*first, *second) && is_writable(one) && is_writable(other);
}

int bytes_waiting_in(const Fd& pipe) {
  int waiting = 0;
  ::ioctl(pipe.get(), FIONREAD, &waiting);
  return waiting;
}

}  // namespace

OutputCaps::OutputCaps(const ProcessPolicy& policy, EventLoop& loop) : loop_(loop) {
  if (!policy.max_output && !policy.max_lines) return;
  buffer_.resize(pipe_size);
  if (lead_to_one_place(STDOUT_FILENO, STDERR_FILENO)) {
    add({STDOUT_FILENO, STDERR_FILENO}, policy);
    return;
  }
  // stderr is finished first, so that the line about stdout does not land in the middle of it.
  for (const int number : {STDERR_FILENO, STDOUT_FILENO}) {
    if (is_writable(number)) add({number}, policy);
  }
}

void OutputCaps::add(std::vector<int> numbers, const ProcessPolicy& policy) {
  std::array<int, 2> ends{};
  check(::pipe2(ends.data(), O_CLOEXEC), "make a pipe for the output");
  streams_.push_back({std::move(numbers), {policy.max_output, policy.max_lines}, Fd(ends[0]), Fd(ends[1])});
  check(::fcntl(ends[0], F_SETFL, O_NONBLOCK), "set up a pipe for the output");
  wait_for_input(streams_.back());
}

void OutputCaps::redirect() {
  for (Stream& stream : streams_) {
    for (const int number : stream.numbers) ::dup2(stream.inlet.get(), number);
    stream.inlet.reset();
    stream.source.reset();
  }
}

void OutputCaps::wait_for_input(Stream& stream) {
  loop_.watch(stream.source.get(), [this, &stream] {
    read(stream);
    if (!stream.unsent.empty()) write(stream);
  });
  // Past the head nothing is written, so only this tells that the reader has left.
  loop_.watch_for(0, stream.numbers.front(), [this, &stream] {
    if (bytes_waiting_in(stream.source) > 0) record_error(stream, EPIPE);
    hang_up(stream);
  });
}

size_t OutputCaps::read(Stream& stream) {
  const ssize_t size = ::read(stream.source.get(), buffer_.data(), buffer_.size());
  if (size <= 0) return 0;
  if (stream.is_finished) return size;
  const std::string_view head = stream.cut.take({buffer_.data(), static_cast<size_t>(size)});
  if (!head.empty()) stream.ends_a_line = head.ends_with('\n');
  stream.unsent += head;
  return size;
}

// A slow reader holds up the command, as it would without sbx, but never the monitor.
void OutputCaps::write(Stream& stream) {
  const int sink = stream.numbers.front();
  while (!stream.unsent.empty() && has_room(sink)) {
    const ssize_t size = ::write(sink, stream.unsent.data(), std::min<size_t>(stream.unsent.size(), PIPE_BUF));
    if (size < 0 && errno == EAGAIN) break;
    if (size < 0) record_error(stream, errno);
    if (size < 0) return hang_up(stream);
    stream.has_been_read = true;
    stream.unsent.erase(0, size);
  }
  if (stream.unsent.empty()) return wait_for_input(stream);
  loop_.forget(stream.source.get());
  loop_.watch_for(POLLOUT, sink, [this, &stream] { write(stream); });
}

// A reader that leaves after a part, as `head` does, might have taken the rest too if sbx had not held it back.
void OutputCaps::record_error(const Stream& stream, int code) {
  if (code != EPIPE) say("cannot pass the output on: " + error_text(code));
  if (code != EPIPE || (error_ == 0 && !stream.has_been_read)) error_ = code;
}

// The command's next write gets SIGPIPE.
void OutputCaps::hang_up(Stream& stream) {
  loop_.forget(stream.numbers.front());
  loop_.forget(stream.source.get());
  stream.source.reset();
  stream.unsent.clear();
}

bool OutputCaps::finish(Stream& stream) {
  if (!stream.source || stream.is_finished) return false;
  // Only what is there now: a process left in the background may never stop writing.
  for (int waiting = bytes_waiting_in(stream.source); waiting > 0;) waiting -= std::max<int>(read(stream), 1);
  stream.is_finished = true;

  const int sink = stream.numbers.front();
  const std::string_view tail = stream.cut.tail();
  const bool was_cut = stream.cut.bytes_cut() > 0;
  if (was_cut && !stream.ends_a_line && stream.numbers.back() == STDERR_FILENO) stream.unsent += '\n';
  // The first piece goes alone, to tell a reader that leaves halfway from one that was never there.
  const std::string head = std::exchange(stream.unsent, {});
  const std::string_view first = std::string_view(head).substr(0, PIPE_BUF);
  Status written = write_all(sink, first);
  stream.has_been_read |= written && !first.empty();
  if (written) written = write_all(sink, std::string_view(head).substr(first.size()));
  const std::string name = stream.numbers.size() > 1 ? "the output" : sink == STDOUT_FILENO ? "stdout" : "stderr";
  if (was_cut) say("cut " + std::to_string(stream.cut.bytes_cut()) + " bytes from the middle of " + name);
  if (written) written = write_all(sink, tail);
  if (!written) record_error(stream, written.error().code);
  wait_for_input(stream);
  loop_.forget(sink);
  return was_cut;
}

bool OutputCaps::finish() {
  bool was_cut = false;
  for (Stream& stream : streams_) was_cut |= finish(stream);
  return was_cut;
}

}  // namespace sbx
