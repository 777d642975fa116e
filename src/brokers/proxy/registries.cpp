#include "brokers/proxy/registries.h"

#include <algorithm>

#include "brokers/proxy/paths.h"

namespace sbx::proxy {
namespace {

std::string path_without_query(const Url& url) { return url.path.substr(0, url.path.find('?')); }

bool is_beneath(const Url& url, const std::string& folder) {
  const std::string path = path_without_query(url);
  return (path + '/').starts_with(folder) && stays_beneath(path);
}

// No server may be able to take the path for another, so nothing in it is encoded and it has no parameters.
bool is_listed_post(const Registry& registry, const Url& url) {
  const std::string path = path_without_query(url);
  if (!path.starts_with(registry.path) || !stays_beneath(path) || path != url.path) return false;
  const std::string rest = path.substr(registry.path.size());
  return rest.find_first_of("%;#\\") == std::string::npos && std::ranges::any_of(registry.posts, [&](const auto& post) {
           return std::ranges::equal(split(post, '/'), split(rest, '/'), matches_wildcard);
         });
}

bool is_download(const NetworkPolicy& network, const Head& request, const Url& url) {
  const bool has_body = request.framing == Framing::chunks || request.length.value_or(0) > 0;
  const bool only_reads = (request.method == "GET" || request.method == "HEAD") && !has_body;
  return !request.upgrade &&
         std::ranges::any_of(registries_at(network.registries, url.destination), [&](const Registry* registry) {
           if (request.method == "POST") return is_listed_post(*registry, url);
           return only_reads && (registry->is_users || registry->path == "/" || is_beneath(url, registry->path));
         });
}

Denial deny_as_no_download(const NetworkPolicy& network, const Destination& destination, const std::string& what) {
  const std::string& set = registries_at(network.registries, destination).front()->set;
  NetworkPolicy without_sets = network;
  without_sets.registries.clear();
  return describe(destination, {.rule = set + " allows only downloads, and " + what + " is not one",
                                .allow_with = decide_host(without_sets, destination).allow_with});
}

}  // namespace

std::optional<Denial> deny_unless_download(const NetworkPolicy& network, const Head& request, const Url& url) {
  if (!decide_host(network, url.destination).only_downloads || is_download(network, request, url)) return std::nullopt;
  constexpr size_t longest_method = 16;
  return deny_as_no_download(network, url.destination, "this " + request.method.substr(0, longest_method));
}

Denial deny_tunnel(const NetworkPolicy& network, const Destination& destination) {
  return deny_as_no_download(network, destination, "a tunnel without HTTPS");
}

bool has_login_for(const Settings& settings, const Destination& destination) {
  return std::ranges::count(settings.logins, destination.text(), &RegistryLogin::host) > 0;
}

const RegistryLogin* login_for(const Settings& settings, const Head& request, const Url& url) {
  if (!url.is_secure() || !is_download(settings.network, request, url)) return nullptr;
  const RegistryLogin* deepest = nullptr;
  for (const RegistryLogin& login : settings.logins) {
    if (login.host != url.destination.text() || !is_beneath(url, login.path)) continue;
    if (deepest == nullptr || login.path.size() > deepest->path.size()) deepest = &login;
  }
  return deepest;
}

}  // namespace sbx::proxy
