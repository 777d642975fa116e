#include "supervisor/files/set_id.h"

#include <sys/xattr.h>

#include "base/files.h"

namespace sbx {
namespace {

// EOVERFLOW: they belong to a root that this user namespace does not map.
bool has_capabilities(int file) {
  return ::fgetxattr(file, "security.capability", nullptr, 0) >= 0 || errno == EOVERFLOW;
}

}  // namespace

std::optional<Denial> dropped_set_id(const Entry& entry, mode_t asked) {
  if ((asked & set_id_bits) == 0) return std::nullopt;
  return Denial{.operation = "set-id",
                .target = entry.path,
                .rule = "a sandbox makes no set-user-id or set-group-id file, so the bit was dropped",
                .notable = true};
}

Reply drop_file_privileges(const Entry& entry, int file) {
  const mode_t mode = stat_at(file).value_or(entry.info).st_mode;
  if (!S_ISREG(mode)) return {};
  const bool lost_bits =
      (mode & set_id_bits) == 0 || ::chmod(descriptor_path(file).c_str(), mode & ALLPERMS & ~set_id_bits) == 0;
  // Removing the attribute takes CAP_SETFCAP, but any chown clears it.
  if (!lost_bits || (has_capabilities(file) && ::fchown(file, -1, -1) < 0)) {
    return Refusal({.operation = "write",
                    .target = entry.path,
                    .rule = "it would still run with its owner's rights afterwards",
                    .notable = true});
  }
  Reply dropped;
  dropped.denial = dropped_set_id(entry, mode);
  return dropped;
}

}  // namespace sbx
