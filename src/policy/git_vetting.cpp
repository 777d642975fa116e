#include "policy/git_vetting.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "base/files.h"
#include "base/path.h"
#include "policy/git_config.h"
#include "policy/git_layout.h"

namespace sbx {
namespace {

using Objection = std::optional<std::string>;
using Words = std::span<const std::string_view>;

// clang-format off
// No value of these makes git run a program or look elsewhere.
constexpr auto harmless_keys = std::to_array<std::string_view>({
    "branch.*.rebase", "branch.*.description", "branch.*.gh-merge-base", "branch.*.vscode-merge-base",
    "branch.autosetupmerge", "branch.autosetuprebase", "user.name", "user.email", "pull.rebase", "pull.ff",
    "push.autosetupremote", "fetch.prune", "merge.conflictstyle", "rebase.autostash", "rebase.autosquash",
    "rerere.enabled", "init.defaultbranch", "core.autocrlf", "core.filemode", "core.quotepath", "gc.auto", "color.ui",
    "advice.*", "lfs.repositoryformatversion"});

// A value that is no remote's name is taken for an address.
constexpr auto remote_keys = std::to_array<std::string_view>({
    "branch.*.remote", "branch.*.pushremote", "remote.pushdefault"});

// These name a program, or further config or hooks that can.
constexpr auto program_keys = std::to_array<std::string_view>({
    "include.path", "includeif.*", "core.hookspath", "core.fsmonitor", "core.editor", "core.pager", "core.askpass",
    "core.gitproxy", "pager.*", "sequence.editor", "credential*.helper", "diff.external", "diff.*.textconv",
    "filter.*.clean", "filter.*.smudge", "filter.*.process", "merge.*.driver", "interactive.difffilter",
    "gpg*.program", "remote.*.uploadpack", "remote.*.receivepack", "remote.*.vcs", "uploadpack.packobjectshook",
    "gc.recentobjectshook", "protocol.allow", "protocol.ext.allow", "init.templatedir", "imap.tunnel",
    "instaweb.httpd", "sendemail*.smtpserver", "difftool.*.path", "mergetool.*.path", "browser.*.path", "man.*.path",
    "lfs.customtransfer.*.path", "lfs.extension.*", "pull.twohead", "pull.octopus", "branch.*.mergeoptions",
    "*command", "*cmd"});

constexpr auto rebase_commands = std::to_array<std::string_view>({
    "pick", "p", "revert", "edit", "e", "reword", "r", "fixup", "f", "squash", "s", "break", "b", "label", "l",
    "reset", "t", "merge", "m", "update-ref", "u", "noop", "drop", "d"});

constexpr auto sequencer_keys = std::to_array<std::string_view>({
    "options.no-commit", "options.edit", "options.allow-empty", "options.allow-empty-message",
    "options.drop-redundant-commits", "options.keep-redundant-commits", "options.signoff", "options.record-origin",
    "options.allow-ff", "options.mainline", "options.gpg-sign", "options.strategy-option",
    "options.allow-rerere-auto", "options.default-msg-cleanup"});

// What `git am` passes on to `git apply`, which also has an option that writes to any path.
constexpr auto apply_options = std::to_array<std::string_view>({
    "-q", "-C*", "-p*", "--whitespace=*", "--ignore-whitespace", "--ignore-space-change", "--directory=*",
    "--include=*", "--exclude=*", "--reject"});

// Any other NAME is the program git-merge-NAME.
constexpr auto built_in_strategies = std::to_array<std::string_view>({
    "ort", "recursive", "resolve", "octopus", "ours", "subtree"});
// clang-format on

bool matches_any(Words patterns, std::string_view key) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return matches_wildcard(pattern, key); });
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

// The lines of `proposed` that `current` lacks.
std::vector<std::string_view> new_lines(std::string_view current, std::string_view proposed) {
  const std::vector<std::string_view> old_lines = split(current, '\n');
  const std::set<std::string_view> known(old_lines.begin(), old_lines.end());
  std::vector<std::string_view> lines = split(proposed, '\n');
  std::erase_if(lines, [&](std::string_view line) { return known.contains(line); });
  return lines;
}

// git renames and removes sections with a second, cruder reader, which goes line by line and in older versions
// 1,023 bytes at a time. Text that the two readers divide differently could turn into a setting later.
bool is_plain_line(std::string_view line) {
  constexpr size_t longest = 1000;
  if (line.size() > longest) return false;
  line = trimmed(line);
  if (line.starts_with('[')) return line.find_first_of("]\\") == line.size() - 1;
  return !line.ends_with('\\');
}

// The remotes that the config defines, and the values that it already uses as one.
std::set<std::string> known_remotes(const GitConfig& config) {
  constexpr std::string_view section = "remote.";
  std::set<std::string> remotes = {"."};
  for (const auto& [key, value] : config.settings) {
    if (!value || value->empty()) continue;
    if (matches_any(remote_keys, key)) remotes.insert(*value);
    if (matches_wildcard("remote.*.url", key)) {
      remotes.insert(key.substr(section.size(), key.rfind('.') - section.size()));
    }
  }
  return remotes;
}

Objection vet_config(std::string_view current, std::string_view proposed) {
  GitConfig before = parse_git_config(current);
  GitConfig after = parse_git_config(proposed);
  if (!before.exact || !after.exact) return "sbx cannot be sure how git reads it";
  const std::set<std::string> remotes = known_remotes(before);
  const auto is_harmless = [&](const GitSetting& setting) {
    if (matches_any(remote_keys, setting.key)) return setting.value && remotes.contains(*setting.value);
    if (matches_wildcard("branch.*.merge", setting.key)) return setting.value && !setting.value->starts_with('-');
    return matches_any(harmless_keys, setting.key);
  };
  std::erase_if(before.settings, is_harmless);
  std::erase_if(after.settings, is_harmless);
  // The order counts, since the last value of a key wins.
  const auto [was, is] = std::ranges::mismatch(before.settings, after.settings);
  const bool is_added = is != after.settings.end() && after.settings.size() >= before.settings.size();
  if (is_added) return "it changes the config key " + is->key;
  if (was != before.settings.end()) return "it changes the config key " + was->key;
  if (!std::ranges::all_of(new_lines(current, proposed), is_plain_line)) return "it has a line that git could misread";
  return std::nullopt;
}

Objection vet_head(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  const bool is_object =
      (text.size() == 40 || text.size() == 64) && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  const bool is_reference = text.starts_with("ref: refs/") && text.find("..") == std::string_view::npos &&
                            std::ranges::none_of(text, [](unsigned char c) { return c < ' '; });
  if (is_object || is_reference) return std::nullopt;
  return "it names neither a reference nor a commit";
}

Objection vet_rebase_steps(std::string_view current, std::string_view proposed) {
  for (const std::string_view line : new_lines(current, proposed)) {
    const std::string_view step = trimmed(line);
    const std::string_view command = step.substr(0, step.find_first_of(" \t"));
    // Every command starts with a letter, and the comment character can be nearly anything else.
    if (command.empty() || std::isalpha(static_cast<unsigned char>(command.front())) == 0) continue;
    if (!contains(rebase_commands, command)) return "it has the step " + std::string(command);
  }
  return std::nullopt;
}

Objection vet_strategy(std::string_view name) {
  if (contains(built_in_strategies, name)) return std::nullopt;
  return "the merge strategy " + std::string(name) + " is not built into git";
}

Objection vet_sequencer_options(std::string_view text) {
  const GitConfig config = parse_git_config(text);
  if (!config.exact) return "sbx cannot be sure how git reads it";
  for (const auto& [key, value] : config.settings) {
    if (key == "options.strategy") {
      if (Objection objection = vet_strategy(value.value_or(""))) return objection;
    } else if (!contains(sequencer_keys, key)) {
      return "it sets " + key;
    }
  }
  return std::nullopt;
}

// Each option stands in single quotes, so whatever lies between two quotes must be a blank or a known option.
Objection vet_apply_options(std::string_view text) {
  for (const std::string_view piece : split(text, '\'')) {
    if (!trimmed(piece).empty() && !matches_any(apply_options, piece)) return "it has the option " + std::string(piece);
  }
  return std::nullopt;
}

bool runs_program(const GitSetting& setting) {
  const std::string& key = setting.key;
  const std::string value = setting.value.value_or("");
  if (key.starts_with("alias.") || matches_wildcard("submodule.*.update", key)) {
    // An alias that starts with an option can set any key, and some subcommands take a command line.
    return value.starts_with('!') || value.starts_with('-') || value.find("-x") != std::string::npos ||
           value.find("exec") != std::string::npos || value.find("foreach") != std::string::npos;
  }
  if (matches_wildcard("remote.*url", key)) return value.find("::") < value.find('/');
  const bool is_switch = key == "core.fsmonitor" || key.starts_with("pager.");
  if (is_switch && (value == "true" || value == "false")) return false;
  return !value.empty() && matches_any(program_keys, key);
}

Objection program_in_config(const std::string& file) {
  const Result<std::string> text = read_file(AT_FDCWD, file, largest_git_config);
  if (text.failed_with(ENOENT) || text.failed_with(ENOTDIR)) return std::nullopt;
  const GitConfig config = parse_git_config(text.value_or({}));
  const auto setting = std::ranges::find_if(config.settings, runs_program);
  if (setting != config.settings.end()) return "the config key " + setting->key;
  if (!text || !config.exact) return "a config file that sbx cannot read";
  return std::nullopt;
}

Objection program_in_hooks(const std::string& directory) {
  if (read_link(AT_FDCWD, directory)) return "a link in place of the hooks folder";  // it may lead somewhere hidden
  const Result<std::vector<DirectoryEntry>> hooks = list_directory(AT_FDCWD, directory);
  if (hooks.failed_with(ENOENT) || hooks.failed_with(ENOTDIR)) return std::nullopt;
  if (!hooks) return "a hooks folder that sbx cannot list";
  for (const DirectoryEntry& hook : *hooks) {
    if (!hook.name.ends_with(".sample")) return "the hook " + hook.name;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> vet_git_file(GitPart part, std::string_view current, std::string_view proposed) {
  switch (part) {
    case GitPart::config: return vet_config(current, proposed);
    case GitPart::head: return vet_head(proposed);
    case GitPart::rebase_steps: return vet_rebase_steps(current, proposed);
    case GitPart::sequencer_options: return vet_sequencer_options(proposed);
    case GitPart::merge_strategy: return vet_strategy(proposed.substr(0, proposed.find_last_not_of('\n') + 1));
    case GitPart::apply_options: return vet_apply_options(proposed);
    default: return "sbx does not review this file";
  }
}

std::optional<std::string> program_in_repository(const std::string& dot_git) {
  Resolver resolver;
  const GitLayout layout = find_git_layout(resolver, dot_git);
  if (Objection found = program_in_hooks(child_path(layout.common.path, "hooks"))) return found;
  if (Objection found = program_in_config(child_path(layout.common.path, "config"))) return found;
  return program_in_config(child_path(layout.directory.path, "config.worktree"));
}

}  // namespace sbx
