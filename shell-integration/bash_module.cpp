// The builtin `sbx_confine SBX WORD...`, for `enable -f`. It declares the little of bash that it uses.
#include <unistd.h>

#include <algorithm>
#include <array>

#include "shell-integration/module.h"

struct Word {
  char* text;
};

struct WordList {
  WordList* next;
  Word* word;
};

struct Builtin {
  const char* name;
  int (*function)(WordList*);
  int flags;
  const char* const* long_help;
  const char* short_help;
  void* handle;
};

// NOLINTBEGIN(*-avoid-non-const-global-variables): they are bash's
extern "C" {
extern pid_t dollar_dollar_pid;
extern char** export_env;
extern int array_needs_making;
[[gnu::weak]] extern void* invalid_env;  // since bash 5
void maybe_make_export_env();
void* bind_variable(const char* name, const char* value, int flags);
int unbind_variable(const char* name);
void* hash_remove(const char* name, void* table, int flags);
}

namespace {

// bash passes on inherited variables whose names it cannot spell, and `unset` does not reach them.
void forget(const char* name) {
  const std::span letters(name, ::strlen(name));
  const auto is_plain = [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  if (*name > '9' && std::ranges::all_of(letters, is_plain)) return;
  unbind_variable(name);
  if (&invalid_env != nullptr) hash_remove(name, invalid_env, 0);
}

int confine(WordList* words) {
  std::array<char*, sbx::hook::most_arguments> arguments{};
  size_t count = 0;
  for (; words != nullptr && count < arguments.size(); words = words->next) arguments[count++] = words->word->text;
  if (count == 0 || words != nullptr) return 1;

  const bool is_subshell = dollar_dollar_pid != ::getpid();
  maybe_make_export_env();
  sbx::hook::confine_shell({arguments.data(), count}, export_env, forget,
                           [](const char* changes) { bind_variable(sbx::hook::changes_variable, changes, 0); });
  array_needs_making = 1;
  if (!is_subshell) dollar_dollar_pid = ::getpid();
  return 0;
}

constexpr int enabled = 1;
constexpr std::array<const char*, 2> help{"Confine this shell. See sbx-shell --help."};

}  // namespace

extern "C" {
[[gnu::visibility("default")]] constinit Builtin sbx_confine_struct{"sbx_confine", confine, enabled, help.data(),
                                                                    "sbx_confine SBX WORD..."};
}
// NOLINTEND(*-avoid-non-const-global-variables)
