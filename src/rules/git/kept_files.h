#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "rules/decide.h"
#include "rules/git/index.h"

// When a checkout crosses a protected file, git is told that it has changed the file, which stays as it was.
// The index and the ignore list are then amended, so that git goes on to see what it believes it has written.
namespace sbx {

// Whether that goes for this change. It does in a read-only part of the workspace too.
bool is_kept(Operation operation, const PathMatch& match, const FilePolicy& policy);

struct KeptFile {
  enum class Wish : uint8_t { removed, written };

  Wish wish = Wish::removed;
  Denial denial;                   // that a program other than git would have got
  std::optional<FileStamp> stamp;  // of what is really there
  bool is_as_wished = false;       // it has by chance the very text that git wrote, as when a stash comes back
  pid_t writer = 0;
  uint32_t stand_in = 0;  // the inode of the file that git wrote in its place

  // What git wrote, once an index has named it.
  std::string object;
  uint32_t mode = 0;
  bool hides_edits = false;  // git meant only to drop the user's own edits
};

using KeptFiles = std::map<std::string, KeptFile, std::less<>>;  // by their paths in one work tree

// The index that `writer` is about to put in the place of `former`, with the kept files marked as unchanged.
// Nothing if it is damaged.
std::optional<std::string> index_keeping(KeptFiles& files, std::string_view proposed, std::string_view former,
                                         size_t hash_size, pid_t writer);

// The text of info/exclude, which lists the files that git believes it has removed. Else `git add -A` would bring them
// back, and git would refuse to switch to a commit that has them.
std::string ignore_list_keeping(const KeptFiles& files, std::string_view text, std::string_view index,
                                size_t hash_size);

// What the user must know of the files that still differ from the index, and how to bring them up to date.
std::vector<Denial> describe_kept_files(const KeptFiles& files, std::string_view index, size_t hash_size,
                                        const std::string& top);

}  // namespace sbx
