#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rules/domains.h"

// The messages of SOCKS5 (RFC 1928 and 1929) as pure values.
// Each take_ function removes a whole message from the front of `input`, or says that more is needed.
namespace sbx::proxy::socks {

constexpr char version = 5;

enum class Method : uint8_t { open = 0, password = 2, none = 0xff };
enum class Reply : uint8_t {
  granted = 0,
  failed = 1,
  forbidden = 2,
  unreachable = 4,
  bad_command = 7,
  bad_address = 8
};

// The method to answer with.
std::optional<Method> take_greeting(std::string& input);

// A reply has the form of a request.
struct Packet {
  uint8_t code = 0;                        // the command, or the Reply
  std::optional<Destination> destination;  // nothing if it is no valid host and port
};
constexpr uint8_t connect_command = 1;
std::optional<Packet> take_packet(std::string& input);

std::string greeting(Method method);
std::string choice(Method method);
std::string login(std::string_view user, std::string_view password);
std::string request(const Destination& destination);
std::string reply(Reply code);

}  // namespace sbx::proxy::socks
