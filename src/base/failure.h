#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sbx {

namespace exit_status {
constexpr int timed_out = 124;
constexpr int refused = 125;
constexpr int not_executable = 126;
constexpr int not_found = 127;
constexpr int signal_base = 128;
}  // namespace exit_status

// Something that stops sbx. The message names the cause and, where there is one, the remedy.
// Its first line may hold any bytes; further lines go in through a Failure's own `advice`.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const std::string& message, std::string advice = {})
      : std::runtime_error(message), advice_(std::move(advice)) {}
  [[nodiscard]] const std::string& advice() const { return advice_; }

 private:
  std::string advice_;  // sbx's own words, one remark a line
};

std::string error_text(int code);

// Throws "cannot ACTION: REASON" if a call returned a negative number.
template <class Number>
Number check(Number returned, std::string_view action) {
  if (returned >= 0) return returned;
  const int code = errno;
  throw Failure("cannot " + std::string(action) + ": " + error_text(code));
}

// Writes "sbx: TEXT" to stderr as one line, with control characters made visible.
void say(std::string_view text);
void say(const std::exception& error);

}  // namespace sbx
