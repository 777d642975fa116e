#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>
#include <vector>

#include "supervisor/call.h"
#include "supervisor/files/locks.h"

namespace sbx {

// Where a path led. Decide on `path`, and act through the descriptors, so that a swapped link changes nothing.
struct Entry {
  std::string path;  // absolute, with no link on the way; or a name such as "pipe:[7]"
  Fd parent;         // empty if a descriptor named the file
  std::string name;  // in `parent`
  bool wants_directory = false;
  Fd file;  // often O_PATH; empty until it has been looked up and found
  struct stat info {};
  std::vector<std::string> links;  // where each link lies that was followed on the way

  // ".", ".." and "/" name no entry, and the kernel refuses to make, move or remove them.
  [[nodiscard]] bool names_entry() const { return parent && name != "." && name != ".." && name != "/"; }
  // With its final slash, which decides some of the kernel's errors.
  [[nodiscard]] std::string spelled() const { return wants_directory ? name + '/' : name; }
  // For a call that fails at this name: the kernel first sees whether it may search the directory at all.
  [[nodiscard]] Errno failing_with(Errno error) const;
  // Whether the name by which `file` was opened has been removed.
  [[nodiscard]] bool is_unlinked() const;
  // A pipe, a socket or a memory file, to which no path leads.
  [[nodiscard]] bool is_nameless() const {
    return !path.starts_with('/') || (!parent && info.st_nlink == 0 && path.starts_with("/memfd:"));
  }
};

enum class Follow : uint8_t { no, yes };

// Resolves one path as its caller would see it, with the kernel's own errors.
class Lookup {
 public:
  // `restrictions` are openat2's RESOLVE_ flags.
  explicit Lookup(Call& call, uint64_t restrictions = 0) : call_(call), restrictions_(restrictions) {}

  // From now on each entry on the way is locked, so that the same text leads to the same place again.
  void lock_the_way(Locks& locks) { locks_ = &locks; }

  // Goes as far as the last name, which need not exist.
  Status to_entry(int directory, const std::string& text);
  // Goes on to the file. After ENOENT, is_missing() tells whether only the last name was lacking.
  Status to_file(Follow follow);
  // The file behind one of the caller's descriptors, or its directory for AT_FDCWD.
  Status to_descriptor(int descriptor);

  [[nodiscard]] bool is_missing() const { return is_missing_; }
  // Whether the text would lead the supervisor itself to the same place, if the way has been locked.
  [[nodiscard]] bool is_repeatable() const { return is_repeatable_; }
  // The path that the lookup was heading for, as far as text can tell.
  [[nodiscard]] std::string heading() const { return entry.path + unwalked_; }

  Entry entry;

 private:
  Result<bool> take_shortcut(int directory, std::string_view text);
  Status walk(std::string_view text);
  Status go_to_root();
  void name(std::string_view last);
  Status descend();
  Status open_last();
  Status follow_link();
  Status follow_proc_link();
  Status adopt(Result<Fd> file);

  Call& call_;
  uint64_t restrictions_;
  Locks* locks_ = nullptr;
  std::string directory_;  // the path of place.parent
  std::string unwalked_;
  Fd root_;  // of a lookup that is restricted to its starting directory
  std::string root_path_;
  int links_ = 0;
  bool is_missing_ = false;
  bool is_repeatable_ = true;
};

// The path by which one of this process's descriptors was reached, or was last reachable.
Result<std::string> path_of(int descriptor, const struct stat& info);

// The pid in "/proc/PID/...", or 0.
pid_t process_of(std::string_view path);

}  // namespace sbx
