#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rules/domains.h"

namespace sbx {

// Where a repository lies on another machine. No part of it can pass for an option of ssh.
struct GitAddress {
  enum class Scheme : uint8_t { ssh, https, http };

  Scheme scheme = Scheme::ssh;
  std::string user;
  std::optional<std::string> password;
  std::string host;
  uint16_t port = 0;  // 0: not stated
  std::string path;   // as ssh passes it to the server, or as the URL spells it

  // As git takes it. An HTTP login is left out, since even its user name may be a token.
  [[nodiscard]] std::string url() const;
  [[nodiscard]] std::optional<Destination> destination() const;
};

// From a URL or from "user@host:path". Nothing for a local path, another transport, or what is malformed.
std::optional<GitAddress> parse_git_address(std::string_view text);

// A submodule's URL, which is relative to its superproject's if it starts with "./" or "../".
std::optional<GitAddress> submodule_address(std::string_view text, GitAddress superproject);

}  // namespace sbx
