#pragma once

#include <mutex>
#include <optional>

#include "base/channel.h"
#include "journal/recording/recorder.h"
#include "supervisor/files/changes.h"
#include "supervisor/files/file_system.h"
#include "supervisor/resources.h"

namespace sbx {

struct Permit;

// The gate's step between deciding and acting: it keeps what a change is about to destroy.
class Journaling {
 public:
  Journaling(const Policy& policy, const Resources& resources, const FileSystem& file_system, const Channel& monitor);

  // Adds the writable paths of a later policy. None is ever taken away, since a step may have changes there.
  void cover(const Policy& policy);

  // A change that has been recorded and is yet to be made.
  struct Open {
    journal::Recorder::Pending pending;
    std::unique_lock<std::mutex> lock;  // held if no other change may be recorded meanwhile
  };
  // A change that cannot be kept goes ahead. One that would reach a file in the journal does not.
  Result<Open> before(const Change& change, const Permit& permit);
  void after(Open open, const Change& change, const Reply& reply, const journal::State& new_file);

  [[nodiscard]] bool may_record(const Change& change) const;
  [[nodiscard]] bool has_step() const;
  // For the step so far, unless `end_step` is given a name.
  void name_step(std::string command) { command_ = std::move(command); }

  // The next change begins another step. With `Wait::for_number`, nothing changes while the monitor seals this one.
  enum class Wait : uint8_t { no, for_number };
  uint64_t end_step(Wait wait, std::string command = {});

 private:
  [[nodiscard]] std::unique_lock<std::mutex> lock_if_shared() const;
  void record(const Change& change, const Permit& permit);

  mutable std::mutex mutex_;
  std::optional<journal::Recorder> recorder_;
  const Channel& monitor_;
  journal::Scope scope_;
  std::string command_;
  bool is_announced_ = false;
  std::optional<StepLoss> loss_;
};

}  // namespace sbx
