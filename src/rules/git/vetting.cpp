#include "rules/git/vetting.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "rules/git/config.h"
#include "rules/git/keys.h"

namespace sbx {
namespace {

using Objection = std::optional<std::string>;
using Words = std::span<const std::string_view>;

// clang-format off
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
    if (names_remote(key)) remotes.insert(*value);
    if (matches_wildcard("remote.*.url", key)) {
      remotes.insert(key.substr(section.size(), key.rfind('.') - section.size()));
    }
  }
  return remotes;
}

// A sparse checkout turns on the worktrees' own configs, which are held as this one is. Neither step may be undone.
void allow_worktree_configs(GitConfig& before, GitConfig& after) {
  const GitSetting turned_on{"extensions.worktreeconfig", "true"};
  if (!contains(before.settings, turned_on)) std::erase(after.settings, turned_on);
  const GitSetting first_format{"core.repositoryformatversion", "0"};
  const GitSetting second_format{first_format.key, "1"};
  if (contains(after.settings, second_format)) std::ranges::replace(before.settings, first_format, second_format);
}

// As git resolves "../lib.git" against the address of the parent's remote.
std::string relative_address(std::string base, std::string_view address) {
  if (base.ends_with('/')) base.pop_back();
  char separator = '/';
  for (; address.starts_with("./") || address.starts_with("../"); address.remove_prefix(address.find('/') + 1)) {
    const size_t cut = base.find_last_of("/:");
    if (address.starts_with("./") || cut == std::string::npos) continue;
    separator = base[cut];
    base.resize(cut);
  }
  if (address.ends_with('/')) address.remove_suffix(1);
  return base + separator += address;
}

Objection vet_config(std::string_view current, std::string_view proposed, const std::vector<GitSetting>& expected) {
  GitConfig before = parse_git_config(current);
  GitConfig after = parse_git_config(proposed);
  if (!before.exact || !after.exact) return "sbx cannot be sure how git reads it";
  const std::set<std::string> remotes = known_remotes(before);
  const auto is_harmless = [&](const GitSetting& setting) {
    if (names_remote(setting.key)) return setting.value && remotes.contains(*setting.value);
    if (matches_wildcard("branch.*.merge", setting.key)) return setting.value && !setting.value->starts_with('-');
    return is_preference(setting.key) || contains(expected, setting);
  };
  allow_worktree_configs(before, after);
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

template <class Keeps>
std::string rewritten(const GitConfig& config, Keeps keeps) {
  std::string text;
  for (const GitSetting& setting : config.settings) {
    if (keeps(setting)) text += as_config_text(setting);
  }
  return text;
}

}  // namespace

std::optional<std::string> vet_git_file(GitPart part, std::string_view current, std::string_view proposed,
                                        const std::vector<GitSetting>& expected) {
  switch (part) {
    case GitPart::config: return vet_config(current, proposed, expected);
    case GitPart::head: return vet_head(proposed);
    case GitPart::rebase_steps: return vet_rebase_steps(current, proposed);
    case GitPart::sequencer_options: return vet_sequencer_options(proposed);
    case GitPart::merge_strategy: return vet_strategy(proposed.substr(0, proposed.find_last_not_of('\n') + 1));
    case GitPart::apply_options: return vet_apply_options(proposed);
    case GitPart::rerere_paths: return proposed.empty() ? Objection() : "it names files that git would copy";
    case GitPart::common_directory: return proposed == common_directory_text ? Objection() : "it points elsewhere";
    default: return "sbx does not review this file";
  }
}

std::vector<GitSetting> submodule_settings(const std::string& top, std::string_view gitmodules,
                                           std::string_view config) {
  Strings bases = {top};
  for (const auto& [key, value] : parse_git_config(config).settings) {
    if (value && matches_wildcard("remote.*.url", key)) bases.push_back(*value);
  }
  std::vector<GitSetting> settings;
  for (const auto& [key, value] : parse_git_config(gitmodules).settings) {
    const bool is_address = value && matches_wildcard("submodule.*.url", key);
    if (is_address && (value->starts_with("./") || value->starts_with("../"))) {
      for (const std::string& base : bases) settings.push_back({key, relative_address(base, *value)});
    } else if (is_address || matches_wildcard("submodule.*.update", key)) {
      settings.push_back({key, value});
    }
  }
  std::erase_if(settings, [](const GitSetting& setting) { return !suits_new_repository(setting); });
  return settings;
}

std::optional<std::string> vet_new_config(std::string_view name, std::string_view current, std::string_view proposed) {
  const GitConfig after = parse_git_config(proposed);
  if (!after.exact) return "sbx cannot be sure how git reads it";
  std::set<std::pair<std::string, std::optional<std::string>>> known;
  for (const auto& [key, value] : parse_git_config(current).settings) known.emplace(key, value);
  const bool runs_ssh_unasked =
      std::ranges::any_of(after.settings, fetches_unasked) && std::ranges::any_of(after.settings, is_reached_by_ssh);
  for (const GitSetting& setting : after.settings) {
    if (known.contains({setting.key, setting.value})) continue;
    if (!suits_new_repository(setting)) return "it sets the config key " + setting.key;
    // A worktree's config could hold the one half, and the common one the other.
    if ((runs_ssh_unasked || name != "config") && (fetches_unasked(setting) || is_reached_by_ssh(setting))) {
      return "with " + setting.key + ", a partial clone would run ssh whenever git lacks an object";
    }
  }
  if (!std::ranges::all_of(new_lines(current, proposed), is_plain_line)) return "it has a line that git could misread";
  return std::nullopt;
}

std::string harmless_part(std::string_view config) {
  return rewritten(parse_git_config(config), [](const GitSetting& setting) {
    return suits_new_repository(setting) && !fetches_unasked(setting);
  });
}

std::string without_work_tree(std::string_view text) {
  const GitConfig config = parse_git_config(text);
  const auto stays = [](const GitSetting& setting) { return setting.key != "core.worktree"; };
  return !config.exact || std::ranges::all_of(config.settings, stays) ? std::string(text) : rewritten(config, stays);
}

}  // namespace sbx
