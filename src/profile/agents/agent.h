#pragma once

#include <map>
#include <string>

#include "base/environment.h"
#include "profile/files/file_rules.h"
#include "profile/language/agent_file.h"

namespace sbx {

// An agent's file, with the places that it names as they are on this machine.
struct Agent {
  std::string name;
  std::string command;  // as it was found on PATH; absolute
  std::string origin;   // of its file, or empty if it has none
  bool is_built_in = false;
  bool is_from_path = false;  // the user gave only its name
  AgentFile file;
  std::map<std::string, std::string, std::less<>> places;  // "~" and each "${name}"

  // Assembling the policy fills these in, for whoever then starts the agent.
  Strings needed_folders;  // of its state; they must exist before the start
  Strings own_paths;       // what the agent can change and its commands cannot
  Strings logins;

  [[nodiscard]] PathRequest request(const std::string& key, Effect effect) const;
  // With any wildcard left in.
  [[nodiscard]] std::string path(const std::string& key) const;
  // A wildcard stands for what is there now.
  [[nodiscard]] Strings paths(const Strings& keys) const;

  [[nodiscard]] const std::string& run_folder() const { return places.at("${run}"); }
  [[nodiscard]] const std::string& private_folder() const { return places.at("${private}"); }
};

Strings built_in_agent_names();

// Where the runs of all agents have their folders. Throws Failure.
std::string agents_folder(const Places& places);

// The agent that this command starts. `command` is empty if it is not installed. `folder` holds ${run} and ${private}.
// Throws Failure for a bad file.
Agent find_agent(const std::string& word, const std::string& folder, const Environment& environment,
                 const Places& places);

// One remark a line, for Failure.
std::string how_to_describe(const std::string& name, const Places& places);

}  // namespace sbx
