#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/wire.h"

// What the journal says about a file, and how it is written down. docs/journal.md describes the format.
namespace sbx::journal {

enum class Content : uint8_t {
  elsewhere,  // not in this step's folder: it is still in the tree, or a later step has kept it
  kept,
  lost,     // it could not be kept
  unknown,  // something else changed the file before the step's end was recorded
};

// What is at one path at one moment.
struct State {
  mode_t mode = 0;  // with the type; 0 if nothing is there
  uid_t user = 0;
  gid_t group = 0;
  uint64_t size = 0;
  int64_t modified = 0;  // nanoseconds
  uint64_t device = 0, inode = 0;
  Content content = Content::elsewhere;
  uint64_t kept_as = 0;  // the file's name in its step's folder
  uint64_t digest = 0;   // 0 if none was taken
  std::string target;    // of a symbolic link

  // These are not stored.
  uint64_t step = 0, links = 0;
  int64_t born = 0, status_changed = 0;
  SBX_WIRE(mode, user, group, size, modified, device, inode, content, kept_as, digest, target, step, links, born,
           status_changed)

  [[nodiscard]] bool exists() const { return mode != 0; }
  [[nodiscard]] bool is_file() const { return S_ISREG(mode); }
  [[nodiscard]] bool is_folder() const { return S_ISDIR(mode); }
  [[nodiscard]] bool is_link() const { return S_ISLNK(mode); }
  [[nodiscard]] mode_t permissions() const { return mode & ALLPERMS; }
  [[nodiscard]] bool is_same_inode(const State& other) const { return inode == other.inode && device == other.device; }
  // A device's number can change from one boot to the next, so it is no part of this.
  [[nodiscard]] bool is_same_version(const State& other) const {
    return inode == other.inode && size == other.size && modified == other.modified;
  }
};

// An empty name means the descriptor itself. A missing entry is no error, and a link is not followed.
Result<State> state_at(int directory, const std::string& name = {});

std::string state_text(const State& state);

// The fields between tabs, and a newline. In a field, those two and the backslash are escaped.
std::string record_line(std::initializer_list<std::string_view> fields);

int64_t now_ms();
int64_t now_us();

constexpr size_t longest_command = 2000;  // of a step, the rest is dropped

// The file in a running step's folder, and the first field of each kind of record in it.
constexpr const char* log_name = "log";
namespace record {
constexpr std::string_view was = "was";          // path, state, time
constexpr std::string_view move = "move";        // from, to, inode; a path is empty if it is not recorded
constexpr std::string_view swap = "swap";        // path, path, the first one's inode
constexpr std::string_view skipped = "skipped";  // folder
constexpr std::string_view end = "end";
// Takes the place of a record's first letter, if its change has failed and other records have come since.
constexpr char withdrawn = '#';
}  // namespace record

}  // namespace sbx::journal
