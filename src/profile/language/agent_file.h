#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/policy.h"

// All that sbx knows about one agent. docs/agent-files.md describes the format.
namespace sbx {

// One of the agent's own tools, and the argument that names its files.
struct FileTool {
  enum class Use : uint8_t { read, write, patch };

  std::string name, argument;
  Use use = Use::read;
  SBX_WIRE(name, argument, use)
};

struct AgentFile {
  struct Place {
    std::string name;
    Strings choices;  // the first counts that starts with no unset variable
  };
  struct Links {
    std::string folder;  // relative to ${private}
    Strings targets;
  };
  struct ArgumentsWithout {
    std::string entry;  // relative to the folder where the agent starts
    Strings arguments;
  };
  struct Copy {
    std::string from;
    std::string to;   // relative to ${private}
    std::string add;  // JSON
    Strings keep;     // JSON keys with slashes between them
  };

  std::vector<Place> places;
  Strings read, write, login, domains, variables;
  Strings probes, installation, interpreter_options, launcher_options;

  Strings arguments;
  std::vector<ArgumentsWithout> arguments_without;
  std::vector<Assignment> set, files;

  Strings commands_read;

  std::vector<Links> links;
  std::vector<Copy> copies;
  Strings shared;   // folders in ${private} that commands can change too
  Strings scratch;  // those among them that the agent never reads, and that may so hold links

  std::vector<FileTool> tools;
  Strings tools_read, tools_write;
};

// Throws Failure for an unknown key or a bad value.
AgentFile read_agent_file(std::string_view text, const std::string& origin);

// Replaces each ${name} and ${name|json}, and each $${ by ${.
std::string fill_placeholders(std::string_view text,
                              const std::function<std::string(const std::string& placeholder)>& value_for);

}  // namespace sbx
