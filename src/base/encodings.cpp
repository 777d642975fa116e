#include "base/encodings.h"

#include <cstdint>

#include "base/text.h"

// OpenSSL has base64 too, but only the proxy links it.
namespace sbx {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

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

std::string to_base64(std::string_view bytes) {
  std::string text;
  unsigned held = 0;
  unsigned bits = 0;
  for (const unsigned char byte : bytes) {
    held = held << 8U | byte;
    for (bits += 8; bits >= 6; bits -= 6) text += base64_digits[held >> (bits - 6) & 63U];
  }
  if (bits > 0) text += base64_digits[held << (6 - bits) & 63U];
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes;
  size_t held = 0;
  unsigned bits = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    held = held << 6U | (base64_digits.find(digit) & 63U);
    bits += 6;
    if (bits >= 8) bytes += static_cast<char>(held >> (bits -= 8));
  }
  if (to_base64(bytes) != text) return std::nullopt;
  return bytes;
}

}  // namespace sbx
