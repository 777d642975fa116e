#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/encodings.h"
#include "rules/domains.h"

namespace sbx::proxy {

struct Url {
  std::string scheme;               // in lower case
  std::optional<std::string> user;  // what stands before the @, still encoded
  Destination destination;          // with the scheme's port if none is stated
  std::string path;                 // with the query; starts with a slash

  [[nodiscard]] bool is_secure() const { return scheme == "https"; }
  [[nodiscard]] std::string host_field() const;  // without the port, if that is the scheme's
};

// For http, https, socks5 and socks5h.
std::optional<Url> parse_url(std::string_view text);

}  // namespace sbx::proxy
