#include "base/ip_address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace sbx {
namespace {

constexpr std::array<uint8_t, 12> v4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr std::array<uint8_t, 16> v6_loopback{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
constexpr size_t v4_start = v4_prefix.size();

template <class Address>
std::string bytes_of(const Address& address) {
  return {reinterpret_cast<const char*>(&address), sizeof address};
}

}  // namespace

IpAddress IpAddress::of(int family, const void* address, uint16_t port) {
  IpAddress result{.port = port};
  const size_t start = family == AF_INET ? v4_start : 0;
  std::ranges::copy(v4_prefix, result.bytes.begin());
  std::memcpy(&result.bytes.at(start), address, result.bytes.size() - start);
  return result;
}

Result<IpAddress> IpAddress::parse(const std::string& raw) {
  sockaddr_in v4{};
  sockaddr_in6 v6{};
  if (raw.copy(reinterpret_cast<char*>(&v4), sizeof v4) < sizeof v4) return Errno{EINVAL};
  if (v4.sin_family == AF_INET) return of(AF_INET, &v4.sin_addr, ntohs(v4.sin_port));
  if (v4.sin_family != AF_INET6) return Errno{EAFNOSUPPORT};
  if (raw.copy(reinterpret_cast<char*>(&v6), sizeof v6) < offsetof(sockaddr_in6, sin6_scope_id)) return Errno{EINVAL};
  return of(AF_INET6, &v6.sin6_addr, ntohs(v6.sin6_port));
}

Result<IpAddress> IpAddress::bound_to(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  if (::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) < 0) return Errno::last();
  return parse(bytes_of(address));
}

bool IpAddress::is_v4() const { return std::equal(v4_prefix.begin(), v4_prefix.end(), bytes.begin()); }

bool IpAddress::is_wildcard() const {
  return std::all_of(bytes.begin() + (is_v4() ? v4_start : 0), bytes.end(), [](uint8_t byte) { return byte == 0; });
}

bool IpAddress::is_loopback() const { return is_v4() ? bytes[v4_start] == IN_LOOPBACKNET : bytes == v6_loopback; }

IpAddress IpAddress::as_destination() const {
  if (!is_wildcard()) return *this;
  const in_addr_t v4_loopback = htonl(INADDR_LOOPBACK);
  return is_v4() ? of(AF_INET, &v4_loopback, port) : IpAddress{v6_loopback, port};
}

bool IpAddress::takes(const IpAddress& destination) const {
  if (port != destination.port) return false;
  return is_wildcard() ? !is_v4() || destination.is_v4() : bytes == destination.bytes;
}

std::string IpAddress::raw(int family) const {
  if (family == AF_INET) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, &bytes[v4_start], sizeof v4.sin_addr);
    return bytes_of(v4);
  }
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v6.sin6_addr, bytes.data(), bytes.size());
  return bytes_of(v6);
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> host{};
  ::inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes.at(is_v4() ? v4_start : 0), host.data(), host.size());
  return (is_v4() ? std::string(host.data()) : "[" + std::string(host.data()) + "]") + ":" + std::to_string(port);
}

}  // namespace sbx
