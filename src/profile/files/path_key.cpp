#include "profile/files/path_key.h"

#include <array>
#include <cctype>

#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "profile/files/closed_folders.h"
#include "profile/language/values.h"
#include "profile/places.h"

namespace sbx {
namespace {

// What programs need in order to start and to size themselves. The two files in /etc are often links out of it.
constexpr auto system_paths =
    std::to_array<std::string_view>({"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/etc",
                                     "/etc/resolv.conf", "/etc/localtime", "/nix/store", "/run/current-system", "/proc",
                                     "/sys/devices/system", "/sys/fs/cgroup", "/sys/kernel/mm"});

std::vector<KeyStart> named_starts(std::string_view name, const PathRequest& request, const std::string& workspace,
                                   const Environment& environment, const Places& places) {
  std::vector<KeyStart> starts;
  const auto add = [&](std::string_view directory, PathKind kind) {
    if (directory.starts_with('/')) starts.push_back({std::string(directory), kind});
  };
  const bool restricts = request.effect == Effect::none || request.effect == Effect::protect;
  if (name == "~") {
    if (places.home.empty() && restricts && request.kind == PathKind::plain) {
      refuse_key(request, "there is no home directory", "set HOME, or give an absolute path");
    }
    add(places.home, request.kind);
  } else if (name == ":root") {
    add("/", request.kind);
  } else if (name == ":workspace") {
    add(workspace, request.kind);
  } else if (name == ":system") {
    for (const std::string_view path : system_paths) add(path, request.kind);
  } else if (name == ":homes") {
    const PathKind kind = request.effect == Effect::none ? PathKind::closed : request.kind;
    for (const std::string& folder : closed_folders(workspace, environment, places)) add(folder, kind);
  } else if (name == ":tmp") {
    add("/tmp", PathKind::temporary);
    const std::string named = value_of(environment, "TMPDIR");
    if (named.starts_with('/') && named != "/tmp" &&
        (restricts || !is_too_wide_for_scratch(named, workspace, places))) {
      add(named, PathKind::temporary);
    }
  } else if (name == ":cache") {
    // Its name is sbx's own, so only a link there can lead to a folder that holds anything else.
    const std::string cache = cache_directory(workspace, environment, places);
    if (cache.empty() || !read_link(AT_FDCWD, cache) || !is_too_wide_for_scratch(cache, workspace, places)) {
      add(cache, PathKind::unguarded);
    }
  } else if (name == ":tools") {
    refuse_key(request, ":tools can only be granted for reading, as a whole", "name the tool's own path instead");
  } else {
    refuse_key(
        request, "no place is called " + std::string(name),
        "the places are ~, :root, :system, :homes, :tools, :workspace, :tmp and :cache; put ./ before a file's name");
  }
  return starts;
}

}  // namespace

// FNV-1a, which unlike std::hash is the same in every build.
std::string fingerprint(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), hash, 16).ptr};
}

bool grants_tools(const PathRequest& request) {
  return (request.key == ":tools" || request.key == ":tools/") && request.effect == Effect::read;
}

void refuse_key(const PathRequest& request, const std::string& reason, std::string advice) {
  throw Failure(request.origin + ": \"" + request.key + "\": " + reason, std::move(advice));
}

std::string credential_variable(const PathRequest& request) {
  if (request.kind != PathKind::credential || !request.key.starts_with('$')) return {};
  std::string name = request.key.substr(1, request.key.find('/') - 1);
  if (name.starts_with('{') && name.ends_with('}')) name = name.substr(1, name.size() - 2);
  return is_variable_name(name) ? name : "";
}

std::string cache_directory(const std::string& workspace, const Environment& environment, const Places& places) {
  if (!places.cache.empty()) return places.cache;
  std::string caches = value_of(environment, "XDG_CACHE_HOME");
  if (!caches.starts_with('/')) {
    if (places.home.empty()) return {};
    caches = child_path(places.home, ".cache");
  }
  // Only plain characters, since build tools paste this path into command lines.
  std::string name(base_name(workspace).substr(0, 24));
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0) c = '_';
  }
  return caches + "/sbx/" + name + "-" + fingerprint(workspace);
}

PathKey parse_key(const PathRequest& request, const std::string& workspace, const Environment& environment,
                  const Places& places) {
  std::string_view rest = request.key;
  if (rest.empty()) refuse_key(request, "a path cannot be empty");
  if (rest.find('\0') != std::string_view::npos) {
    throw Failure(request.origin + ": a path cannot hold a zero byte");
  }

  PathKey key;
  if (rest.starts_with('~') || rest.starts_with(':')) {
    const std::string_view name = rest.substr(0, rest.find('/'));
    rest.remove_prefix(name.size());
    key.starts = named_starts(name, request, workspace, environment, places);
  } else if (rest.starts_with('/')) {
    key.starts = {{"/", request.kind}};
  } else {
    key.starts = {{request.base.empty() ? workspace : request.base, request.kind}};
  }

  for (const std::string_view name : split(rest, '/')) {
    if (name == ".") continue;
    if (key.pattern.empty() && name.find('*') == std::string_view::npos) {
      if (!key.literal.empty()) key.literal += '/';
      key.literal += name;
    } else if (name == "..") {
      refuse_key(request, "\"..\" cannot follow a wildcard");
    } else {
      key.pattern.emplace_back(name);
    }
  }
  return key;
}

}  // namespace sbx
