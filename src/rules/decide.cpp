#include "rules/decide.h"

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "base/path.h"
#include "rules/gpu.h"

namespace sbx {
namespace {

// All that can be done to a device: the file itself stays as it is.
bool is_use_of_device(Operation operation) {
  return only_reads(operation) || operation == Operation::touch || operation == Operation::write;
}

// The name then leads to something that the command chose, such as a link or a file from elsewhere.
bool redirects_name(Operation operation) { return operation == Operation::replace || operation == Operation::plant; }

bool frees_or_redirects_name(Operation operation) {
  return operation == Operation::remove || redirects_name(operation);
}

bool git_allows(Operation operation, GitPart part) {
  switch (part) {
    case GitPart::outside: return true;
    case GitPart::data:
    case GitPart::new_submodule:
    case GitPart::reference: return operation != Operation::plant;
    case GitPart::object: return operation == Operation::touch;  // git does that in place of writing it again
    case GitPart::new_config:
    case GitPart::dot_git:
    case GitPart::mirror: return operation != Operation::plant && operation != Operation::rewrite;
    case GitPart::new_folder: return operation == Operation::change || operation == Operation::remove;
    case GitPart::missing_folder: return operation == Operation::change;
    case GitPart::config:
    case GitPart::head: return operation == Operation::replace;
    case GitPart::rebase_steps:
    case GitPart::rerere_paths:
    case GitPart::sequencer_options: return operation == Operation::replace || operation == Operation::remove;
    case GitPart::merge_strategy:
    case GitPart::apply_options:
    case GitPart::common_directory: return operation == Operation::write || operation == Operation::remove;
    case GitPart::fixed: break;
  }
  return false;
}

// Such a file is about to be renamed or removed, and may have another name the next time.
bool looks_temporary(std::string_view name) {
  constexpr size_t random_letters = 6;  // as mkstemp makes them
  const std::string_view tail = name.substr(name.size() - std::min(name.size(), random_letters));
  const auto count = [&](int (*is_of_class)(int)) {
    return static_cast<size_t>(std::ranges::count_if(tail, [&](unsigned char one) { return is_of_class(one) != 0; }));
  };
  const bool is_random = name.size() > random_letters && count(::isalnum) == random_letters && count(::isupper) > 0 &&
                         count(::isupper) < count(::isalpha);
  return is_random || name.starts_with("tmp") || name.find(".tmp") != std::string_view::npos ||
         name.ends_with(".lock") || name.ends_with(".swp");
}

// A name can be taken away or replaced only in a writable directory, and a grant with a star is refused.
std::string path_to_grant(Operation operation, std::string path, const PathMatch& match, int host_root) {
  const bool exists = stat_at(AT_FDCWD, path) || (host_root >= 0 && stat_at(host_root, '.' + path));
  const bool cannot_be_root = !exists && (is_within(path, "/dev") || looks_temporary(base_name(path)));
  if (!only_reads(operation) && match.git != GitPart::outside && match.effect() != Effect::write) {
    path.resize(match.git_directory_size > 0 ? match.git_directory_size : path.size());  // git changes many files
  } else if (frees_or_redirects_name(operation) || (cannot_be_root && !only_reads(operation))) {
    path = std::string(parent_path(path));
  }
  while (contains(path, '*')) path = std::string(parent_path(path));
  return path;
}

// Git reports that it could not lock its config or a reference, and may still exit with 0, as `git push -u` does.
bool leaves_git_half_done(const std::string& path, const PathMatch& match) {
  const std::string_view inner = std::string_view(path).substr(match.git_directory_size);
  return match.git_directory_size > 0 &&
         (inner == "/config.lock" || inner == "/packed-refs.lock" || inner.starts_with("/refs/remotes"));
}

Denial::Subject subject_of(Operation operation, const std::string& path, const PathMatch& match,
                           const FilePolicy& policy) {
  const auto has_it = [&](const Strings& patterns) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches_wildcard(pattern, path); });
  };
  // A tool's `probes` are files of its own. Its `write_probes` can be anywhere, and so be what `rm` is meant to remove.
  const bool makes = !only_reads(operation) && operation != Operation::remove;
  if (has_it(policy.harmless_probes) || (makes && has_it(policy.harmless_writes))) return Denial::Subject::probe;
  return match.is(PathKind::credential) ? Denial::Subject::credential : Denial::Subject::other;
}

bool has_guarded_name(std::string_view path, const FilePolicy& policy) {
  for (; path != "/"; path = parent_path(path)) {
    for (const std::string& name : policy.guarded_names) {
      if (path.ends_with(name) && path.substr(0, path.size() - name.size()).ends_with('/')) return true;
    }
  }
  return false;
}

// Whether a flag that grants `granted` would win over the rule that decides now.
bool would_win(const std::string& granted, const FileRule* rule) {
  if (rule == nullptr) return true;
  if (rule->kind == PathKind::own || rule->layer == FileRule::ceiling) return false;
  if (!is_within(granted, rule->path)) return false;
  // All flags are in one layer, where --deny wins.
  const bool is_deny_flag = rule->source == RuleSource::flag && rule->effect == Effect::none;
  return !is_deny_flag || (rule->pattern.empty() && granted != rule->path);
}

bool commit_would_allow(Operation operation, const std::string& path, const PathMatch& match,
                        const FilePolicy& policy) {
  if (policy.git != GitMode::read_only || match.in_new_repository) return false;
  if (path == child_path(policy.workspace, ".git")) return !stat_at(AT_FDCWD, path);
  const std::string_view git_directory = std::string_view(path).substr(0, match.git_directory_size);
  return git_allows(operation, git_part(GitMode::commit, git_directory, path, PathDisk("")));
}

Strings flags_that_allow(Operation operation, const std::string& path, const PathMatch& match, const FilePolicy& policy,
                         int host_root) {
  const bool is_closed_device = match.is(PathKind::device) && match.effect() == Effect::none;
  if (is_closed_device && is_use_of_device(operation) && is_gpu_path(path)) return {"--allow", "gpu"};
  // The command has a copy of it, and a grant would add the secrets.
  if (match.is(PathKind::plain) && std::ranges::count(policy.stand_ins, path, &StandIn::path) > 0) return {};
  Strings flags;
  if (match.effect() != Effect::write || match.is(PathKind::shared_memory)) {
    // The sandbox's own /dev lacks a closed device, which must not make all of /dev the suggestion.
    const std::string granted = is_closed_device ? path : path_to_grant(operation, path, match, host_root);
    const bool by_pattern = match.access != nullptr && !match.access->pattern.empty();
    if (!would_win(granted, match.access) || (by_pattern && granted != path)) return {};
    if (only_reads(operation)) return {"--read", granted};
    flags = {"--write", granted};
    // The grant would make a new top, with its own default protections.
    for (const std::string& name : policy.guarded_names) {
      const std::string guarded = child_path(granted, name);
      if (match.protection == nullptr && is_within(path, guarded)) flags.insert(flags.end(), {"--unprotect", guarded});
    }
  }
  if (const FileRule* rule = match.protection) {
    if (!rule->is_default()) return {};
    const bool is_relative = !rule->path.starts_with('/');
    std::string_view top = path;
    const std::string tail = "*/" + spelling(*rule);
    const auto ends_so = [&](std::string_view start) {
      return matches_wildcard(base_name(tail), base_name(start)) && matches_wildcard(tail, start);
    };
    while (is_relative && top != "/" && !ends_so(top)) top = parent_path(top);
    flags.insert(flags.end(), {"--unprotect", is_relative ? std::string(top) : rule->path});
  }
  if (!git_allows(operation, match.git)) {
    flags.insert(flags.end(), {"--git", commit_would_allow(operation, path, match, policy) ? "commit" : "write"});
  }
  return flags;
}

}  // namespace

Verdict decide(Operation operation, const PathMatch& match) {
  const bool is_device = match.is(PathKind::device);
  if (match.effect() == Effect::none) {
    if (match.is(PathKind::closed) && !only_reads(operation)) return Verdict::read_only;
    return operation == Operation::list && (is_device || match.shows_names) ? Verdict::allowed : Verdict::hidden;
  }
  if (only_reads(operation)) return Verdict::allowed;
  if (match.effect() == Effect::read || (is_device && !is_use_of_device(operation))) return Verdict::read_only;
  if (is_device) return Verdict::allowed;
  if (match.protection != nullptr) return Verdict::is_protected;
  if (!git_allows(operation, match.git)) return Verdict::git_data;
  if (match.pin != nullptr && frees_or_redirects_name(operation)) return Verdict::pinned;
  if (match.on_the_way && redirects_name(operation)) return Verdict::pinned;
  if (match.leads_to_protected && operation == Operation::plant) return Verdict::pinned;
  return Verdict::allowed;
}

bool same_rules_beneath(const PathMatch& from, const PathMatch& to) {
  return from.beneath == to.beneath && from.git == GitPart::outside && to.git == GitPart::outside &&
         from.is(PathKind::unguarded) == to.is(PathKind::unguarded) && (to.is_scratch || !from.is_scratch);
}

std::string spelling(const FileRule& rule) {
  if (rule.pattern.empty()) return rule.path;
  return rule.path.empty() ? join(rule.pattern, "/") : child_path(rule.path, join(rule.pattern, "/"));
}

std::string name_rule(Verdict verdict, const PathMatch& match) {
  const auto cite = [](const FileRule& rule) { return spelling(rule) + " (" + rule.origin + ")"; };
  switch (verdict) {
    case Verdict::allowed:
      return (match.effect() == Effect::write ? "writable under " : "readable under ") + cite(*match.access);
    case Verdict::hidden:
      if (match.is(PathKind::closed)) return match.access->path + " is closed but for toolchains and settings";
      return match.access == nullptr ? "outside the readable paths" : "hidden by " + cite(*match.access);
    case Verdict::read_only:
      return match.access->path == "/" || match.is(PathKind::closed) ? "outside the writable paths"
                                                                     : "read-only under " + cite(*match.access);
    case Verdict::is_protected: return "protected by " + cite(*match.protection);
    case Verdict::git_data:
      if (match.in_new_repository) return "git would obey this outside the sandbox, even in a new repository";
      if (match.git == GitPart::object) return "a repository's history is protected";
      return match.git == GitPart::fixed || match.git == GitPart::data || match.git == GitPart::reference ||
                     match.git == GitPart::new_folder || match.git == GitPart::missing_folder
                 ? "git's own files are protected"
                 : "git obeys this file, so only git's own harmless changes to it are let through";
    case Verdict::pinned: break;
  }
  return match.pin != nullptr ? "held in place by " + cite(*match.pin) : "on the way to a path that has a rule";
}

Denial describe(Operation operation, const std::string& path, const PathMatch& match, const FilePolicy& policy,
                int host_root) {
  const Verdict verdict = decide(operation, match);
  const bool in_git = match.git != GitPart::outside || base_name(path) == ".git";
  return {
      .operation = only_reads(operation) ? "read" : "write",
      .target = path,
      .rule = name_rule(verdict, match),
      .allow_with = flags_that_allow(operation, path, match, policy, host_root),
      .notable = (verdict == Verdict::is_protected && !in_git && is_within(path, policy.workspace)) ||
                 leaves_git_half_done(path, match),
      .sensitive = in_git || match.protection != nullptr || match.is(PathKind::credential) || match.is(PathKind::own) ||
                   (!only_reads(operation) && has_guarded_name(path, policy)),
      .subject = subject_of(operation, path, match, policy),
  };
}

}  // namespace sbx
