#include "journal/store/contents.h"

#include <algorithm>
#include <set>

#include "journal/recording/copying.h"
#include "journal/store/digest.h"

namespace sbx::journal {
namespace {

// A copy has a time of its own, but a link still has the file's, unless something has written to it.
bool is_untouched(const State& found, const State& recorded) {
  return found.is_file() && found.size == recorded.size &&
         (found.inode != recorded.inode || found.device != recorded.device || found.modified == recorded.modified);
}

}  // namespace

std::optional<Contents::Found> Contents::find(const std::string& path, const State& state, Match match) {
  if (!state.is_file() || state.content == Content::lost || state.content == Content::unknown) return std::nullopt;
  if (match != Match::exact) {
    if (std::optional<Found> exact = find(path, state)) return exact;
  }
  if (std::optional<Found> found = open_source({path, state}, path, state, match)) return found;
  index_steps();
  std::set<std::string> places{path};
  for (auto [one, end] = by_inode_.equal_range(state.inode); one != end; ++one) {
    const Source& source = one->second;
    const bool is_same_version = source.state.is_same_version(state);
    if (!is_same_version && (state.digest == 0 || source.state.size != state.size)) continue;
    if (std::optional<Found> found = open_source(source, path, state, is_same_version ? match : Match::exact))
      return found;
    places.insert(source.path);
  }
  // It may have been written anew, with the same content, before a later step kept it.
  for (const std::string& place : state.digest != 0 ? places : std::set<std::string>()) {
    for (const State& before : befores_[place]) {
      if (before.content != Content::kept || before.size != state.size) continue;
      if (std::optional<Found> found = open_source({place, before}, path, state, Match::exact)) return found;
    }
  }
  return state.digest != 0 || match != Match::exact ? find_successor(state, match) : std::nullopt;
}

// Writing a file anew with the same content makes no step, and the next step then knows it by another inode.
// Any other file may have come to that path too, so only for lack of a digest does the size have to do.
std::optional<Contents::Found> Contents::find_successor(const State& state, Match match) {
  for (auto [one, end] = by_inode_.equal_range(state.inode); one != end; ++one) {
    const auto& [place, left] = one->second;
    if (left.content == Content::kept || left.step < state.step || !left.is_same_version(state)) continue;
    const std::vector<State>& befores = befores_[place];
    const auto next = std::ranges::upper_bound(befores, left.step, {}, &State::step);
    if (next == befores.end() || next->is_same_version(state) || !may_read_(place)) continue;
    if (next->size != state.size) continue;
    State successor = *next;
    if (state.digest != 0) successor.digest = state.digest;
    if (std::optional<Found> found = find(place, successor, state.digest != 0 ? Match::exact : match)) return found;
  }
  return std::nullopt;
}

std::optional<Contents::Found> Contents::open_source(const Source& source, const std::string& path, const State& wanted,
                                                     Match match) {
  if (!may_read_(source.path)) return std::nullopt;
  const bool is_in_journal = source.state.content == Content::kept;
  const Result<int> folder = is_in_journal ? kept_folder(source.state.step) : Errno{ENOENT};
  Result<Fd> file = folder          ? open_despite_mode(*folder, std::to_string(source.state.kept_as))
                    : is_in_journal ? folder.error()
                                    : tree_.open_file(source.path);
  if (!file) return std::nullopt;
  const State found = state_at(file->get()).value_or({});
  if (!found.is_file()) return std::nullopt;
  const bool is_exact = wanted.digest != 0 ? digest_of_file(file->get(), found.size, path) == wanted.digest
                        : is_in_journal    ? is_untouched(found, source.state)
                                           : found.is_same_version(wanted);
  const bool is_same_file = found.inode == wanted.inode || (!is_in_journal && source.path != path);
  if (!is_exact && (match == Match::exact || !is_same_file)) return std::nullopt;
  return Found{std::move(*file), is_in_journal ? "" : source.path};
}

bool Contents::is_kept(const State& state) {
  const Result<int> folder = state.content == Content::kept ? kept_folder(state.step) : Errno{ENOENT};
  return folder && is_untouched(state_at(*folder, std::to_string(state.kept_as)).value_or({}), state);
}

bool Contents::same(const std::string& path, const State& one, const State& other) {
  return one.mode == other.mode && one.target == other.target && (!one.is_file() || same_content(path, one, other));
}

bool Contents::same_content(const std::string& path, const State& one, const State& other) {
  if (one.content == Content::unknown || other.content == Content::unknown) return false;
  if (one.digest != 0 && other.digest != 0) return one.digest == other.digest;
  if (one.digest == 0 && one.size != other.size) return false;
  // What was kept has been changed, whatever its time says.
  const bool is_same_version = one.content != Content::kept && one.is_same_version(other);
  if (one.digest == 0 && is_same_version) return true;
  const std::optional<Found> second = find(path, other);
  if (one.digest != 0)
    return second ? digest_of_file(second->file.get(), other.size, path) == one.digest : is_same_version;
  const std::optional<Found> first = second ? find(path, one) : std::nullopt;
  return first && have_same_bytes(first->file.get(), second->file.get());
}

Result<int> Contents::kept_folder(uint64_t step) {
  if (step == open_step_ && open_folder_) return open_folder_.get();
  Result<Fd> folder = journal_.open_kept_folder(step);
  if (!folder) return folder.error();
  open_folder_ = std::move(*folder);
  open_step_ = step;
  return open_folder_.get();
}

void Contents::index_steps() {
  if (std::exchange(is_indexed_, true)) return;
  const int64_t since = journal_.intact_step(first_).value_or(Step{}).began;
  for (const uint64_t number : journal_.numbers()) {
    try {
      const Step step = journal_.step(number);
      if (number < first_ && step.progress != Progress::running && step.ended < since) continue;
      for (auto& [path, before, after, began] : journal_.changes(step).entries) {
        after.step = number;
        if (after.is_file()) by_inode_.emplace(after.inode, Source{path, after});
        if (before.content == Content::kept) by_inode_.emplace(before.inode, Source{path, before});
        if (before.is_file()) befores_[path].push_back(before);
      }
    } catch (const Failure&) {
      continue;  // a damaged step is only one place less to look
    }
  }
}

}  // namespace sbx::journal
