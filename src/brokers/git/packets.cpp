#include "brokers/git/packets.h"

#include "base/failure.h"

namespace sbx::git {
namespace {

constexpr size_t header_size = 4;
constexpr std::string_view hex_digits = "0123456789abcdef";

}  // namespace

std::string packet(std::string_view payload) {
  if (payload.size() > largest_payload) throw Failure("a line is too long for git's protocol");
  std::string text;
  for (const int shift : {12, 8, 4, 0}) text += hex_digits[((payload.size() + header_size) >> shift) & 0xf];
  return text += payload;
}

std::string read_packet(const Stream& stream) {
  std::string header = stream.read_up_to(header_size);
  if (header.empty()) return header;
  const std::optional<size_t> size = parse_number<size_t>(header, 16);
  if (header.size() < header_size || !size || *size == header_size - 1 || *size > largest_payload + header_size) {
    throw Failure("what came is not git's protocol");
  }
  return *size < header_size ? header : header + stream.read_exactly(*size - header_size);
}

Strings read_section(const Stream& stream, size_t limit) {
  Strings lines;
  size_t total = 0;
  for (std::string next = read_packet(stream); next != flush_packet; next = read_packet(stream)) {
    if (next.empty()) throw Failure("the connection has ended early");
    if (next.size() == header_size) throw Failure("an empty packet came where none may");
    total += next.size();
    if (total > limit) throw Failure("a list has more than " + std::to_string(limit) + " bytes");
    if (next.ends_with('\n')) next.pop_back();
    lines.push_back(next.substr(header_size));
  }
  return lines;
}

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) && text.find_first_not_of(hex_digits) == std::string_view::npos;
}

}  // namespace sbx::git
