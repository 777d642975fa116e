#pragma once

#include <string>
#include <vector>

#include "profile/tools/tool_files.h"
#include "rules/file_tree.h"
#include "rules/resolver.h"

namespace sbx {

// What one set of file rules leaves for tools. The rules must outlive it, unchanged.
class ToolAccess {
 public:
  ToolAccess(const FilePolicy& files, bool grants_tools, const Places& places)
      : files_(files), places_(places), tree_(files), disk_(places.state), grants_tools_(grants_tools) {}

  [[nodiscard]] bool grants_tools() const { return grants_tools_; }
  [[nodiscard]] PathMatch match(std::string_view path) const { return tree_.match(path, disk_); }

  // As it would stand without the rules that hide sbx's caches and settings with a secret.
  [[nodiscard]] PathMatch match_unguarded(std::string_view path) const;

  // Whether a command may have what a settings file says, secrets apart.
  [[nodiscard]] bool may_use(const Resolution& place) const;

  // Whether a command could have made one of the links on the way.
  [[nodiscard]] bool may_be_planted(const Resolution& place) const;

 private:
  const FilePolicy& files_;
  const Places& places_;
  FileTree tree_;
  PathDisk disk_;
  bool grants_tools_;
};

// The rules that :tools comes to: a grant on each of `paths` that exists and that only the closed home, or the lack of
// any rule, hides. Inside a sandbox, whose policy is `outer`, its own grants stand in for `paths`.
std::vector<FileRule> tool_grants(const ToolAccess& access, const std::vector<Resolution>& paths, const Policy* outer);

FileRule tool_grant(std::string path);  // a part of :tools, which a nested run takes over
FileRule read_grant(std::string path, std::string_view origin);

}  // namespace sbx
