#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sbx::proxy {

// Replaces texts in a stream of any length, also where one is split between two pieces.
class Swapper {
 public:
  // Whether the texts to find are secret. If so, how much of a piece is held back must not depend on them: a command
  // that has a server send guesses could otherwise learn them a byte at a time.
  enum class Sought : uint8_t { known, secret };

  Swapper() = default;
  explicit Swapper(Sought sought) : sought_(sought) {}

  // `from` is not empty and has no control character.
  void add(std::string from, std::string to);

  [[nodiscard]] bool keeps_length() const;
  [[nodiscard]] bool holds_back() const { return !held_.empty(); }

  // What can be passed on now. With `flush` that is everything.
  std::string pass(std::string piece, bool flush);

 private:
  struct Pair {
    std::string from, to;
  };

  [[nodiscard]] size_t undecided_tail(std::string_view text) const;

  Sought sought_ = Sought::known;
  std::vector<Pair> pairs_;  // the longest first
  std::array<bool, UINT8_MAX + 1> starts_a_pair_{};
  std::string held_;
};

}  // namespace sbx::proxy
