#include <linux/major.h>
#include <sys/sysmacros.h>

#include <cstdio>

#include "base/files.h"
#include "supervisor/files/gate.h"

// The changes that may be made beside others. None of them moves a folder or a link, or closes a folder, so what
// another call has looked up stays where it is. FileGuard::match adds that the path has no rule of git's on it.
namespace sbx {
namespace {

// It was looked up before the claim, and another call may have moved, linked or removed it since.
bool is_in_place(const Entry& entry) {
  if (entry.is_nameless()) return true;
  const Result<struct stat> present =
      entry.parent ? stat_at(entry.parent.get(), entry.name) : stat_at(AT_FDCWD, entry.path);
  return present && same_file(*present, entry.info) && present->st_nlink == entry.info.st_nlink;
}

// Checkouts and Stashes go by these names, wherever the file lies.
bool may_be_index(const Entry& entry) {
  return entry.name.ends_with(".lock") || entry.name.starts_with("index.stash.");
}

template <class Other>
bool is_ordinary(const Other& /*change*/) {
  return false;
}

// All threads share the umask, so it changes only while one is alone.
bool is_ordinary(const change::CreateFile& create) { return !may_be_index(create.entry) && adopt_umask(create.call); }
bool is_ordinary(const change::MakeDirectory& make) { return static_cast<bool>(adopt_umask(make.call)); }
bool is_ordinary(const change::MakeSymlink& /*make*/) { return true; }
bool is_ordinary(const change::Remove& /*remove*/) { return true; }
bool is_ordinary(const change::MakeLink& make) { return S_ISREG(make.source.info.st_mode) && is_in_place(make.source); }
bool is_ordinary(const change::SetOwner& set) { return is_in_place(set.entry); }
bool is_ordinary(const change::SetTimes& set) { return is_in_place(set.entry); }

// That the entry is a regular file is seen in the decision, under the lock that holds its type.
bool is_ordinary(const change::Move& move) {
  return (move.flags & ~RENAME_NOREPLACE) == 0 && !may_be_index(move.entry) && !may_be_index(move.to);
}

bool is_ordinary(const change::OpenForWriting& write) {
  const struct stat& file = write.entry.info;
  return (S_ISREG(file.st_mode) || (S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR)) &&
         is_in_place(write.entry);
}

bool is_ordinary(const change::SetMode& set) {
  const mode_t old = set.entry.info.st_mode;
  return (S_ISREG(old) || (old & set.mode & S_IRWXU) == S_IRWXU) && is_in_place(set.entry);
}

}  // namespace

void claim_or_go_alone(SharedTurn& turn, const Change& change) {
  const Entry& entry = std::visit([](const auto& one) -> const Entry& { return one.entry; }, change);
  const auto* const move = std::get_if<change::Move>(&change);
  const auto* const link = std::get_if<change::MakeLink>(&change);
  const Entry& other = move != nullptr ? move->to : link != nullptr ? link->source : entry;
  if (!entry.is_nameless() || &other != &entry) turn.claim(entry.path, other.path);
  if (!std::visit([](const auto& one) { return is_ordinary(one); }, change)) turn.end();
}

}  // namespace sbx
