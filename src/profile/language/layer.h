#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/files/file_rules.h"
#include "profile/language/node.h"
#include "profile/language/values.h"
#include "rules/policy.h"

namespace sbx {

// A value and who asked for it. A ceiling trims what a built-in asks, and refuses what anyone else does.
template <class T>
struct Given {
  T value{};
  std::string origin;
  bool built_in = false;
  SBX_WIRE(value, origin, built_in)
};
template <class T>
using Setting = std::optional<Given<T>>;
template <class T>
using Settings = std::vector<Given<T>>;

template <class T>
T value_or(const Setting<T>& setting, T fallback) {
  return setting ? setting->value : fallback;
}

template <class T>
std::vector<T> values_of(const Settings<T>& settings) {
  std::vector<T> values;
  for (const Given<T>& given : settings) values.push_back(given.value);
  return values;
}

enum class Confinement : uint8_t { full, no_files, nothing };
constexpr auto words_of(Confinement /*type*/) {
  return std::to_array<Word<Confinement>>(
      {{"full", Confinement::full}, {"no-files", Confinement::no_files}, {"nothing", Confinement::nothing}});
}

// What one profile or the flags say, or several of them merged. Nothing in it depends on the machine.
struct Layer {
  Setting<std::string> extends;
  Setting<Confinement> confinement;  // only a built-in sets it

  struct Files {
    std::vector<PathRequest> paths, lifted;  // a credential's key may start with $VARIABLE
    std::vector<PathRequest> masks;
    Settings<std::string> guarded_names;
    Setting<GitMode> git;
    Setting<bool> new_repositories;
    SBX_WIRE(paths, lifted, masks, guarded_names, git, new_repositories)
  } files;

  struct Network {
    Setting<bool> enabled, proxy, netlink;
    Setting<Loopback> loopback;
    Settings<std::string> allow_domains, deny_domains;
    Settings<Forward> allow_ports;  // no host: the machine's own loopback
    Settings<uint16_t> listen_ports;
    Settings<PathRequest> allow_sockets;
    Settings<Secret> secrets;
    Settings<Route> routes;
    SBX_WIRE(enabled, proxy, netlink, loopback, allow_domains, deny_domains, allow_ports, listen_ports, allow_sockets,
             secrets, routes)
  } network;

  struct Variables {
    Setting<Inherit> inherit;
    Settings<std::string> pass, remove;
    Settings<Assignment> set;
    SBX_WIRE(inherit, pass, remove, set)
  } environment;

  struct Process {
    Setting<uint64_t> timeout_ms, max_output, max_lines, max_processes, max_memory;
    Setting<Background> background;
    Setting<bool> hide_others;
    std::optional<Settings<Feature>> features;
    SBX_WIRE(timeout_ms, max_output, max_lines, max_processes, max_memory, background, hide_others, features)
  } process;

  struct Undo {
    Setting<bool> enabled;
    Setting<uint64_t> keep_ms, max_size, max_file;
    std::optional<Settings<std::string>> skip;
    SBX_WIRE(enabled, keep_ms, max_size, max_file, skip)
  } undo;

  struct Approval {
    Setting<Ask> ask;
    Setting<Strings> command;
    Setting<uint64_t> timeout_ms;
    SBX_WIRE(ask, command, timeout_ms)
  } approval;

  struct Git {
    Setting<bool> sign, fetch;
    Settings<std::string> push;
    Setting<bool> no_other_push;  // `push = false`: the patterns of lower layers go, and nobody is asked
    SBX_WIRE(sign, fetch, push, no_other_push)
  } git;

  // What the agent's own process gets on top, under `sbx agent`.
  struct AgentRights {
    Setting<bool> is_described;
    Settings<PathRequest> read;
    std::vector<PathRequest> write, login;
    Settings<std::string> domains, variables;
    Strings commands_read;  // only an agent's file has these; they count as part of :tools
    SBX_WIRE(is_described, read, write, login, domains, variables, commands_read)
  } agent;

  std::vector<CommandRule> commands;
  SBX_WIRE(extends, confinement, files, network, environment, process, undo, approval, git, agent, commands)
};

struct Source {
  std::string built_in;  // the name, for a built-in profile
  std::string base;      // what relative paths start from; empty means the workspace
  RuleSource of_rules = RuleSource::profile;
};

// Adds what the document says to the layer. Throws Failure for an unknown key or a bad value.
void read_layer(const Node& document, const Source& source, Layer& layer);

// Lays `upper` over `merged`, as the layer with this number.
void merge_layer(Layer& merged, Layer upper, int number);

}  // namespace sbx
