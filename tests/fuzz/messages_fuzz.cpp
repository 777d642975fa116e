// What sbx's processes send each other, and what a command can send them.
#include <sys/socket.h>

#include "base/ip_address.h"
#include "protocol/requests.h"
#include "rules/decide.h"
#include "rules/supervision.h"
#include "target.h"

namespace sbx {
namespace {

template <class T>
void read_as(std::string_view input) {
  T value;
  try {
    value = wire::decode<T>(input);
  } catch (const Failure&) {
    return;
  }
  require(wire::encode(value).size() == input.size(), "every byte of a message counts");
}

}  // namespace

void fuzz(std::string_view input) {
  read_as<CommandRequest>(input);
  read_as<Denial>(input);
  read_as<Policy>(input);
  read_as<Supervision>(input);
  if (const Result<IpAddress> address = IpAddress::parse(std::string(input))) {
    require(*IpAddress::parse(address->raw(AF_INET6)) == *address, "the address that is dialled is the one checked");
  }
}

}  // namespace sbx
