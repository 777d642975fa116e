#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "supervisor/files/gate.h"
#include "supervisor/files/history.h"

// git and its hook managers stop halfway at a refusal. Where they can go on as well without the change, they are told
// that it has been made. None of these changes a file that the rules hold.
namespace sbx {
namespace {

using Exception = std::optional<Permit>;

// The checkout's own removal has left the entry in place, so its name is still taken.
Exception in_checkout(Sandbox& sandbox, const Call& call, Operation operation, const Entry& entry,
                      const Refusal& refusal) {
  if (!refusal.denial && !sandbox.checkouts.has_removed(entry)) return std::nullopt;
  PathMatch match = sandbox.guard.match(entry, operation);
  if (!is_kept(operation, match, sandbox.policy().files) || !Checkouts::is_under_way(call, entry)) return std::nullopt;
  std::optional<Denial> denial =
      refusal.denial ? refusal.denial : sandbox.guard.refusal(operation, entry.path, match).denial;
  if (!denial) return std::nullopt;
  return Permit{.match = std::move(match), .way = Permit::Way::keep, .denial = std::move(denial)};
}

// Hook managers write their stubs anew at each install of the project's packages.
bool is_hook_stub(Sandbox& sandbox, const Entry& entry) {
  if (sandbox.policy().files.git != GitMode::commit) return false;
  const std::string_view folder = parent_path(entry.path);
  return (folder.ends_with("/.husky/_") || folder.ends_with("/.git/hooks")) && entry.names_entry() &&
         S_ISREG(stat_at(entry.parent.get(), entry.name).value_or({}).st_mode) &&
         sandbox.guard.match(entry, Operation::write).is_in_writable_tree();
}

Exception exception_for(Sandbox& sandbox, const change::Remove& remove, const Refusal& refusal) {
  const auto& [call, entry, flags] = remove;
  if (!refusal.denial) return std::nullopt;
  // Husky removes this one before it writes it again.
  if (entry.path.ends_with("/.husky/_/husky.sh") && is_hook_stub(sandbox, entry)) {
    return Permit{.way = Permit::Way::pretend};
  }
  if (Exception kept = in_checkout(sandbox, call, Operation::remove, entry, refusal)) return kept;
  // `git stash -u` runs `git clean`. Stashes has left the file out, and it stays.
  const bool is_for_git = is_git(call.thread()) && is_git(process_info(call.thread()).value_or(ProcessInfo()).parent);
  const FilePolicy& files = sandbox.policy().files;
  const bool is_cleaned_mask = is_masked(files, entry.path) && contains(arguments_of(call.thread()), "clean");
  if (!is_for_git ||
      !(is_cleaned_mask || is_kept(Operation::remove, sandbox.guard.match(entry, Operation::remove), files))) {
    return std::nullopt;
  }
  return Permit{.way = Permit::Way::pretend, .denial = flags == AT_REMOVEDIR ? std::nullopt : refusal.denial};
}

Exception exception_for(Sandbox& sandbox, const change::CreateFile& create, const Refusal& refusal) {
  if (!create.open.has(O_EXCL) || create.open.reads()) return std::nullopt;
  return in_checkout(sandbox, create.call, Operation::write, create.entry, refusal);
}

Exception exception_for(Sandbox& sandbox, const change::MakeSymlink& make, const Refusal& refusal) {
  return in_checkout(sandbox, make.call, Operation::plant, make.entry, refusal);
}

Exception exception_for(Sandbox& sandbox, const change::MakeDirectory& make, const Refusal& refusal) {
  return refusal.denial ? in_checkout(sandbox, make.call, Operation::change, make.entry, refusal) : std::nullopt;
}

// To hash an edited file, Git LFS stores it. Where git is read-only no commit can come to need that copy.
Exception exception_for(Sandbox& sandbox, const change::Move& move, const Refusal& refusal) {
  const std::string_view scratch = parent_path(move.entry.path);
  if (!refusal.denial || move.flags != 0 || sandbox.policy().files.git != GitMode::read_only ||
      !scratch.ends_with("/lfs/tmp") || !is_within(move.to.path, child_path(parent_path(scratch), "objects")) ||
      !is_git(move.call.thread())) {
    return std::nullopt;
  }
  Decision<PathMatch> source = sandbox.guard.permit(Operation::remove, move.entry);
  return source ? Exception(Permit{std::move(*source), Permit::Way::drop_source}) : std::nullopt;
}

Exception exception_for(Sandbox& sandbox, const change::OpenForWriting& write, const Refusal& refusal) {
  if (!refusal.denial || write.open.has(O_APPEND) || !is_hook_stub(sandbox, write.entry)) return std::nullopt;
  return Permit{.way = Permit::Way::stand_in};
}

Exception exception_for(Sandbox& sandbox, const change::WriteGitFile& write, const Refusal& /*refusal*/) {
  if (!is_hook_stub(sandbox, write.entry)) return std::nullopt;
  const Result<std::string> present = read_file(write.entry.parent.get(), write.entry.name, GitFiles::largest_text);
  return present && *present == write.text ? Exception(Permit{.way = Permit::Way::pretend}) : std::nullopt;
}

Exception exception_for(Sandbox& sandbox, const change::SetMode& set, const Refusal& /*refusal*/) {
  const bool is_same = ((set.mode ^ set.entry.info.st_mode) & ALLPERMS) == 0;
  return is_same && is_hook_stub(sandbox, set.entry) ? Exception(Permit{.way = Permit::Way::pretend}) : std::nullopt;
}

}  // namespace

std::optional<Permit> exception_for_git(Sandbox& sandbox, const Change& change, const Refusal& refusal) {
  const auto look = [&](const auto& one) -> Exception {
    if constexpr (requires { exception_for(sandbox, one, refusal); }) return exception_for(sandbox, one, refusal);
    return std::nullopt;
  };
  return std::visit(look, change);
}

}  // namespace sbx
