#include "supervisor/files/lookup.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "base/text.h"
#include "rules/file_tree.h"

namespace sbx {
namespace {

constexpr std::string_view deleted_mark = " (deleted)";
constexpr uint64_t scoped = RESOLVE_BENEATH | RESOLVE_IN_ROOT;
constexpr int most_links = 40;

// /proc gives no path past PATH_MAX, so the deepest names are found as getcwd once did.
Result<std::string> long_path_of(int directory) {
  std::string way_up;
  for (size_t level = 0; level < deepest_change; ++level) way_up += "../";
  const Result<struct stat> far_up = stat_at(directory, way_up);
  if (far_up && !same_file(*far_up, stat_at(AT_FDCWD, "/").value_or({}))) return Errno{ENAMETOOLONG};
  std::string tail;
  Result<Fd> here = duplicate(directory);
  while (here) {
    const Result<std::string> head = read_link(AT_FDCWD, descriptor_path(here->get()));
    if (head) return *head + tail;
    const Result<struct stat> info = stat_at(here->get());
    here = open_at(here->get(), "..", O_PATH);
    if (!info || !here) break;
    const size_t before = tail.size();
    for (const DirectoryEntry& present : list_directory(here->get()).value_or({})) {
      if (same_file(stat_at(here->get(), present.name).value_or({}), *info)) tail.insert(0, '/' + present.name);
    }
    if (tail.size() == before) break;
  }
  return Errno{ENAMETOOLONG};
}

// The kernel's fs.protected_symlinks, which keeps another user from steering a write in /tmp.
// The kernel is asked, since in a user namespace all other users look alike.
bool may_follow(const Entry& link) {
  if ((stat_at(link.parent.get()).value_or({}).st_mode & S_ISVTX) == 0) return true;
  struct stat ignored {};
  return ::fstatat(link.parent.get(), link.name.c_str(), &ignored, 0) == 0 || errno != EACCES;
}

}  // namespace

Errno Entry::failing_with(Errno error) const {
  return parent && stat_at(parent.get(), ".").failed_with(EACCES) ? Errno{EACCES} : error;
}

bool Entry::is_unlinked() const {
  return info.st_nlink == 0 ||
         read_link(AT_FDCWD, descriptor_path(file.get())).value_or({}) == path + deleted_mark.data();
}

Result<std::string> path_of(int descriptor, const struct stat& info) {
  Result<std::string> path = read_link(AT_FDCWD, descriptor_path(descriptor));
  if (path.failed_with(ENAMETOOLONG) && S_ISDIR(info.st_mode)) return long_path_of(descriptor);
  if (path && path->ends_with(deleted_mark) && !same_file(stat_at(AT_FDCWD, *path).value_or({}), info)) {
    path->resize(path->size() - deleted_mark.size());
  }
  return path;
}

pid_t process_of(std::string_view path) {
  if (!path.starts_with("/proc/")) return 0;
  path.remove_prefix(std::string_view("/proc/").size());
  return parse_number<pid_t>(path.substr(0, path.find('/'))).value_or(0);
}

Status Lookup::to_entry(int directory, const std::string& text) {
  if (text.empty()) return Errno{ENOENT};
  if (restrictions_ == 0 && locks_ == nullptr) {
    const Result<bool> arrived = take_shortcut(directory, text);
    if (!arrived) return arrived.error();
    if (*arrived) return Done{};
  }
  if (!text.starts_with('/') || (restrictions_ & RESOLVE_IN_ROOT) != 0) {
    if (const Status found = to_descriptor(directory); !found) return found;
    if ((restrictions_ & scoped) != 0) {
      Result<Fd> root = duplicate(entry.file.get());
      if (!root) return root.error();
      root_ = std::move(*root);
      root_path_ = entry.path;
    }
    if (const Status entered = descend(); !entered) return entered;
  }
  return walk(text);
}

// Most paths have no link and no "..". The kernel then walks them in one call, and their text is their true name.
Result<bool> Lookup::take_shortcut(int directory, std::string_view text) {
  std::vector<std::string_view> names = split(text, '/');
  if (names.empty() || contains(names, "..")) return false;
  std::string parent = text.starts_with('/') ? "/" : call_.files().link_text(directory).value_or({});
  if (!parent.starts_with('/') || parent.ends_with(deleted_mark)) return false;
  const std::string_view last = names.back();
  names.pop_back();
  for (const std::string_view step : names) {
    if (step != ".") parent = child_path(parent, step);
  }
  Result<Fd> opened = open_without_links(AT_FDCWD, parent, O_PATH | O_DIRECTORY);
  if (!opened && !(opened.failed_with(ENOENT) && (directory == AT_FDCWD || text.starts_with('/')))) return false;
  directory_ = std::move(parent);
  name(last);
  if (!opened) return opened.error();
  entry.parent = std::move(*opened);
  entry.wants_directory = text.ends_with('/');
  return true;
}

Status Lookup::walk(std::string_view text) {
  if (text.starts_with('/')) {
    if (const Status moved = go_to_root(); !moved) return moved;
  }
  const bool wants_directory = entry.wants_directory || text.ends_with('/');
  const std::vector<std::string_view> names = split(text, '/');
  for (size_t index = 0; index + 1 < names.size(); ++index) {
    name(names[index]);
    Status stepped = to_file(Follow::yes);
    if (stepped) stepped = descend();
    if (!stepped) {
      is_missing_ = false;
      unwalked_ += text.substr(names[index].data() + names[index].size() - text.data());
      return stepped;
    }
  }
  name(names.empty() ? "/" : names.back());
  entry.wants_directory = wants_directory;
  return Done{};
}

Status Lookup::go_to_root() {
  if ((restrictions_ & RESOLVE_BENEATH) != 0) return Errno{EXDEV};
  Result<Fd> root = root_ ? duplicate(root_.get()) : open_at(AT_FDCWD, "/", O_PATH);
  if (!root) return root.error();
  if ((restrictions_ & RESOLVE_NO_XDEV) != 0 && entry.parent &&
      stat_at(root->get()).value_or({}).st_dev != stat_at(entry.parent.get()).value_or({}).st_dev) {
    return Errno{EXDEV};
  }
  entry.parent = std::move(*root);
  directory_ = root_ ? root_path_ : "/";
  return Done{};
}

void Lookup::name(std::string_view last) {
  entry.name = last;
  entry.path = last == "." || last == "/" ? directory_ : child_path(directory_, last);
  entry.file.reset();
}

Status Lookup::descend() {
  if (!S_ISDIR(entry.info.st_mode)) return Errno{ENOTDIR};
  entry.parent = std::move(entry.file);
  entry.wants_directory = false;
  directory_ = entry.path;
  return Done{};
}

Status Lookup::open_last() {
  const bool stays = entry.name == "/" || (entry.name == ".." && root_ && directory_ == root_path_);
  if (stays && entry.name == ".." && (restrictions_ & RESOLVE_BENEATH) != 0) return entry.failing_with({EXDEV});
  if (locks_ != nullptr && entry.names_entry()) locks_->hold_entry(entry.parent.get(), entry.name);
  const open_how how{.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = restrictions_ & RESOLVE_NO_XDEV};
  const char* const last = stays ? "." : entry.name.c_str();
  entry.file = Fd(how.resolve == 0 ? ::openat(entry.parent.get(), last, static_cast<int>(how.flags))
                                   : ::syscall(SYS_openat2, entry.parent.get(), last, &how, sizeof how));
  is_missing_ = !entry.file && errno == ENOENT;
  if (!entry.file || ::fstat(entry.file.get(), &entry.info) < 0) return Errno::last();
  if (entry.name != "..") return Done{};
  if (locks_ != nullptr) {
    const std::string left(base_name(directory_));
    locks_->hold_entry(entry.file.get(), left);
    const Result<struct stat> present = stat_at(entry.file.get(), left);
    is_repeatable_ = is_repeatable_ && present && same_file(*present, stat_at(entry.parent.get()).value_or({}));
  }
  // Another sandbox may have moved the directory since its name was read, so the text cannot say where ".." led.
  Result<std::string> path = path_of(entry.file.get(), entry.info);
  if (!path) return path.error();
  entry.path = std::move(*path);
  return Done{};
}

Status Lookup::to_file(Follow follow) {
  while (true) {
    if (const Status opened = open_last(); !opened) return opened;
    if (!S_ISLNK(entry.info.st_mode) || (follow == Follow::no && !entry.wants_directory)) break;
    if (const Status followed = follow_link(); !followed) return followed;
    if (entry.file) break;  // a /proc link, which leads straight to its file
  }
  if (entry.wants_directory && !S_ISDIR(entry.info.st_mode)) return Errno{ENOTDIR};
  return Done{};
}

Status Lookup::follow_link() {
  if (++links_ > most_links || (restrictions_ & RESOLVE_NO_SYMLINKS) != 0) return Errno{ELOOP};
  if (!may_follow(entry)) return Errno{EACCES};
  if (entry.path == "/proc/self" || entry.path == "/proc/thread-self" || process_of(entry.path) != 0) {
    return follow_proc_link();
  }
  const Result<std::string> target = read_link(entry.file.get(), "");
  if (!target) return target.error();
  entry.links.push_back(entry.path);
  return walk(*target);
}

// Followed by the kernel, these would lead to the supervisor's own files.
Status Lookup::follow_proc_link() {
  is_repeatable_ = false;
  if (directory_ == "/proc") {
    const std::string process = std::to_string(call_.process());
    return walk(entry.name == "self" ? process : process + "/task/" + std::to_string(call_.thread()));
  }
  if ((restrictions_ & RESOLVE_NO_MAGICLINKS) != 0) return Errno{ELOOP};
  if ((restrictions_ & (scoped | RESOLVE_NO_XDEV)) != 0) return Errno{EXDEV};
  if (!call_.may_reach(process_of(entry.path))) return Errno{EACCES};
  return adopt(open_at(entry.parent.get(), entry.name, O_PATH));
}

Status Lookup::to_descriptor(int descriptor) {
  Result<Fd> file = call_.files().file(descriptor);
  if (file && !call_.is_waiting()) return Errno{ESRCH};
  return adopt(std::move(file));
}

Status Lookup::adopt(Result<Fd> file) {
  if (!file) return file.error();
  if (::fstat(file->get(), &entry.info) < 0) return Errno::last();
  Result<std::string> path = path_of(file->get(), entry.info);
  if (!path) return path.error();
  entry.path = std::move(*path);
  entry.file = std::move(*file);
  entry.parent.reset();
  return Done{};
}

}  // namespace sbx
