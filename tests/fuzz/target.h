#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace sbx {

// Each target defines this. An exception that leaves it is a finding.
void fuzz(std::string_view input);

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

}  // namespace sbx

// NOLINTNEXTLINE(*-identifier-naming, *-definitions-in-headers): libFuzzer's name, once in each program
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  sbx::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
