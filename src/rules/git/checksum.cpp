#include "rules/git/checksum.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

// FIPS 180-4.
namespace sbx {
namespace {

using HashState = std::array<uint32_t, 8>;
using Schedule = std::array<uint32_t, 80>;  // the first 16 words are the block

void add_sha1_block(HashState& state, Schedule& words) {
  auto [a, b, c, d, e, unused_f, unused_g, unused_h] = state;
  for (size_t t = 0; t < 80; ++t) {
    if (t >= 16) words.at(t) = std::rotl(words.at(t - 3) ^ words.at(t - 8) ^ words.at(t - 14) ^ words.at(t - 16), 1);
    const std::array<uint32_t, 4> mixed = {((b & c) | (~b & d)) + 0x5a827999, (b ^ c ^ d) + 0x6ed9eba1,
                                           ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc, (b ^ c ^ d) + 0xca62c1d6};
    const uint32_t next = std::rotl(a, 5) + mixed.at(t / 20) + e + words.at(t);
    e = d, d = c, c = std::rotl(b, 30), b = a, a = next;
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d, state[4] + e};
}

// SHA-256's constants are the fractions of the roots of the first primes.
std::vector<uint32_t> root_fractions(double degree, size_t count) {
  std::vector<uint32_t> fractions;
  for (int number = 2; fractions.size() < count; ++number) {
    int divisor = 2;
    while (number % divisor != 0) ++divisor;
    const double root = std::pow(number, 1 / degree);
    if (divisor == number) fractions.push_back(static_cast<uint32_t>(std::ldexp(root - std::floor(root), 32)));
  }
  return fractions;
}

void add_sha256_block(HashState& state, Schedule& words) {
  static const std::vector<uint32_t> constants = root_fractions(3, 64);
  const auto turned = [](uint32_t word, int one, int other) { return std::rotr(word, one) ^ std::rotr(word, other); };
  auto [a, b, c, d, e, f, g, h] = state;
  for (size_t t = 0; t < 64; ++t) {
    if (t >= 16) {
      const uint32_t far = words.at(t - 15);
      const uint32_t near = words.at(t - 2);
      words.at(t) =
          words.at(t - 16) + (turned(far, 7, 18) ^ far >> 3) + words.at(t - 7) + (turned(near, 17, 19) ^ near >> 10);
    }
    const uint32_t first =
        h + (turned(e, 6, 11) ^ std::rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants[t] + words.at(t);
    const uint32_t second = (turned(a, 2, 13) ^ std::rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d,
           state[4] + e, state[5] + f, state[6] + g, state[7] + h};
}

}  // namespace

std::string git_checksum(std::string_view bytes, size_t hash_size) {
  constexpr size_t block_size = 64;
  const bool is_sha1 = hash_size == 20;
  HashState state = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  if (!is_sha1) std::ranges::copy(root_fractions(2, state.size()), state.begin());

  const size_t whole = bytes.size() / block_size * block_size;
  std::string tail = std::string(bytes.substr(whole)) + '\x80';
  tail.resize(tail.size() + 8 <= block_size ? block_size - 8 : 2 * block_size - 8);
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>(uint64_t{bytes.size()} * 8 >> shift);

  for (std::string_view rest : {bytes.substr(0, whole), std::string_view(tail)}) {
    for (; !rest.empty(); rest.remove_prefix(block_size)) {
      Schedule words{};
      for (size_t at = 0; at < block_size; ++at) {
        words.at(at / 4) = words.at(at / 4) << 8 | static_cast<unsigned char>(rest[at]);
      }
      is_sha1 ? add_sha1_block(state, words) : add_sha256_block(state, words);
    }
  }
  std::string digest;
  for (size_t at = 0; at < hash_size; ++at) digest += static_cast<char>(state.at(at / 4) >> (24 - 8 * (at % 4)));
  return digest;
}

}  // namespace sbx
