#pragma once

#include <functional>

#include "base/environment.h"
#include "protocol/git.h"

// The broker's client. git runs it inside the sandbox, in place of ssh, gpg and the like, so nothing rests on it.
namespace sbx::git::client {

enum class Outcome : uint8_t { declined, done, failed };

void print_problem(const Problem& problem);

struct Call {
  Request request;
  int input = STDIN_FILENO, output = STDOUT_FILENO;
  std::function<void()> when_accepted = [] {};
  std::function<void(const Problem&)> when_failed = print_problem;
};

// With no broker to reach, it counts as declined.
Outcome call_broker(const Call& call);

inline int status_of(Outcome outcome) { return outcome == Outcome::done ? 0 : 1; }

// The first line that git prints, or empty.
std::string ask_git(Strings arguments);

// The last value of these config keys that does not name this program, or empty.
std::string users_setting(const std::string& key_pattern);

bool is_in_submodule();

// The names under which it runs. Each takes the arguments of the program that it stands in for, and runs that program
// if the broker declines.
int be_ssh(const Strings& arguments);
int be_http_helper(const std::string& name, const Strings& arguments);
int be_ssh_keygen(const Strings& arguments);
int be_gpg(const Strings& arguments);
int be_lfs_agent();

// Runs that program with these arguments in place of this one.
[[noreturn]] void run_instead(Strings command, const Strings& arguments);

}  // namespace sbx::git::client
