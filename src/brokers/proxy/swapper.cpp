#include "brokers/proxy/swapper.h"

#include <algorithm>

namespace sbx::proxy {

void Swapper::add(std::string from, std::string to) {
  starts_a_pair_.at(static_cast<uint8_t>(from.at(0))) = true;
  const auto shorter = std::ranges::find_if(pairs_, [&](const Pair& pair) { return pair.from.size() < from.size(); });
  pairs_.insert(shorter, {std::move(from), std::move(to)});
}

bool Swapper::keeps_length() const {
  return std::ranges::all_of(pairs_, [](const Pair& pair) { return pair.from.size() == pair.to.size(); });
}

// How many bytes at the end may be the start of something to find. A line that has ended has none.
size_t Swapper::undecided_tail(std::string_view text) const {
  size_t size = 0;
  const size_t most = std::min(text.size(), pairs_.front().from.size() - 1);
  while (size < most && static_cast<uint8_t>(text[text.size() - size - 1]) >= ' ') ++size;
  const auto begins_with_tail = [&](const Pair& pair) {
    return pair.from.starts_with(text.substr(text.size() - size));
  };
  while (sought_ == Sought::known && std::ranges::none_of(pairs_, begins_with_tail)) --size;
  return size;
}

std::string Swapper::pass(std::string piece, bool flush) {
  if (pairs_.empty()) return piece;
  const std::string_view text = piece.insert(0, held_);
  const size_t decided = text.size() - (flush ? 0 : undecided_tail(text));
  std::string passed;
  size_t copied = 0;
  size_t at = 0;
  for (; at < decided; ++at) {
    if (!starts_a_pair_.at(static_cast<uint8_t>(text[at]))) continue;
    const auto found =
        std::ranges::find_if(pairs_, [&](const Pair& pair) { return text.substr(at).starts_with(pair.from); });
    if (found == pairs_.end()) continue;
    passed.append(text, copied, at - copied).append(found->to);
    copied = at + found->from.size();
    at = copied - 1;
  }
  held_ = text.substr(at);
  passed.append(text, copied, at - copied);
  return passed;
}

}  // namespace sbx::proxy
