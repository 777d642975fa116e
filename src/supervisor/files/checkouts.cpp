#include "supervisor/files/checkouts.h"

#include <chrono>
#include <thread>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "supervisor/files/git_files.h"
#include "supervisor/files/history.h"

namespace sbx {
namespace {

using Wish = KeptFile::Wish;

GitLayout layout_around(const Entry& entry) {
  const std::string top = work_tree_top(std::string(parent_path(entry.path)));
  Resolver resolver;
  return top.empty() ? GitLayout() : find_git_layout(resolver, child_path(top, ".git"));
}

// A rebase or a stash is several processes, and hooks run git too.
pid_t outermost_git(pid_t process) {
  pid_t found = process;
  for (pid_t next = process; next > 1 && next != ::getpid(); next = process_info(next).value_or(ProcessInfo()).parent) {
    if (is_git(next)) found = next;
  }
  return found;
}

bool applies_patch(const Call& call) {
  const Strings words = arguments_of(call.thread());
  return contains(words, "am") || contains(words, "apply");
}

// git believes no stamp from the second in which it wrote the index.
Reply succeed_after(const std::optional<FileStamp>& stamp) {
  using Clock = std::chrono::system_clock;
  constexpr std::chrono::milliseconds margin{1020};  // files get their times from a coarse clock
  const Clock::duration wait = Clock::from_time_t(stamp ? stamp->modified : 0) + margin - Clock::now();
  if (wait.count() <= 0 || wait > 2 * margin) return {};
  return Reply::later([wait] {
    std::this_thread::sleep_for(wait);
    return Reply();
  });
}

// The command can have closed the parent meanwhile, and the user can have put something real in its place.
void remove_placeholder(const Entry& entry) {
  const std::string parent = descriptor_path(entry.parent.get());
  const mode_t mode = stat_at(entry.parent.get()).value_or({}).st_mode;
  const bool is_opened = (mode & S_IRWXU) != S_IRWXU && ::chmod(parent.c_str(), mode | S_IRWXU) == 0;
  const Result<struct stat> present = stat_at(entry.parent.get(), entry.name);
  if (present && (S_ISDIR(present->st_mode) || (present->st_mode == S_IFREG && present->st_size == 0))) {
    ::unlinkat(entry.parent.get(), entry.name.c_str(), S_ISDIR(present->st_mode) ? AT_REMOVEDIR : 0);
  }
  if (is_opened) ::chmod(parent.c_str(), mode);
}

void remove_placeholders(std::vector<Entry>& entries) {
  for (; !entries.empty(); entries.pop_back()) remove_placeholder(entries.back());
}

}  // namespace

bool Checkouts::is_under_way(const Call& call, const Entry& entry) {
  if (!is_git(call.thread())) return false;
  const GitLayout layout = layout_around(entry);
  return layout.directory.exists() && stat_at(AT_FDCWD, child_path(layout.directory.path, "index.lock"));
}

Checkouts::WorkTree& Checkouts::work_tree(const Call& call, const Entry& entry) {
  GitLayout layout = layout_around(entry);
  WorkTree& tree = trees_[layout.top];
  if (const pid_t git = outermost_git(call.process()); git != tree.git) {
    tree.git = git;
    tree.hash_size = git_hash_size(layout);
    tree.layout = std::move(layout);
  }
  return tree;
}

KeptFile& Checkouts::note(const Call& call, const Entry& entry, Wish wish, const Denial& denial) {
  compare(call.process());
  WorkTree& tree = work_tree(call, entry);
  KeptFile& file = tree.files[entry.path.substr(child_path(tree.layout.top, "").size())];
  file = {.wish = wish, .denial = denial, .writer = call.process()};
  if (const Result<struct stat> present = stat_at(entry.parent.get(), entry.name)) file.stamp = FileStamp::of(*present);
  return file;
}

// git looks at a link or a patched file that it has made, and opens files beneath a folder. So an empty file or folder
// stands there until the index lands.
Status Checkouts::make_placeholder(const Call& call, const Entry& entry, mode_t type) {
  Result<Fd> parent = duplicate(entry.parent.get());
  if (!parent) return parent.error();
  const char* const name = entry.name.c_str();
  if ((S_ISDIR(type) ? ::mkdirat(parent->get(), name, S_IRWXU) : ::mknodat(parent->get(), name, S_IFREG, 0)) < 0)
    return Errno::last();
  work_tree(call, entry).placeholders.push_back({.parent = std::move(*parent), .name = entry.name});
  return Done{};
}

Reply Checkouts::keep(const change::Remove& remove, const Denial& denial) {
  removed_.insert(remove.entry.path);
  if (remove.flags == AT_REMOVEDIR) return {};
  return succeed_after(note(remove.call, remove.entry, Wish::removed, denial).stamp);
}

Reply Checkouts::keep(const change::CreateFile& create, const Denial& denial) {
  const auto& [call, entry, open] = create;
  removed_.erase(entry.path);
  Result<Fd> written = memory_file({});
  if (!written) return written.error();
  KeptFile& file = note(call, entry, Wish::written, denial);
  file.stand_in = FileStamp::of(stat_at(written->get()).value_or({})).inode;
  if (!file.stamp && applies_patch(call)) {
    if (const Status made = make_placeholder(call, entry, S_IFREG); !made) return made;
  }
  Reply reply = Reply::handing_over(duplicate(written->get()), open.flags);

  const bool has_same_mode = S_ISREG(entry.info.st_mode) && ((entry.info.st_mode ^ open.mode) & S_IXUSR) == 0;
  if (!entry.file || !has_same_mode) return reply;
  Result<std::string> present = read_file(AT_FDCWD, descriptor_path(entry.file.get()), GitFiles::largest_text);
  if (present) comparisons_.emplace(call.process(), Comparison{&file, std::move(*present), std::move(*written)});
  return reply;
}

Reply Checkouts::keep(const change::MakeSymlink& make, const Denial& denial) {
  const auto& [call, entry, target] = make;
  removed_.erase(entry.path);
  KeptFile& file = note(call, entry, Wish::written, denial);
  file.is_as_wished = read_link(entry.parent.get(), entry.name).value_or({}) == target;
  return file.stamp ? Reply() : make_placeholder(call, entry, S_IFREG);
}

Reply Checkouts::keep(const change::MakeDirectory& make, const Denial& /*denial*/) {
  return make_placeholder(make.call, make.entry, S_IFDIR);
}

// Each of git's processes writes one file at a time, so its earlier ones are complete. 0 stands for all.
void Checkouts::compare(pid_t writer) {
  std::erase_if(comparisons_, [&](const auto& one) {
    if (writer != 0 && one.first != writer) return false;
    const auto& [file, present, written] = one.second;
    const Result<std::string> text = read_file(AT_FDCWD, descriptor_path(written.get()), GitFiles::largest_text);
    file->is_as_wished = text && *text == present;
    return true;
  });
}

std::optional<Checkouts::Amendment> Checkouts::amend(const change::Move& move) {
  const Entry& to = move.to;
  const bool is_index = to.name == "index" || to.name == "index.lock";  // the second is for a hook of `commit -a`
  if (!is_index || move.entry.path != to.path + ".lock") return std::nullopt;
  for (auto& [top, tree] : trees_) {
    if (tree.layout.directory.path != parent_path(to.path) || !is_git(move.call.thread()) ||
        outermost_git(move.call.process()) != tree.git) {
      continue;
    }
    compare(0);
    remove_placeholders(tree.placeholders);
    const auto text_of = [](const Entry& entry) {
      return read_file(entry.parent.get(), entry.name, largest_index).value_or({});
    };
    std::optional<std::string> index =
        index_keeping(tree.files, text_of(move.entry), text_of(to), tree.hash_size, move.call.process());
    if (!index) break;
    Amendment amendment{std::move(*index), tree.layout.common.path};

    const Result<Fd> file = open_without_links(AT_FDCWD, amendment.common_directory + "/info/exclude", O_PATH);
    const Result<std::string> list =
        file ? read_file(AT_FDCWD, descriptor_path(file->get()), GitFiles::largest_text) : file.error();
    if (!list && !list.failed_with(ENOENT)) return amendment;
    std::string wanted = ignore_list_keeping(tree.files, list.value_or({}), amendment.index, tree.hash_size);
    if (wanted != list.value_or({})) amendment.ignore_list = std::move(wanted);
    return amendment;
  }
  return std::nullopt;
}

std::vector<Denial> Checkouts::finish(Tell tell) {
  std::vector<Denial> denials;
  for (auto next = trees_.begin(); next != trees_.end();) {
    const auto here = next++;
    WorkTree& tree = here->second;
    if (tell != Tell::all && is_git(tree.git)) continue;
    remove_placeholders(tree.placeholders);
    if (tell == Tell::nothing) continue;
    compare(0);
    const std::string index = read_file(AT_FDCWD, tree.layout.directory.path + "/index", largest_index).value_or({});
    std::ranges::move(describe_kept_files(tree.files, index, tree.hash_size, here->first), std::back_inserter(denials));
    trees_.erase(here);
  }
  if (trees_.empty()) removed_.clear();
  return denials;
}

}  // namespace sbx
