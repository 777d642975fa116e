#include "arena.h"

#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "base/failure.h"
#include "base/files.h"
#include "base/text.h"

namespace file_calls {
namespace {

using sbx::check;

constexpr int most_links = 40;
constexpr time_t set_on_purpose = 1'000'000;  // later times come from the clock, and differ between runs

sbx::Strings sorted_names(const std::string& folder) {
  sbx::Strings names;
  for (const auto& entry : sbx::list_directory(AT_FDCWD, folder).value_or({})) names.push_back(entry.name);
  std::sort(names.begin(), names.end());
  return names;
}

std::string describe_tree(const std::string& path, const std::string& shown) {
  struct stat info {};
  check(::lstat(path.c_str(), &info), "look at " + path);
  std::array<char, 64> buffer{};
  std::to_chars(buffer.begin(), buffer.end(), info.st_mode, 8);
  std::string text = "  " + shown + " mode=" + buffer.data() + " links=" + std::to_string(info.st_nlink);
  if (info.st_mtime < set_on_purpose) {
    text += " mtime=" + std::to_string(info.st_mtime) + "." + std::to_string(info.st_mtim.tv_nsec);
  }
  if (S_ISLNK(info.st_mode)) return text + " -> " + *sbx::read_link(AT_FDCWD, path) + "\n";

  if ((info.st_mode & S_IRWXU) != S_IRWXU) ::chmod(path.c_str(), info.st_mode | S_IRWXU);
  const ssize_t length = ::getxattr(path.c_str(), "user.a", buffer.data(), buffer.size());
  if (length >= 0) text += " user.a=" + std::string(buffer.data(), length);
  if (S_ISREG(info.st_mode)) text += " holds=" + sbx::printable(sbx::read_file(AT_FDCWD, path, 4096).value_or("?"));
  text += "\n";
  if (S_ISDIR(info.st_mode)) {
    for (const std::string& name : sorted_names(path)) {
      const std::string step = "/" + name;
      text += describe_tree(path + step, shown + step);
    }
  }
  return text;
}

void make_file(const std::string& path) {
  const auto file = sbx::open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, 0644);
  if (file) (void)sbx::write_all(file->get(), path);
}

}  // namespace

Arena::Arena() : path_(std::filesystem::current_path()) {}

// Single steps may fail here, where a sandbox protects something.
void Arena::reset() const {
  ::umask(022);
  ::chmod(path_.c_str(), 0755);
  ::removexattr(path_.c_str(), "user.a");
  check(::chdir(path_.c_str()), "enter " + path_);
  for (const std::string& name : sorted_names(".")) sbx::remove_tree(AT_FDCWD, name);
  for (const char* folder : {"a", "a/a", "a/c"}) ::mkdir(folder, 0755);
  for (const char* file : {"b", "a/b", "a/a/b"}) make_file(file);
  (void)!::symlink("a", "c");
  (void)!::symlink("../b", "a/d");
}

bool Arena::holds(int descriptor) const {
  const std::string place = *sbx::read_link(AT_FDCWD, sbx::descriptor_path(descriptor));
  return place == path_ || place.starts_with(path_ + "/");
}

bool Arena::may_lead_out(int directory, const std::string& path, int links_followed) const {
  const auto whole = sbx::open_at(directory, path, O_PATH);
  if (whole && !holds(whole->get())) return true;

  const std::string trimmed = path.substr(0, path.find_last_not_of('/') + 1);
  const size_t name_start = trimmed.rfind('/') + 1;
  const std::string folder = trimmed.substr(0, name_start);
  if (folder == "/proc/self/fd/") return !whole;
  const auto parent = sbx::open_at(directory, folder.empty() ? "." : folder, O_PATH);
  if (!parent) return false;
  if (!holds(parent->get())) return true;

  // A dangling link can be created through.
  const auto target = sbx::read_link(parent->get(), trimmed.substr(name_start));
  return target && links_followed <= most_links && may_lead_out(parent->get(), *target, links_followed + 1);
}

std::string Arena::describe() const { return describe_tree(path_, "."); }

}  // namespace file_calls
