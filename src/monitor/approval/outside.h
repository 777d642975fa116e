#pragma once

#include <array>
#include <functional>
#include <optional>

#include "base/environment.h"
#include "base/fd.h"
#include "base/result.h"
#include "rules/policy.h"

// Starting programs outside the sandbox, such that nothing inside chooses which.
namespace sbx {

// Does `work` in a copy of this process, where it can wait without holding up the monitor. The copy has every signal
// blocked and no descriptor but `kept`.
Result<pid_t> fork_helper(const std::vector<int>& kept, const std::function<void()>& work);

// Whether the sandbox can change what this absolute path leads to.
bool sandbox_can_change(const std::string& path, const Policy& policy);

// The user's environment, less whatever in PATH and in the variables of loaders and interpreters could lead to code
// that the sandbox wrote.
Environment trusted_environment(const Policy& policy, Environment outside);

// The absolute path of the file that a command's first word names, or nothing.
std::optional<std::string> find_program(const std::string& word, const std::string& cwd, const Environment& trusted);

// A program in a session of its own, started by a helper.
class Job {
 public:
  static Result<Job> start(const std::string& program, Strings argv, const Environment& environment, int directory,
                           const std::array<int, 3>& streams);

  // Readable when has_ended() is worth asking.
  [[nodiscard]] int news() const { return news_.get(); }
  [[nodiscard]] bool has_ended() const;
  // To its whole group. Safe until reap(), as the group's id cannot pass to another.
  void signal(int number) const;
  [[nodiscard]] int reap() const;

 private:
  Job(pid_t pid, Fd news) : pid_(pid), news_(std::move(news)) {}

  pid_t pid_;
  Fd news_;
};

}  // namespace sbx
