#pragma once

#include <optional>

#include "base/channel.h"
#include "protocol/live.h"

namespace sbx {

// The files there depend on who opens them, so no deputy touches them.
bool is_beyond_deputies(std::string_view path);

// Makes file calls for a supervisor, which it does not believe: it finds each place again among the host's mounts, and
// acts only where the policy grants it. Like the supervisor's Landlock rules, it leaves the protections inside a
// writable path to the supervisor.
class Deputy {
 public:
  struct Limits {
    std::optional<Strings> paths;  // for an answer of `once`
    std::string journal_slot;      // the one other place to which a writable file may be linked; may be empty
  };

  // The policy must outlive it.
  Deputy(const Policy& policy, Limits limits) : policy_(policy), tree_(policy.files), limits_(std::move(limits)) {}

  // Sends the policy, and then answers until the supervisor hangs up or `lifeline` becomes readable.
  void serve(const Channel& supervisor, int lifeline) const;

  // Nothing if it declines. It changes the umask and the directory of this process.
  [[nodiscard]] std::optional<Result<Fd>> carry_out(const FileCall& call, const std::vector<Fd>& descriptors) const;

 private:
  struct Place {
    Fd descriptor;     // a folder, or with no name the file
    std::string path;  // with the name
  };
  static std::optional<Place> locate(const Fd& given, std::string_view name);
  [[nodiscard]] bool is_within_limits(const std::string& path) const;
  [[nodiscard]] bool may_write(const std::string& path) const;
  [[nodiscard]] bool may(const FileCall& call, const std::string& path) const;

  const Policy& policy_;
  FileTree tree_;
  Limits limits_;
};

}  // namespace sbx
