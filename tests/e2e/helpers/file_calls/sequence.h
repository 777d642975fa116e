#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "arena.h"
#include "base/text.h"

namespace file_calls {

struct Argument {
  std::string shown;
  long number = 0;
  std::optional<std::string> bytes;  // if set, the call gets their address
};

struct Call {
  const char* name;
  long number;
  std::vector<Argument> arguments;
  bool opens = false;
};

// Random file calls, made as raw system calls. The same seed on the same tree gives the same calls.
class Sequence {
 public:
  Sequence(const Arena& arena, unsigned seed, sbx::Strings extra_names);

  // Makes one call, and returns a line that shows it and its result.
  std::string step();

 private:
  unsigned below(size_t limit) { return random_() % limit; }
  bool one_in(unsigned count) { return below(count) == 0; }
  Argument one_of(std::initializer_list<long> values);
  long some_of(std::initializer_list<long> flags, unsigned rarity);

  std::string descriptor_link();
  std::string random_path();
  Argument path();
  Argument checked(const std::string& chosen);
  Argument directory();
  Argument descriptor();
  Argument mode();
  Argument open_flags();
  Argument at_flags();
  Argument times(long fractions_in_a_second, bool special_values);

  Call open_call();
  Call name_call();
  Call metadata_call();
  Call descriptor_link_call();
  Call state_call();
  Call older_call();
  std::string perform(const Call& call);

  const Arena& arena_;
  std::mt19937 random_;
  sbx::Strings names_;
  std::array<sbx::Fd, 3> open_files_;
  int next_directory_ = 0;  // what the next path() is relative to
  bool leads_out_ = false;
  bool names_a_fifo_ = false;
};

}  // namespace file_calls
