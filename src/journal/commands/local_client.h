#pragma once

#include <functional>
#include <memory>

#include "journal/commands/request.h"

namespace sbx::journal {

// The user, outside any sandbox. It performs an undo itself, and records it as a supervisor would.
class LocalClient : public Client {
 public:
  struct Output {
    std::function<void(std::string_view)> print, say;
    std::function<void(size_t done, size_t all)> progress;
  };
  LocalClient(Journal& journal, Output output) : journal_(journal), output_(std::move(output)) {}

  void print(std::string_view text) override { output_.print(text); }
  void say(std::string_view line) override { output_.say(line); }
  [[nodiscard]] bool may_read(const std::string& /*path*/) const override { return true; }
  [[nodiscard]] bool may_change(const std::string& /*path*/, const State& /*wanted*/) const override { return true; }
  [[nodiscard]] bool is_confined() const override { return false; }

  void begin_undo(const Step& step, size_t actions) override;
  Status perform(const Action& action, int content) override;
  uint64_t end_undo(const Step& step) override;

 private:
  Journal& journal_;
  Output output_;
  Slot slot_;
  Step step_;
  std::unique_ptr<Recorder> recorder_;
  std::unique_ptr<Tree> tree_;
  size_t done_ = 0, all_ = 0;
};

}  // namespace sbx::journal
