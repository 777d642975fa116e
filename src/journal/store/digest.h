#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sbx::journal {

// XXH64. It tells accidents apart, and is no defence against whoever can write the file anyway.
uint64_t digest_of(std::string_view bytes);
std::string digest_text(std::string_view bytes);

constexpr uint64_t largest_digested = 4 << 20;

// 0 if the file is too large or cannot be read. Of git's index only the entries count, without the times and inodes
// that a mere `git status` writes anew.
uint64_t digest_of_file(int file, uint64_t size, std::string_view path);

bool have_same_bytes(int one, int other);

}  // namespace sbx::journal
