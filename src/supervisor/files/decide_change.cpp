#include <algorithm>
#include <cctype>
#include <cstdio>

#include "base/files.h"
#include "base/path.h"
#include "supervisor/files/gate.h"
#include "supervisor/files/history.h"
#include "supervisor/files/package_files.h"

namespace sbx {
namespace {

using Way = Permit::Way;

Decision<Permit> as_asked(Decision<PathMatch> match) {
  if (!match) return match.refusal();
  return Permit{std::move(*match)};
}

bool is_missing_root(const Entry& entry, const PathMatch& match) {
  return match.effect() == Effect::write && match.is(PathKind::plain) && match.access->path == entry.path &&
         stat_at(entry.parent.get(), entry.name).failed_with(ENOENT);
}

bool leads_to_root(Sandbox& sandbox, const Entry& entry) {
  const auto lies_beyond = [&](const FileRule& rule) {
    return rule.effect == Effect::write && rule.kind == PathKind::plain &&
           is_within(parent_path(rule.path), entry.path);
  };
  const auto has_one = [&](const Subtree* level) {
    return std::ranges::any_of(level->own_policy().files.rules, lies_beyond);
  };
  return std::ranges::all_of(sandbox.subtree().levels(), has_one) &&
         sandbox.guard.match(entry, Operation::change).protection == nullptr;
}

// As in the kernel, a name that is taken says so before any refusal.
Decision<Permit> decide_new_name(Sandbox& sandbox, Operation operation, const Entry& entry) {
  if (!entry.names_entry()) return entry.failing_with({EEXIST});
  FileGuard& guard = sandbox.guard;
  guard.locks.hold_entry(entry.parent.get(), entry.name);  // or it could stand in for a file that is being moved
  PathMatch match = guard.match(entry, operation);
  const bool is_allowed = guard.allows(operation, entry, match);
  // Such a file comes into being only as the supervisor's own copy.
  const bool may_be_folder = match.git == GitPart::dot_git || match.git == GitPart::mirror;
  const bool needs_vetting = (GitFiles::is_vetted(match.git) || GitFiles::needs_stand_in(match.git)) &&
                             !(operation == Operation::change && may_be_folder);
  if (!is_allowed || needs_vetting || match.completes_repository) {
    const Result<struct stat> taken = stat_at(entry.parent.get(), entry.name);
    if (!taken.failed_with(ENOENT)) return taken ? Errno{EEXIST} : taken.error();
  }
  if (!is_allowed) return guard.refusal(operation, entry.path, match);
  if (needs_vetting) return guard.refusal(Operation::plant, entry.path, match);
  if (Objection objection = sandbox.git_files.admit(entry, match)) return std::move(*objection);
  return Permit{std::move(match)};
}

Objection keep_pointers_on_course(FileGuard& guard, const Entry& link) {
  const std::string pointer = guard.repositories.diverted_by_link(link.path);
  if (pointer.empty()) return std::nullopt;
  return Denial{"write", link.path, "a link here would lead " + pointer + " elsewhere", {"--git", "write"}};
}

// Whether git or a library for it is trying out if the file system has links. It would record a refusal in the config.
bool is_link_probe(const std::string& name, const std::string& target) {
  const bool is_its_name =
      (name.size() == 7 && name.starts_with('t')) || name.starts_with("_git2_") || name.starts_with("__file_link");
  return is_its_name && !contains(target, '/') && !target.starts_with('.');
}

// Its `commondir` names the folder two above, which was vetted and which a move would change.
bool holds_linked_worktree(const Entry& folder) {
  const Location location{folder.parent.get(), folder.name};
  const auto is_one = [&](const std::string& path) {
    const Result<struct stat> present = stat_at(location.base, path + "/commondir");
    return present ? !S_ISDIR(present->st_mode) : present.failed_with(EACCES);
  };
  if (folded(base_name(parent_path(folder.path))) == "worktrees" && is_one(location.path)) return true;
  if (folded(folder.name) != "worktrees") return false;
  const Result<std::vector<DirectoryEntry>> entries = list_directory(location.base, location.path);
  return !entries ||
         std::ranges::any_of(*entries, [&](const DirectoryEntry& one) { return is_one(location.of(one.name)); });
}

// A directory takes the place of an empty one at most, but what it brings along must be under the same rules there.
Decision<PathMatch> permit_folder_move(Sandbox& sandbox, const Entry& from, const PathMatch& source, const Entry& to) {
  FileGuard& guard = sandbox.guard;
  PathMatch target = guard.match(to, Operation::plant);
  if (!guard.allows(Operation::remove, to, target)) return guard.refusal(Operation::remove, to.path, target);
  const GitPart part = std::exchange(target.git, target.git == GitPart::dot_git ? GitPart::outside : target.git);
  if (!same_rules_beneath(source, target)) return Errno{EXDEV};
  if (sandbox.subtree().is_nested() && !guard.each_level_lets_folder_move(from, to)) return Errno{EXDEV};
  target.git = part;
  if (target.is_scratch || sandbox.policy().files.git == GitMode::write) return target;
  if (holds_linked_worktree(from) || !guard.repositories.diverted_by_move(from.path, to.path).empty()) {
    return Errno{EXDEV};
  }
  Objection objection = part == GitPart::dot_git ? sandbox.git_files.admit_folder(from, to) : std::nullopt;
  if (objection) return std::move(*objection);
  return target;
}

bool leaves_dependency_folders(const Sandbox& sandbox, const Entry& from, const PathMatch& source, const Entry& to,
                               const PathMatch& target) {
  return is_in_dependency_folder(from.path, source, sandbox.policy().files) &&
         !is_in_dependency_folder(to.path, target, sandbox.policy().files);
}

// For a write to the content of a file that is there.
Decision<Permit> spare_package_store(Sandbox& sandbox, const Entry& entry, Decision<Permit> permit) {
  if (!permit || permit->way != Way::as_asked || !has_other_names(entry) ||
      !is_in_dependency_folder(entry.path, permit->match, sandbox.policy().files)) {
    return permit;
  }
  if (!entry.parent) return Refusal({"write", entry.path, "it may be linked to a package store; open it by its name"});
  sandbox.guard.locks.hold_entry(entry.parent.get(), entry.name);
  permit->way = Way::unshared;
  return permit;
}

// The match of `to`, if an entry of this type may move there from `from`.
Decision<PathMatch> permit_move(Sandbox& sandbox, const Entry& from, const Entry& to, mode_t type) {
  FileGuard& guard = sandbox.guard;
  Decision<PathMatch> source = guard.permit(Operation::remove, from);
  if (!source) return source;
  Decision<PathMatch> target = S_ISDIR(type) ? permit_folder_move(sandbox, from, *source, to)
                                             : guard.permit(S_ISREG(type) ? Operation::replace : Operation::plant, to);
  if (!target && is_missing_root(to, guard.match(to, Operation::write))) return Errno{EXDEV};  // a copy can make it
  if (!target) return target;
  if (leaves_dependency_folders(sandbox, from, *source, to, *target) &&
      brings_linked_file(from.parent.get(), from.name)) {
    return Errno{EXDEV};
  }
  Objection objection = sandbox.git_files.admit(to, *target);
  if (!objection && S_ISLNK(type) && !target->is_scratch) objection = keep_pointers_on_course(guard, to);
  if (objection) return std::move(*objection);
  return target;
}

Decision<Permit> as_vetted_copy(Sandbox& sandbox, const Entry& entry, PathMatch match, std::string proposed) {
  Decision<std::string> text = sandbox.git_files.vetted_text(entry, match, std::move(proposed));
  if (!text) return text.refusal();
  return Permit{std::move(match), Way::vetted_copy, std::move(*text)};
}

Decision<Permit> decide_vetted_move(Sandbox& sandbox, const change::Move& move, PathMatch target) {
  if ((move.flags & ~RENAME_NOREPLACE) != 0) return Errno{EINVAL};
  const Entry& from = move.entry;
  const Result<struct stat> old = stat_at(move.to.parent.get(), move.to.name);
  if (old && same_file(*old, stat_at(from.parent.get(), from.name).value_or({}))) return Permit{.way = Way::pretend};
  Result<std::string> text = std::string();
  if (target.git != GitPart::rerere_paths)
    text = sandbox.guard.file_system.read(from.parent.get(), from.name, GitFiles::largest_text);
  if (!text) return text.error();
  return as_vetted_copy(sandbox, move.to, std::move(target), std::move(*text));
}

Decision<Permit> decide_open(const Entry& entry, PathMatch match) {
  if (!entry.file && is_missing_root(entry, match)) return Permit{std::move(match), Way::by_monitor};
  if (!GitFiles::needs_stand_in(match.git)) return Permit{std::move(match)};
  if (Objection objection = GitFiles::refuse_stand_in(entry, match)) return std::move(*objection);
  return Permit{std::move(match), Way::stand_in};
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::MakeDirectory& make) {
  Decision<Permit> permit = decide_new_name(sandbox, Operation::change, make.entry);
  if (permit && is_missing_root(make.entry, permit->match)) permit->way = Way::by_monitor;
  if (!permit && permit.refusal().denial && leads_to_root(sandbox, make.entry)) return Permit{.way = Way::by_monitor};
  return permit;
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::MakeNode& make) {
  const bool is_regular = S_ISREG(make.mode) || (make.mode & S_IFMT) == 0;
  return decide_new_name(sandbox, is_regular ? Operation::write : Operation::plant, make.entry);
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::MakeSymlink& make) {
  const bool is_probe = is_link_probe(make.entry.name, make.target) &&
                        sandbox.guard.match(make.entry, Operation::plant).in_new_repository;
  Decision<Permit> permit = decide_new_name(sandbox, is_probe ? Operation::write : Operation::plant, make.entry);
  Objection objection = permit ? keep_pointers_on_course(sandbox.guard, make.entry) : std::nullopt;
  if (permit && !objection) objection = sandbox.agent.refuse_link(make.entry.path, make.target);
  if (objection) return std::move(*objection);
  return permit;
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::MakeLink& make) {
  const mode_t type = make.source.info.st_mode;
  Decision<Permit> permit = decide_new_name(sandbox, S_ISREG(type) ? Operation::replace : Operation::plant, make.entry);
  if (!permit) return permit;
  const Decision<PathMatch> source = sandbox.guard.permit(Operation::rewrite, make.source);
  if (!source) {
    // With EXDEV, the tools that link to save space copy instead.
    Refusal refusal = source.refusal();
    refusal.error.code = stat_at(make.entry.parent.get(), make.entry.name) ? EEXIST : EXDEV;
    if (is_git(make.call.thread())) refusal.denial.reset();  // a clone from a local path tries it first
    return refusal;
  }
  if (has_other_names(make.source) &&
      leaves_dependency_folders(sandbox, make.source, *source, make.entry, permit->match)) {
    return Errno{EXDEV};
  }
  Objection objection = S_ISLNK(type) ? keep_pointers_on_course(sandbox.guard, make.entry) : std::nullopt;
  if (objection) return std::move(*objection);
  return permit;
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::BindSocket& bind) {
  sandbox.guard.locks.hold_entry(bind.entry.parent.get(), bind.entry.name);
  return as_asked(sandbox.guard.permit(Operation::plant, bind.entry));
}

// By the way it opens, since its six random letters may well look like a word.
bool is_from_mkstemp(const change::CreateFile& create) {
  constexpr size_t random_letters = 6;
  const std::string& name = create.entry.name;
  const auto is_letter = [](unsigned char one) { return std::isalnum(one) != 0; };
  return create.open.has(O_RDWR | O_EXCL) && create.open.mode == (S_IRUSR | S_IWUSR) && name.size() > random_letters &&
         std::ranges::all_of(name.substr(name.size() - random_letters), is_letter);
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::CreateFile& create) {
  Decision<PathMatch> match = sandbox.guard.permit(Operation::write, create.entry);
  if (!match && is_from_mkstemp(create)) {
    // The name will be another the next time, so the line must propose the folder, as it does for a replacement.
    const PathMatch place = sandbox.guard.match(create.entry, Operation::write);
    if (place.effect() != Effect::write) return sandbox.guard.refusal(Operation::replace, create.entry.path, place);
  }
  if (!match) return match.refusal();
  if (Objection objection = sandbox.git_files.admit(create.entry, *match)) return std::move(*objection);
  return decide_open(create.entry, std::move(*match));
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::CreateUnnamed& create) {
  return as_asked(sandbox.guard.permit(Operation::write, create.entry));
}

// After it has removed a reference's log, git tries each folder above that, up to `.git` itself.
bool only_tidies_folder(const change::Remove& remove, const PathMatch& match) {
  return remove.flags == AT_REMOVEDIR && match.git != GitPart::outside && match.is_in_writable_tree() &&
         is_git(remove.call.thread()) &&
         !list_directory(remove.entry.parent.get(), remove.entry.name).value_or({}).empty();
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::Remove& remove) {
  const Entry& entry = remove.entry;
  FileGuard& guard = sandbox.guard;
  if (remove.flags == AT_REMOVEDIR) guard.locks.hold_entry(entry.parent.get(), entry.name);
  PathMatch match = guard.match(entry, Operation::remove);
  if (only_pretends_to_remove(remove.call, match)) return Permit{.way = Way::pretend};
  const bool is_allowed = guard.allows(Operation::remove, entry, match);
  using Leave = WorktreeRemoval::Leave;
  const Leave leave = !is_allowed || entry.name == ".git" ? sandbox.worktrees.leave_for(remove, match) : Leave::none;
  if (leave == Leave::all_but_this) return Permit{.way = Way::pretend};
  if (!is_allowed && leave == Leave::none) {
    const Result<struct stat> present = stat_at(entry.parent.get(), entry.name);
    if (!present) return present.error();
    return only_tidies_folder(remove, match) ? Errno{ENOTEMPTY} : guard.refusal(Operation::remove, entry.path, match);
  }
  if (match.git == GitPart::reference && !may_remove_reference(remove.call, entry)) {
    return Refusal({"write", entry.path, "a repository's history is protected; delete a reference with git"});
  }
  return Permit{std::move(match)};
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::Move& move) {
  const Entry& from = move.entry;
  const Entry& to = move.to;
  FileGuard& guard = sandbox.guard;
  const bool exchanges = (move.flags & RENAME_EXCHANGE) != 0;

  // The verdict rests on the type of each entry.
  guard.locks.hold_entries(from.parent.get(), from.name, to.parent.get(), to.name);
  const Result<struct stat> moved = stat_at(from.parent.get(), from.name);
  if (!moved) return to.failing_with(moved.error());
  if (!S_ISREG(moved->st_mode)) require_alone();
  const Result<struct stat> replaced = move.flags != 0 ? stat_at(to.parent.get(), to.name) : Errno{ENOENT};
  if (replaced && (move.flags & RENAME_NOREPLACE) != 0) return Errno{EEXIST};
  if (!replaced && exchanges) return replaced.error();
  const mode_t exchanged_type = exchanges ? replaced.value_or({}).st_mode : 0;

  // An object's name follows from its content, so the one that is there will do.
  if (move.flags == 0 && S_ISREG(moved->st_mode) && to.path.find("/objects/") != std::string::npos &&
      only_pretends_to_remove(move.call, guard.match(to, Operation::replace))) {
    Decision<PathMatch> source = guard.permit(Operation::remove, from);
    if (!source) return source.refusal();
    return Permit{std::move(*source), Way::drop_source};
  }

  Decision<PathMatch> target = permit_move(sandbox, from, to, moved->st_mode);
  if (!target) return target.refusal();
  Decision<PathMatch> source = PathMatch{};
  if (exchanges) source = permit_move(sandbox, to, from, exchanged_type);
  if ((move.flags & RENAME_WHITEOUT) != 0) source = guard.permit(Operation::plant, from);
  if (!source) return source.refusal();
  if ((GitFiles::is_vetted(target->git) && !S_ISDIR(moved->st_mode)) || GitFiles::is_vetted(source->git)) {
    return decide_vetted_move(sandbox, move, std::move(*target));
  }
  return Permit{.match = std::move(*target),
                .source_match = std::move(*source),
                .moved_type = moved->st_mode,
                .exchanged_type = exchanged_type};
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::WriteGitFile& write) {
  Decision<PathMatch> match = sandbox.guard.permit(Operation::write, write.entry);
  if (!match) return match.refusal();
  return as_vetted_copy(sandbox, write.entry, std::move(*match), write.text);
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::OpenForWriting& write) {
  Decision<PathMatch> match = sandbox.guard.permit(Operation::write, write.entry);
  if (!match) return match.refusal();
  if (write.open.reads() && !sandbox.guard.allows(Operation::read, write.entry, *match)) return Errno{EACCES};
  return spare_package_store(sandbox, write.entry, decide_open(write.entry, std::move(*match)));
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::SetSize& set) {
  return spare_package_store(sandbox, set.entry, as_asked(sandbox.guard.permit(Operation::rewrite, set.entry)));
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::SetMode& set) {
  const bool is_harmless = only_shares_object(set.call, sandbox.guard, set.entry, set.mode);
  return as_asked(sandbox.guard.permit(is_harmless ? Operation::touch : Operation::change, set.entry));
}

// Whoever may write a file can give it the present time anyway, so `touch /dev/null` works.
Decision<Permit> decide_one(Sandbox& sandbox, const change::SetTimes& set) {
  const bool is_now = set.times[0].tv_nsec == UTIME_NOW && set.times[1].tv_nsec == UTIME_NOW;
  return as_asked(sandbox.guard.permit(is_now ? Operation::touch : Operation::change, set.entry));
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::SetOwner& set) {
  return as_asked(sandbox.guard.permit(Operation::change, set.entry));
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::SetAttribute& set) {
  return as_asked(sandbox.guard.permit(Operation::change, set.entry));
}

Decision<Permit> decide_one(Sandbox& sandbox, const change::SetFlags& set) {
  return as_asked(sandbox.guard.permit(Operation::change, set.entry));
}

}  // namespace

Decision<Permit> decide_change(Sandbox& sandbox, const Change& change) {
  Decision<Permit> permit = std::visit([&](const auto& one) { return decide_one(sandbox, one); }, change);
  if (permit) return permit;
  require_alone();
  std::optional<Permit> exception = exception_for_git(sandbox, change, permit.refusal());
  if (exception) return std::move(*exception);
  return permit;
}

}  // namespace sbx
