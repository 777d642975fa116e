#pragma once

#include <sys/stat.h>

#include <vector>

#include "rules/policy.h"
#include "supervisor/call.h"

namespace sbx {

// The pseudo-terminals that the sandbox made. No other can be opened by name.
class Terminals {
 public:
  static bool is_multiplexer(const struct stat& file);  // /dev/ptmx
  static bool is_controlling(const struct stat& file);  // /dev/tty

  // In doubt, true.
  static bool may_be_held_by(pid_t process);

  Terminals(const FilePolicy& files, bool is_inherited);  // before the standard streams are released

  // Whether the sandbox was started on a terminal or with one open, or may open one of the host's.
  [[nodiscard]] bool shares_one() const { return shares_one_; }
  void made(int master);
  [[nodiscard]] bool owns(const struct stat& file) const;

  // What /dev/tty means to the caller.
  [[nodiscard]] Result<Fd> open_controlling(const Call& call, int flags) const;
  // The other end of one of the caller's masters.
  [[nodiscard]] Result<Fd> open_peer(const Call& call, int master, int flags) const;

 private:
  [[nodiscard]] Result<Fd> open_device(dev_t device, int flags) const;

  // Numbers are reused once a master closes. A held node then has no link left, which tells it from its successor.
  std::vector<Fd> nodes_;
  bool shares_one_;
};

}  // namespace sbx
