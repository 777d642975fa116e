#pragma once

#include <sys/types.h>

#include "base/environment.h"
#include "brokers/git/common/stream.h"

namespace sbx::git {

struct Command {
  Strings argv;  // the first is looked for on this process's PATH
  Environment environment;
  int input = -1, output = -1, errors = -1;  // -1: the null device
  int channel = -1;                          // becomes descriptor 3
};

// A running command. Unless it has finished, it is killed with this object, and so is its process group.
class Program {
 public:
  explicit Program(Command command);
  Program(Program&& other) noexcept : pid_(std::exchange(other.pid_, 0)) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  Program& operator=(Program&&) = delete;
  ~Program();

  // Whether it has succeeded.
  [[nodiscard]] bool finish(const Patience& patience = {});

 private:
  pid_t pid_ = 0;
};

// Nothing if it fails.
std::optional<std::string> output_of(Command command, const Patience& patience = {});

std::string first_line(std::string_view text);

}  // namespace sbx::git
