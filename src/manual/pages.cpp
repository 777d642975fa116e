#include "manual/pages.h"

#include "manual/commands.h"

namespace sbx::manual {
namespace {

// The leading \& keeps a line that starts with a dot from being a request.
std::string roff(std::string_view text) {
  return "\\&" + replaced(replaced(replaced(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
}

std::string bold(std::string_view text) { return "\\fB" + roff(text) + "\\fR"; }

// One line, in which `code` is set in bold.
std::string prose(std::string_view text) {
  std::string line;
  bool in_code = false;
  for (const char letter : roff(text)) {
    if (letter == '`') {
      in_code = !in_code;
      line += in_code ? "\\fB" : "\\fR";
    } else {
      line += letter;
    }
  }
  return line + '\n';
}

// A blank line parts paragraphs, and an indented line is an item of a list.
std::string paragraphs(std::string_view text) {
  const std::string parted = replaced(text, "\n\n", "\n\f\n");
  std::string page = ".PP\n";
  bool after_item = false;
  for (const std::string_view line : split(parted, '\n')) {
    page += line == "\f" ? ".PP\n" : (after_item ? ".br\n" : "") + prose(line);
    after_item = line.starts_with(' ');
  }
  return page;
}

}  // namespace

std::string flags_in_roff(const std::vector<Flag>& flags) {
  std::string page;
  for (const Flag& flag : flags) {
    Strings names;
    for (const std::string& spelling : spellings(flag)) names.push_back(bold(spelling));
    page += ".TP\n" + join(names, ", ");
    if (!flag.value_name.empty()) page += " \\fI" + roff(flag.value_name) + "\\fR";
    page += '\n' + prose(flag.help);
  }
  return page;
}

std::string groups_in_roff(const std::vector<FlagGroup>& groups) {
  std::string page;
  for (const FlagGroup& group : groups) page += ".SS " + roff(group.title) + '\n' + flags_in_roff(group.flags);
  return page;
}

std::string subcommands_in_roff(const Usage& program) {
  std::string page;
  for (const Usage& usage : program.subcommands) {
    Strings forms;
    for (const std::string_view form : split(usage.synopsis, '\n')) forms.push_back(bold(form) + '\n');
    page += ".SS " + roff(std::string(program.name) + ' ' + std::string(usage.name)) + '\n';
    page += join(forms, ".br\n") + paragraphs(usage.description) + flags_in_roff(usage.flags);
    if (usage.takes_grants) page += ".PP\nA grant is one of the policy options that allow more.\n";
    if (usage.takes_policy) page += ".PP\nIt takes the policy options.\n";
  }
  return page;
}

}  // namespace sbx::manual
