#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace sbx {

// Always close-on-exec.
Result<Fd> open_at(int directory, const std::string& path, int flags, mode_t mode = 0);
// ELOOP if any name on the way is a link.
Result<Fd> open_without_links(int directory, const std::string& path, int flags);
Result<Fd> duplicate(int descriptor);

// An empty path means the descriptor itself. A final link is not followed.
Result<struct stat> stat_at(int directory, const std::string& path = {});
inline bool same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// The name under which this process can reach one of its own descriptors.
std::string descriptor_path(int descriptor);

Result<std::string> read_link(int directory, const std::string& path);

// EFBIG past the limit.
Result<std::string> read_all(int descriptor, size_t limit);

// Regular files only (else EINVAL), so that a FIFO or a device in its place cannot hang the reader.
Result<std::string> read_file(int directory, const std::string& path, size_t limit);

Status write_all(int descriptor, std::string_view bytes);

// Whether a short write would return at once.
bool has_room(int stream);

// A file in memory with this content, positioned at its start.
Result<Fd> memory_file(std::string_view content);
Fd require_memory_file(std::string_view content);  // throws Failure

struct DirectoryEntry {
  std::string name;
  unsigned char type;  // a DT_ value, never DT_UNKNOWN
};
Result<std::vector<DirectoryEntry>> list_directory(int directory, const std::string& path = ".");

// Makes what is missing of the path, for its owner alone.
Status make_directories(const std::string& path);

// Removes as much as it can, and follows no link.
void remove_tree(int directory, const std::string& name);

// Device, inode and birth time, which a later file with the same inode number does not share.
// ENODATA where the file system keeps no birth time.
Result<std::string> birth_identity(int directory, const std::string& name);

// The root of the installed tree that holds the running program: the parent of its bin folder.
std::string installation_root();

}  // namespace sbx
