#pragma once

#include <fcntl.h>

#include <array>
#include <variant>

#include "supervisor/files/lookup.h"

namespace sbx {

struct OpenRequest {
  int flags = 0;
  mode_t mode = 0;
  uint64_t restrictions = 0;

  [[nodiscard]] bool has(int flag) const { return (flags & flag) == flag; }
  [[nodiscard]] bool writes() const { return (flags & O_ACCMODE) != O_RDONLY || has(O_TRUNC); }
  [[nodiscard]] bool reads() const { return (flags & O_ACCMODE) != O_WRONLY; }
};

// Every way in which a command can change a file. Nothing in one is still in the caller's memory, and `entry` has been
// looked up, so what is decided on is what is acted on.
namespace change {

// `entry` is the name to make.
struct MakeDirectory {
  const Call& call;
  const Entry& entry;
  mode_t mode;
};
struct MakeNode {
  const Call& call;
  const Entry& entry;
  mode_t mode;  // with the type: a regular file, a FIFO or a socket
};
struct MakeSymlink {
  const Call& call;
  const Entry& entry;
  std::string target;
};
struct MakeLink {
  const Call& call;
  const Entry& entry;
  const Entry& source;
};
struct BindSocket {
  const Call& call;
  const Entry& entry;
  int socket;
  std::string spelling;  // the caller's own, if it is sure to lead to `entry` again
};
struct CreateFile {
  const Call& call;
  Entry& entry;
  OpenRequest open;
};
struct CreateUnnamed {
  const Call& call;
  Entry& entry;  // a new entry of the directory, under the name that the kernel will show for it
  OpenRequest open;
};

// `entry` is a name that may be there.
struct Remove {
  const Call& call;
  const Entry& entry;
  int flags;
};
struct Move {
  const Call& call;
  const Entry& entry;
  const Entry& to;
  unsigned flags;
};
struct WriteGitFile {
  const Entry& entry;
  std::string text;
};

// `entry.file` is the file.
struct OpenForWriting {
  const Call& call;
  Entry& entry;
  OpenRequest open;
};
struct SetSize {
  const Call& call;
  Entry& entry;
  off_t size;
};
struct SetMode {
  const Call& call;
  const Entry& entry;
  mode_t mode;
};
struct SetOwner {
  const Entry& entry;
  uid_t user;
  gid_t group;
};
struct SetTimes {
  const Entry& entry;
  std::array<timespec, 2> times;
};
struct SetAttribute {
  const Entry& entry;
  std::string name;
  std::optional<std::string> value;  // nothing removes it
  int flags;
};
struct SetFlags {
  const Entry& entry;
  uint32_t request;  // of the ioctl
  std::string settings;
};

}  // namespace change

using Change = std::variant<change::MakeDirectory, change::MakeNode, change::MakeSymlink, change::MakeLink,
                            change::BindSocket, change::CreateFile, change::CreateUnnamed, change::Remove, change::Move,
                            change::WriteGitFile, change::OpenForWriting, change::SetSize, change::SetMode,
                            change::SetOwner, change::SetTimes, change::SetAttribute, change::SetFlags>;

}  // namespace sbx
