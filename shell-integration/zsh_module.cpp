// A module for `zmodload`. Loading it confines the shell, with the words in the array _sbx_words.
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "shell-integration/module.h"

extern "C" {
extern long mypid;  // NOLINT(*-avoid-non-const-global-variables): it is zsh's
char** getaparam(const char* name);
void* setsparam(const char* name, char* value);  // takes the value over
char* ztrdup(const char* text);
char* dupstring(const char* text);
char* unmetafy(char* text, int* length);  // zsh keeps some bytes of its strings escaped
}

// NOLINTBEGIN(readability-identifier-naming): zsh looks these names up
#pragma GCC visibility push(default)
extern "C" {

int boot_(void* /*module*/) {
  char* const* words = getaparam("_sbx_words");
  if (words == nullptr) return 1;
  std::array<char*, sbx::hook::most_arguments> arguments{};
  size_t count = 0;
  for (; *words != nullptr && count < arguments.size(); ++words) {
    arguments[count++] = unmetafy(dupstring(*words), nullptr);
  }
  if (count == 0 || *words != nullptr) return 1;

  const bool is_subshell = mypid != ::getpid();
  sbx::hook::confine_shell(
      {arguments.data(), count}, environ, [](const char* name) { ::unsetenv(name); },
      [](const char* changes) { setsparam(sbx::hook::changes_variable, ztrdup(changes)); });
  if (!is_subshell) mypid = ::getpid();
  return 0;
}

int setup_(void* /*module*/) { return 0; }
int features_(void* /*module*/, char*** /*features*/) { return 1; }  // there are none
int enables_(void* /*module*/, int** /*enables*/) { return 1; }
int cleanup_(void* /*module*/) { return 0; }
int finish_(void* /*module*/) { return 0; }
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
