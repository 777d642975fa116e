#include "monitor/head_and_tail.h"

#include <algorithm>

namespace sbx {
namespace {

// With a cap on lines alone, one endless line must not fill the monitor's memory.
constexpr uint64_t bytes_with_lines_alone = 8 << 20;
constexpr uint64_t bytes_a_line = 1024;
constexpr size_t least_slack = 256 << 10;
constexpr size_t longest_character = 4;

bool continues_a_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

uint64_t implied_bytes(uint64_t lines) {
  return std::max(bytes_with_lines_alone, std::min(lines, UINT64_MAX / bytes_a_line) * bytes_a_line);
}

// Where the last so many lines start. One that lacks its line break counts.
size_t start_of_last(std::string_view text, uint64_t lines) {
  size_t start = text.size();
  for (; lines > 0 && start > 0; --lines) start = text.substr(0, start - 1).rfind('\n') + 1;
  return start;
}

}  // namespace

HeadAndTail::HeadAndTail(std::optional<uint64_t> most_bytes, std::optional<uint64_t> most_lines)
    : bytes_left_(most_bytes.value_or(implied_bytes(most_lines.value_or(UINT64_MAX)))),
      lines_left_(most_lines.value_or(UINT64_MAX)),
      tail_bytes_(bytes_left_ / 2),
      tail_lines_(lines_left_ / 2),
      counts_lines_(most_lines.has_value()) {}

size_t HeadAndTail::head_size(std::string_view bytes) const {
  size_t size = std::min<uint64_t>(bytes.size(), bytes_left_ - tail_bytes_);
  size_t whole_lines = 0;
  for (uint64_t lines = lines_left_; lines > tail_lines_; --lines) {
    const size_t end = bytes.substr(0, size).find('\n', whole_lines);
    if (end != std::string_view::npos) {
      whole_lines = end + 1;
      continue;
    }
    if (size == bytes.size()) return size;
    if (whole_lines > 0) break;
    for (size_t step = 1; step < longest_character && size > 0 && continues_a_character(bytes[size]); ++step) --size;
    return size;
  }
  return whole_lines;
}

std::string_view HeadAndTail::take(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, head_is_over_ ? 0 : head_size(bytes));
  bytes_left_ -= head.size();
  lines_left_ -= std::ranges::count(head, '\n');
  head_is_over_ |= head.size() < bytes.size();
  held_ += bytes.substr(head.size());
  if (held_.size() > trim_at_) trim();
  return head;
}

void HeadAndTail::trim() {
  size_t start = held_.size() - std::min<uint64_t>(held_.size(), bytes_left_);
  if (counts_lines_) start += start_of_last(std::string_view(held_).substr(start), lines_left_);
  if (start > 0) starts_a_line_ = held_[start - 1] == '\n';
  bytes_cut_ += start;
  held_.erase(0, start);
  // The slack keeps the cost of moving the tail in proportion to the input.
  trim_at_ = held_.size() + std::max(held_.size() / 2, least_slack);
}

std::string_view HeadAndTail::tail() {
  trim();
  size_t start = 0;
  if (!starts_a_line_) {
    // The rest of a line is left out, unless that would cost most of the tail.
    start = std::string_view(held_).substr(0, held_.size() / 2).find('\n') + 1;
    while (start < std::min(held_.size(), longest_character - 1) && continues_a_character(held_[start])) ++start;
  }
  bytes_cut_ += start;
  return std::string_view(held_).substr(start);
}

}  // namespace sbx
