#include "supervisor/files/journaling.h"

#include <climits>
#include <cstdio>

#include "base/files.h"
#include "base/overloaded.h"
#include "rules/undo_scope.h"
#include "supervisor/files/gate.h"
#include "supervisor/monitor_queries.h"

namespace sbx {
namespace {

journal::Place name_in_folder(const Entry& entry) { return {entry.path, entry.parent.get(), entry.name}; }
journal::Place file_itself(const Entry& entry) { return {entry.path, entry.file.get(), {}}; }

// A descriptor can still lead to a file whose name has been removed.
bool has_lost_its_name(const Entry& entry) { return !entry.parent && !entry.is_nameless() && entry.is_unlinked(); }

void record_move(journal::Recorder& recorder, const change::Move& move, Permit::Way way) {
  if (!move.entry.names_entry() || !move.to.names_entry()) return;
  const journal::Place from = name_in_folder(move.entry), to = name_in_folder(move.to);
  if (way == Permit::Way::as_asked) {
    return (move.flags & RENAME_EXCHANGE) != 0 ? recorder.exchanging(from, to) : recorder.moving(from, to);
  }
  if (way == Permit::Way::vetted_copy) recorder.removing(to);
  recorder.removing(from);
}

// The file that a change writes to, or gives another name.
const Entry* file_written_by(const Change& change) {
  if (const auto* link = std::get_if<change::MakeLink>(&change)) return &link->source;
  if (const auto* open = std::get_if<change::OpenForWriting>(&change)) return &open->entry;
  if (const auto* size = std::get_if<change::SetSize>(&change)) return &size->entry;
  const auto* times = std::get_if<change::SetTimes>(&change);
  return times != nullptr ? &times->entry : nullptr;
}

}  // namespace

Journaling::Journaling(const Policy& policy, const Resources& resources, const FileSystem& file_system,
                       const Channel& monitor)
    : monitor_(monitor) {
  scope_ = {policy.files.workspace, recorded_roots(policy), scratch_roots(policy), policy.undo.skip};
  if (!keeps_changes(policy)) return;
  const auto open = [&file_system](const journal::Place& place) {
    return file_system.open(place.directory, place.name, O_RDONLY | O_NONBLOCK | (place.name.empty() ? 0 : O_NOFOLLOW));
  };
  const auto link = [&file_system](const Status& tried, const journal::Place& place, int folder,
                                   const std::string& name) {
    if (!file_system.has_deputy()) return tried;
    const Result<Fd> file = open_at(place.directory, place.name, O_PATH | O_NOFOLLOW);
    return file ? file_system.complete(tried, {FileCall::Verb::link, name}, folder, file->get()) : tried;
  };
  recorder_.emplace(journal::RecorderSetup{scope_, resources.journal_room, policy.undo.max_file, open, link},
                    resources.journal_slot.get(), resources.host_root.get());
}

void Journaling::cover(const Policy& policy) {
  for (const std::string& root : recorded_roots(policy)) {
    if (!recorder_ || contains(scope_.roots, root)) continue;
    scope_.roots.push_back(root);
    recorder_->add_root(root);
  }
}

bool Journaling::may_record(const Change& change) const {
  const auto is_recorded = [&](const Entry& entry) { return scope_.of(entry.path, false).is_recorded; };
  const auto* move = std::get_if<change::Move>(&change);
  return recorder_ && (std::visit([&](const auto& one) { return is_recorded(one.entry); }, change) ||
                       (move != nullptr && is_recorded(move->to)));
}

// A thread that is alone may come here again while it makes a change, to amend git's files.
std::unique_lock<std::mutex> Journaling::lock_if_shared() const {
  return SharedTurn::of_this_thread() != nullptr ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
}

bool Journaling::has_step() const {
  const std::unique_lock lock = lock_if_shared();
  return recorder_ && !recorder_->step().empty();
}

Result<Journaling::Open> Journaling::before(const Change& change, const Permit& permit) {
  if (!recorder_ || permit.way == Permit::Way::pretend || permit.way == Permit::Way::keep) return Open{};
  const Entry* const written = file_written_by(change);
  const bool may_be_in_journal = written != nullptr && has_lost_its_name(*written);
  std::unique_lock lock = lock_if_shared();
  if (may_be_in_journal && recorder_->may_be_kept(file_itself(*written))) return Errno{ENOENT};
  record(change, permit);
  Open open{recorder_->take_pending()};
  if (!open.pending.concerns_one_path) open.lock = std::move(lock);
  return open;
}

void Journaling::record(const Change& change, const Permit& permit) {
  journal::Recorder& recorder = *recorder_;
  const auto making = [&](const Entry& entry, bool is_folder) {
    if (entry.names_entry()) recorder.making(name_in_folder(entry), is_folder);
  };
  const auto writing = [&](const Entry& entry) {
    if (permit.way != Permit::Way::stand_in && !has_lost_its_name(entry)) recorder.writing(file_itself(entry));
  };
  const auto changing_mode = [&](const Entry& entry) {
    if (!has_lost_its_name(entry)) recorder.changing_mode(file_itself(entry));
  };
  std::visit(Overloaded{
                 [&](const change::MakeDirectory& make) { making(make.entry, true); },
                 [&](const change::MakeNode& make) { making(make.entry, false); },
                 [&](const change::MakeSymlink& make) { making(make.entry, false); },
                 [&](const change::BindSocket& bind) { making(bind.entry, false); },
                 [&](const change::CreateFile& create) {
                   const bool is_missing = permit.way == Permit::Way::as_asked && !create.entry.file;
                   is_missing ? recorder.creating(name_in_folder(create.entry)) : making(create.entry, false);
                 },
                 [&](const change::MakeLink& make) {
                   if (has_lost_its_name(make.source)) return making(make.entry, false);
                   recorder.linking(file_itself(make.source), name_in_folder(make.entry));
                 },
                 [&](const change::Remove& remove) {
                   if (remove.entry.names_entry()) recorder.removing(name_in_folder(remove.entry));
                 },
                 [&](const change::Move& move) { record_move(recorder, move, permit.way); },
                 [&](const change::WriteGitFile& write) { recorder.removing(name_in_folder(write.entry)); },
                 [&](const change::OpenForWriting& open) { writing(open.entry); },
                 [&](const change::SetSize& set) { writing(set.entry); },
                 [&](const change::SetMode& set) { changing_mode(set.entry); },
                 [&](const change::SetAttribute& set) {
                   if (set.name == "system.posix_acl_access") changing_mode(set.entry);
                 },
                 [](const change::CreateUnnamed&) {},
                 [](const change::SetOwner&) {},
                 [](const change::SetTimes&) {},
                 [](const change::SetFlags&) {},
             },
             change);
}

void Journaling::after(Open open, const Change& change, const Reply& reply, const journal::State& new_file) {
  if (!recorder_) return;
  if (!open.lock) open.lock = lock_if_shared();
  const bool has_happened = reply.value >= 0;
  if (const auto& loss = open.pending.loss; loss && has_happened && !loss_) {
    loss_ = {loss->path.substr(0, PATH_MAX), loss->error};
  }
  recorder_->finish(open.pending, has_happened);
  if (!has_happened) return;
  std::visit([&](const auto& one) { recorder_->made(one.entry.path, new_file); }, change);
  if (!recorder_->step().empty() && !std::exchange(is_announced_, true)) {
    monitor_.send(ToMonitor::step_begun, recorder_->step());
  }
}

uint64_t Journaling::end_step(Wait wait, std::string command) {
  if (!recorder_ || (recorder_->step().empty() && !loss_)) return 0;
  is_announced_ = false;
  if (std::string named = std::exchange(command_, {}); command.empty()) command = std::move(named);
  const StepEnd end{recorder_->end(), std::move(command), std::exchange(loss_, std::nullopt)};
  if (wait == Wait::no) monitor_.send(ToMonitor::step_ended, wire::encode(end));
  const std::optional<StepNumbered> numbered =
      wait == Wait::no ? std::nullopt : end_step_through_monitor(monitor_, end);
  if (!numbered) return 0;
  recorder_->set_room(numbered->room);
  return numbered->number;
}

}  // namespace sbx
