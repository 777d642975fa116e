#include "profile/tools/toolchains.h"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/path.h"

namespace sbx {
namespace {

// clang-format off
// Beneath the home. Each holds the files of many programs, or the user's own.
constexpr auto mixed_folders = std::to_array<std::string_view>({
    ".local", ".local/share", ".local/state", ".config", ".cache", ".var", ".var/app", "snap", "Desktop", "Documents",
    "Downloads"});
constexpr auto mixed_folder_variables = std::to_array<std::string_view>({
    "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"});

constexpr auto program_folders = std::to_array<std::string_view>({"bin", "sbin", "shims", "condabin"});
// What programs need beside themselves.
constexpr auto library_folders = std::to_array<std::string_view>({"lib", "lib64", "libexec", "include"});
// The package manager keeps these, and they are too large to search at each start.
constexpr auto system_folders = std::to_array<std::string_view>({"/usr/bin", "/usr/sbin", "/bin", "/sbin"});
// clang-format on

class PathSearch {
 public:
  PathSearch(const Environment& environment, const ToolchainSearch& search, Resolver& resolver)
      : search_(search), resolver_(resolver) {
    for (const std::string_view folder : mixed_folders) mixed_.push_back(child_path(search.home, folder));
    for (const std::string_view name : mixed_folder_variables) {
      const std::string folder = value_of(environment, name);
      if (folder.starts_with('/')) mixed_.push_back(resolver.resolve(folder).path);
    }
  }

  void add(const Resolution& place) {
    if (!place.exists() || !is_trusted(place) || (place.links.empty() && !search_.is_closed(place.path))) return;
    if (!is_mixed(place.path) && (granted_.insert(place.path).second || !place.links.empty())) found_.push_back(place);
  }

  void add_program_folder(const Resolution& folder) {
    if (!S_ISDIR(folder.type) || !is_trusted(folder) || is_mixed(folder.path)) return;
    if (search_.is_closed(folder.path)) add_installation(folder);
    // A Windows drive under WSL is slow to list, and its links lead nowhere here.
    const bool is_foreign = contains(system_folders, folder.path) || is_within(folder.path, "/nix/store") ||
                            (folder.path.starts_with("/mnt/") && folder.path.find('/', 5) == 6);
    if (!is_foreign && searched_.insert(folder.path).second) follow_links(folder.path);
  }

  std::vector<Resolution> take() && { return std::move(found_); }

 private:
  [[nodiscard]] bool has(std::string_view folder, std::string_view name) {
    return resolver_.resolve(folder, name).exists();
  }

  [[nodiscard]] bool is_mixed(const std::string& path) const {
    return is_within(search_.home, path) || contains(mixed_, path) || parent_path(path) == "/home" || path == "/root";
  }

  [[nodiscard]] bool is_trusted(const Resolution& place) const {
    return !place.per_process && !search_.may_be_planted(place);
  }

  // The folder above `bin` is taken whole only if it has libraries and is no project. Else it is often a tool's own
  // folder with its login in it, or somebody's source.
  void add_installation(const Resolution& folder) {
    add(folder);
    const std::string top(parent_path(folder.path));
    if (base_name(folder.path) == ".bin" && base_name(top) == "node_modules") add(resolver_.resolve(top));
    if (!contains(program_folders, base_name(folder.path))) return;
    const bool has_libraries = has(top, "share") || std::ranges::any_of(library_folders, [&](std::string_view name) {
                                 return has(top, name);
                               });
    if (!has_libraries) return;
    if (!is_mixed(top) && !has(top, ".git") && !has(top, ".env")) return add(resolver_.resolve(top));
    for (const std::string_view name : library_folders) add(resolver_.resolve(top, name));
  }

  void follow_links(const std::string& folder) {
    for (const DirectoryEntry& entry : list_directory(AT_FDCWD, folder).value_or({})) {
      if (entry.type != DT_LNK) continue;
      const Resolution program = resolver_.resolve(folder, entry.name);
      if (!S_ISREG(program.type) || is_granted(program.path) || !search_.is_closed(program.path)) continue;
      if (!is_trusted(program) || ::access(program.path.c_str(), X_OK) != 0) continue;
      constexpr std::string_view packages = "/node_modules/";
      if (const size_t at = program.path.find(packages); at != std::string::npos) {
        add(resolver_.resolve(program.path.substr(0, at + packages.size())));
      } else if (contains(program_folders, base_name(parent_path(program.path)))) {
        add_program_folder(resolver_.resolve(parent_path(program.path)));
      }
      add(program);
    }
  }

  [[nodiscard]] bool is_granted(std::string_view path) const {
    for (; path != "/"; path = parent_path(path)) {
      if (granted_.contains(path)) return true;
    }
    return false;
  }

  const ToolchainSearch& search_;
  Resolver& resolver_;
  Strings mixed_;
  std::set<std::string, std::less<>> granted_, searched_;
  std::vector<Resolution> found_;
};

}  // namespace

std::vector<Resolution> toolchain_paths(const Strings& named, const Environment& environment,
                                        const ToolchainSearch& search) {
  Resolver resolver;
  PathSearch paths(environment, search, resolver);
  for (const std::string& path : named) paths.add(resolver.resolve(path));
  const std::string folders = value_of(environment, "PATH");
  for (const std::string_view folder : split(folders, ':')) {
    if (folder.starts_with('/')) paths.add_program_folder(resolver.resolve(folder));
  }
  return std::move(paths).take();
}

}  // namespace sbx
