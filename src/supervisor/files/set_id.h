#pragma once

#include "supervisor/files/lookup.h"

// A set-user-id or set-group-id program would lend the user's rights to whoever runs it outside. The bits are dropped
// rather than refused, so that an archive with such a file still unpacks. A directory keeps them.
namespace sbx {

constexpr mode_t set_id_bits = S_ISUID | S_ISGID;

// For a file that has just got `asked` as its mode, less those bits. Nothing if it had none.
std::optional<Denial> dropped_set_id(const Entry& entry, mode_t asked);

// Takes the bits and any capabilities from a regular file that exists. The kernel does so at a write(2), but not at a
// write through a mapping. It fails with EACCES if they cannot be taken.
Reply drop_file_privileges(const Entry& entry, int file);

}  // namespace sbx
