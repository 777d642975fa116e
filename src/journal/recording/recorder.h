#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "journal/recording/format.h"
#include "journal/recording/scope.h"

namespace sbx::journal {

// An entry, by its path for the record and by a descriptor for the work. An empty name means the descriptor itself.
struct Place {
  const std::string& path;
  int directory;
  std::string name;
};

struct RecorderSetup {
  Scope scope;
  uint64_t room = UINT64_MAX;  // bytes that may still be kept
  uint64_t max_file = UINT64_MAX;
  // If set, for a file that this process may not open or link itself. The second is given its own failure.
  std::function<Result<Fd>(const Place&)> open_otherwise;
  std::function<Status(const Status&, const Place&, int folder, const std::string& name)> link_otherwise;
};

// Something that could not be kept. The error may be one of those in copying.h.
struct Loss {
  std::string path;
  int error = 0;
};

// Writes a step: before each change, what was there. It only ever adds to a folder of its own in `slot`, and reads
// nothing back. Call the functions that describe one change, make the change, and then call `finish`.
class Recorder {
 public:
  using Identity = std::tuple<uint64_t, uint64_t, int64_t>;

  // What has been done for one change, which `finish` confirms or takes back.
  struct Pending {
    std::vector<off_t> records;  // where each starts in the log
    off_t end = 0;               // of the last of them
    std::vector<uint64_t> kept;
    uint64_t bytes = 0;
    std::vector<Identity> known, gone;
    Strings skipped;
    std::optional<Loss> loss;  // the first thing that could not be kept
    // If true, changes to other paths may be described before this one is finished.
    bool concerns_one_path = true;
  };

  // In a mount namespace, `host_root` leads to the mounts that `slot` is on. Else it is -1. Neither is owned.
  Recorder(RecorderSetup setup, int slot, int host_root = -1)
      : setup_(std::move(setup)), slot_(slot), host_root_(host_root) {}

  void making(const Place& name, bool is_folder = false);
  void creating(const Place& name);  // with O_EXCL, where nothing was a moment ago
  void removing(const Place& name);  // or replacing; nothing need be there
  void removing(const Place& name, const State& present);
  void writing(const Place& file);
  void changing_mode(const Place& file);
  void linking(const Place& file, const Place& name);
  void moving(const Place& from, const Place& to);
  void exchanging(const Place& one, const Place& other);

  // Whether a write to this file, which has lost its name, could reach a link that the journal keeps.
  [[nodiscard]] bool may_be_kept(const Place& file) const;
  // The first thing that could not be kept for this change.
  [[nodiscard]] const std::optional<Loss>& loss() const { return pending_.loss; }

  Pending take_pending() { return std::exchange(pending_, {}); }
  void finish(const Pending& pending, bool has_happened);
  void finish(bool has_happened) { finish(take_pending(), has_happened); }
  void made(const std::string& path, const State& file);  // after `finish`: nothing need be kept of a new file

  Status begin();  // the first record does this by itself
  // The name of the running step's folder in the slot, or empty.
  [[nodiscard]] const std::string& step() const { return name_; }
  // Returns that name. The next change begins another step.
  std::string end();
  void add_root(const std::string& root) { setup_.scope.roots.push_back(root); }
  void set_room(uint64_t room) { setup_.room = room; }

 private:
  enum class Fate : uint8_t {
    stays,  // its content does not change now
    lives,  // it may be written to from now on
    goes,   // this name is removed
  };
  static Identity identity_of(const State& state) { return {state.device, state.inode, state.born}; }

  std::optional<State> look(const Place& place);
  bool covers(const std::string& path, bool is_folder);
  void note(const Place& place, State state, Fate fate);
  void note_tree(const Place& top, const State& state);
  void move_across(const Place& from, const State& moved, const Place& to);
  Status keep(const Place& place, const State& state, Fate fate, const std::string& kept);
  Status keep_by_link(const Place& place, const State& state, const std::string& kept) const;
  Status keep_by_copy(int source, const State& state, const std::string& kept) const;
  void append(const std::string& line, const std::string& path);
  void withdraw_records(const Pending& pending);
  void lose(const std::string& path, Errno error);

  RecorderSetup setup_;
  int slot_, host_root_;

  std::string name_;
  Fd folder_, log_;
  off_t log_size_ = 0;
  uint64_t last_kept_ = 0;
  std::map<Identity, bool> known_;  // files that need no more keeping, and whether all their names are in the log
  std::set<std::string, std::less<>> skipped_;
  Pending pending_;
};

}  // namespace sbx::journal
