#pragma once

#include <string>

#include "base/fd.h"
#include "profile/agents/agent.h"

namespace sbx::cli {

// The folder of one run of an agent, which goes with this object. Runs take the lowest free number, so that the paths
// in a resumed conversation mostly still lead somewhere. All functions throw Failure.
class RunFolder {
 public:
  explicit RunFolder(const Places& places);
  RunFolder(const RunFolder&) = delete;
  RunFolder(RunFolder&&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  RunFolder& operator=(RunFolder&&) = delete;
  ~RunFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  Fd lock_;
};

void make_folder(const std::string& path);

// For its owner alone, with the folders on the way. It must not exist.
void write_private_file(const std::string& path, std::string_view text);

// Makes the agent's state folders, and the links and shared folders in ${private}.
void lay_out_state(const Agent& agent, const Policy& policy);

}  // namespace sbx::cli
