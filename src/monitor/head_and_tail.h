#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sbx {

// Cuts the middle out of a stream that has too many bytes or lines. The head, half of each cap, passes as it comes.
// The tail is held until the end, in memory that the cap bounds. A stream within the caps loses nothing.
class HeadAndTail {
 public:
  HeadAndTail(std::optional<uint64_t> most_bytes, std::optional<uint64_t> most_lines);

  // Returns the start of `bytes` that belongs to the head.
  std::string_view take(std::string_view bytes);

  // Once, at the end.
  std::string_view tail();
  [[nodiscard]] uint64_t bytes_cut() const { return bytes_cut_; }

 private:
  [[nodiscard]] size_t head_size(std::string_view bytes) const;
  void trim();

  uint64_t bytes_left_, lines_left_;  // for the rest of the head, and the tail
  uint64_t tail_bytes_, tail_lines_;  // what the head must leave of them
  bool counts_lines_;
  bool head_is_over_ = false;
  std::string held_;
  size_t trim_at_ = 0;
  bool starts_a_line_ = true;
  uint64_t bytes_cut_ = 0;
};

}  // namespace sbx
