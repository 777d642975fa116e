#include "brokers/proxy/url.h"

#include <algorithm>

namespace sbx::proxy {
namespace {

uint16_t default_port(std::string_view scheme) {
  if (scheme == "http") return 80;
  if (scheme == "https") return 443;
  return scheme == "socks5" || scheme == "socks5h" ? 1080 : 0;
}

}  // namespace

std::string Url::host_field() const {
  return destination.port == default_port(scheme) ? destination.url_host() : destination.text();
}

std::optional<Url> parse_url(std::string_view text) {
  constexpr std::string_view separator = "://";
  const size_t scheme_end = text.find(separator);
  if (scheme_end == std::string_view::npos) return std::nullopt;
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte <= ' '; })) return std::nullopt;
  Url url{.scheme = lowercase(text.substr(0, scheme_end))};
  text = text.substr(0, text.find('#')).substr(std::min(scheme_end + separator.size(), text.find('#')));
  std::string_view authority = text.substr(0, text.find_first_of("/?"));
  url.path = text.substr(authority.size());
  if (!url.path.starts_with('/')) url.path.insert(0, 1, '/');
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.user = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  const std::optional<Destination> destination = parse_destination(authority, default_port(url.scheme));
  if (!destination || default_port(url.scheme) == 0) return std::nullopt;
  url.destination = *destination;
  return url;
}

}  // namespace sbx::proxy
