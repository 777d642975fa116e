#include "shim/mounts.h"

#include <linux/mount.h>
#include <sched.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"

namespace sbx {
namespace {

using Kind = Mount::Kind;
using Options = std::initializer_list<std::pair<const char*, const char*>>;

constexpr uint64_t inert = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
constexpr uint64_t sealed = inert | MOUNT_ATTR_RDONLY;

void set_attributes(int tree, mount_attr attributes, unsigned recursive = AT_RECURSIVE) {
  check(::syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | recursive, &attributes, sizeof attributes),
        "set the attributes of a mount");
}

Fd open_path(int directory, const std::string& path, int flags = O_PATH) {
  Result<Fd> opened = open_without_links(directory, path, flags);
  if (!opened) throw Failure("cannot open " + path + ": " + error_text(opened.error().code));
  return std::move(*opened);
}

Fd copy_tree(int source, uint64_t attributes) {
  constexpr unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE;
  Fd tree(check(::syscall(SYS_open_tree, source, "", flags), "copy a mount"));
  set_attributes(tree.get(), {.attr_set = attributes});
  return tree;
}

Fd new_file_system(const std::string& type, Options options, uint64_t attributes) {
  const std::string action = "mount " + type;
  const Fd context(check(::syscall(SYS_fsopen, type.c_str(), FSOPEN_CLOEXEC), action));
  for (const auto& [key, value] : options) {
    check(::syscall(SYS_fsconfig, context.get(), FSCONFIG_SET_STRING, key, value, 0), action);
  }
  check(::syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), action);
  return Fd(check(::syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, attributes), action));
}

void attach(int tree, int target) {
  check(::syscall(SYS_move_mount, tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
        "attach a mount");
}

void detach(const std::string& path, const std::string& action) {
  constexpr int lazily = 2;  // MNT_DETACH, whose header clashes with the kernel's
  check(::syscall(SYS_umount2, path.c_str(), lazily), action);
}

// A file with the same content that belongs to the user. Only an attached file system can give one of its files to a
// mount, so the new one lies over /dev for a moment.
Fd copy_file(const std::string& path) {
  constexpr size_t largest = 1 << 20;
  const std::string action = "copy " + path;
  const Result<std::string> text = read_all(open_path(AT_FDCWD, path, O_RDONLY | O_NONBLOCK).get(), largest);
  const Fd holder = new_file_system("tmpfs", {{"mode", "700"}}, inert);
  const Result<Fd> copy = open_at(holder.get(), "copy", O_WRONLY | O_CREAT, 0444);
  check(text && copy && write_all(copy->get(), *text) ? 0 : -1, action);
  attach(holder.get(), open_path(AT_FDCWD, "/dev").get());
  Fd tree = copy_tree(open_path(holder.get(), "copy").get(), sealed);
  detach("/dev", action);
  return tree;
}

class View {
 public:
  View(const std::vector<Mount>& mounts, bool supervised) : mounts_(mounts), supervised_(supervised) {
    for (const Mount& mount : mounts_) {
      for (std::string_view path = mount.path; path != "/";) passed_.insert(path = parent_path(path));
    }
  }

  void build() {
    root_ = open_path(AT_FDCWD, "/");
    set_attributes(root_.get(), {.propagation = MS_SLAVE});
    // Every source is taken before anything is covered or made read-only.
    std::vector<Source> sources;
    for (const Mount& mount : mounts_) sources.push_back(take_source(mount));
    const Fd terminal = copy_own_terminal();
    for (size_t index = 0; index < mounts_.size(); ++index) place(mounts_[index], sources[index], terminal);
    for (const auto& [path, tree] : empty_trees_) {
      if (path != "/dev/shm") set_attributes(tree, {.attr_set = MOUNT_ATTR_RDONLY}, 0);
    }
    if (has_new_root_) leave_old_root();
  }

 private:
  struct Source {
    Fd tree;
    bool is_directory = true;
    std::string link;
    bool is_cover = false;  // an empty folder or a file that cannot be opened, whose tree comes later
  };

  struct Cover {
    Fd tree;
    bool is_attached = false;
  };

  [[nodiscard]] Source take_source(const Mount& mount) {
    switch (mount.kind) {
      case Kind::link: return {.link = read_link(AT_FDCWD, mount.path).value_or({})};
      case Kind::directory:
      case Kind::way: return {};
      case Kind::copy: return {copy_file(mount.path), false};
      case Kind::proc: return {new_proc()};
      case Kind::devices: return {new_file_system("tmpfs", {{"mode", "755"}}, inert)};
      case Kind::shared_memory: return {new_file_system("tmpfs", {{"mode", "1777"}}, inert)};
      default: break;
    }
    const Fd file = open_path(AT_FDCWD, mount.path);
    const bool is_directory = S_ISDIR(stat_at(file.get()).value_or({}).st_mode);
    if (mount.kind == Kind::hidden) {
      // With no permission at all it refuses as Landlock would, but what is granted beneath must stay reachable.
      if (is_directory && passed_.contains(mount.path)) return {new_file_system("tmpfs", {{"mode", "111"}}, inert)};
      // A device on a mount that allows none cannot be opened.
      if (!is_directory && !file_cover_.tree)
        file_cover_.tree = copy_tree(open_path(AT_FDCWD, "/dev/null").get(), sealed);
      return {.is_directory = is_directory, .is_cover = true};
    }
    return {mount.path == "/" ? Fd() : copy_tree(file.get(), attributes_of(mount.kind)), is_directory};
  }

  [[nodiscard]] Fd new_proc() const {
    try {
      return new_file_system("proc", {}, inert | MOUNT_ATTR_NOEXEC | (supervised_ ? 0 : MOUNT_ATTR_RDONLY));
    } catch (const Failure& failure) {
      throw ProcFailure(failure.what());
    }
  }

  [[nodiscard]] uint64_t attributes_of(Kind kind) const {
    // A read-only mount lets a device be written, and with no supervisor it is what keeps root from changing its mode.
    if (kind == Kind::device) return MOUNT_ATTR_NOSUID | (supervised_ ? 0 : MOUNT_ATTR_RDONLY);
    return kind == Kind::writable ? inert : sealed;
  }

  // The new /dev/pts lacks the user's terminal, and ttyname needs a name for it.
  [[nodiscard]] Fd copy_own_terminal() const {
    for (int stream = 0; stream <= 2; ++stream) {
      if (::isatty(stream) == 0) continue;
      const Result<Fd> file = open_at(AT_FDCWD, read_link(AT_FDCWD, descriptor_path(stream)).value_or({}), O_PATH);
      if (file && same_file(stat_at(file->get()).value_or({}), stat_at(stream).value_or({}))) {
        return copy_tree(file->get(), attributes_of(Kind::device));
      }
    }
    return {};
  }

  void place(const Mount& mount, const Source& source, const Fd& terminal) {
    const bool is_empty = mount.kind == Kind::devices || mount.kind == Kind::shared_memory ||
                          (mount.kind == Kind::hidden && source.is_directory);
    if (mount.path == "/" && !is_empty) return set_attributes(root_.get(), {.attr_set = attributes_of(mount.kind)});
    make_entry(mount.kind == Kind::way ? std::string(parent_path(mount.path)) : mount.path, source);
    if (source.is_cover) return cover(mount.path, source.is_directory ? folder_cover_ : file_cover_);
    if (!source.tree) return;
    attach(source.tree.get(), open_path(root_.get(), "." + mount.path).get());
    if (mount.path == "/") {
      root_ = Fd(check(::dup(source.tree.get()), "copy a descriptor"));
      has_new_root_ = true;
    }
    if (is_empty) empty_trees_.emplace_back(mount.path, source.tree.get());
    if (mount.kind == Kind::devices) furnish_devices(source.tree.get(), terminal);
  }

  // One tree serves for all, since a file system takes long to make and to end, and a descriptor for each hidden path
  // would pass the limit on open files. A tree can be copied once it is attached.
  void cover(const std::string& path, Cover& with) {
    if (!with.tree) with.tree = new_file_system("tmpfs", {{"mode", "0"}}, sealed);
    if (std::exchange(with.is_attached, true)) with.tree = copy_tree(with.tree.get(), sealed);
    attach(with.tree.get(), open_path(root_.get(), "." + path).get());
  }

  // Only ever in one of the sandbox's own empty file systems, so nothing appears on the host.
  void make_entry(const std::string& path, const Source& source) const {
    const auto enclosing = std::find_if(empty_trees_.rbegin(), empty_trees_.rend(),
                                        [&](const auto& tree) { return is_within(path, tree.first); });
    if (enclosing == empty_trees_.rend() || path == enclosing->first) return;
    const int tree = enclosing->second;
    const std::string inner = path.substr(enclosing->first == "/" ? 1 : enclosing->first.size() + 1);
    if (open_without_links(tree, inner, O_PATH | O_NOFOLLOW)) return;
    for (size_t slash = inner.find('/'); slash != std::string::npos; slash = inner.find('/', slash + 1)) {
      ::mkdirat(tree, inner.substr(0, slash).c_str(), 0111);
    }
    check(!source.link.empty()  ? ::symlinkat(source.link.c_str(), tree, inner.c_str())
          : source.is_directory ? ::mkdirat(tree, inner.c_str(), 0111)
                                : ::mknodat(tree, inner.c_str(), S_IFREG, 0),
          "make the mount point " + path);
  }

  void furnish_devices(int devices, const Fd& terminal) const {
    const Options links{{"fd", "/proc/self/fd"},
                        {"stdin", "/proc/self/fd/0"},
                        {"stdout", "/proc/self/fd/1"},
                        {"stderr", "/proc/self/fd/2"},
                        {"ptmx", "pts/ptmx"}};
    for (const auto& [name, target] : links) check(::symlinkat(target, devices, name), "make a link in /dev");
    make_entry("/dev/pts", {});
    const Fd terminals = new_file_system("devpts", {{"ptmxmode", "666"}, {"mode", "620"}}, MOUNT_ATTR_NOSUID);
    attach(terminals.get(), open_path(devices, "pts").get());
    if (!terminal) return;
    make_entry("/dev/console", {.is_directory = false});
    attach(terminal.get(), open_path(devices, "console").get());
  }

  void leave_old_root() const {
    check(::fchdir(root_.get()), "enter the new root");
    check(::syscall(SYS_pivot_root, ".", "."), "switch to the new root");
    detach(".", "drop the old root");
  }

  const std::vector<Mount>& mounts_;
  bool supervised_;
  std::set<std::string_view> passed_;  // the folders on the way to a mount
  Fd root_;
  Cover folder_cover_, file_cover_;
  bool has_new_root_ = false;
  std::vector<std::pair<std::string, int>> empty_trees_;
};

Fd open_namespace(const std::string& path) {
  return Fd(check(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open a namespace"));
}

void enter_mounts(const Fd& mounts) { check(::setns(mounts.get(), CLONE_NEWNS), "enter a mount namespace"); }

// A mount can be copied only from one's own namespace, so this process gets one that is like the host's. Returns that
// of the other process.
Fd join_with_hosts_mounts(pid_t process) {
  Fd mounts = open_namespace(process_path(process, "ns/mnt"));
  check(::setns(open_namespace(process_path(process, "ns/user")).get(), CLONE_NEWUSER), "enter the user namespace");
  check(::unshare(CLONE_NEWNS), "copy the host's mounts");
  return mounts;
}

Fd writable_copy(const Fd& place) {
  Fd tree = copy_tree(place.get(), inert);
  set_attributes(tree.get(), {.attr_clr = MOUNT_ATTR_RDONLY}, 0);
  return tree;
}

// A path that is missing lies in one of the sandbox's own empty file systems, which are sealed by now.
void attach_late(const Fd& tree, const std::string& path) {
  const bool is_directory = S_ISDIR(stat_at(tree.get()).value_or({}).st_mode);
  ::umask(0);
  for (size_t end = 0; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    const std::string step = path.substr(0, end), name(base_name(step));
    if (stat_at(AT_FDCWD, step)) continue;
    const Fd folder = writable_copy(open_path(AT_FDCWD, std::string(parent_path(step))));
    check(is_directory || step != path ? ::mkdirat(folder.get(), name.c_str(), 0111)
                                       : ::mknodat(folder.get(), name.c_str(), S_IFREG, 0),
          "make the mount point " + step);
  }
  attach(tree.get(), open_path(AT_FDCWD, path).get());
}

// The cover on the way to the path, or the path itself if it is left out. Empty if it shows as on the host.
std::string covered_part(const std::string& path, const Fd& hosts_root) {
  for (size_t end = 0; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    std::string step = path.substr(0, end);
    const Result<struct stat> seen = stat_at(AT_FDCWD, step);
    if (!seen) return path;
    if (same_file(*seen, stat_at(hosts_root.get(), '.' + step).value_or({}))) continue;
    if (!S_ISDIR(seen->st_mode) || (seen->st_mode & ACCESSPERMS) == 0) return step;
    if (step == path) throw Failure("a mount on " + path + " would hide those beneath it");
  }
  return {};
}

}  // namespace

void apply_mounts(const std::vector<Mount>& mounts, bool supervised) {
  const mode_t mask = ::umask(0);
  View(mounts, supervised).build();
  ::umask(mask);
}

void add_writable_mount(pid_t process, const std::string& path, int file) {
  const Fd mounts = join_with_hosts_mounts(process);
  const Fd source = open_path(AT_FDCWD, path);
  if (!same_file(stat_at(source.get()).value_or({}), stat_at(file).value_or({}))) {
    throw Failure(path + " has been replaced");
  }
  const Fd tree = copy_tree(source.get(), inert);
  enter_mounts(mounts);
  attach_late(tree, path);
}

void join_mounts(pid_t process) { enter_mounts(join_with_hosts_mounts(process)); }

void uncover(pid_t process, const std::string& path) {
  const Fd mounts = join_with_hosts_mounts(process);
  const Fd hosts_mounts = open_namespace("/proc/self/ns/mnt");
  const Fd hosts_root = open_path(AT_FDCWD, "/");
  enter_mounts(mounts);
  const std::string covered = covered_part(path, hosts_root);
  if (covered.empty()) return;
  enter_mounts(hosts_mounts);
  const Fd tree = copy_tree(open_path(AT_FDCWD, covered).get(), sealed);
  enter_mounts(mounts);
  attach_late(tree, covered);
}

// The copy is of what the sandbox sees, so the covers inside it stay.
void make_writable(const std::string& path) {
  const Fd place = open_path(AT_FDCWD, path);
  struct statvfs system {};
  if (::fstatvfs(place.get(), &system) < 0 || (system.f_flag & ST_RDONLY) == 0) return;
  attach(writable_copy(place).get(), place.get());
}

}  // namespace sbx
