#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/failure.h"
#include "profile/language/node.h"
#include "rules/policy.h"

// The values that profiles, flags and requirements share. Each reader throws Failure for a bad one.
namespace sbx {

enum class Feature : uint8_t { debug, gpu, sysv_ipc };

using namespace std::string_view_literals;

template <class Enum>
struct Word {
  std::string_view text;
  Enum value;
};

// How each enum is spelled.
constexpr auto words_of(GitMode /*type*/) {
  return std::to_array<Word<GitMode>>(
      {{"read-only", GitMode::read_only}, {"commit", GitMode::commit}, {"write", GitMode::write}});
}
constexpr auto words_of(Loopback /*type*/) {
  return std::to_array<Word<Loopback>>({{"off", Loopback::off}, {"private", Loopback::own}, {"host", Loopback::host}});
}
constexpr auto words_of(Inherit /*type*/) {
  return std::to_array<Word<Inherit>>({{"core", Inherit::core}, {"safe", Inherit::safe}, {"all", Inherit::all}});
}
constexpr auto words_of(Background /*type*/) {
  return std::to_array<Word<Background>>({{"end", Background::end}, {"keep", Background::keep}});
}
constexpr auto words_of(Ask /*type*/) {
  return std::to_array<Word<Ask>>({{"never", Ask::never},
                                   {"on-request", Ask::on_request},
                                   {"on-failure", Ask::on_failure},
                                   {"untrusted", Ask::untrusted},
                                   {"live", Ask::live}});
}
constexpr auto words_of(Ruling /*type*/) {
  return std::to_array<Word<Ruling>>({{"allow", Ruling::allow}, {"ask", Ruling::ask}, {"forbid", Ruling::forbid}});
}
constexpr auto words_of(Backend /*type*/) {
  return std::to_array<Word<Backend>>(
      {{"auto", Backend::automatic}, {"landlock", Backend::landlock}, {"namespace", Backend::namespaces}});
}
constexpr auto words_of(Feature /*type*/) {
  return std::to_array<Word<Feature>>(
      {{"debug", Feature::debug}, {"gpu", Feature::gpu}, {"sysv-ipc", Feature::sysv_ipc}});
}
// Only those that are written as a path's access.
constexpr auto words_of(Effect /*type*/) {
  return std::to_array<Word<Effect>>({{"read", Effect::read},
                                      {"write", Effect::write},
                                      {"none", Effect::none},
                                      {"deny", Effect::none},
                                      {"mask", Effect::none}});
}

template <class Enum>
constexpr auto all_words() {
  constexpr auto words = words_of(Enum{});
  std::array<std::string_view, words.size()> texts;
  std::ranges::transform(words, texts.begin(), &Word<Enum>::text);
  return texts;
}

template <class Enum>
std::string word_for(Enum value) {
  for (const Word<Enum>& word : words_of(value)) {
    if (word.value == value) return std::string(word.text);
  }
  throw Failure("a value has no spelling");
}

template <class Enum>
Enum read_word(const Node& node) {
  constexpr auto words = words_of(Enum{});
  return std::ranges::find(words, node.as_one_of(all_words<Enum>()), &Word<Enum>::text)->value;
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
