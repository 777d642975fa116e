#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/result.h"

namespace sbx {

// An address and port. An IPv4 address is held as the IPv6 one that maps it, so each host has one spelling.
struct IpAddress {
  std::array<uint8_t, 16> bytes{};
  uint16_t port = 0;

  static IpAddress of(int family, const void* address, uint16_t port);
  // From a sockaddr.
  static Result<IpAddress> parse(const std::string& raw);
  static Result<IpAddress> bound_to(int socket);

  [[nodiscard]] bool is_v4() const;
  [[nodiscard]] bool is_wildcard() const;
  [[nodiscard]] bool is_loopback() const;
  // Where a connection to it goes: the wildcard means loopback.
  [[nodiscard]] IpAddress as_destination() const;
  // Whether a listener on this address could get a connection to that one.
  [[nodiscard]] bool takes(const IpAddress& destination) const;
  [[nodiscard]] std::string raw(int family) const;
  [[nodiscard]] std::string text() const;
  bool operator==(const IpAddress&) const = default;
};

}  // namespace sbx
