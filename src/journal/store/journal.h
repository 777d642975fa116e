#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/failure.h"
#include "base/fd.h"
#include "journal/store/replay.h"
#include "journal/store/step.h"

namespace sbx::journal {

struct Retention {
  int64_t keep_ms = int64_t{14} * 24 * 3'600'000;
  uint64_t max_size = uint64_t{5} << 30;
};

// A folder in which one recorder at a time writes its running steps. It is taken for as long as the descriptor is open
// in any process, so a step in a free slot has been left by a process that was killed.
struct Slot {
  std::string name;
  Fd folder;
};

struct Sealed {
  Step step;
  uint64_t destroyed = 0;  // see count_destroyed
  Strings lost;            // paths whose content was not kept
};

// The steps of one workspace. Any number of processes may use it at once. All functions throw Failure.
class Journal {
 public:
  enum class IfMissing : uint8_t { make, stay_empty };
  // `state` is sbx's state folder.
  Journal(const std::string& state, std::string workspace, IfMissing if_missing);

  [[nodiscard]] const std::string& workspace() const { return workspace_; }

  // Reading. Call `recover` first, to see the steps of processes that were killed as ended.
  [[nodiscard]] std::vector<uint64_t> numbers() const;  // ascending
  [[nodiscard]] Step step(uint64_t number) const;
  [[nodiscard]] std::optional<Step> intact_step(uint64_t number) const;
  [[nodiscard]] Changes changes(const Step& step) const;  // of a running step, those so far
  [[nodiscard]] Result<Fd> open_kept_folder(uint64_t number) const;
  void recover();

  // Writing.
  Slot claim_slot();
  // Gives a number to the step that a recorder has begun under `name`.
  Step enter(const Slot& slot, const std::string& name, Step step);
  // Works out its changes, and takes its files out of the slot. Nothing if it has changed nothing.
  std::optional<Sealed> seal(const Slot& slot, Step step, const Retention& retention, Moment moment);
  // For the steps in the slot that no recorder will end. One that has no number yet is held to `roots`.
  std::vector<Sealed> seal_abandoned(const Slot& slot, const Strings& roots, const Retention& retention, Moment moment);
  void rewrite(const Step& step, const Changes& changes) const;

  // Expiry. The room is what may be kept now, given that no step under a day old goes to make more.
  uint64_t room(const Retention& retention);
  void expire(const Retention& retention);
  // No step expires, and no other undo starts, until the descriptor is closed. EWOULDBLOCK if it is held.
  [[nodiscard]] Result<Fd> hold_steps() const;

 private:
  // Totals, so that neither a start nor the end of a step reads every step.
  struct Usage {
    uint64_t last_number = 0, bytes = 0, young_bytes = 0;
    int64_t swept = 0;
  };
  explicit Journal(std::string path) : path_(std::move(path)) {}
  void open(IfMissing if_missing);
  [[nodiscard]] Failure damage(const std::string& part, const std::string& cause) const;
  [[nodiscard]] std::string read_step(uint64_t number, bool whole) const;
  [[nodiscard]] Changes changes(const Step& step, const OtherChanges& others) const;
  [[nodiscard]] OtherChanges changes_beside(uint64_t own) const;
  [[nodiscard]] std::set<uint64_t> at_work_since(int64_t since_ms) const;
  void mark_running(const Step& step) const;
  void mark_ended(const Step& step) const;
  [[nodiscard]] Fd lock() const;
  [[nodiscard]] Usage usage() const;
  void store(const Usage& usage) const;
  void replace_file(const std::string& name, std::string_view text) const;
  void recover_slot(const Slot& slot);
  void put_away(const Slot& slot, const Step& step, const std::map<std::string, uint64_t>& needed) const;
  void discard(const Slot& slot, const Step& step);
  void sweep(const std::optional<Retention>& retention);
  void sweep_others() const;

  std::string path_, workspace_;
  Fd folder_;  // empty if there is no journal
};

}  // namespace sbx::journal
