#include "base/failure.h"

#include <unistd.h>

#include <array>
#include <cstring>

#include "base/files.h"
#include "base/shortage.h"
#include "base/text.h"

namespace sbx {

std::string error_text(int code) {
  if (const char* shortage = descriptor_shortage_text(code)) return shortage;
  std::array<char, 128> buffer{};
  return ::strerror_r(code, buffer.data(), buffer.size());
}

void say(std::string_view text) { (void)write_all(STDERR_FILENO, "sbx: " + printable(text) + "\n"); }

void say(const std::exception& error) {
  say(error.what());
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) {
    for (const std::string_view line : split(failure->advice(), '\n')) say(line);
  }
}

}  // namespace sbx
