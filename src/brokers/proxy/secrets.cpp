#include "brokers/proxy/secrets.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <array>

#include "brokers/proxy/paths.h"
#include "brokers/proxy/registries.h"
#include "brokers/proxy/request.h"

namespace sbx::proxy {
namespace {

constexpr std::string_view token_field = "X-Broker-Auth";

// Servers and the proxies before them obey these in place of the request's own method, host or path.
constexpr std::array overriding_fields{"x-http-method-override", "x-http-method", "x-method-override",
                                       "x-original-url",         "x-rewrite-url", "x-forwarded-host",
                                       "x-forwarded-prefix",     "forwarded"};

const Mask& mask_of(const Settings& settings, const std::string& variable) {
  const auto found = std::ranges::find(settings.masks, variable, &Mask::variable);
  if (found == settings.masks.end()) throw Failure("the proxy was not given the secret " + variable);
  return *found;
}

void mask_in_reply(Dispatch& dispatch, const std::string& real, const std::string& stand_in) {
  if (real.size() != stand_in.size()) return;  // too short to be told from other text
  dispatch.reply.add(real, stand_in);
}

void drop_overriding_fields(Head& request) {
  std::erase_if(request.fields, [](const Field& field) {
    std::string name = lowercase(field.name);
    std::ranges::replace(name, '_', '-');  // as CGI and its heirs do
    return contains(overriding_fields, name);
  });
}

// For a request that carries a secret.
void guard(Dispatch& dispatch, const Settings& settings) {
  for (const Mask& mask : settings.masks) mask_in_reply(dispatch, mask.real, mask.stand_in);
  dispatch.head.set("Accept-Encoding", "identity");  // a compressed reply could not be searched
  drop_overriding_fields(dispatch.head);
}

void add_login(Dispatch& dispatch, const Settings& settings, const RegistryLogin& login) {
  constexpr size_t shortest_masked = 8;
  const bool is_basic = login.scheme == "Basic";
  const std::string value = is_basic ? to_base64(login.secret) : login.secret;
  dispatch.head.set("Authorization", login.scheme.empty() ? value : login.scheme + ' ' + value);
  guard(dispatch, settings);
  dispatch.drops_cookies = true;
  // Some registries hand out a ready-made settings file, with the password in base64.
  const std::string password = login.secret.substr(login.secret.find(is_basic ? ':' : ' ') + 1);
  const std::string token = password.empty() ? login.secret.substr(0, login.secret.size() - 1) : password;
  for (const std::string& form : {value, token, to_base64(token)}) {
    if (token.size() >= shortest_masked || (is_basic && form == value))
      dispatch.reply.add(form, std::string(form.size(), '*'));
  }
}

// git, pip and npm put a token into Basic credentials, where it is encoded.
void swap_in_field(Dispatch& dispatch, Swapper& swapper, std::string& value) {
  constexpr std::string_view basic = "basic ";
  const std::string encoded = lowercase(value).starts_with(basic) ? value.substr(basic.size()) : "";
  const std::string decoded = from_base64(encoded).value_or("");
  if (const std::string swapped = swapper.pass(decoded, true); swapped != decoded) {
    mask_in_reply(dispatch, to_base64(swapped), encoded);
    value.replace(basic.size(), encoded.size(), to_base64(swapped));
  } else {
    value = swapper.pass(value, true);
  }
}

std::string_view without_final_slash(std::string_view path) { return path.substr(0, path.find_last_not_of('/') + 1); }

// The one with the longest prefix.
const Route* route_for(const std::vector<Route>& routes, std::string_view path) {
  const Route* best = nullptr;
  for (const Route& route : routes) {
    const std::string_view prefix = without_final_slash(route.prefix);
    const bool matches = path.starts_with(prefix) && (path.size() == prefix.size() || path[prefix.size()] == '/');
    if (matches && (best == nullptr || route.prefix.size() > best->prefix.size())) best = &route;
  }
  return best;
}

// Another spelling of a deeper route's path must not get the methods of the route above it.
bool could_mean_deeper_route(const std::vector<Route>& routes, const Route& chosen, const std::string& path) {
  const std::string normal = normalised(path);
  const size_t matched = normalised(chosen.prefix).size();
  return std::ranges::any_of(routes, [&](const Route& route) {
    const std::string prefix = normalised(route.prefix);
    return prefix.size() > matched && normal.starts_with(prefix);
  });
}

Url upstream_of(const Route& route) {
  const std::optional<Url> url = parse_url(route.upstream);
  if (!url || url->user || contains(url->path, '?') || !url->scheme.starts_with("http")) {
    throw Failure("the upstream of the route " + route.prefix + " must be an HTTP URL with no user name or query");
  }
  const std::string& host = url->destination.host;
  if (!url->is_secure() && host != "localhost" && classify_address(host) != AddressClass::loopback) {
    throw Failure("the route " + route.prefix + " would send its secret in the clear: use https");
  }
  return *url;
}

}  // namespace

bool has_secret_for(const NetworkPolicy& network, const Destination& destination) {
  return std::ranges::any_of(network.secrets, [&](const Secret& secret) {
    return matching_domain_pattern(secret.domains, destination) != nullptr;
  });
}

Dispatch dispatch_fetch(const Settings& settings, const Head& request, const Url& url) {
  Dispatch dispatch{url, onward_request(request, url)};
  if (!registries_at(settings.network.registries, url.destination).empty()) drop_overriding_fields(dispatch.head);
  if (const RegistryLogin* login = login_for(settings, request, url)) add_login(dispatch, settings, *login);
  if (!url.is_secure() || !has_secret_for(settings.network, url.destination)) return dispatch;
  Swapper in_fields;
  for (const Secret& secret : settings.network.secrets) {
    if (matching_domain_pattern(secret.domains, url.destination) == nullptr) continue;
    const Mask& mask = mask_of(settings, secret.variable);
    in_fields.add(mask.stand_in, mask.real);
    if (secret.in_body) dispatch.body.add(mask.stand_in, mask.real);
  }
  for (Field& field : dispatch.head.fields) {
    if (field.name != "Host") swap_in_field(dispatch, in_fields, field.value);
  }
  if (!dispatch.body.keeps_length() && dispatch.head.framing == Framing::length)
    dispatch.head.framing = Framing::chunks;
  guard(dispatch, settings);
  return dispatch;
}

Dispatch dispatch_route(const Settings& settings, const Head& request, const std::string& path) {
  const std::string& token = settings.broker_token;
  if (token.empty()) throw Refusal(Code::not_found, "this is the sandbox's proxy, and the profile has no route");
  const std::string shown = request.value(token_field);
  if (shown.size() != token.size() || ::CRYPTO_memcmp(shown.data(), token.data(), token.size()) != 0) {
    throw Refusal(Code::unauthorized, "the broker needs the header X-Broker-Auth: $SBX_BROKER_TOKEN");
  }
  const std::string before_query = path.substr(0, path.find('?'));
  if (!stays_beneath(before_query)) throw Refusal(Code::forbidden, "the path could lead out of its route");
  const Route* route = route_for(settings.network.routes, before_query);
  if (route == nullptr) throw Refusal(Code::not_found, "no route has this path");
  if (could_mean_deeper_route(settings.network.routes, *route, before_query)) {
    throw Refusal(Code::forbidden, "the path could be read as that of another route");
  }
  if (!contains(route->methods, request.method)) {
    throw Refusal(Code::method_not_allowed, "the route " + route->prefix + " takes only " + join(route->methods, ", "));
  }

  Url url = upstream_of(*route);
  const std::string rest = path.substr(without_final_slash(route->prefix).size());
  url.path = std::string(rest.starts_with('/') ? without_final_slash(url.path) : url.path) + rest;
  Dispatch dispatch{url, onward_request(request, url)};
  dispatch.head.remove(token_field);
  guard(dispatch, settings);
  dispatch.head.set(route->header, fill_references(route->value, [&](const std::string& name) {
                      return mask_of(settings, name).real;
                    }));
  return dispatch;
}

void check_routes(const NetworkPolicy& network) {
  for (const Route& route : network.routes) {
    upstream_of(route);
    const std::string name = lowercase(route.header);
    if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos ||
        name == "host" || name == "content-length" || name == "transfer-encoding" ||
        printable(route.value) != route.value) {
      throw Failure("the route " + route.prefix + " has a header or a value that cannot be sent");
    }
  }
}

}  // namespace sbx::proxy
