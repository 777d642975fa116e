#include "rules/named_paths.h"

#include <algorithm>
#include <climits>

#include "base/path.h"

namespace sbx {

Strings possible_paths(std::string_view text, bool only_with_slash) {
  constexpr size_t most_pieces = 64;
  Strings pieces;
  const auto cut_at = [&](std::string_view separators) {
    for (size_t start = 0; start < text.size() && pieces.size() < most_pieces;) {
      const size_t end = std::min(text.find_first_of(separators, start), text.size());
      std::string_view piece = text.substr(start, end - start);
      start = end + 1;
      piece.remove_prefix(std::min(piece.find_first_not_of(' '), piece.size()));
      // GNU's tools quote with ‘ and ’ in a UTF-8 locale.
      if (const size_t open = piece.find("\u2018"); open != std::string_view::npos) piece.remove_prefix(open + 3);
      piece = piece.substr(0, piece.find("\u2019"));
      if (piece.size() > 2 && piece.ends_with('.') && !piece.ends_with("..")) piece.remove_suffix(1);
      const bool fits = !piece.empty() && piece.size() < PATH_MAX && (!only_with_slash || contains(piece, '/'));
      if (fits && !contains(pieces, piece)) pieces.emplace_back(piece);
    }
  };
  cut_at(" \t\r\n'\"`:;,=()<>[]|&");
  cut_at("\r\n'\"`:");  // a path with spaces stands between quotes or colons
  return pieces;
}

std::string HiddenReads::absolute(std::string_view word, const std::string& directory) const {
  for (const std::string_view home : {"~/", "$HOME/", "${HOME}/"}) {
    if (word.starts_with(home)) return child_path(policy_.files.home, word.substr(home.size()));
  }
  return word.starts_with('/') ? std::string(word) : child_path(directory, word);
}

bool HiddenReads::looks_hidden(std::string_view word, const std::string& directory) const {
  const std::string spelled = absolute(word, directory);
  std::string path = "/";
  for (const std::string_view name : split(spelled, '/')) {
    if (name != ".") path = name == ".." ? std::string(parent_path(path)) : child_path(path, name);
  }
  return tree_.match(path, EmptyDisk()).effect() == Effect::none;
}

std::optional<Denial> HiddenReads::refusal_of(std::string_view word, const std::string& directory) const {
  const Resolution place = Resolver().resolve(absolute(word, directory));
  const PathMatch match = tree_.match(place.path, PathDisk(policy_.places.state));
  // What a command may do with these does not follow from the path.
  if (match.effect() != Effect::none || match.is(PathKind::device) || is_within(place.path, "/proc")) {
    return std::nullopt;
  }
  const Result<struct stat> found =
      host_root_ < 0 ? stat_at(AT_FDCWD, place.path) : stat_at(host_root_, '.' + place.path);
  if (!found || S_ISSOCK(found->st_mode)) return std::nullopt;
  const Operation operation = S_ISDIR(found->st_mode) ? Operation::list : Operation::read;
  const auto is_served = [&](const StandIn& file) { return file.path == place.path; };
  if (decide(operation, match) == Verdict::allowed || std::ranges::any_of(policy_.files.stand_ins, is_served)) {
    return std::nullopt;
  }
  return describe(operation, place.path, match, policy_.files, host_root_);
}

}  // namespace sbx
