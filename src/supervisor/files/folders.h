#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/channel.h"
#include "rules/local_rules.h"

namespace sbx {

// What a sandbox knows of the folders in its writable trees: which ones it made, and the rules that they hold.
class Folders {
 public:
  // The shells of one launch share a file that lists the folders which they made. It may be empty.
  Folders(Fd shared_list, const Channel& monitor) : shared_list_(std::move(shared_list)), monitor_(monitor) {}

  void made(int directory, const std::string& name);
  // Birth times cannot tell: overlayfs gives an old folder a new one when it is first changed.
  bool is_new(const Location& folder);

  // `beneath` is the identity of the folder in which the change is made: this one, or one inside it.
  using Rules = std::shared_ptr<const LocalRules>;
  Rules local_rules(std::string_view path, const Location& folder, FolderKind kind, const FilePolicy& policy,
                    uint64_t subtree, const std::string& beneath);
  // They follow from the policy too. Only for a thread that is alone.
  void forget_rules() { rules_.clear(); }

 private:
  bool is_new(const std::string& identity);
  Rules own_rules(std::string_view path, const Location& folder, FolderKind kind, const FilePolicy& policy,
                  std::string key);
  std::optional<Rules> recall(const std::string& key);
  void remember(std::string key, Rules rules);

  Fd shared_list_;
  const Channel& monitor_;
  std::mutex mutex_;
  off_t read_so_far_ = 0;
  std::unordered_set<std::string> made_;
  // No command can change what the rules were read from, so they are kept until the user may have.
  std::unordered_map<std::string, Rules> rules_;
  std::chrono::steady_clock::time_point rules_expire_;
};

}  // namespace sbx
