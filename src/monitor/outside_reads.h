#pragma once

#include "monitor/messages.h"

namespace sbx {

// Reads for the supervisor what its own Landlock rules keep from it. Each query is answered by a short-lived child
// with no more capabilities than the sandbox, so the monitor neither waits nor lends its rights. No answer means no.
class OutsideReads {
 public:
  explicit OutsideReads(const Policy& policy) : policy_(policy) {}

  void keep_capabilities(uint32_t kept) { kept_capabilities_ = kept; }

  void answer(const checked::OpenFile& query);
  void answer(const checked::FindSocket& query);
  void answer(const checked::ReadLocalRules& query);
  void answer(const checked::ReadGitPointer& query);

 private:
  void in_helper(const std::vector<int>& kept, const std::function<void()>& work);

  const Policy& policy_;
  uint32_t kept_capabilities_ = 0;
  std::vector<pid_t> helpers_;
};

}  // namespace sbx
