#include "migrate/import.h"

#include "base/files.h"
#include "cli/options.h"
#include "cli/subcommands.h"
#include "policy/language/node.h"

namespace sbx::cli {

int import_settings(const Strings& arguments) {
  const std::string synopsis = "sbx import [--permissions NAME] codex|srt FILE";
  std::optional<Options> options = parse_options(
      {.synopsis = synopsis,
       .description = "Print the profile that matches another sandbox's settings, and on stderr where it differs.\n\n"
                      "  codex  Codex's config.toml\n"
                      "  srt    sandbox-runtime's .srt-settings.json, or Claude Code's settings.json",
       .settings = {"permissions=NAME:Codex's profile to take instead of default_permissions"},
       .takes_policy = false},
      arguments);
  if (!options) return 0;
  const Strings& operands = options->operands;
  if (operands.size() != 2) throw Failure("name the tool and one file", "usage: " + synopsis);
  const std::string& tool = operands[0];
  const std::string& file = operands[1];
  if (tool != "codex" && tool != "srt")
    throw Failure("cannot import from '" + tool + "'; " + suggest(tool, {"codex", "srt"}));
  if (tool == "srt" && !options->settings.empty()) throw Failure("--permissions is for codex only");

  const std::string text = read_document(file);
  Imported imported =
      tool == "srt" ? import_srt(text, file) : import_codex(text, file, options->settings["permissions"]);
  const std::string rules = file.substr(0, file.rfind('/') + 1) + "rules";
  if (tool == "codex" && stat_at(AT_FDCWD, rules)) {
    imported.notes.push_back("WIDER: the command rules in " + rules + " are not read; write them as [[rule]] tables");
  }
  print(imported.profile);
  for (const std::string& note : imported.notes) say(note);
  return 0;
}

}  // namespace sbx::cli
