#include "brokers/proxy/request.h"

namespace sbx::proxy {
namespace {

bool is_the_proxy(const Destination& destination) {
  return destination.port == NetworkPolicy::proxy_port &&
         (destination.host == "127.0.0.1" || destination.host == "localhost");
}

Url absolute_target(const std::string& target) {
  const std::optional<Url> url = parse_url(target);
  if (!url || !url->scheme.starts_with("http")) throw Refusal(Code::bad_request, "the target is not an HTTP URL");
  if (url->user) throw Refusal(Code::bad_request, "the target has a user name in it");
  return *url;
}

Target read_target(const Head& request, const std::optional<Destination>& tunnel) {
  if (request.method == "CONNECT") {
    const std::optional<Destination> destination = parse_destination(request.target);
    if (!destination || destination->port == 0 || tunnel || request.framing != Framing::none) {
      throw Refusal(Code::bad_request, "CONNECT takes host:port and no body, and cannot be nested");
    }
    return {Target::Kind::tunnel, {.destination = *destination}};
  }
  const bool is_path = request.target.starts_with('/') || (request.target == "*" && request.method == "OPTIONS");
  if (is_path && tunnel)
    return {Target::Kind::fetch, {.scheme = "https", .destination = *tunnel, .path = request.target}};
  if (is_path) return {Target::Kind::broker, {.path = request.target}};
  const Url url = absolute_target(request.target);
  if (tunnel && (url.destination != *tunnel || !url.is_secure())) {
    throw Refusal(Code::bad_request, "the target differs from the host of this connection");
  }
  return {is_the_proxy(url.destination) && !tunnel ? Target::Kind::broker : Target::Kind::fetch, url};
}

}  // namespace

Target interpret(const Head& request, const std::optional<Destination>& tunnel) {
  // The echo would hold what the proxy adds: secrets, and the password of the user's own proxy.
  if (const std::string method = lowercase(request.method); method == "trace" || method == "track") {
    throw Refusal(Code::method_not_allowed, "TRACE is not passed on");
  }
  if (lowercase(request.method) == "connect" && request.method != "CONNECT") {
    throw Refusal(Code::bad_request, "CONNECT is written in capitals");
  }
  Target target = read_target(request, tunnel);
  if (request.count("host") > 1) throw Refusal(Code::bad_request, "the request has two Host fields");
  if (request.count("host") == 0 || target.kind == Target::Kind::broker) return target;
  const std::optional<Destination> host = parse_destination(request.value("host"), target.url.destination.port);
  // Node names the proxy in the Host of a CONNECT, which goes no further.
  if (host != target.url.destination && !(host && target.kind == Target::Kind::tunnel && is_the_proxy(*host))) {
    throw Refusal(Code::bad_request, "the Host field differs from the target");
  }
  return target;
}

Head onward_request(Head request, const Url& url) {
  // The client's spelling of this very host is kept, since a signature may cover it.
  const std::string stated = request.value("host");
  const bool is_exact = stated == url.destination.text();
  const std::string protocol = request.value("upgrade");
  request.remove_hop_fields();
  request.target = url.path;
  request.set("Host", is_exact ? stated : url.host_field());
  // After any other upgrade, such as to HTTP/2, further requests would pass unseen.
  request.upgrade = request.upgrade && lowercase(protocol) == "websocket";
  if (request.upgrade) {
    request.set("Connection", "Upgrade");
    request.set("Upgrade", protocol);
  }
  return request;
}

}  // namespace sbx::proxy
