#pragma once

#include "base/text.h"
#include "brokers/git/common/stream.h"

// git's pkt-line framing: four hexadecimal digits of length, which count themselves. See gitprotocol-common(5).
namespace sbx::git {

constexpr std::string_view flush_packet = "0000";
constexpr std::string_view response_end_packet = "0002";
constexpr size_t largest_payload = 65516;

std::string packet(std::string_view payload);

// With its length in front. Empty at the end of the stream.
std::string read_packet(const Stream& stream);

// The payloads up to the next flush packet, each without its final newline. Throws Failure past `limit` bytes.
Strings read_section(const Stream& stream, size_t limit);

// A SHA-1 or a SHA-256, as git spells it.
bool is_object_id(std::string_view text);

}  // namespace sbx::git
