#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "base/wire.h"

// What one tool's file says. Nothing in it depends on the machine: a path still starts with "~/", "/" or "$NAME".
namespace sbx {

enum class SettingsFormat : uint8_t { ini, toml, yaml, json, xml, git, shell };

struct Tool {
  struct Condition {
    enum class Test : uint8_t {
      readable,
      hidden,
      granted,
      has,
      finds,
      reaches,
      set,
      online,
      proxy,
      hooked,
      root,
      commit,
      template_hooks
    };
    Test test = Test::readable;
    bool is_negated = false;
    std::string subject;
    SBX_WIRE(test, is_negated, subject)
  };

  // What {name} stands for: the first of the paths whose variable is set.
  struct Place {
    std::string name;
    Strings paths;
    SBX_WIRE(name, paths)
  };

  struct Variable {
    enum class Action : uint8_t { set, append, prepend, git_config };
    std::string name, value;
    Action action = Action::set;
    std::vector<Condition> when;
    std::string stored_in, otherwise;  // for `prepend`: where the list comes from if the variable is not set
    std::string unsafe;                // characters that the tool would misread in a path
    std::string separator;             // between the items, for `append` and `prepend`
    SBX_WIRE(name, value, action, when, stored_in, otherwise, unsafe, separator)
  };

  // Things of the user's that the tool is to find in its folder in the cache.
  struct Link {
    std::string from, each;
    std::string into;  // relative to the cache
    Strings except;
    std::vector<Condition> when;
    SBX_WIRE(from, each, into, except, when)
  };

  struct Settings {
    Strings paths;
    SettingsFormat format = SettingsFormat::ini;
    std::string variable;
    std::string copy_into;  // relative to the cache
    Strings in_place_with;
    bool whole = false;     // it cannot do without a line, so one secret withholds all of it
    std::string trust_key;  // names the file of certificate authorities, for a tool that has no variable for it
    SBX_WIRE(paths, format, variable, copy_into, in_place_with, whole, trust_key)
  };

  // The variables by which the tool finds sbx's proxy and its authority, and those that would keep it from them.
  struct Proxy {
    Strings address, trust, remove;
    SBX_WIRE(address, trust, remove)
  };

  // For a refusal that only the tool's own error message shows.
  struct Hint {
    std::string error, refused, advice;
    SBX_WIRE(error, refused, advice)
  };

  // Where the user's settings name a registry of their own, and its login.
  struct OwnRegistry {
    enum class Part : uint8_t { bearer, authorization, basic, basic_base64, user, password, password_base64 };
    struct LoginKey {
      Part part = Part::bearer;
      std::string key;
      SBX_WIRE(part, key)
    };
    Strings url;
    std::vector<LoginKey> login;
    Strings index_names;  // the last name of a URL that leads to the index, and not to the whole registry
    bool netrc = false;
    SBX_WIRE(url, login, index_names, netrc)
  };

  // The tool's part in a set of registries, such as @npm.
  struct Registries {
    std::string set;  // with its @; empty if it has no part in any
    Strings hosts;    // of the public ones: a domain pattern, and perhaps the only path there
    Strings posts;    // the paths to which a download sends a POST
    Strings login_files;
    std::vector<OwnRegistry> own;
    Strings project_files;   // a project with one of these at its top needs the set
    Strings source_markers;  // in such a file, a URL after one of these says where a package comes from
    SBX_WIRE(set, hosts, posts, login_files, own, project_files, source_markers)
  };

  std::string name;
  Strings read, credentials, probes, write_probes;
  Registries registries;
  Strings path_lists;  // variables that hold several paths, with colons between
  std::vector<Place> places;
  std::vector<Variable> variables;  // those of [env] first
  std::vector<Link> links, copies;
  Strings owner_checked;
  Proxy proxy;
  std::vector<Hint> hints;
  std::vector<Settings> settings;
  SBX_WIRE(name, read, credentials, probes, write_probes, registries, path_lists, places, variables, links, copies,
           owner_checked, proxy, hints, settings)
};

}  // namespace sbx
