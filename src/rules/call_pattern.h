#pragma once

#include <cstdint>
#include <vector>

// What a seccomp filter can tell of a call: its number and its registers.
namespace sbx {

struct ArgumentTest {
  enum class Kind : uint8_t { masked_equal, equal, different, greater };

  unsigned argument = 0;
  Kind kind = Kind::equal;
  uint64_t value = 0;
  uint64_t mask = 0;  // for masked_equal

  [[nodiscard]] bool passes(uint64_t given) const {
    switch (kind) {
      case Kind::masked_equal: return (given & mask) == value;
      case Kind::equal: return given == value;
      case Kind::different: return given != value;
      case Kind::greater: return given > value;
    }
    return false;
  }
};

using ArgumentTests = std::vector<ArgumentTest>;  // all must pass

namespace argument {

inline ArgumentTest masked(unsigned index, uint64_t mask, uint64_t value) {
  return {index, ArgumentTest::Kind::masked_equal, value, mask};
}
// The kernel ignores the upper half of an int argument, so the filter must too.
inline ArgumentTest equals(unsigned index, uint64_t value) { return masked(index, UINT32_MAX, value & UINT32_MAX); }
inline ArgumentTest has(unsigned index, uint64_t bits) { return masked(index, bits, bits); }
inline ArgumentTest exactly(unsigned index, uint64_t value) { return {index, ArgumentTest::Kind::equal, value}; }
inline ArgumentTest differs(unsigned index, uint64_t value) { return {index, ArgumentTest::Kind::different, value}; }
inline ArgumentTest exceeds(unsigned index, uint64_t value) { return {index, ArgumentTest::Kind::greater, value}; }

}  // namespace argument

// The number of a call that x86-64 has and arm64 lacks. A row with a negative number is left out.
#ifdef __x86_64__
#define SBX_OLD_CALL(name) SYS_##name
#else
#define SBX_OLD_CALL(name) (-1)
#endif

}  // namespace sbx
