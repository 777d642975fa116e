#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "profile/language/node.h"
#include "rules/policy.h"

// The values that profiles, flags and requirements share. Each reader throws Failure for a bad one.
namespace sbx {

enum class Feature : uint8_t { debug, gpu, sysv_ipc };

// How each enum is spelled, in the order of its values.
using namespace std::string_view_literals;
constexpr auto words_of(GitMode /*type*/) { return std::array{"read-only"sv, "commit"sv, "write"sv}; }
constexpr auto words_of(Loopback /*type*/) { return std::array{"off"sv, "private"sv, "host"sv}; }
constexpr auto words_of(Inherit /*type*/) { return std::array{"core"sv, "safe"sv, "all"sv}; }
constexpr auto words_of(Background /*type*/) { return std::array{"end"sv, "keep"sv}; }
constexpr auto words_of(Ask /*type*/) { return std::array{"never"sv, "on-request"sv, "on-failure"sv, "untrusted"sv}; }
constexpr auto words_of(Ruling /*type*/) { return std::array{"allow"sv, "ask"sv, "forbid"sv}; }
constexpr auto words_of(Backend /*type*/) { return std::array{"auto"sv, "landlock"sv, "namespace"sv}; }
constexpr auto words_of(Feature /*type*/) { return std::array{"debug"sv, "gpu"sv, "sysv-ipc"sv}; }

template <class Enum>
std::string word_for(Enum value) {
  return std::string(words_of(value).at(static_cast<size_t>(value)));
}

template <class Enum>
Enum read_word(const Node& node) {
  return static_cast<Enum>(node.as_one_of(words_of(Enum{})));
}

// "1.5s" and "10MiB". Nothing if the text is malformed, or comes to zero or to more than a limit can be.
std::optional<uint64_t> parse_milliseconds(std::string_view text);
std::optional<uint64_t> parse_bytes(std::string_view text);

uint64_t read_time(const Node& node);
uint64_t read_size(const Node& node);
uint64_t read_count(const Node& node);
uint16_t read_port(const Node& node);
std::string read_nonempty(const Node& node);
std::string read_variable_pattern(const Node& node);
CommandRule read_command_rule(const Node& node);
void check_version(Table& document);

bool is_variable_name(std::string_view name);

// The path with `~` in place of a leading $HOME or ${HOME}.
std::string with_tilde(std::string_view path);

// The NAME of each ${NAME} in a route's value. Nothing if a reference is malformed.
std::optional<Strings> referenced_variables(std::string_view value);

}  // namespace sbx
