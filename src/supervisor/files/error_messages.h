#pragma once

#include <map>
#include <set>

#include "supervisor/denial_reporter.h"
#include "supervisor/files/file_guard.h"

namespace sbx {

// Reads along in what is written to descriptor 2, for the paths of reads that Landlock has refused.
class ErrorMessages {
 public:
  ErrorMessages(FileGuard& guard, DenialReporter& denials) : guard_(guard), denials_(denials) {}

  // For write and writev. The call always goes on, so nothing but a hint rests on what is read.
  Reply overhear(Call& call);

 private:
  void read_line(Call& call, std::string_view line);

  FileGuard& guard_;
  DenialReporter& denials_;
  std::map<pid_t, std::string> unfinished_;  // by thread: many programs write a message in pieces
  std::set<std::string> mentioned_;
  RateLimit refusals_{200};  // a flood of messages must not hold up every other call
};

}  // namespace sbx
