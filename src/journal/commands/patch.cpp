#include "journal/commands/patch.h"

#include "base/files.h"
#include "journal/commands/hunks.h"

namespace sbx::journal {
namespace {

constexpr uint64_t largest_compared = 8 << 20;

std::string three_octal_digits(unsigned bits) {
  return {static_cast<char>('0' + (bits >> 6 & 7)), static_cast<char>('0' + (bits >> 3 & 7)),
          static_cast<char>('0' + (bits & 7))};
}

std::string git_mode(const State& state) { return state.is_link() ? "120000" : "100" + three_octal_digits(state.mode); }

struct Version {
  State state;
  std::string text;
};

void add_section(Patch& patch, const std::string& name, const Version& before, const Version& after) {
  const std::string old_name = quoted_name("a/" + name), new_name = quoted_name("b/" + name);
  std::string& text = patch.text;
  text += "diff --git " + old_name + ' ' + new_name + '\n';
  if (!before.state.exists()) {
    text += "new file mode " + git_mode(after.state) + '\n';
  } else if (!after.state.exists()) {
    text += "deleted file mode " + git_mode(before.state) + '\n';
    if (before.text.empty()) text += "index e69de29..0000000\n";  // patch knows an empty file by this alone
  } else if (before.state.mode != after.state.mode) {
    text += "old mode " + git_mode(before.state) + "\nnew mode " + git_mode(after.state) + '\n';
  }
  if (before.text == after.text) return;
  const Hunks hunks = compare_texts(before.text, after.text);
  text += "--- " + (before.state.exists() ? old_name : "/dev/null") + "\n+++ " +
          (after.state.exists() ? new_name : "/dev/null") + '\n' + hunks.text;
  patch.added += hunks.added;
  patch.removed += hunks.removed;
}

Patch::Form read_version(Version& version, const std::string& path, Contents& contents) {
  State& state = version.state;
  if (state.is_folder()) state = {};
  version.text = state.target;
  if (!state.exists() || state.is_link()) return Patch::Form::text;
  if (!state.is_file()) return Patch::Form::special;
  if (state.size > largest_compared) return Patch::Form::large;
  const std::optional<Contents::Found> found = contents.find(path, state);
  Result<std::string> text = found ? read_all(found->file.get(), largest_compared) : Errno{ENOENT};
  if (!text) return Patch::Form::missing;
  version.text = std::move(*text);
  return version.text.find('\0') == std::string::npos ? Patch::Form::text : Patch::Form::binary;
}

std::string_view colour_of(std::string_view line, bool is_in_hunk) {
  if (line.starts_with("@@")) return "\033[36m";
  if (line.starts_with('#')) return "\033[33m";
  if (!is_in_hunk) return "\033[1m";
  return line.starts_with('+') ? "\033[32m" : line.starts_with('-') ? "\033[31m" : "";
}

}  // namespace

Patch make_patch(const Change& change, const std::string& name, Contents& contents) {
  if (is_in_git_directory(change.path)) return {Patch::Form::internal};
  Version before{change.before}, after{change.after};
  const bool keeps_content = change.before.is_file() && change.after.is_file() &&
                             change.before.content == Content::elsewhere && change.before.is_same_version(change.after);
  for (Version* version : {&before, &after}) {
    const Patch::Form form = keeps_content ? Patch::Form::text : read_version(*version, change.path, contents);
    if (form != Patch::Form::text) return {form};
  }
  Patch patch;
  if (before.state.exists() && after.state.exists() && (before.state.is_link() || after.state.is_link())) {
    add_section(patch, name, before, {});
    add_section(patch, name, {}, after);
  } else {
    add_section(patch, name, before, after);
  }
  return patch;
}

std::string quoted_name(std::string_view name) {
  const bool is_printable = printable(name) == name;
  if (is_printable && name.find_first_of(" \"\\") == std::string_view::npos) return std::string(name);
  std::string text = "\"";
  for (const unsigned char byte : name) {
    const bool is_escaped = byte < ' ' || (byte > '~' && !is_printable);
    if (is_escaped || byte == '"' || byte == '\\') text += '\\';
    text += is_escaped ? three_octal_digits(byte) : std::string(1, static_cast<char>(byte));
  }
  return text + '"';
}

std::string patch_for_terminal(std::string_view text, bool in_colour) {
  std::string shown;
  bool is_in_hunk = false;
  for (std::string_view line : split(text, '\n')) {
    is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff "));
    const std::string_view colour = in_colour ? colour_of(line, is_in_hunk) : "";
    shown += colour;
    for (size_t tab = 0; (tab = line.find('\t')) != std::string_view::npos; line.remove_prefix(tab + 1)) {
      shown += printable(line.substr(0, tab)) + '\t';
    }
    shown += printable(line) + (colour.empty() ? "\n" : "\033[m\n");
  }
  return shown;
}

}  // namespace sbx::journal
