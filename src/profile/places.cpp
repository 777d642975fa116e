#include "profile/places.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "profile/files/file_rules.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

Result<std::string> resolved(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  if (::realpath(path.c_str(), buffer.data()) == nullptr) return Errno::last();
  return std::string(buffer.data());
}

// Empty unless the path is absolute.
std::string tidied(std::string_view path) {
  if (!path.starts_with('/')) return {};
  std::string tidy = "/";
  for (const std::string_view name : split(path, '/')) {
    if (name == "..") return resolved(std::string(path)).value_or("");
    if (name != ".") tidy = child_path(tidy, name);
  }
  return tidy;
}

std::string own_folder(const std::string& chosen, const std::string& home, std::string_view usual) {
  if (const std::string base = tidied(chosen); !base.empty()) return child_path(base, "sbx");
  return home.empty() ? "" : child_path(child_path(home, usual), "sbx");
}

bool is_same_directory(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  return ::stat(one.c_str(), &first) == 0 && ::stat(other.c_str(), &second) == 0 && same_file(first, second);
}

}  // namespace

// getpwuid would load NSS modules, which a static program must not.
std::string account_home() {
  const std::string accounts = read_file(AT_FDCWD, "/etc/passwd", size_t{16} << 20).value_or("");
  const std::string user = std::to_string(::geteuid());
  for (std::string_view line : split(accounts, '\n')) {
    std::array<std::string_view, 6> fields;
    for (std::string_view& field : fields) {
      field = line.substr(0, line.find(':'));
      line.remove_prefix(std::min(field.size() + 1, line.size()));
    }
    if (fields[2] == user) return tidied(fields[5]);
  }
  return {};
}

Places find_places(const Environment& environment) {
  Places places{.home = tidied(value_of(environment, "HOME"))};
  if (places.home.empty()) places.home = account_home();
  places.config = own_folder(value_of(environment, "XDG_CONFIG_HOME"), places.home, ".config");
  places.state = own_folder(value_of(environment, "XDG_STATE_HOME"), places.home, ".local/state");
  // No link is followed in sbx's own part of the path, since old copies are removed from there.
  if (const std::string own = own_folder(value_of(environment, "XDG_CACHE_HOME"), places.home, ".cache");
      !own.empty()) {
    places.settings = child_path(Resolver().resolve(parent_path(own)).path, "sbx/settings");
  }
  return places;
}

std::string real_path(const std::string& path, const std::string& what) {
  const Result<std::string> real = resolved(path);
  if (!real) throw Failure("cannot use " + path + " as " + what + ": " + error_text(real.error().code));
  return *real;
}

bool is_too_wide_for_scratch(const std::string& folder, const std::string& workspace, const Places& places) {
  Resolver resolver;
  const Result<struct stat> scratch = stat_at(AT_FDCWD, resolver.resolve(folder).path);
  if (!scratch) return false;
  // Folders are compared as files, since a bind mount gives one a second name.
  const auto lies_in_it = [&](const std::string& place) {
    if (place.empty()) return false;
    const std::string real = resolver.resolve(place).path;
    for (std::string_view above = real;; above = parent_path(above)) {
      const Result<struct stat> info = stat_at(AT_FDCWD, std::string(above));
      if (info && same_file(*info, *scratch)) return true;
      if (above == "/") return false;
    }
  };
  return std::ranges::any_of(Strings{workspace, places.home, account_home(), places.config, places.state}, lies_in_it);
}

bool is_sbx_folder(std::string_view path, const Places& places) {
  const auto is_in = [&](const std::string& folder) { return !folder.empty() && is_within(path, folder); };
  return is_in(places.cache) || is_in(places.private_tmp) || is_in(places.settings);
}

bool is_tainted(std::string_view path, const Places& places) {
  return std::ranges::any_of(places.tainted, [&](const std::string& root) { return is_within(path, root); });
}

Workspace find_workspace(const std::string& named, const Places& places) {
  const Result<std::string> here = resolved(".");
  if (!named.empty()) {
    const std::string path = real_path(named + '/', "the workspace");
    return {path, here && is_within(*here, path) ? *here : path, true};
  }
  if (!here) {
    throw Failure("cannot find the current directory: " + error_text(here.error().code),
                  "change to one that exists, or name the workspace with -C");
  }
  const std::string top = work_tree_top(*here);
  if (top.empty()) return {*here, *here, false};
  return {top, *here, top != "/" && !is_same_directory(top, places.home)};
}

}  // namespace sbx
