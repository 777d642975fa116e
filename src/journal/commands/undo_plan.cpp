#include "journal/commands/undo_plan.h"

#include <algorithm>

#include "base/path.h"

namespace sbx::journal {
namespace {

using Kind = Action::Kind;

struct Target {
  State present, wanted;
  std::optional<Kind> way;  // how it gets its content, if it is to have any
  std::string source;       // the path that has this content now, if the journal has not
  bool is_moved_away = false;

  [[nodiscard]] bool is_in_the_way() const {
    return present.exists() && wanted.exists() && present.is_folder() != wanted.is_folder();
  }
};

class UndoPlanner {
 public:
  UndoPlanner(const Selection& selection, const Request& request, Tree& tree, Contents& contents)
      : selection_(selection), request_(request), tree_(tree), contents_(contents) {}

  // An undo that was cut short leaves paths half way, which is no conflict for the next try.
  void allow_for_interrupted_undos(const Journal& journal) {
    for (const uint64_t number : journal.numbers()) {
      const std::optional<Step> step = number > selection_.last() ? journal.intact_step(number) : std::nullopt;
      if (!step || !step->undoes || step->progress != Progress::interrupted) continue;
      if (step->undoes->last < selection_.first() || step->undoes->first > selection_.last()) continue;
      for (Change& change : journal.changes(*step).entries) half_way_[change.path] = std::move(change.after);
    }
  }

  UndoPlan finish() && {
    for (const auto& [path, changes] : selection_.by_path) {
      if (is_named(path, request_)) consider(path, changes);
    }
    spare_what_cannot_move_back();
    add_folders_on_the_way();
    spare_crowded_folders();
    if (!plan_.conflicts.empty() && !request_.force) return std::move(plan_);
    choose_ways();
    order_actions();
    return std::move(plan_);
  }

 private:
  State look(const std::string& path) {
    const Result<State> state = tree_.state(path);
    if (!state) throw Failure("cannot look at " + shell_quote(path) + ": " + error_text(state.error().code));
    return *state;
  }

  void consider(const std::string& path, const std::vector<Change>& changes) {
    Target target{look(path), changes.front().before};
    // Even if the path needs nothing: a later step may have moved the edit to one that the undo removes.
    const auto has_gap = [&](const Change& one, const Change& next) {
      return !contents_.same(path, one.after, next.before);
    };
    const bool is_untracked = std::ranges::any_of(changes, is_lost_folder, &Change::before);
    const bool is_in_doubt = is_untracked || std::ranges::adjacent_find(changes, has_gap) != changes.end();
    if (is_in_doubt) plan_.conflicts.push_back(path);
    if (is_untracked) plan_.lost.push_back(path);
    bool is_as_left = contents_.same(path, changes.back().after, target.present);
    const bool may_be_back = !is_as_left || changes.size() > 1 || !target.wanted.is_file();
    if (may_be_back && contents_.same(path, target.wanted, target.present)) return;
    if (const auto found = half_way_.find(path); !is_as_left && found != half_way_.end()) {
      is_as_left = contents_.same(path, found->second, target.present);
    }
    if (!is_as_left && !is_in_doubt) plan_.conflicts.push_back(path);
    if (!find_content(path, target)) return plan_.lost.push_back(path);
    targets_[path] = std::move(target);
  }

  bool find_content(const std::string& path, Target& target) {
    const State& wanted = target.wanted;
    if (!wanted.is_file()) return !S_ISCHR(wanted.mode) && !S_ISBLK(wanted.mode);
    if (wanted.digest == 0 && contents_.is_kept(wanted)) return true;
    const std::optional<Contents::Found> found = contents_.find(path, wanted, match_for(request_));
    if (found) target.source = found->path;
    return found.has_value();
  }

  // A file that cannot be put at its old path stays at its new one. So does one that took its place between two steps.
  void spare_what_cannot_move_back() {
    std::set<uint64_t> inodes;
    for (const std::string& path : plan_.lost) {
      const State& wanted = selection_.by_path.at(path).front().before;
      if (wanted.content == Content::elsewhere || wanted.content == Content::unknown) inodes.insert(wanted.inode);
    }
    for (size_t known = 0; std::exchange(known, inodes.size()) != inodes.size();) {
      for (const auto& [path, changes] : selection_.by_path) {
        for (size_t next = 1; next < changes.size(); ++next) {
          const State& found = changes[next].before;
          if (found.is_file() && inodes.contains(changes[next - 1].after.inode)) inodes.insert(found.inode);
        }
      }
    }
    std::erase_if(targets_, [&](const auto& one) {
      return one.second.present.is_file() && inodes.contains(selection_.by_path.at(one.first).back().after.inode);
    });
  }

  void add_folders_on_the_way() {
    std::set<std::string> parents;
    for (const auto& [path, target] : targets_) {
      if (target.wanted.exists()) parents.emplace(parent_path(path));
    }
    while (!parents.empty()) {
      const std::string folder = std::move(parents.extract(std::prev(parents.end())).value());
      const auto planned = targets_.find(folder);
      if (!is_plain_path_within(folder, selection_.roots)) continue;
      if (planned != targets_.end() && planned->second.wanted.is_folder()) continue;
      const State present = look(folder);
      if (present.is_folder() && planned == targets_.end()) continue;
      const auto known = selection_.by_path.find(folder);
      if (known != selection_.by_path.end() && known->second.front().before.is_folder()) {
        consider(folder, known->second);
      } else {
        plan_.conflicts.push_back(folder);
        targets_[folder] = {present, {.mode = S_IFDIR | 0755, .user = ::geteuid(), .group = ::getegid()}};
      }
      parents.emplace(parent_path(folder));
    }
  }

  // A folder goes only if all that is in it goes.
  void spare_crowded_folders() {
    Strings doomed;
    for (auto one = targets_.rbegin(); one != targets_.rend(); ++one) {
      if (one->second.present.is_folder() && !one->second.wanted.is_folder()) doomed.push_back(one->first);
    }
    for (const std::string& folder : doomed) {
      const auto stays = [&](const DirectoryEntry& one) { return !targets_.contains(child_path(folder, one.name)); };
      if (std::ranges::none_of(tree_.list(folder).value_or({}), stays)) continue;
      if (targets_.at(folder).wanted.exists()) {
        plan_.conflicts.push_back(folder);
        if (request_.force) clear_out(folder);
        continue;
      }
      while (!plan_.crowded.empty() && is_within(plan_.crowded.back(), folder)) plan_.crowded.pop_back();
      plan_.crowded.push_back(folder);
      targets_.erase(folder);
    }
  }

  void clear_out(const std::string& folder) {
    for (const DirectoryEntry& entry : tree_.list(folder).value_or({})) {
      const std::string path = child_path(folder, entry.name);
      if ((targets_[path] = {look(path)}).present.is_folder()) clear_out(path);
    }
  }

  [[nodiscard]] bool is_in_a_folder_in_the_way(std::string_view path) const {
    while ((path = parent_path(path)) != "/") {
      const auto found = targets_.find(path);
      if (found != targets_.end() && found->second.is_in_the_way()) return true;
    }
    return false;
  }

  Kind way_for_file(const std::string& path, const Target& target) {
    const State& present = target.present;
    const bool is_same_file = present.is_file() && present.inode == target.wanted.inode;
    if (target.source == path) return is_same_file || present.links == 1 ? Kind::set_mode : Kind::put;
    const auto origin = targets_.find(target.source);
    if (origin != targets_.end() && origin->second.present.is_same_inode(present)) return Kind::set_mode;
    // A root that is a file may be a mount, and the folder around it is not the step's.
    if ((is_same_file && present.links > 1) || (present.is_file() && contains(selection_.roots, path))) {
      return Kind::rewrite;
    }
    const bool is_free = origin != targets_.end() && !origin->second.wanted.exists() && !origin->second.is_moved_away;
    if (!is_free || is_in_a_folder_in_the_way(target.source)) return Kind::put;
    origin->second.is_moved_away = true;
    return Kind::move;
  }

  // Names that led to one file do so again.
  void choose_ways() {
    using Key = std::tuple<uint64_t, uint64_t, uint64_t, int64_t>;
    std::map<Key, std::string> first_names;
    const auto key_of = [](const State& file) { return Key{file.step, file.device, file.inode, file.modified}; };
    for (auto& [path, target] : targets_) {
      if (!target.wanted.exists() || target.wanted.is_folder()) continue;
      target.way = target.wanted.is_file() ? way_for_file(path, target) : Kind::put;
      if (target.way != Kind::put) first_names.try_emplace(key_of(target.wanted), path);
    }
    for (auto& [path, target] : targets_) {
      if (!target.wanted.is_file() || (target.way != Kind::put && target.way != Kind::rewrite)) continue;
      const std::string& first = first_names.try_emplace(key_of(target.wanted), path).first->second;
      if (target.way == Kind::put && first != path) {
        target.way = Kind::link;
        target.source = first;
      } else if (!target.source.empty()) {
        hold_content(path, target);
      }
    }
  }

  void hold_content(const std::string& path, const Target& target) {
    Result<Fd> file = tree_.open_file(target.source);
    if (!file) throw Failure("cannot open " + shell_quote(target.source) + ": " + error_text(file.error().code));
    plan_.held[path] = std::move(*file);
  }

  void add(Kind kind, const std::string& path, const Target& target) {
    const bool has_source = kind == Kind::move || kind == Kind::link;
    plan_.actions.push_back({kind, path, has_source ? target.source : "", target.wanted});
  }

  [[nodiscard]] bool goes_early(const std::string& path, const Target& target) const {
    return target.is_in_the_way() || (target.present.exists() && is_in_a_folder_in_the_way(path));
  }

  [[nodiscard]] bool gets_mode_last(const Target& target) const {
    return target.wanted.is_folder() || S_ISFIFO(target.wanted.mode) ||
           (target.way == Kind::move && targets_.at(target.source).present.mode != target.wanted.mode);
  }

  // Only what is in the way goes first, so an undo that is cut short has brought back more than it has taken.
  void order_actions() {
    for (auto one = targets_.rbegin(); one != targets_.rend(); ++one) {
      if (goes_early(one->first, one->second)) add(Kind::remove, one->first, one->second);
    }
    for (const auto& [path, target] : targets_) {
      plan_.effects.push_back({path, target.present, target.wanted});
      if (target.wanted.is_folder() && !target.present.is_folder()) add(Kind::make_folder, path, target);
      if (target.way && target.way != Kind::link) add(*target.way, path, target);
    }
    for (const auto& [path, target] : targets_) {
      if (target.way == Kind::link) add(Kind::link, path, target);
    }
    for (auto one = targets_.rbegin(); one != targets_.rend(); ++one) {
      const auto& [path, target] = *one;
      const bool goes = !target.wanted.exists() && target.present.exists() && !target.is_moved_away;
      if (goes && !goes_early(path, target)) add(Kind::remove, path, target);
      if (gets_mode_last(target)) add(Kind::set_mode, path, target);
    }
  }

  const Selection& selection_;
  const Request& request_;
  Tree& tree_;
  Contents& contents_;
  std::map<std::string, State> half_way_;
  std::map<std::string, Target, std::less<>> targets_;
  UndoPlan plan_;
};

}  // namespace

UndoPlan plan_undo(const Selection& selection, const Request& request, const Journal& journal, Tree& tree,
                   Contents& contents) {
  UndoPlanner planner(selection, request, tree, contents);
  planner.allow_for_interrupted_undos(journal);
  return std::move(planner).finish();
}

}  // namespace sbx::journal
