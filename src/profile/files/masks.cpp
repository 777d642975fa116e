#include "profile/files/masks.h"

#include <algorithm>
#include <map>

#include "base/path.h"
#include "profile/files/path_key.h"
#include "profile/secrets/masking.h"
#include "profile/tools/tool_grants.h"
#include "profile/tools/tools.h"

namespace sbx {
namespace {

constexpr size_t most_masked_files = 256;  // each has a copy in the policy

class MaskSearch {
 public:
  MaskSearch(const Environment& environment, const Policy* outer, Policy& policy)
      : environment_(environment), outer_(outer), policy_(policy), access_(policy.files, false, policy.places) {}

  Masks finish(const std::vector<PathRequest>& requests) && {
    for (Secret& secret : policy_.network.secrets) {
      const auto request = std::ranges::find(requests, secret.file, &PathRequest::key);
      if (request != requests.end()) secret.file = secret_path(*request);
    }
    std::map<std::string, Strings> names;  // by path
    for (const PathRequest& request : requests) {
      for (const Resolution& place : places_of(request)) {
        if (!place.exists()) continue;
        names[place.path].emplace_back(base_name(place.path));
        for (const std::string& link : place.final_links) names[place.path].emplace_back(base_name(link));
      }
    }
    if (names.size() > most_masked_files) {
      refuse_key(requests.back(), "the masks cover more than " + std::to_string(most_masked_files) + " files");
    }
    for (auto& [path, its_names] : names) add(path, std::move(its_names));
    return std::move(masks_);
  }

 private:
  std::vector<Resolution> places_of(const PathRequest& request) {
    const PathKey key = parse_key(request, policy_.files.workspace, environment_, policy_.places);
    if (contains(key.pattern, "**")) {
      refuse_key(request, "a mask cannot have **, since sbx does not search the tree",
                 "name each depth, as in */*/.env");
    }
    std::vector<Resolution> places;
    for (const KeyStart& start : key.starts) {
      Resolution top = resolver_.resolve(start.directory, key.literal);
      if (key.pattern.empty()) {
        places.push_back(std::move(top));
        continue;
      }
      // A pattern hides names, and not what a link of that name leads to.
      for (const std::string& path : matching_paths(top.path, join(key.pattern, "/"))) {
        if (Resolution place = resolver_.resolve(path); place.links.empty()) places.push_back(std::move(place));
      }
    }
    return places;
  }

  // The user may name a file that the command cannot read, but no link that a command could have made may lead to one.
  std::string secret_path(const PathRequest& request) {
    const std::vector<Resolution> places = places_of(request);
    if (places.size() != 1 || contains(request.key, '*')) refuse_key(request, "a secret's file must be one path");
    const Resolution& place = places.front();
    const PathMatch match = access_.match(place.path);
    if (match.is_denied() && !(match.is(PathKind::credential) && match.access->layer <= 1)) {
      refuse_key(request, "no secret can come from it, since " + match.access->origin + " hides it");
    }
    if (match.effect() == Effect::none && access_.may_be_planted(place)) {
      refuse_key(request, "a link that a command could have made leads from it to " + place.path,
                 "if you trust the link, name its target instead");
    }
    return place.path;
  }

  // Inside a sandbox the real file may be out of reach, and its stand-ins are the ones that the proxy knows.
  bool inherit(const std::string& path, bool is_readable) {
    if (outer_ == nullptr) return false;
    const auto served = std::ranges::find(outer_->files.stand_ins, path, &StandIn::path);
    if (is_readable && served != outer_->files.stand_ins.end()) masks_.files.push_back(*served);
    for (Secret& secret : policy_.network.secrets) {
      for (const Secret& known : outer_->network.secrets) {
        if (known.file == path && secret.file == path && known.variable == secret.variable)
          secret.stand_in = known.stand_in;
      }
    }
    return FileTree(outer_->files).match(path, PathDisk(policy_.places.state)).effect() == Effect::none;
  }

  void add(const std::string& path, Strings names) {
    const bool is_readable = access_.match(path).effect() != Effect::none;
    if (inherit(path, is_readable)) return;
    Strings keys;
    for (const Secret& secret : policy_.network.secrets) {
      if (secret.file == path) keys.push_back(secret.variable);
    }
    MaskedFile masked = is_readable || !keys.empty() ? mask_file(path, keys) : MaskedFile{};
    for (Secret& secret : policy_.network.secrets) {
      if (secret.file == path) secret.stand_in = masked.secrets[secret.variable].stand_in;
    }
    if (!is_readable) {
      if (keys.empty()) masks_.notices.push_back(shell_quote(path) + " stays hidden: a mask does not grant a file");
      return;
    }
    if (!masked.problem.empty()) {
      masks_.notices.push_back("hiding " + shell_quote(path) + ", which cannot be masked: " + masked.problem);
      return;
    }
    if (stat_at(AT_FDCWD, path).value_or({}).st_nlink > 1) {
      masks_.notices.push_back(shell_quote(path) + " has another hard link, which the mask does not cover");
    }
    masks_.files.push_back({path, std::move(masked.text), std::move(names)});
  }

  const Environment& environment_;
  const Policy* outer_;
  Policy& policy_;
  ToolAccess access_;
  Resolver resolver_;
  Masks masks_;
};

}  // namespace

Masks prepare_masks(const std::vector<PathRequest>& requests, const Environment& environment, const Policy* outer,
                    Policy& policy) {
  return MaskSearch(environment, outer, policy).finish(requests);
}

void serve_masks(Masks masks, Policy& policy, Strings& notices) {
  const FileTree tree(policy.files);
  const PathDisk disk(policy.places.state);
  for (StandIn& file : masks.files) {
    if (tree.match(file.path, disk).effect() != Effect::none) continue;
    std::erase_if(policy.files.stand_ins, [&](const StandIn& other) { return other.path == file.path; });
    policy.files.stand_ins.push_back(std::move(file));
  }
  std::ranges::move(masks.notices, std::back_inserter(notices));
}

}  // namespace sbx
