#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace sbx::proxy {

enum class Code : uint16_t {
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  request_timeout = 408,
  head_too_large = 431,
  bad_gateway = 502,
  unavailable = 503,
  gateway_timeout = 504,
};

// Ends one connection, with a reason that the command may read. So it never holds a secret, or a server's words.
class Refusal : public std::runtime_error {
 public:
  Refusal(Code code, const std::string& reason) : std::runtime_error(reason), code_(code) {}
  [[nodiscard]] Code code() const { return code_; }

 private:
  Code code_;
};

}  // namespace sbx::proxy
