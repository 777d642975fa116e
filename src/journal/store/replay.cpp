#include "journal/store/replay.h"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "base/failure.h"
#include "base/path.h"
#include "journal/recording/copying.h"
#include "journal/store/digest.h"

namespace sbx::journal {
namespace {

// Calls back with each whole line. What follows the last newline is a write that was cut short.
void read_log(int folder, const std::function<void(const Strings&)>& take) {
  constexpr size_t longest_line = 1 << 20;
  const Result<Fd> log = open_at(folder, log_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!log) throw Failure("its log cannot be opened: " + error_text(log.error().code));
  std::array<char, 16384> buffer{};
  std::string unread;
  while (const ssize_t length = check(::read(log->get(), buffer.data(), buffer.size()), "read its log")) {
    unread.append(buffer.data(), length);
    size_t start = 0;
    for (size_t end = 0; (end = unread.find('\n', start)) != std::string::npos; start = end + 1) {
      take(parse_record(std::string_view(unread).substr(start, end - start)));
    }
    unread.erase(0, start);
    if (unread.size() > longest_line) throw Failure("a record is too long");
  }
}

// A log names each file by the path that it had at that moment. This follows the renames, to find the path that it had
// when the step began.
class Origins {
 public:
  explicit Origins(Tree& tree) : tree_(tree) {}

  void was(const std::string& path, const State& state) {
    if (state.is_file()) take_content(inodes_.try_emplace({state.device, state.inode}, state).first->second, state);
    Node& node = find(path);
    const std::string& origin = node.origin;
    check_arrival(origin, state);
    if (!state.is_folder()) node.may_hold_first_folder = false;
    if (origin.empty() || settled_.contains(origin)) return;
    State& first = before_.try_emplace(origin, state).first->second;
    // One that was kept under another of its names may have given way to a different file here.
    const auto kept = inodes_.find({first.device, first.inode});
    if (kept == inodes_.end() || kept->second.content == Content::elsewhere || first.is_same_inode(state)) {
      take_content(first, state);
    }
  }

  // Another step is about to change what is at the path, so neither a later record nor the tree can tell what it was.
  // False if this step has done nothing to that path so far.
  bool other_found(const std::string& path, const State& state) {
    if (std::cmp_greater(std::ranges::count(path, '/'), deepest)) return false;
    const std::string& origin = find(path).origin;
    if (origin == path && !before_.contains(path)) return false;
    shared_.push_back(path);
    check_arrival(origin, state);
    if (origin.empty() || settled_.contains(origin)) return true;
    State& first = before_.try_emplace(origin, state).first->second;
    if (is_saved(first)) return true;
    take_content(first, state);
    settled_.insert(origin);
    return true;
  }

  // A step tells only of its first change to a path, so it may have changed whatever this step has moved there since.
  void other_touched(const std::string& path, int64_t since) { contested_[path] = since; }

  void move(const std::string& from, const std::string& to) {
    Node moved = from.empty() ? Node() : std::exchange(find(from), {});
    if (!to.empty()) arrive(std::move(moved), to);
  }

  void swap(const std::string& one, const std::string& other) {
    Node first = std::exchange(find(one), {});
    move(other, one);
    arrive(std::move(first), other);
  }

  // For every path that may differ now, what was there.
  std::map<std::string, State> finish() && {
    for (auto& [path, state] : before_) {
      const auto first = inodes_.find({state.device, state.inode});
      if (!state.is_file() || first == inodes_.end() || settled_.contains(path)) continue;
      const State own = std::exchange(state, first->second);  // it may have changed through another name
      take_content(state, own);
    }
    for (const std::string& path : shared_) find(path);
    visit(top_, "/", false);
    for (std::string& path : displaced_) before_.try_emplace(std::move(path));
    for (const std::string& path : shared_) {
      if (!before_.contains(path)) before_[path] = tree_.state(path).value_or({});  // its folder has moved back
    }
    return std::move(before_);
  }

 private:
  static constexpr size_t deepest = 2048;

  struct Node {
    std::string origin;  // empty if what is here is new
    bool has_moved = false;
    bool may_hold_first_folder = true;  // a node outlasts its folder, and whatever is made in its place moves it
    std::map<std::string, std::unique_ptr<Node>, std::less<>> children;

    Node& child(std::string_view name) {
      auto found = children.find(name);
      if (found == children.end()) {
        Node made{origin.empty() ? "" : child_path(origin, name)};
        found = children.emplace(name, std::make_unique<Node>(std::move(made))).first;
      }
      return *found->second;
    }
  };

  // The first record of a file may be for its mode or its name alone, and a later one for its content.
  static void take_content(State& first, const State& later) {
    if (!first.is_file() || !later.is_file() || first.content != Content::elsewhere) return;
    const mode_t mode = first.mode;
    first = later;
    first.mode = mode;
  }

  void arrive(Node moved, const std::string& path) {
    moved.has_moved = true;
    if (moved.may_hold_first_folder) unseen_.insert(moved.origin);
    find(path) = std::move(moved);
  }

  // If a moved folder is gone when it is next seen, and no step tells how, nobody knows what it held.
  void check_arrival(const std::string& origin, const State& seen) {
    if (unseen_.erase(origin) == 0 || seen.is_folder()) return;
    const auto moved = before_.find(origin);
    if (moved != before_.end() && moved->second.is_folder()) moved->second.content = Content::lost;
  }

  // Under any of its names.
  [[nodiscard]] bool is_saved(const State& file) const {
    const auto found = inodes_.find({file.device, file.inode});
    return file.is_file() && found != inodes_.end() && found->second.content != Content::elsewhere;
  }

  Node& find(std::string_view path) {
    const std::vector<std::string_view> names = split(path, '/');
    if (names.size() > deepest) throw Failure("a path is too deep");
    Node* node = &top_;
    for (const std::string_view name : names) node = &node->child(name);
    return *node;
  }

  // What lies in a folder that has moved is in no record, so that one is listed.
  void visit(Node& node, const std::string& path, bool is_in_moved) {
    const bool is_displaced = node.origin != path;
    const bool is_listed = is_displaced && (is_in_moved || node.has_moved);
    if (is_displaced) displaced_.push_back(path);
    const auto recorded = before_.find(node.origin);
    const bool is_intact = recorded != before_.end() && recorded->second.is_file() &&
                           recorded->second.content == Content::elsewhere && !settled_.contains(node.origin);
    const State present = is_listed || is_intact ? tree_.state(path).value_or({}) : State{};
    if (is_listed) check_arrival(node.origin, present);
    const auto contested = contested_.find(path);
    if (is_intact && contested == contested_.end()) take_content(recorded->second, present);
    if (is_listed && present.exists() && !node.origin.empty() && recorded == before_.end()) {
      const auto first = present.is_file() ? inodes_.find({present.device, present.inode}) : inodes_.end();
      before_[node.origin] = first != inodes_.end() && present.links > 1 ? first->second : present;
      if (present.is_file() && contested != contested_.end() && present.status_changed / 1000 > contested->second) {
        before_[node.origin].content = Content::unknown;
      }
    }
    if (is_listed && present.is_folder()) {
      for (const DirectoryEntry& entry : tree_.list(path).value_or({})) node.child(entry.name);
    }
    for (const auto& [name, child] : node.children) visit(*child, child_path(path, name), is_listed);
  }

  Tree& tree_;
  Node top_{"/"};
  std::map<std::string, State> before_;
  std::map<std::pair<uint64_t, uint64_t>, State> inodes_;
  std::set<std::string> settled_;  // origins for which another step has told what was there
  std::set<std::string> unseen_;   // origins of what has moved, and has not been seen since
  std::map<std::string, int64_t> contested_;
  Strings displaced_, shared_;
};

// When the step first changed each path, by its name or by moving a folder above it.
class FirstTimes {
 public:
  void noted(const std::string& path, int64_t time) { of_path_.try_emplace(path, latest_ = time); }
  void moved(const std::string& path) { of_tree_.try_emplace(path, latest_); }
  // A folder above it may have moved away and back before then.
  void untouched_at(const std::string& path, int64_t time) { earliest_[path] = time + 1; }

  [[nodiscard]] int64_t of(std::string_view path) const {
    const auto earliest = earliest_.find(path);
    const auto own = of_path_.find(path);
    int64_t first = own != of_path_.end() ? own->second : latest_;
    for (; path != "/"; path = parent_path(path)) {
      if (const auto moved = of_tree_.find(path); moved != of_tree_.end()) first = std::min(first, moved->second);
    }
    return earliest != earliest_.end() ? std::max(first, earliest->second) : first;
  }

 private:
  std::map<std::string, int64_t, std::less<>> of_path_, of_tree_, earliest_;
  int64_t latest_ = 0;
};

// Reads the log into Origins, with the changes of other steps at their times between its records.
class LogReader {
 public:
  LogReader(const Strings& roots, Tree& tree, const OtherChanges& others)
      : origins(tree), roots_(roots), tree_(tree), find_others_(others) {}

  void take(const Strings& fields) {
    const std::string& kind = fields.front();
    if (kind.starts_with(record::withdrawn)) return;
    if (!move_.empty()) apply_move();
    if (kind == record::was && fields.size() == 4) {
      const int64_t time = parse_number<int64_t>(fields[3]).value_or(0);
      if (!std::exchange(has_begun_, true)) load_others(time);
      take_others_before(time);
      origins.was(checked(fields[1]), parse_state(fields[2]));
      times.noted(fields[1], time);
    } else if ((kind == record::move || kind == record::swap) && fields.size() == 4) {
      move_ = fields;
    } else if (kind == record::skipped && fields.size() == 2) {
      skipped.insert(checked(fields[1]));
    } else if (kind == record::end) {
      has_ended = true;
    } else {
      throw Failure("a record is of an unknown kind");
    }
  }

  // A record comes before its change, so the very last one may tell of a move that never was.
  void finish() {
    if (!move_.empty() && !move_[2].empty()) {
      const auto other = std::ranges::find(others_, checked(move_[2]), &Change::path);
      const State arrived = other != others_.end() ? other->before : tree_.state(move_[2]).value_or({});
      if (std::to_string(arrived.inode) == move_[3]) apply_move();
    }
    take_others_before(INT64_MAX);
  }

  Origins origins;
  FirstTimes times;
  std::map<std::string, Change> overtaken;  // by path: what other steps made of it after this one, taken together
  std::set<std::string> skipped;
  bool has_ended = false;

 private:
  [[nodiscard]] const std::string& checked(const std::string& path) const {
    if (!is_plain_path_within(path, roots_)) throw Failure("it names a path outside its workspace");
    return path;
  }

  void load_others(int64_t since) {
    for (Change& other : find_others_(since)) {
      origins.other_touched(other.path, since);
      if (other.began > since) others_.push_back(std::move(other));
    }
    std::ranges::stable_sort(others_, {}, &Change::began);
  }

  void take_others_before(int64_t time) {
    for (; !others_.empty() && others_.front().began < time; others_.pop_front()) {
      Change& other = others_.front();
      State& found = other.before;
      // A running step knows what it has moved from the tree alone, where this one may have written to it since.
      const bool is_too_new = found.modified / 1000 > other.began && found.modified / 1000 <= now_us();
      if (found.is_file() && found.content == Content::elsewhere && is_too_new) found.content = Content::unknown;
      if (found.content == Content::kept) found.content = Content::elsewhere;
      if (origins.other_found(other.path, found)) {
        overtaken.try_emplace(other.path, other).first->second.after = other.after;
      } else {
        times.untouched_at(other.path, other.began);
      }
    }
  }

  void apply_move() {
    const Strings fields = std::exchange(move_, {});
    times.moved(fields[1]);
    times.moved(fields[2]);
    if (fields[0] == record::swap) return origins.swap(checked(fields[1]), checked(fields[2]));
    origins.move(fields[1].empty() ? "" : checked(fields[1]), fields[2].empty() ? "" : checked(fields[2]));
  }

  const Strings& roots_;
  Tree& tree_;
  const OtherChanges& find_others_;
  std::deque<Change> others_;  // oldest first
  bool has_begun_ = false;
  Strings move_;
};

// Tells a change from a file that was only opened or written anew, and takes the digests by which an undo knows a file
// whatever its times say. Past a budget, sizes and times have to do.
class Examiner {
 public:
  Examiner(int folder, Tree& tree) : folder_(folder), tree_(tree) {}

  bool differs(Change& change, bool has_arrived, bool is_in_tree) {
    auto& [path, before, after, began] = change;
    if (before.is_file() && before.content == Content::kept) take_digest_of_copy(change);
    if (!after.is_file()) return before.mode != after.mode || before.target != after.target;
    const bool is_intact = before.content == Content::elsewhere && before.is_same_version(after);
    if (is_intact && before.mode == after.mode) return false;
    if (!is_in_tree) return true;
    if (has_budget(after, has_arrived)) {
      const Result<Fd> file = tree_.open_file(path);
      if (file) digests_[version_of(after)] = after.digest = digest_of_file(file->get(), after.size, path);
    }
    return before.mode != after.mode || !has_same_content(change);
  }

  // Once all have been examined: a file that was only moved or given a mode has the digest that it has now.
  void complete(State& before) const {
    const auto found = digests_.find(version_of(before));
    if (before.is_file() && before.content == Content::elsewhere && found != digests_.end())
      before.digest = found->second;
  }

 private:
  using Version = std::tuple<uint64_t, uint64_t, uint64_t, int64_t>;
  static Version version_of(const State& file) { return {file.device, file.inode, file.size, file.modified}; }

  // The journal has no copy of a file that was only moved, so its digest is worth more.
  bool has_budget(const State& file, bool was_moved = false) {
    const uint64_t cost_of_opening = was_moved ? 1 << 10 : 32 << 10;
    if (file.size > largest_digested || file.size + cost_of_opening > budget_) return false;
    budget_ -= file.size + cost_of_opening;
    return true;
  }

  [[nodiscard]] Result<Fd> open_kept(const State& state) const {
    return open_despite_mode(folder_, std::to_string(state.kept_as));
  }

  void take_digest_of_copy(Change& change) {
    if (!change.after.is_file() || !has_budget(change.before)) return;
    const Result<Fd> kept = open_kept(change.before);
    if (kept) change.before.digest = digest_of_file(kept->get(), change.before.size, change.path);
  }

  bool has_same_content(const Change& change) {
    const auto& [path, before, after, began] = change;
    if (before.content == Content::lost) return before.is_same_version(after);
    if (before.digest != 0 && after.digest != 0 && before.digest != after.digest) return false;
    if (before.digest != 0 && after.digest != 0 && is_in_git_directory(path)) return true;
    if (before.content != Content::kept || before.size != after.size) return false;
    const Result<Fd> kept = open_kept(before);
    const Result<Fd> file = tree_.open_file(path);
    return kept && file && have_same_bytes(kept->get(), file->get());
  }

  int folder_;
  Tree& tree_;
  uint64_t budget_ = 64 << 20;
  std::map<Version, uint64_t> digests_;
};

bool is_unchanged(const State& then, const State& now) {
  return then.mode == now.mode && then.target == now.target && (!then.is_file() || then.is_same_version(now));
}

// Later commits may rest on an object, and one that nothing names does no harm.
bool is_object_of_older_repository(const std::string& path, const std::map<std::string, State>& before) {
  constexpr std::string_view objects = "/objects/";
  const size_t git = path.find("/.git/");
  const size_t found = git == std::string::npos ? git : path.find(objects, git);
  if (found == std::string::npos) return false;
  const std::string_view way = std::string_view(path).substr(git, found + 1 - git);
  if (way != "/.git/" && (!way.starts_with("/.git/modules/") || way.find("/refs/") != std::string_view::npos)) {
    return false;
  }
  const auto folder = before.find(path.substr(0, found + objects.size() - 1));
  return folder == before.end() || folder->second.is_folder();
}

}  // namespace

Replay replay_log(int folder, const Step& step, Tree& tree, Moment moment, const OtherChanges& others) {
  LogReader reader(step.roots, tree, others);
  read_log(folder, [&](const Strings& fields) { reader.take(fields); });
  reader.finish();
  Replay replay{{.skipped = {reader.skipped.begin(), reader.skipped.end()}}, reader.has_ended};
  // A file is written after its record, and with no record of the end there is no telling for how long.
  const int64_t latest = state_at(folder, log_name).value_or({}).modified + (replay.has_ended ? 0 : 1'000'000'000);

  const std::map<std::string, State> before = std::move(reader.origins).finish();
  // Where one of these is now must be written down, even if it took the place of an equal file.
  std::set<std::pair<uint64_t, uint64_t>> only_in_tree;
  for (const auto& [path, state] : before) {
    if (state.is_file() && state.content == Content::elsewhere) only_in_tree.emplace(state.device, state.inode);
  }
  // A step that moved that folder must learn that what this one made in it is new.
  const auto has_lost_its_folder = [&](const std::string& path) {
    const std::string parent(parent_path(path));
    return parent != "/" && !before.contains(parent) && !tree.state(parent).value_or({}).is_folder();
  };
  Examiner examiner(folder, tree);
  for (const auto& [path, state] : before) {
    if (!is_plain_path_within(path, step.roots)) throw Failure("it names a path outside its workspace");
    if (!state.exists() && is_object_of_older_repository(path, before)) continue;
    const Result<State> present = tree.state(path);
    Change change{path, state, present.value_or({.mode = S_IFREG, .content = Content::unknown})};
    if (S_ISSOCK(state.mode)) change.before = {};  // it is of no use without its server
    // The step left what another step found, unless the path has changed once more. If so, the entry is needed even
    // with no difference, or an undo would take what the other step found for what was there first.
    const auto other = reader.overtaken.find(path);
    const bool is_overtaken = other != reader.overtaken.end();
    const bool is_in_tree = !is_overtaken || !is_unchanged(other->second.after, change.after);
    if (!is_in_tree) {
      change.after = other->second.before;
      change.after.status_changed = change.after.exists() ? other->second.began * 1000 : 0;  // at the latest
    }
    const State& after = change.after;
    const bool has_arrived = only_in_tree.contains({after.device, after.inode}) && !after.is_same_inode(state);
    const bool is_needed = has_arrived || (is_overtaken && is_in_tree) || is_lost_folder(state) ||
                           (!after.exists() && has_lost_its_folder(path));
    if (!examiner.differs(change, has_arrived, is_in_tree) && !is_needed) {
      if (after.is_file() && after.links > 1) replay.changes.linked[path] = after;
      continue;
    }
    if (moment == Moment::later && !change.after.is_folder() && change.after.status_changed > latest) {
      change.after.content = Content::unknown;
    }
    change.before.step = step.number;
    change.began = reader.times.of(path);
    replay.changes.entries.push_back(std::move(change));
  }
  for (Change& change : replay.changes.entries) examiner.complete(change.before);
  return replay;
}

}  // namespace sbx::journal
