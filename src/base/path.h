#pragma once

#include <string>
#include <string_view>

// Paths as text. All are absolute, with no ".", "..", doubled slash or final slash.
namespace sbx {

// True for the directory itself too.
inline bool is_within(std::string_view path, std::string_view directory) {
  return directory == "/" ||
         (path.starts_with(directory) && (path.size() == directory.size() || path[directory.size()] == '/'));
}

inline std::string child_path(std::string_view directory, std::string_view name) {
  std::string path(directory);
  if (directory != "/") path += '/';
  return path += name;
}

inline std::string_view parent_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : path.substr(0, slash);
}

inline std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace sbx
