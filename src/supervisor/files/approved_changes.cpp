#include <algorithm>
#include <cstdio>

#include "base/files.h"
#include "supervisor/files/gate.h"
#include "supervisor/turns.h"

// The gate's part in `--ask live`: it says what a refused change is, and later lets only that very change through.
namespace sbx {
namespace {

Strings paths_named_by(const Change& change) {
  Strings paths{std::visit([](const auto& one) { return one.entry.path; }, change)};
  if (const auto* move = std::get_if<change::Move>(&change)) paths.push_back(move->to.path);
  if (const auto* link = std::get_if<change::MakeLink>(&change)) paths.push_back(link->source.path);
  return paths;
}

template <class... Kinds>
bool is_any_of(const Change& change) {
  return (std::holds_alternative<Kinds>(change) || ...);
}

// To a person, "write" means new content. A link goes on steering the name after `once` has run out.
std::string more_than_writing(const Change& change) {
  if (const auto* link = std::get_if<change::MakeSymlink>(&change)) {
    return "; the call would make it a link to " + shell_quote(link->target);
  }
  if (is_any_of<change::MakeLink>(change)) return "; the call would make a hard link";
  return is_any_of<change::Remove>(change) ? "; the call would remove it" : "";
}

// Editors and agents write a file under another name, and then move it into place.
std::optional<std::string> text_moved_by(Sandbox& sandbox, const change::Move& move) {
  const Entry& from = move.entry;
  if ((move.flags & ~RENAME_NOREPLACE) != 0 || !S_ISREG(stat_at(from.parent.get(), from.name).value_or({}).st_mode)) {
    return std::nullopt;
  }
  Result<std::string> text = sandbox.guard.file_system.read(from.parent.get(), from.name, RefusedChange::largest_text);
  return text ? std::optional(std::move(*text)) : std::nullopt;
}

}  // namespace

Reply refuse_change(Sandbox& sandbox, const Change& change, const Refusal& refusal) {
  Reply reply = refusal;
  if (!reply.denial || sandbox.policy().approval.ask != Ask::live) return reply;
  require_alone();
  using namespace change;  // NOLINT(google-build-using-namespace)
  reply.change = {
      paths_named_by(change),
      is_any_of<MakeDirectory, MakeNode, MakeSymlink, MakeLink, BindSocket, CreateFile, CreateUnnamed>(change)};
  reply.denial->rule += more_than_writing(change);
  const auto* move = std::get_if<Move>(&change);
  if (move != nullptr && reply.denial->sensitive && reply.denial->target == move->to.path) {
    reply.change->new_text = text_moved_by(sandbox, *move);
  }
  return reply;
}

Objection differs_from_approved(const Sandbox& sandbox, const std::string& operation, const std::string& path) {
  if (sandbox.approved == nullptr || contains(sandbox.approved->paths, path)) return std::nullopt;
  return Denial{operation, path, "the call led elsewhere when it was approved"};
}

// The command may still have the source open, so the text that was shown is installed as the supervisor's own copy.
Decision<Permit> hold_to_approved(Sandbox& sandbox, const Change& change, Permit permit) {
  for (const std::string& path : paths_named_by(change)) {
    if (Objection objection = differs_from_approved(sandbox, "write", path)) return std::move(*objection);
  }
  const std::optional<std::string>& shown = sandbox.approved->new_text;
  const auto* move = std::get_if<change::Move>(&change);
  if (!shown || move == nullptr || permit.way == Permit::Way::pretend) return permit;
  if ((permit.way == Permit::Way::vetted_copy ? permit.text : text_moved_by(sandbox, *move)) != shown) {
    return Refusal({"write", move->to.path, "its new text is no longer the one that was approved", {}, true, true});
  }
  permit.way = Permit::Way::vetted_copy;
  permit.text = *shown;
  permit.mode = stat_at(move->entry.parent.get(), move->entry.name).value_or({}).st_mode & ACCESSPERMS;
  return permit;
}

}  // namespace sbx
