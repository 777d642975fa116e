#pragma once

#include <optional>
#include <string>
#include <string_view>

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

// What is not a valid escape stays as it is.
std::string percent_decoded(std::string_view text);

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace sbx::proxy
