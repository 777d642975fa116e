#include "shell-integration/scrub.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>

namespace sbx::hook {
namespace {

// Calls `visit` with the start of each line, which is all that is needed of a long one.
template <class Visitor>
bool for_each_line(const char* path, char separator, Visitor visit) {
  const int file = ::open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  std::array<char, 4096> block{};
  std::array<char, 128> line{};
  size_t length = 0;
  ssize_t size = 0;
  while ((size = ::read(file, block.data(), block.size())) > 0) {
    for (const char letter : std::span(block.data(), size)) {
      if (letter == separator) {
        visit(std::span<char>(line.data(), length));
        length = 0;
      } else if (length < line.size()) {
        line[length++] = letter;
      }
    }
  }
  ::close(file);
  return size == 0;
}

// Reads a number and the separator after it.
uintptr_t take_number(std::span<char>& text, unsigned base) {
  uintptr_t number = 0;
  while (!text.empty()) {
    const char letter = text.front();
    text = text.subspan(1);
    const unsigned digit = letter >= 'a' ? letter - 'a' + 10 : letter - '0';
    if (digit >= base) break;
    number = number * base + digit;
  }
  return number;
}

std::span<char> memory_between(uintptr_t start, uintptr_t end) { return {reinterpret_cast<char*>(start), end - start}; }

void wipe_in(std::span<char> memory, std::span<char> secret) {
  const size_t with_end = secret.size() + 1;
  while (auto* const found = static_cast<char*>(::memmem(memory.data(), memory.size(), secret.data(), with_end))) {
    std::memset(found, 0, secret.size());
    memory = memory.subspan(found + with_end - memory.data());
  }
}

}  // namespace

bool scrub_first_environment(std::span<char> kept) {
  // Counted from the process's name, which may itself hold spaces and brackets.
  constexpr size_t start_field = 48;
  std::array<uintptr_t, start_field + 2> fields{};
  size_t index = 0;
  const bool was_read = for_each_line("/proc/self/stat", ' ', [&](std::span<char> field) {
    index = !field.empty() && field.back() == ')' ? 0 : index + 1;
    if (index < fields.size()) fields[index] = take_number(field, 10);
  });
  if (!was_read) return false;
  errno = ENODATA;
  if (fields[start_field] == 0 || fields[start_field + 1] < fields[start_field]) return false;
  for_each_string(memory_between(fields[start_field], fields[start_field + 1]), [&](std::span<char> entry) {
    bool is_kept = false;
    for_each_string(kept, [&](std::span<char> other) {
      is_kept |= other.size() == entry.size() && std::memcmp(other.data(), entry.data(), entry.size()) == 0;
    });
    if (!is_kept) std::memset(entry.data(), 0, entry.size());
  });
  return true;
}

bool scrub_memory(std::span<char> secrets) {
  if (secrets.empty()) return true;
  return for_each_line("/proc/self/maps", '\n', [&](std::span<char> line) {
    const uintptr_t start = take_number(line, 16);
    const uintptr_t end = take_number(line, 16);
    // The heap, the stack and the shell's own arenas: private, writable, and from no file.
    constexpr std::span anonymous = "rw-p 00000000 00:00 0 ";
    if (line.size() < anonymous.size() - 1 || std::memcmp(line.data(), anonymous.data(), anonymous.size() - 1) != 0) {
      return;
    }
    for_each_string(secrets, [&](std::span<char> secret) { wipe_in(memory_between(start, end), secret); });
  });
}

}  // namespace sbx::hook
