#include "journal/recording/recorder.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "journal/recording/copying.h"

namespace sbx::journal {
namespace {

// The kernel grants this lease only if nobody else has the file open. Closing the descriptor ends it.
bool is_open_nowhere_else(int file) { return ::fcntl(file, F_SETLEASE, F_WRLCK) == 0; }

}  // namespace

void Recorder::making(const Place& name, bool is_folder) {
  if (!covers(name.path, is_folder)) return;
  if (const std::optional<State> state = look(name); state && !state->exists()) note(name, *state, Fate::stays);
}

void Recorder::creating(const Place& name) {
  if (covers(name.path, false)) note(name, {}, Fate::stays);
}

void Recorder::removing(const Place& name) {
  if (!covers(name.path, false)) return;
  if (const std::optional<State> state = look(name)) removing(name, *state);
}

void Recorder::removing(const Place& name, const State& present) {
  if (covers(name.path, present.is_folder())) note(name, present, Fate::goes);
}

void Recorder::writing(const Place& file) {
  if (!covers(file.path, false)) return;
  if (const std::optional<State> state = look(file); state && state->is_file() && state->links > 0) {
    note(file, *state, Fate::lives);
  }
}

void Recorder::changing_mode(const Place& file) {
  if (!covers(file.path, false)) return;
  if (const std::optional<State> state = look(file);
      state && state->links > 0 && covers(file.path, state->is_folder())) {
    note(file, *state, Fate::stays);
  }
}

// A write through the new name will change the old one too.
void Recorder::linking(const Place& file, const Place& name) {
  making(name);
  if (!setup_.scope.of(file.path, false).is_recorded) return;
  const bool will_be_seen = setup_.scope.of(name.path, false).is_recorded;
  if (const std::optional<State> state = look(file); state && state->is_file() && state->links > 0) {
    note(file, *state, will_be_seen ? Fate::stays : Fate::lives);
  }
}

void Recorder::moving(const Place& from, const Place& to) {
  const bool may_matter = covers(from.path, false);
  if (!covers(to.path, false) && !may_matter) return;
  const std::optional<State> moved = look(from);
  const std::optional<State> replaced = look(to);
  // Between two names of one file, a rename does nothing.
  if (!moved || !replaced || !moved->exists() || moved->is_same_inode(*replaced)) return;
  if (covers(to.path, moved->is_folder())) note(to, *replaced, Fate::goes);
  move_across(from, *moved, to);
}

void Recorder::move_across(const Place& from, const State& moved, const Place& to) {
  const bool leaves = covers(from.path, moved.is_folder());
  const bool arrives = covers(to.path, moved.is_folder());
  if (!leaves && !arrives) return;
  pending_.concerns_one_path = false;  // only the log's last move is checked, after a crash
  if (leaves) arrives ? note(from, moved, Fate::stays) : note_tree(from, moved);
  append(record_line({record::move, leaves ? from.path : "", arrives ? to.path : "", std::to_string(moved.inode)}),
         from.path);
}

void Recorder::exchanging(const Place& one, const Place& other) {
  const std::optional<State> first = look(one);
  const std::optional<State> second = look(other);
  if (!first || !second || first->is_same_inode(*second)) return;
  pending_.concerns_one_path = false;
  const bool is_folder = first->is_folder() || second->is_folder();
  if (covers(one.path, is_folder) && covers(other.path, is_folder)) {
    note(one, *first, Fate::stays);
    note(other, *second, Fate::stays);
    return append(record_line({record::swap, one.path, other.path, std::to_string(first->inode)}), one.path);
  }
  for (const auto& [place, leaving, arriving] : {std::tie(one, first, second), std::tie(other, second, first)}) {
    if (!covers(place.path, leaving->is_folder())) continue;
    note_tree(place, *leaving);
    append(record_line({record::move, "", place.path, std::to_string(arriving->inode)}), place.path);
  }
}

bool Recorder::may_be_kept(const Place& file) const {
  const State state = state_at(file.directory, file.name).value_or({});
  return state.is_file() && state.links > 0 && setup_.scope.of(file.path, false).is_recorded &&
         !known_.contains(identity_of(state));
}

void Recorder::finish(const Pending& pending, bool has_happened) {
  for (const Identity& identity : has_happened ? pending.gone : pending.known) known_.erase(identity);
  if (has_happened) return;
  withdraw_records(pending);
  for (const uint64_t kept : pending.kept) ::unlinkat(folder_.get(), std::to_string(kept).c_str(), 0);
  for (const std::string& folder : pending.skipped) skipped_.erase(folder);
  setup_.room += pending.bytes;
}

void Recorder::withdraw_records(const Pending& pending) {
  if (pending.records.empty()) return;
  if (log_size_ == pending.end && ::ftruncate(log_.get(), pending.records.front()) == 0) {
    log_size_ = pending.records.front();
    return;
  }
  for (const off_t start : pending.records) std::ignore = ::pwrite(log_.get(), &record::withdrawn, 1, start);
}

void Recorder::made(const std::string& path, const State& file) {
  if (file.is_file() && setup_.scope.of(path, false).is_recorded) known_[identity_of(file)] = true;
}

Status Recorder::begin() {
  if (log_) return Done{};
  const std::string name = random_hex(16);
  if (::mkdirat(slot_, name.c_str(), S_IRWXU) < 0) return Errno::last();
  std::ignore = ::fchmodat(slot_, name.c_str(), S_IRWXU, 0);  // the umask is the command's
  Result<Fd> folder = open_at(slot_, name, O_PATH | O_DIRECTORY);
  Result<Fd> log = folder ? open_at(folder->get(), log_name, O_WRONLY | O_CREAT | O_EXCL, 0600) : folder.error();
  if (!log) {
    ::unlinkat(slot_, name.c_str(), AT_REMOVEDIR);
    return log.error();
  }
  ::fchmod(log->get(), 0600);
  name_ = name;
  folder_ = std::move(*folder);
  log_ = std::move(*log);
  return Done{};
}

std::string Recorder::end() {
  if (log_) append(record_line({record::end}), {});
  std::string name = std::move(name_);
  *this = Recorder(std::move(setup_), slot_, host_root_);
  return name;
}

std::optional<State> Recorder::look(const Place& place) {
  Result<State> state = state_at(place.directory, place.name);
  if (state) return std::move(*state);
  lose(place.path, state.error());
  return std::nullopt;
}

bool Recorder::covers(const std::string& path, bool is_folder) {
  const Scope::Coverage coverage = setup_.scope.of(path, is_folder);
  if (!coverage.skipped.empty() && !skipped_.contains(coverage.skipped)) {
    pending_.concerns_one_path = false;
    pending_.skipped.push_back(*skipped_.emplace(coverage.skipped).first);
    if (begin()) append(record_line({record::skipped, coverage.skipped}), path);
  }
  return coverage.is_recorded;
}

void Recorder::note(const Place& place, State state, Fate fate) {
  const Identity identity = identity_of(state);
  const auto known = state.is_file() ? known_.find(identity) : known_.end();
  if (state.is_file() && fate == Fate::goes && state.links == 1) pending_.gone.push_back(identity);
  if (state.is_file() && state.links > 1) pending_.concerns_one_path = false;
  if (known != known_.end() && known->second) return;
  if (state.is_file() && fate != Fate::stays && known == known_.end()) {
    state.kept_as = pending_.kept.emplace_back(++last_kept_);
    const Status kept = keep(place, state, fate, std::to_string(state.kept_as));
    state.content = kept ? Content::kept : Content::lost;
    if (!kept) lose(place.path, kept.error());
    known_[identity] = state.links == 1;
    pending_.known.push_back(identity);
  }
  append(record_line({record::was, place.path, state_text(state), std::to_string(now_us())}), place.path);
}

// For what is about to move to where changes are not recorded.
void Recorder::note_tree(const Place& top, const State& state) {
  note(top, state, Fate::lives);
  if (!state.is_folder()) return;
  const Result<Fd> folder = open_at(top.directory, top.name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if (!folder) return lose(top.path, folder.error());
  constexpr mode_t to_list = S_IRUSR | S_IXUSR;
  const std::string itself = descriptor_path(folder->get());
  const bool is_opened_up = (state.mode & to_list) != to_list && ::chmod(itself.c_str(), state.mode | to_list) == 0;
  const Result<std::vector<DirectoryEntry>> entries = list_directory(folder->get());
  if (!entries) lose(top.path, entries.error());
  for (const DirectoryEntry& entry : entries.value_or({})) {
    const std::string path = child_path(top.path, entry.name);
    const Place place{path, folder->get(), entry.name};
    if (const std::optional<State> inner = look(place); inner && covers(path, inner->is_folder())) {
      note_tree(place, *inner);
    }
  }
  if (is_opened_up) ::chmod(itself.c_str(), state.mode);
}

// A link costs nothing, but it is safe only if no other name and no open descriptor leads to the file.
Status Recorder::keep(const Place& place, const State& state, Fate fate, const std::string& kept) {
  constexpr uint64_t block = 4096;
  const uint64_t bytes = (state.size + block - 1) / block * block;
  if (const Status begun = begin(); !begun) return begun;
  if (bytes > setup_.room) return Errno{out_of_room};
  Result<Fd> source = open_despite_mode(place.directory, place.name);
  if (!source && setup_.open_otherwise) source = setup_.open_otherwise(place);
  const bool may_link = fate == Fate::goes && state.links == 1;
  const bool is_alone = may_link && source && is_open_nowhere_else(source->get());
  Status done = is_alone ? keep_by_link(place, state, kept) : Errno{EXDEV};
  if (!done) done = source ? keep_by_copy(source->get(), state, kept) : source.error();
  // Better than nothing: an undo notices if it has changed since.
  if (!done && fate == Fate::goes && !is_alone && keep_by_link(place, state, kept)) done = Done{};
  if (!done) return done;
  pending_.bytes += bytes;
  setup_.room -= bytes;
  return done;
}

Status Recorder::keep_by_link(const Place& place, const State& state, const std::string& kept) const {
  const bool is_hosts = host_root_ >= 0;
  const std::string name = is_hosts ? "." + place.path : place.name;
  Status linked =
      status_of(::linkat(is_hosts ? host_root_ : place.directory, name.c_str(), folder_.get(), kept.c_str(), 0));
  if (!linked && setup_.link_otherwise) linked = setup_.link_otherwise(linked, place, folder_.get(), kept);
  if (!linked) return linked;
  if (stat_at(folder_.get(), kept).value_or({}).st_ino == state.inode) return Done{};
  ::unlinkat(folder_.get(), kept.c_str(), 0);  // another process has put something else there
  return Errno{ESTALE};
}

Status Recorder::keep_by_copy(int source, const State& state, const std::string& kept) const {
  if (stat_at(source).value_or({}).st_ino != state.inode) return Errno{ESTALE};
  const Result<Fd> copy = open_at(folder_.get(), kept, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!copy) return copy.error();
  const Status copied = copy_content(source, copy->get(), state.size, setup_.max_file);
  if (!copied) ::unlinkat(folder_.get(), kept.c_str(), 0);
  return copied;
}

// What a failed write leaves has no newline, and the next record goes over it.
void Recorder::append(const std::string& line, const std::string& path) {
  if (const Status begun = begin(); !begun) return lose(path, begun.error());
  const ssize_t written = ::pwrite(log_.get(), line.data(), line.size(), log_size_);
  if (written != static_cast<ssize_t>(line.size())) return lose(path, written < 0 ? Errno::last() : Errno{ENOSPC});
  pending_.records.push_back(log_size_);
  pending_.end = log_size_ += written;
}

void Recorder::lose(const std::string& path, Errno error) {
  if (!pending_.loss) pending_.loss = Loss{path, error.code};
}

}  // namespace sbx::journal
