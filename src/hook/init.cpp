#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "base/query.h"
#include "hook/commands.h"
#include "hook/hook_options.h"
#include "hook/launch_record.h"
#include "hook/nested.h"
#include "hook/restart.h"
#include "hook/shell_monitor.h"
#include "hook/shell_text.h"
#include "journal/recording/format.h"

namespace sbx::shell {
namespace {

// What agents set for their commands. Variables that a person sets to configure an agent do not belong here.
constexpr std::string_view agent_markers =
    "AGENT AI_AGENT AMP_CURRENT_THREAD_ID ANTIGRAVITY_AGENT AUGMENT_AGENT CLAUDECODE CLINE_ACTIVE CODEX_CI "
    "CODEX_SANDBOX CODEX_THREAD_ID COPILOT_AGENT COPILOT_AGENT_SESSION_ID COPILOT_CLI CURSOR_AGENT GEMINI_CLI "
    "GOOSE_TERMINAL OPENCODE PI_CODING_AGENT QWEN_CODE ROO_CODE_TASK_ID TRAE_AI_SHELL_ID";

// A program may be called zsh-5.9 or rbash.
std::optional<Dialect> dialect_of(std::string_view program) {
  program = program.substr(0, program.find_first_of("-. 0123456789"));
  if (program == "bash" || program == "rbash") return Dialect::bash;
  if (program == "zsh") return Dialect::zsh;
  if (program == "dash") return Dialect::dash;
  if (program == "fish") return Dialect::fish;
  return std::nullopt;
}

Dialect choose_dialect(const Strings& named) {
  if (named.size() > 1) throw Failure(shell_quote(named[1]) + " is not an option", "try sbx-shell init --help");
  const std::string given = named.empty() ? "sh" : named.front();
  const std::optional<Dialect> stated = dialect_of(base_name(given));
  if (stated && is_bash_or_zsh(*stated)) return *stated;
  const std::string caller = read_link(AT_FDCWD, process_path(::getppid(), "exe")).value_or("the calling program");
  const std::optional<Dialect> detected = dialect_of(base_name(caller));
  if (given == "sh" ? !detected : !stated) {
    throw Failure("there is no hook for " + shell_quote(named.empty() ? caller : given),
                  "the shells are bash, zsh, dash and fish; confine any other with sbx run");
  }
  if (!detected || (stated && *stated != *detected)) {
    throw Failure("the line for " + given + " must be run by that shell, not by " + caller);
  }
  return *detected;
}

std::string load_module(Dialect dialect, const Strings& options) {
  const std::string root = installation_root();
  const std::string name = dialect == Dialect::zsh ? "zsh" : "bash";
  Strings words{child_path(root, SBX_HELPER_DIR "/hook." + name), child_path(root, "bin/sbx")};
  for (const std::string& file : {words.front(), child_path(root, SBX_HELPER_DIR "/sbx_" + name + ".so")}) {
    check(::access(file.c_str(), R_OK), "read " + file);
  }
  words.insert(words.end(), options.begin(), options.end());
  return or_exit("builtin source " + portable_line(words));
}

std::string start_again(Dialect dialect, const Strings& options, const Environment& environment) {
  Strings words{child_path(installation_root(), "bin/sbx-shell"), "restart"};
  words.insert(words.end(), options.begin(), options.end());
  words.emplace_back("--");
  for (std::string& word : words_to_restart(::getppid(), environment)) words.push_back(std::move(word));
  std::string line = "exec " + portable_line(words) + "; " + std::string(exit_refused);
  const std::string has_jobs = "cannot confine a shell that has jobs: they would stay outside";
  // fish has children that are no jobs, such as the one that writes its completions.
  if (dialect == Dialect::fish) {
    return "if builtin jobs -q; echo 'sbx: " + has_jobs + "' >&2; " + std::string(exit_refused) + "; else; " + line +
           "; end";
  }
  if (has_other_children(::getppid())) throw Failure(has_jobs);
  return line;
}

// Help that is evaluated by mistake must neither run as commands nor leave the shell going.
std::string help_as_code(const std::string& help) {
  std::string code = std::string(exit_refused) + '\n';
  for (const std::string_view line : split(help, '\n')) code += "# " + std::string(line) + '\n';
  return code;
}

}  // namespace

std::string init(const Strings& words) {
  const Usage usage = init_usage();
  const bool names_shell = !words.empty() && !words.front().starts_with('-');
  if (contains(words, "--help") || contains(words, "-h")) {
    return ::isatty(STDOUT_FILENO) != 0 ? help_text(usage) : help_as_code(help_text(usage));
  }
  const Strings flags(words.begin() + (names_shell ? 1 : 0), words.end());
  std::optional<Options> options = flags.empty() ? Options() : parse_options(usage, flags);
  if (!options) throw Failure("--help confines nothing");
  if (names_shell) options->operands.insert(options->operands.begin(), words.front());
  const Dialect dialect = choose_dialect(options->operands);

  const Environment environment = own_environment();
  const auto is_set = [&](std::string_view name) { return environment.contains(name); };
  if (options->has("only-agents") && std::ranges::none_of(split(agent_markers, ' '), is_set)) return {};
  if (const std::optional<Environment> inside = settle_inside(*options, environment)) {
    return or_exit(change_variables(environment, *inside, dialect));
  }
  const Strings given = option_words(*options);
  return is_bash_or_zsh(dialect) ? load_module(dialect, given) : start_again(dialect, given, environment);
}

std::string init_launched(const Strings& words) {
  if (words.size() != 2) throw Failure("this subcommand is for sbx-shell launch alone");
  const Dialect dialect = words[0] == "zsh" ? Dialect::zsh : Dialect::bash;
  const pid_t shell = parse_number<pid_t>(words[1]).value_or(0);
  // The launch is out of sight from inside a sandbox that it has made.
  const std::optional<Launch> launch = is_confined() ? find_launch() : require_launch();
  if (!launch) return {};
  const std::string users_own = value_of(original_variables(*launch), dialect == Dialect::zsh ? "ZDOTDIR" : "BASH_ENV");
  std::string start = "_sbx_users_own=" + portable_line({users_own});
  if (is_the_agent(*launch, shell)) return start;
  if (!launch->is_held) return start + "; " + load_module(dialect, {std::string(launched_word)});
  const Environment environment = own_environment();
  return start + "; " + or_exit(change_variables(environment, held_environment(*launch, environment), dialect));
}

void end_step(const Strings& words) {
  const std::string line = words.empty() ? "" : words.front().substr(0, journal::longest_command);
  query_sandbox(Query::end_step, line.c_str());
}

void restart(const Strings& words) {
  const Options options = parse_hook_options(words);
  if (options.operands.size() < 2) throw Failure("this subcommand is for sbx-shell init alone");
  // The policy drops ENV, but dash has yet to read the rest of that file.
  Environment kept = own_environment();
  std::erase_if(kept, [](const auto& variable) { return variable.first != "ENV"; });
  exec_confined(option_words(options), options.operands.front(), {options.operands.begin() + 1, options.operands.end()},
                kept);
}

void wrap(std::string_view name, Strings arguments) {
  const Environment environment = own_environment();
  const std::optional<Launch> launch = is_confined() ? find_launch() : require_launch();
  const std::string program = launch ? real_shell(*launch, name) : find_shell(name, value_of(environment, "PATH"));
  if (program.empty()) throw Failure("there is no " + std::string(name) + " on PATH");
  if (contains(arguments.front(), '/')) arguments.front() = program;
  if (!launch || is_the_agent(*launch, ::getpid())) exec_shell(program, arguments, environment);

  // The policy drops these, but the shell is to load the user's own start-up files.
  Environment kept = original_variables(*launch);
  if (environment.contains("ENV")) kept["ENV"] = environment.at("ENV");
  kept.erase("SHELL");
  if (!launch->is_held) exec_confined({std::string(launched_word)}, program, arguments, kept);
  kept.merge(held_environment(*launch, environment));
  exec_shell(program, arguments, kept);
}

}  // namespace sbx::shell
