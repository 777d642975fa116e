#include "brokers/proxy/url.h"

#include <openssl/evp.h>

#include <algorithm>

namespace sbx::proxy {
namespace {

uint16_t default_port(std::string_view scheme) {
  if (scheme == "http") return 80;
  if (scheme == "https") return 443;
  return scheme == "socks5" || scheme == "socks5h" ? 1080 : 0;
}

std::string recoded(int (*coder)(unsigned char*, const unsigned char*, int), std::string_view input) {
  std::string output(input.size() / 3 * 4 + 5, '\0');
  const int size = coder(reinterpret_cast<unsigned char*>(output.data()),
                         reinterpret_cast<const unsigned char*>(input.data()), static_cast<int>(input.size()));
  output.resize(std::max(size, 0));
  return output;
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

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const std::optional<uint8_t> byte =
        text.size() >= 3 && text.front() == '%' ? parse_number<uint8_t>(text.substr(1, 2), 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

std::string to_base64(std::string_view bytes) { return recoded(EVP_EncodeBlock, bytes); }

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes = recoded(EVP_DecodeBlock, text);
  // OpenSSL decodes the padding too.
  for (std::string_view rest = text; rest.ends_with('=') && !bytes.empty(); rest.remove_suffix(1)) bytes.pop_back();
  if (to_base64(bytes) != text) return std::nullopt;
  return bytes;
}

}  // namespace sbx::proxy
