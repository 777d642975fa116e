#pragma once

#include <map>
#include <set>
#include <vector>

#include "rules/git/kept_files.h"
#include "rules/git/layout.h"
#include "supervisor/files/changes.h"

namespace sbx {

// The checkouts that have crossed a protected file. git would stop there with the work tree half switched, so it is
// told that the change has been made. Any program can pass for git, which gains it no more than a placeholder.
class Checkouts {
 public:
  // Whether git holds the lock on the index of the work tree around the entry.
  static bool is_under_way(const Call& call, const Entry& entry);
  // Whether git has been told that this entry is gone, so that it may come to make it anew.
  [[nodiscard]] bool has_removed(const Entry& entry) const { return removed_.contains(entry.path); }

  // In place of a change that has been refused with `denial`.
  Reply keep(const change::Remove& remove, const Denial& denial);
  Reply keep(const change::CreateFile& create, const Denial& denial);
  Reply keep(const change::MakeSymlink& make, const Denial& denial);
  Reply keep(const change::MakeDirectory& make, const Denial& denial);

  struct Amendment {
    std::string index;
    std::string common_directory;
    std::optional<std::string> ignore_list;  // if it changes
  };
  // What must land instead, if this move puts the index of such a checkout in place.
  std::optional<Amendment> amend(const change::Move& move);

  // Takes away what a git that has ended left behind. With `ended` and `all`, it also tells which files were kept.
  enum class Tell : uint8_t { nothing, ended, all };
  std::vector<Denial> finish(Tell tell);

 private:
  struct WorkTree {
    GitLayout layout;
    size_t hash_size = 0;
    pid_t git = 0;  // the outermost one that has been at work here lately
    KeptFiles files;
    std::vector<Entry> placeholders;
  };
  struct Comparison {
    KeptFile* file;
    std::string present;
    Fd written;
  };

  WorkTree& work_tree(const Call& call, const Entry& entry);
  KeptFile& note(const Call& call, const Entry& entry, KeptFile::Wish wish, const Denial& denial);
  Status make_placeholder(const Call& call, const Entry& entry, mode_t type);
  void compare(pid_t writer);

  std::map<std::string, WorkTree> trees_;  // by their tops
  std::set<std::string> removed_;
  std::multimap<pid_t, Comparison> comparisons_;  // by the process that is writing
};

}  // namespace sbx
