#include "brokers/proxy/socks.h"

#include <arpa/inet.h>

#include <array>

namespace sbx::proxy::socks {
namespace {

constexpr char ipv4 = 1;
constexpr char name = 3;
constexpr char ipv6 = 4;

size_t byte_at(std::string_view input, size_t index) { return static_cast<uint8_t>(input[index]); }

std::string counted(std::string_view text) { return static_cast<char>(text.size()) + std::string(text); }

std::string host_text(char type, std::string_view bytes) {
  if (type == name) return std::string(bytes.substr(1));
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(type == ipv4 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
}

}  // namespace

std::optional<Method> take_greeting(std::string& input) {
  if (input.size() < 2 || input.size() < 2 + byte_at(input, 1)) return std::nullopt;
  const std::string methods = input.substr(2, byte_at(input, 1));
  input.erase(0, 2 + methods.size());
  return contains(methods, static_cast<char>(Method::open)) ? Method::open : Method::none;
}

std::optional<Packet> take_packet(std::string& input) {
  constexpr size_t address_start = 4;
  if (input.size() <= address_start) return std::nullopt;
  const char type = input[3];
  Packet packet{.code = static_cast<uint8_t>(input[1])};
  if (input[0] != version) return Packet{.code = static_cast<uint8_t>(Reply::bad_command)};
  if (type != ipv4 && type != name && type != ipv6) return packet;
  size_t size = type == ipv4 ? sizeof(in_addr) : sizeof(in6_addr);
  if (type == name) size = 1 + byte_at(input, address_start);
  const size_t port_start = address_start + size;
  if (input.size() < port_start + 2) return std::nullopt;
  const auto port = static_cast<uint16_t>(byte_at(input, port_start) << 8 | byte_at(input, port_start + 1));
  packet.destination = parse_destination(host_text(type, std::string_view(input).substr(address_start, size)), port);
  if (port == 0 || (packet.destination && packet.destination->port != port)) packet.destination.reset();
  input.erase(0, port_start + 2);
  return packet;
}

std::string greeting(Method method) { return {version, 1, static_cast<char>(method)}; }

std::string choice(Method method) { return {version, static_cast<char>(method)}; }

std::string login(std::string_view user, std::string_view password) { return '\1' + counted(user) + counted(password); }

std::string request(const Destination& destination) {
  std::array<char, sizeof(in6_addr)> bytes{};
  std::string address = name + counted(destination.host);
  if (::inet_pton(AF_INET, destination.host.c_str(), bytes.data()) == 1) {
    address = ipv4 + std::string(bytes.data(), sizeof(in_addr));
  } else if (::inet_pton(AF_INET6, destination.host.c_str(), bytes.data()) == 1) {
    address = ipv6 + std::string(bytes.data(), bytes.size());
  }
  return std::string{version, connect_command, 0} + address + static_cast<char>(destination.port >> 8) +
         static_cast<char>(destination.port);
}

std::string reply(Reply code) { return {version, static_cast<char>(code), 0, ipv4, 0, 0, 0, 0, 0, 0}; }

}  // namespace sbx::proxy::socks
