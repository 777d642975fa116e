#include "brokers/proxy/dialer.h"

#include "brokers/proxy/http.h"
#include "brokers/proxy/parent_proxy.h"
#include "brokers/proxy/socks.h"

namespace sbx::proxy {
namespace {

Task<> hear_more(Stream& parent) {
  const bool more = co_await parent.fill();
  if (!more) throw Broken(parent, Broken::Cause::lost, "it closed the connection");
}

Refusal parent_refusal(const Destination& destination, const std::string& detail) {
  return {Code::bad_gateway, "the proxy outside the sandbox refused " + destination.text() + ": " + detail};
}

Task<> ask_http_proxy(Stream& stream, const Url& parent, const Destination& destination) {
  Head request;
  request.method = "CONNECT";
  request.target = destination.text();
  request.set("Host", request.target);
  if (parent.user) request.set("Proxy-Authorization", authorization_for(parent));
  const std::string text = request.text();
  co_await stream.write(text);
  MessageParser parser(MessageParser::Expect::response_without_body);
  std::optional<Head> response = parser.take_head(stream.input());
  for (; !response; response = parser.take_head(stream.input())) co_await hear_more(stream);
  if (response->status / 100 != 2) throw parent_refusal(destination, "status " + std::to_string(response->status));
}

// Both steps of the greeting have an answer of two bytes. The second counts.
Task<char> greet(Stream& stream, std::string message) {
  co_await stream.write(message);
  while (stream.input().size() < 2) co_await hear_more(stream);
  const char answer = stream.input()[1];
  stream.input().erase(0, 2);
  co_return answer;
}

Task<> ask_socks_proxy(Stream& stream, const Url& parent, const Destination& destination) {
  const socks::Method method = parent.user ? socks::Method::password : socks::Method::open;
  char answer = co_await greet(stream, socks::greeting(method));
  if (answer == static_cast<char>(socks::Method::password) && parent.user) {
    const Login login = login_of(parent);
    answer = co_await greet(stream, socks::login(login.user, login.password));
  }
  if (answer != 0) throw parent_refusal(destination, "it did not accept the login");
  const std::string request = socks::request(destination);
  co_await stream.write(request);
  std::optional<socks::Packet> reply = socks::take_packet(stream.input());
  for (; !reply; reply = socks::take_packet(stream.input())) co_await hear_more(stream);
  if (reply->code != 0) throw parent_refusal(destination, "SOCKS reply " + std::to_string(reply->code));
}

}  // namespace

Refusal gateway_refusal(const Destination& destination, const Broken& broken) {
  return {broken.cause() == Broken::Cause::stalled ? Code::gateway_timeout : Code::bad_gateway,
          "cannot reach " + destination.text() + ": " + broken.what()};
}

Task<std::optional<Url>> Dialer::open(Stream& server, const Url& url, Chooser chooser) {
  // Behind a proxy, names often resolve only beyond it.
  constexpr Milliseconds patience_behind_parent(1000);
  const Destination& destination = url.destination;
  co_await admit(destination, chooser);  // before the lookup, which is itself a way out
  std::optional<Url> parent = parent_for(url, chooser);
  const Milliseconds lookup_patience = parent ? patience_behind_parent : patience();
  std::vector<Destination> addresses;
  const bool is_behind_sbx = settings_->is_nested && parent && parent->destination.port == NetworkPolicy::proxy_port;
  if (!is_behind_sbx) addresses = co_await resolver_->resolve(destination, lookup_patience);
  if (chooser == Chooser::command) drop_refused(addresses, destination, parent.has_value());
  if (!parent) {
    co_await connect(server, destination, addresses);
    co_return std::nullopt;
  }

  addresses = co_await resolver_->resolve(parent->destination, patience());
  co_await connect(server, parent->destination, addresses);
  if (parent->is_secure()) co_await secure(server, parent->destination);
  const bool is_socks = parent->scheme.starts_with("socks");
  if (!is_socks && url.scheme == "http") co_return parent;  // most proxies refuse a tunnel to port 80
  server.expect_within(patience());
  try {
    if (is_socks) co_await ask_socks_proxy(server, *parent, destination);
    if (!is_socks) co_await ask_http_proxy(server, *parent, destination);
  } catch (const Broken& broken) {
    throw gateway_refusal(parent->destination, broken);
  }
  co_return std::nullopt;
}

Task<> Dialer::secure(Stream& server, const Destination& destination) {
  server.expect_within(patience());
  try {
    co_await server.start_tls(trust_->client_for(destination));
  } catch (const Broken& broken) {
    if (broken.cause() != Broken::Cause::untrusted) throw gateway_refusal(destination, broken);
    const std::string rule = std::string("its certificate is not trusted: ") + broken.what();
    throw refuse(Code::bad_gateway, describe(destination, {.rule = rule}));
  }
}

Task<> Dialer::admit(const Destination& destination, Chooser chooser) {
  const NetworkPolicy& network = settings_->network;
  if (chooser != Chooser::command) {
    const std::string* pattern = matching_domain_pattern(network.deny_domains, destination);
    if (pattern != nullptr)
      throw refuse(Code::forbidden, describe(destination, {.rule = "deny_domains has " + *pattern}));
    co_return;
  }
  const HostVerdict verdict = decide_host(network, destination, settings_->known_registries);
  bool allowed = verdict.listing == Listing::allowed;
  if (verdict.listing == Listing::unlisted) allowed = co_await monitor_->ask(destination.text());
  if (!allowed) throw refuse(Code::forbidden, describe(destination, verdict));
}

// The user's own proxy picks an address itself, so then all of them must pass.
void Dialer::drop_refused(std::vector<Destination>& addresses, const Destination& destination, bool any_is_fatal) {
  std::optional<HostVerdict> refused;
  std::erase_if(addresses, [&](const Destination& address) {
    const HostVerdict verdict = decide_resolved(settings_->network, address, destination);
    if (verdict.listing != Listing::allowed && !refused) refused = verdict;
    return verdict.listing != Listing::allowed;
  });
  if (refused && (any_is_fatal || addresses.empty())) throw refuse(Code::forbidden, describe(destination, *refused));
}

std::optional<Url> Dialer::parent_for(const Url& url, Chooser chooser) {
  constexpr uint16_t http_port = 80;
  if (chooser == Chooser::forward) return std::nullopt;
  const bool is_http = url.scheme == "http" || (url.scheme.empty() && url.destination.port == http_port);
  try {
    return parent_proxy_for(*outside_, is_http ? "http" : "https", url.destination);
  } catch (const Refusal& refusal) {
    throw refuse(refusal.code(), describe(url.destination, {.rule = refusal.what()}));
  }
}

Task<> Dialer::connect(Stream& server, const Destination& destination, const std::vector<Destination>& addresses) {
  constexpr Milliseconds patience_with_more_to_try(2500);
  const Clock::time_point end = Clock::now() + patience();
  for (const Destination& address : addresses) {
    const auto left = std::chrono::ceil<Milliseconds>(end - Clock::now());
    const bool is_last = &address == &addresses.back() || left <= patience_with_more_to_try;
    server.expect_within(is_last ? left : patience_with_more_to_try);
    try {
      co_await server.connect(address);
      co_return;
    } catch (const Broken& broken) {
      if (&address == &addresses.back() || Clock::now() >= end) throw gateway_refusal(destination, broken);
    }
  }
  throw Refusal(Code::bad_gateway, "cannot find the address of " + destination.host);
}

Refusal Dialer::refuse(Code code, const Denial& denial) {
  monitor_->report(denial);
  const std::string remedy = denial.allow_with.empty() ? "" : "; allow with " + shell_line(denial.allow_with);
  return {code, "denied connect " + denial.target + ": " + denial.rule + remedy};
}

}  // namespace sbx::proxy
