#pragma once

#include <cstdint>
#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace sbx::journal {

// Two errors of the journal's own, by numbers that none of its calls gives.
constexpr int over_max_file = EMSGSIZE, out_of_room = E2BIG;

// By a reflink where there are such. Otherwise over_max_file past `limit` bytes. Moves no offset of `from`.
Status copy_content(int from, int to, uint64_t size, uint64_t limit = UINT64_MAX);

// Opens a regular file to read, even one whose mode denies that to its owner. An empty name means the descriptor.
Result<Fd> open_despite_mode(int directory, const std::string& name);

}  // namespace sbx::journal
