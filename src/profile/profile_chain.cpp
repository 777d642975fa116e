#include "profile/profile_chain.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "profile/built_in_profiles.h"
#include "profile/places.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

constexpr size_t max_files = 32;

Strings known_names(const Strings& folders) {
  Strings names;
  for (const BuiltInProfile& profile : built_in_profiles()) names.emplace_back(profile.name);
  for (const std::string& folder : folders) {
    for (const DirectoryEntry& entry : list_directory(AT_FDCWD, folder).value_or({})) {
      if (entry.name.ends_with(".toml")) names.push_back(entry.name.substr(0, entry.name.rfind('.')));
    }
  }
  return names;
}

class ChainLoader {
 public:
  ChainLoader(const Strings& folders, const std::string& home, const ProfileReader& read)
      : folders_(folders), home_(home), read_(read) {}

  ProfileChain load(const std::string& reference) && {
    chain_.name = reference;
    add({.value = reference, .origin = "--profile"}, "");
    if (is_path(reference)) chain_.name = chain_.files.front();
    return std::move(chain_);
  }

 private:
  static bool is_path(const std::string& reference) { return contains(reference, '/') || reference.ends_with(".toml"); }

  // As a profile, its name means `dev`, and has `sbx run` start that agent as `sbx agent` does.
  [[nodiscard]] bool is_agent(const std::string& name) const {
    return std::ranges::count(built_in_agents(), name, &BuiltInAgent::name) > 0 &&
           find_profile_file(name, folders_).empty();
  }

  // `child` is the file that holds the reference, or empty.
  void add(const Given<std::string>& reference, const std::string& child) {
    const auto profiles = built_in_profiles();
    const auto built_in = std::ranges::find(profiles, reference.value, &BuiltInProfile::name);
    Layer layer;
    if (built_in != profiles.end()) {
      layer = wire::decode<Layer>(built_in->layer);
      if (!child.empty() && value_or(layer.confinement, Confinement::full) == Confinement::nothing) {
        throw Failure(reference.origin + ": " + reference.value + " cannot be extended, only named with --profile");
      }
      if (layer.extends) add(*layer.extends, "");
      ++chain_.built_in_layers;
      chain_.built_ins.push_back(reference.value);
    } else if (is_agent(reference.value)) {
      add({.value = "dev", .origin = reference.origin}, child);
      chain_.built_ins.push_back(reference.value);
      return;
    } else {
      const ProfileFile file = is_path(reference.value) ? named_file(reference, child) : found_file(reference);
      add_to_chain(file.path, reference);
      read_layer(parse_toml(file.text, file.path), {}, layer);
      chain_.has_implied_parent = !layer.extends;
      add(layer.extends.value_or(Given<std::string>{.value = "read-only"}), file.path);
    }
    merge_layer(chain_.merged, std::move(layer), ++chain_.layers);
  }

  ProfileFile named_file(const Given<std::string>& reference, const std::string& child) {
    const std::string spelled = with_tilde(reference.value);
    std::string_view rest = spelled;
    std::string directory = "/";
    if (rest.starts_with("~/") && !home_.empty()) {
      directory = home_;
      rest.remove_prefix(1);
    } else if (!rest.starts_with('/')) {
      directory = child.empty() ? real_path(".", "the current directory") : parent_path(child);
    }
    ProfileFile file{.path = directory};
    for (const std::string_view name : split(rest, '/')) {
      if (name != ".") file.path = child_path(file.path, name);
    }
    file.text = text_of(file.path, reference, child);
    return chain_.named_files.emplace_back(std::move(file));
  }

  [[nodiscard]] std::string text_of(const std::string& path, const Given<std::string>& reference,
                                    const std::string& child) const {
    try {
      return read_(path);
    } catch (const Failure& failure) {
      if (child.empty()) throw;
      throw Failure(reference.origin + ": " + failure.what());
    }
  }

  [[nodiscard]] ProfileFile found_file(const Given<std::string>& reference) const {
    const std::string path = find_profile_file(reference.value, folders_);
    if (path.empty()) {
      throw Failure(reference.origin + ": there is no profile named '" + reference.value + "'; " +
                    suggest(reference.value, known_names(folders_)));
    }
    return {path, read_document(path)};
  }

  void add_to_chain(const std::string& path, const Given<std::string>& reference) {
    const std::string real = Resolver().resolve(path).path;
    chain_.files.push_back(path);
    if (contains(real_files_, real)) {
      throw Failure(reference.origin + ": 'extends' goes round in a cycle: " + join(chain_.files, " -> "));
    }
    if (real_files_.size() == max_files) {
      throw Failure(reference.origin + ": 'extends' is nested deeper than " + std::to_string(max_files));
    }
    real_files_.push_back(real);
  }

  const Strings& folders_;
  const std::string& home_;
  const ProfileReader& read_;
  ProfileChain chain_;
  Strings real_files_;
};

}  // namespace

std::string find_profile_file(const std::string& name, const Strings& folders) {
  for (const std::string& folder : folders) {
    std::string path = child_path(folder, name + ".toml");
    if (stat_at(AT_FDCWD, path)) return path;
  }
  return {};
}

ProfileChain load_profile_chain(const std::string& reference, const Strings& folders, const std::string& home,
                                const ProfileReader& read) {
  return ChainLoader(folders, home, read).load(reference);
}

}  // namespace sbx
