#pragma once

#include <vector>

#include "rules/decide.h"

// Landlock refuses a read without a word to sbx. So the refusal is inferred from the paths that a command names.
namespace sbx {

// The pieces of a message or a command line that may be paths. `only_with_slash` leaves out the plain words.
Strings possible_paths(std::string_view text, bool only_with_slash);

class HiddenReads {
 public:
  // `host_root` is where to look for what a mount namespace covers, or -1.
  HiddenReads(const Policy& policy, const FileTree& tree, int host_root)
      : policy_(policy), tree_(tree), host_root_(host_root) {}

  // The refusal that reading the word would meet, if it names something hidden that is there.
  [[nodiscard]] std::optional<Denial> refusal_of(std::string_view word, const std::string& directory) const;
  // The same question by the text alone, which misses links but costs no system call.
  [[nodiscard]] bool looks_hidden(std::string_view word, const std::string& directory) const;

 private:
  [[nodiscard]] std::string absolute(std::string_view word, const std::string& directory) const;

  const Policy& policy_;
  const FileTree& tree_;
  int host_root_;
};

}  // namespace sbx
