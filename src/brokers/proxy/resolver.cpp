#include "brokers/proxy/resolver.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <boost/asio/post.hpp>

namespace sbx::proxy {
namespace {

std::vector<Destination> look_up(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &list) != 0) return {};
  std::vector<Destination> addresses;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (::getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0)
      continue;
    const std::optional<Destination> address = parse_destination(text.data());
    if (address && !contains(addresses, *address)) addresses.push_back(*address);
  }
  ::freeaddrinfo(list);
  // The other family comes second, so that a network on which one is broken costs a single attempt.
  const auto other = std::ranges::find_if(addresses, [&](const Destination& address) {
    return contains(address.host, ':') != contains(addresses.front().host, ':');
  });
  if (other != addresses.end()) std::rotate(addresses.begin() + 1, other, other + 1);
  return addresses;
}

}  // namespace

struct Resolver::Lookup {
  Lookup(const Executor& executor, Milliseconds patience) : ended(executor, Clock::now() + patience) {}
  Event ended;
  std::vector<Destination> addresses;
};

void Resolver::begin(const std::string& host, const std::shared_ptr<Lookup>& lookup) {
  running_[host] = lookup;
  asio::post(threads_, [this, host] {
    asio::post(executor_, [this, host, addresses = look_up(host)] {
      const std::shared_ptr<Lookup> done = running_.extract(host).mapped();
      done->addresses = addresses;
      done->ended.announce();
    });
  });
}

Task<std::vector<Destination>> Resolver::resolve(Destination destination, Milliseconds patience) {
  std::vector<Destination> addresses(1, destination);
  if (destination.is_address()) co_return addresses;
  if (!running_.contains(destination.host)) begin(destination.host, std::make_shared<Lookup>(executor_, patience));
  const std::shared_ptr<Lookup> lookup = running_.at(destination.host);
  co_await lookup->ended.wait();
  addresses = lookup->addresses;
  for (Destination& address : addresses) address.port = destination.port;
  co_return addresses;
}

}  // namespace sbx::proxy
