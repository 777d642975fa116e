#include "rules/git/address.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/text.h"

namespace sbx {
namespace {

using Scheme = GitAddress::Scheme;

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte < ' ' || byte == '\x7f'; });
}

// ssh puts the user and the host into shell lines, such as a ProxyCommand.
bool is_plain_name(std::string_view name, std::string_view punctuation) {
  const auto is_plain = [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || contains(punctuation, static_cast<char>(letter));
  };
  return !name.starts_with('-') && std::ranges::all_of(name, is_plain);
}

// "login@host:port", in which an IPv6 address stands in brackets.
bool take_authority(std::string_view text, GitAddress& address) {
  if (const size_t at = text.rfind('@'); at != std::string_view::npos) {
    const std::string_view login = text.substr(0, at);
    const size_t colon = login.find(':');
    address.user = percent_decoded(login.substr(0, colon));
    if (colon != std::string_view::npos) address.password = percent_decoded(login.substr(colon + 1));
    text.remove_prefix(at + 1);
  }
  const bool has_brackets = text.starts_with('[') && contains(text, ']');
  const size_t end = has_brackets ? text.find(']') + 1 : std::min(text.find(':'), text.size());
  address.host = has_brackets ? text.substr(1, end - 2) : text.substr(0, end);
  if (end == text.size()) return true;
  address.port = parse_number<uint16_t>(text.substr(end + 1)).value_or(0);
  return text[end] == ':' && (address.port != 0 || end + 1 == text.size());
}

bool take_url(std::string_view scheme, std::string_view rest, GitAddress& address) {
  const bool is_ssh = scheme == "ssh" || scheme == "git+ssh" || scheme == "ssh+git";
  const size_t slash = rest.find('/');
  if (slash == std::string_view::npos || (!is_ssh && scheme != "https" && scheme != "http")) return false;
  if (!is_ssh) address.scheme = scheme == "https" ? Scheme::https : Scheme::http;
  address.path = is_ssh ? percent_decoded(rest.substr(slash)) : std::string(rest.substr(slash));
  if (is_ssh && address.path.starts_with("/~")) address.path.erase(0, 1);
  return take_authority(rest.substr(0, slash), address);
}

bool take_short_form(std::string_view text, GitAddress& address) {
  const size_t bracket = text.find("]:");
  const size_t colon =
      text.find('[') < text.find(':') && bracket != std::string_view::npos ? bracket + 1 : text.find(':');
  if (colon == std::string_view::npos || text.find('/') < colon) return false;
  address.path = text.substr(colon + 1);
  return !address.path.starts_with(':') && take_authority(text.substr(0, colon), address);  // "NAME::" runs a helper
}

bool is_well_formed(const GitAddress& address) {
  if (address.host.empty() || !is_plain_name(address.host, "._-:")) return false;
  if (address.path.empty() || address.path.starts_with('-') || has_control_character(address.path)) return false;
  if (address.scheme == Scheme::ssh) return !address.password && is_plain_name(address.user, "._-+@");
  return !has_control_character(address.user + address.password.value_or(""));
}

}  // namespace

std::string GitAddress::url() const {
  std::string authority = scheme == Scheme::ssh && !user.empty() ? user + '@' : "";
  authority += contains(host, ':') ? '[' + host + ']' : host;
  if (scheme == Scheme::ssh && port == 0) return authority + ':' + path;
  if (port != 0) authority += ':' + std::to_string(port);
  if (scheme != Scheme::ssh) return (scheme == Scheme::https ? "https://" : "http://") + authority + path;
  std::string text = "ssh://" + authority + (path.starts_with('/') ? "" : "/");
  for (const char letter : path) text += letter == '%' ? "%25" : std::string{letter};
  return text;
}

std::optional<Destination> GitAddress::destination() const {
  const uint16_t usual = scheme == Scheme::ssh ? 22 : scheme == Scheme::https ? 443 : 80;
  return parse_destination(host, port == 0 ? usual : port);
}

std::optional<GitAddress> parse_git_address(std::string_view text) {
  GitAddress address;
  const size_t mark = text.find("://");
  const bool is_taken = mark == std::string_view::npos ? take_short_form(text, address)
                                                       : take_url(text.substr(0, mark), text.substr(mark + 3), address);
  return is_taken && is_well_formed(address) ? std::optional(address) : std::nullopt;
}

std::optional<GitAddress> submodule_address(std::string_view text, GitAddress superproject) {
  if (!text.starts_with("./") && !text.starts_with("../")) return parse_git_address(text);
  std::string& path = superproject.path;
  if (!path.ends_with('/')) path += '/';
  for (; text.starts_with("./") || text.starts_with("../"); text.remove_prefix(text.find('/') + 1)) {
    if (text.starts_with("./")) continue;
    if (path.size() <= 1) return std::nullopt;
    path.erase(path.rfind('/', path.size() - 2) + 1);
  }
  path += text;
  if (path.ends_with('/')) path.pop_back();
  return is_well_formed(superproject) ? std::optional(superproject) : std::nullopt;
}

}  // namespace sbx
