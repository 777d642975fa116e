// write_manuals PACKAGING SHARE: fills in the templates of the manual pages and the completions from the tables that
// the programs parse their flags with, so that none can drift.
#include <filesystem>

#include "base/failure.h"
#include "base/files.h"
#include "cli/shim/usage.h"
#include "cli/subcommands.h"
#include "hook/hook_options.h"
#include "manual/completions.h"
#include "manual/pages.h"
#include "profile/language/node.h"

namespace sbx::manual {
namespace {

namespace fs = std::filesystem;

// A template's line `COMMENT @MARK@` gives way to the text.
struct Insertion {
  std::string mark, text;
};

void fill(const fs::path& source, const fs::path& target, std::string_view comment,
          const std::vector<Insertion>& insertions) {
  std::string text = replaced(read_document(source), "@VERSION@", SBX_VERSION);
  for (const Insertion& insertion : insertions) {
    const size_t at = text.find(std::string(comment) + " @" + insertion.mark + "@\n");
    if (at == std::string::npos) throw Failure(source.string() + " has no line for @" + insertion.mark + '@');
    const size_t start = text.rfind('\n', at) + 1;
    text.replace(start, text.find('\n', at) + 1 - start, insertion.text);
  }
  fs::create_directories(target.parent_path());
  const Result<Fd> file = open_at(AT_FDCWD, target.string(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (!file || !write_all(file->get(), text)) throw Failure("cannot write " + target.string());
}

void write_pages(const fs::path& templates, const fs::path& man) {
  const auto page = [&](const std::string& name, const std::vector<Insertion>& insertions) {
    fill(templates / (name + ".in"), man / (std::string("man") + name.back()) / name, ".\\\"", insertions);
  };
  page("sbx.1",
       {{"SUBCOMMANDS", subcommands_in_roff(cli::sbx_usage())}, {"POLICY_OPTIONS", groups_in_roff(policy_groups())}});
  page("sbx-shell.1", {{"SUBCOMMANDS", subcommands_in_roff(shell::shell_usage())}});
  page("sbx-shim.1", {{"OPTIONS", flags_in_roff(commands_of(shim::shim_usage()).front().flags)}});
  page("sbx-profile.5", {});
}

std::vector<Insertion> grammar(std::string (*of_command)(const Command&)) {
  std::string text;
  for (const Usage& program : {cli::sbx_usage(), shell::shell_usage(), shim::shim_usage()}) {
    for (const Command& command : commands_of(program)) text += of_command(command);
  }
  return {{"GRAMMAR", text}};
}

void write_completions(const fs::path& templates, const fs::path& share) {
  const fs::path bash = share / "bash-completion/completions/sbx";
  const fs::path fish = share / "fish/vendor_completions.d/sbx.fish";
  fill(templates / "sbx.bash", bash, "#", grammar(bash_grammar));
  fill(templates / "sbx.zsh", share / "zsh/site-functions/_sbx", "#", grammar(zsh_grammar));
  fill(templates / "sbx.fish", fish, "#", grammar(fish_grammar));
  // bash and fish look for a file with the program's name.
  for (const fs::path& file : {bash, fish}) {
    for (const char* program : {"sbx-shell", "sbx-shim"}) {
      const fs::path link = (file.parent_path() / program).replace_extension(file.extension());
      fs::remove(link);
      fs::create_symlink(file.filename(), link);
    }
  }
}

}  // namespace
}  // namespace sbx::manual

int main(int count, char** words) try {
  if (count != 3) throw sbx::Failure("usage: write_manuals PACKAGING SHARE");
  const std::filesystem::path packaging = words[1];
  const std::filesystem::path share = words[2];
  sbx::manual::write_pages(packaging / "man", share / "man");
  sbx::manual::write_completions(packaging / "completions", share);
  return 0;
} catch (const std::exception& error) {
  sbx::say(error);
  return 1;
}
