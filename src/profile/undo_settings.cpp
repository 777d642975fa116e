#include "profile/undo_settings.h"

#include "base/files.h"
#include "base/path.h"

namespace sbx {
namespace {

// The plain names in the workspace's .gitignore, each after a slash, but for those in which it makes an exception.
Strings ignored_at_the_top(const std::string& workspace) {
  const std::string text = read_file(AT_FDCWD, child_path(workspace, ".gitignore"), 1 << 20).value_or({});
  Strings names, excepted;
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    line = line.substr(0, line.find_last_not_of(" \r") + 1);
    const bool is_exception = line.starts_with('!');
    const std::vector<std::string_view> parts = split(line.substr(is_exception ? 1 : 0), '/');
    if (parts.size() == 1 || (is_exception && !parts.empty())) {
      (is_exception ? excepted : names).push_back('/' + std::string(parts.front()));
    }
  }
  std::erase_if(names, [&](const std::string& name) { return contains(excepted, name); });
  return names;
}

}  // namespace

UndoPolicy undo_policy(const Layer::Undo& settings, const std::string& workspace) {
  UndoPolicy undo;
  undo.enabled = value_or(settings.enabled, true);
  undo.is_demanded = undo.enabled && settings.enabled && !settings.enabled->built_in;
  undo.keep_ms = value_or(settings.keep_ms, undo.keep_ms);
  undo.max_size = value_or(settings.max_size, undo.max_size);
  undo.max_file = value_or(settings.max_file, undo.max_file);
  if (!undo.enabled || !settings.skip) return undo;
  // In some projects a folder called build or dist holds sources.
  const Strings ignored = ignored_at_the_top(workspace);
  for (const auto& [name, origin, built_in] : *settings.skip) {
    if (!built_in || !name.starts_with('/') || contains(ignored, name)) undo.skip.push_back(name);
  }
  return undo;
}

}  // namespace sbx
