#include "migrate/import.h"

#include "base/files.h"
#include "cli/subcommands.h"
#include "profile/files/file_rules.h"
#include "profile/language/node.h"
#include "profile/options.h"

namespace sbx::cli {
namespace {

Imported from_codex(const std::string& file, const std::string& permissions) {
  Imported imported = import_codex(read_document(file), file, permissions);
  const std::string rules = file.substr(0, file.rfind('/') + 1) + "rules";
  if (stat_at(AT_FDCWD, rules)) {
    imported.widen("the command rules in " + rules + " are not read; write them as [[rule]] tables");
  }
  return imported;
}

Imported from_srt(const std::string& file, const Options& options) {
  const std::string text = read_document(file);
  SettingsSource source = locate_settings(file, own_environment());
  if (options.has("scope")) {
    const Node word{.type = Node::Type::text, .text = options.value("scope"), .origin = "--scope"};
    source.scope = read_word<Scope>(word);
    if (source.scope != Scope::project) source.project.clear();
  }
  Imported imported = import_srt(text, file, source);
  const std::string top = source.project.empty() ? "" : work_tree_top(source.project);
  if (!top.empty() && top != source.project) {
    imported.widen("these settings are for " + source.project + ", and sbx's workspace there is " + top +
                   " unless -C names the former");
  }
  return imported;
}

}  // namespace

int import_settings(const Options& options) {
  const Strings& operands = options.operands;
  if (operands.size() != 2) throw Failure("name the tool and one file", "usage: " + std::string(import_synopsis));
  const std::string& tool = operands[0];
  const std::string& file = operands[1];
  if (tool != "codex" && tool != "srt")
    throw Failure("cannot import from '" + tool + "'; " + suggest(tool, {"codex", "srt"}));
  if (tool == "srt" && options.has("permissions")) throw Failure("--permissions is for codex only");
  if (tool == "codex" && options.has("scope")) throw Failure("--scope is for srt only");

  const Imported imported = tool == "srt" ? from_srt(file, options) : from_codex(file, options.value("permissions"));
  print(imported.profile);
  for (const std::string& note : imported.notes) say(note);
  return 0;
}

}  // namespace sbx::cli
