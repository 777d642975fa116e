#pragma once

#include <cstring>
#include <span>

// A shell is not started again, so its memory still holds the environment that it was given, and its commands may
// read that memory. Each function returns false, with errno set, if it could not do its job.
namespace sbx::hook {

// `list` is strings back to back, each ending in a NUL.
template <class Visitor>
void for_each_string(std::span<char> list, Visitor visit) {
  for (size_t offset = 0; offset < list.size();) {
    char* const text = list.data() + offset;
    const size_t length = ::strnlen(text, list.size() - offset);
    offset += length + 1;
    visit(std::span<char>(text, length));
  }
}

// Zeroes each entry of /proc/self/environ that is not in the list.
bool scrub_first_environment(std::span<char> kept);

// Zeroes each of these values wherever a string in the process's own writable memory ends with it.
bool scrub_memory(std::span<char> secrets);

}  // namespace sbx::hook
