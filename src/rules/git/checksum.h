#pragma once

#include <string>
#include <string_view>

namespace sbx {

// What ends git's index: SHA-1 if `hash_size` is 20, else SHA-256. No decision rests on it.
// OpenSSL has both, but the static programs would pay for its start-up at every command.
std::string git_checksum(std::string_view bytes, size_t hash_size);

}  // namespace sbx
