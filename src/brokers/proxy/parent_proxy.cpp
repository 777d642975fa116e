#include "brokers/proxy/parent_proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "brokers/proxy/refusal.h"

namespace sbx::proxy {
namespace {

bool is_in_block(const std::string& address, const std::string& start, std::string_view size) {
  const int family = contains(start, ':') ? AF_INET6 : AF_INET;
  const std::optional<size_t> bits = parse_number<size_t>(size);
  std::array<uint8_t, sizeof(in6_addr)> ours{};
  std::array<uint8_t, sizeof(in6_addr)> theirs{};
  if (!bits || *bits > 8 * ours.size() || ::inet_pton(family, address.c_str(), ours.data()) != 1 ||
      ::inet_pton(family, start.c_str(), theirs.data()) != 1) {
    return false;
  }
  for (size_t bit = 0; bit < *bits; ++bit) {
    if (((ours.at(bit / 8) ^ theirs.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

// The first of these variables that is set, each in lower case before upper.
Assignment first_set(const Environment& outside, const Strings& names) {
  for (const std::string& upper : names) {
    for (const std::string& name : {lowercase(upper), upper}) {
      if (const std::string value = value_of(outside, name); !value.empty()) return {name, value};
    }
  }
  return {};
}

}  // namespace

bool is_bypassed(std::string list, const Destination& destination) {
  std::ranges::replace(list, ' ', ',');
  return std::ranges::any_of(split(list, ','), [&](std::string_view entry) {
    if (entry == "*") return true;
    if (const size_t slash = entry.find('/'); slash != std::string_view::npos) {
      return is_in_block(destination.host, std::string(entry.substr(0, slash)), entry.substr(slash + 1));
    }
    entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
    const std::optional<Destination> listed = parse_destination(entry, destination.port);
    return listed && listed->port == destination.port &&
           (destination.host == listed->host || destination.host.ends_with('.' + listed->host));
  });
}

std::optional<Url> parent_proxy_for(const Environment& outside, const std::string& scheme,
                                    const Destination& destination) {
  const auto [name, value] = first_set(outside, {scheme == "http" ? "HTTP_PROXY" : "HTTPS_PROXY", "ALL_PROXY"});
  const bool is_here = destination.host == "localhost" || classify_address(destination.host) == AddressClass::loopback;
  if (value.empty() || is_here || is_bypassed(first_set(outside, {"NO_PROXY"}).value, destination)) return std::nullopt;
  std::optional<Url> url = parse_url(value.find("://") == std::string::npos ? "http://" + value : value);
  // The value stays out of the message: it may hold a password.
  if (!url) throw Refusal(Code::bad_gateway, "$" + name + " outside the sandbox is no http, https or socks5 URL");
  return url;
}

Login login_of(const Url& parent) {
  const std::string both = parent.user.value_or("");
  const size_t colon = both.find(':');
  return {percent_decoded(both.substr(0, colon)),
          colon == std::string::npos ? "" : percent_decoded(both.substr(colon + 1))};
}

std::string authorization_for(const Url& parent) {
  const Login login = login_of(parent);
  return parent.user ? "Basic " + to_base64(login.user + ':' + login.password) : "";
}

}  // namespace sbx::proxy
