#pragma once

#include <string>
#include <string_view>

#include "rules/file_tree.h"

namespace sbx {

enum class Verdict : uint8_t {
  allowed,
  hidden,     // a none rule, or no rule at all
  read_only,  // outside the writable paths
  is_protected,
  git_data,  // the git mode does not let it change
  pinned,    // a writable root, or a link or directory on the way to a rule's path
};

// The one function that decides a file access. The supervisor, `why` and `explain` all ask it.
Verdict decide(Operation operation, const PathMatch& match);

// Whether a directory could move from one place to the other with no change for anything in it.
bool same_rules_beneath(const PathMatch& from, const PathMatch& to);

// A refusal, in the words that people and agents see.
struct Denial {
  enum class Subject : uint8_t {
    other,
    probe,       // a tool's file says that the tool gets by without it, so only the log and --trace show it
    credential,  // no line proposes a flag for it
  };

  std::string operation;  // read, write, connect, listen, exec, ...
  std::string target;
  std::string rule;
  Strings allow_with;      // the flags that would allow it; empty if none does
  bool notable = false;    // worth a line even when the command succeeds
  bool sensitive = false;  // a credential or a protected path
  Subject subject = Subject::other;
  SBX_WIRE(operation, target, rule, allow_with, notable, sensitive, subject)
};

// The rule behind a verdict, allowed or not.
std::string name_rule(Verdict verdict, const PathMatch& match);

// Proposes the least that would allow the access, however much that is. It looks at the disk, and under `host_root`
// for what a mount namespace leaves out.
Denial describe(Operation operation, const std::string& path, const PathMatch& match, const FilePolicy& policy,
                int host_root = -1);

// A rule's path and pattern as one text.
std::string spelling(const FileRule& rule);

}  // namespace sbx
