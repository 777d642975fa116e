#include "cli/subcommands.h"

#include "profile/agents/agent.h"

namespace sbx::cli {
namespace {

// NOLINTNEXTLINE(readability-function-size): a table
std::vector<Usage> subcommands() {
  const Flag shell_text{"command", "TEXT", "The command is /bin/sh -c TEXT", {}, 'c'};
  const Flag json{"json", "", "Print JSON"};
  const Flag workspace{"workspace", "DIR", "Default: the top of the git work tree, else the current directory",
                       any_folder(), 'C'};
  const Flag since{"since", "STEP", "That step and all after it"};
  const Flag report{"report", "FILE", "Write the result and the denials there, as JSON", any_file()};
  return {
      {.name = "agent",
       .summary = "Run a coding agent confined, with your own login and settings",
       .synopsis = "sbx agent [OPTIONS] [--] NAME [ARG...]",
       .description =
           "Run a coding agent confined, with its file tools and MCP servers. Its own process also gets its\n"
           "login, its history and its provider's domains; no program that it starts does. In a project,\n"
           "the default profile is dev. The exit status is as for sbx run.",
       .flags = {report, {"quiet", "", "Do not say at the end what changed and what was refused"}},
       .operands = one_of(built_in_agent_names()),
       .takes_policy = true,
       .run = run_agent},
      {.name = "init",
       .summary = "Write a first profile for this project, and trust it",
       .synopsis = "sbx init [-C DIR]",
       .description =
           "Write the workspace's .sbx/profile.toml, on top of dev, with the registries that the files at its\n"
           "top need, and trust it. It replaces no file, and does not run inside a sandbox.",
       .flags = {workspace},
       .run = init_project},
      {.name = "run",
       .summary = "Run a command confined",
       .synopsis = "sbx run [OPTIONS] [--] CMD [ARG...]\nsbx run [OPTIONS] -c TEXT",
       .description = "Run a command confined. The exit status is the command's own, or 128+N for signal N, 124 for a\n"
                      "timeout, 125 if sbx refused or failed, 126 if it cannot or may not be run, 127 if not found.",
       .flags = {shell_text, report, {"quiet", "", "Print no denial lines"}},
       .operands = any_command(),
       .takes_policy = true,
       .run = run},
      {.name = "history",
       .summary = "List the steps: the commands that changed this workspace",
       .synopsis = "sbx history [--json] [-C DIR]",
       .description = "List the steps of this workspace, oldest first: each run, each shell under a launch and each\n"
                      "line at a hooked prompt that changed a file.",
       .flags = {json, workspace},
       .run = history},
      {.name = "diff",
       .summary = "Show what a step changed",
       .synopsis = "sbx diff [STEP | --since STEP] [--stat] [--json] [-C DIR] [-- PATH...]",
       .description =
           "Print what a step changed, as a unified diff that patch -p1 takes. The default is the last step.\n"
           "Files that run outside the sandbox later, such as CI workflows, are marked.",
       .flags = {since, {"stat", "", "Only one line for each file"}, json, workspace},
       .operands = any_file(),
       .takes_paths = true,
       .run = diff},
      {.name = "undo",
       .summary = "Take back what a step changed",
       .synopsis = "sbx undo [STEP | --since STEP] [--dry-run] [--force] [-C DIR] [-- PATH...]",
       .description = "Put back what a step changed. The default is the last one that is neither an undo nor undone.\n"
                      "An undo is itself a step. If a file has changed since, nothing is undone and the status is 1.",
       .flags = {since,
                 {"dry-run", "", "Only list what would be done"},
                 {"force", "", "Also replace files that have changed since, and keep them in the undo's own step"},
                 workspace},
       .operands = any_file(),
       .takes_paths = true,
       .run = undo},
      {.name = "explain",
       .summary = "Show the effective rules, and what holds each guarantee here",
       .synopsis = "sbx explain [OPTIONS] [--agent NAME] [--all | --json]",
       .description = "Print the rules that `sbx run` would hold with the same options, where each came\n"
                      "from, and which mechanism holds each guarantee on this host.",
       .flags = {{"agent", "NAME", "The rules of `sbx agent NAME` instead", one_of(built_in_agent_names())},
                 {"all", "", "List every file rule, the built-in ones too"},
                 json},
       .takes_policy = true,
       .run = explain},
      {.name = "why",
       .summary = "Decide one read, write or connection, and name the rule",
       .synopsis = "sbx why [OPTIONS] read|write|connect TARGET",
       .description = "Says whether `sbx run` with the same options would allow one access, and by which rule.\n"
                      "The status is 0 if it would and 1 if not. A relative path starts where the command would.\n"
                      "For connect, TARGET is HOST[:PORT], a loopback PORT, a URL, a socket's path or @NAME.",
       .flags = {json},
       .operands = one_of({"read", "write", "connect"}),
       .takes_policy = true,
       .run = why},
      {.name = "doctor",
       .summary = "Test what this host offers",
       .synopsis = "sbx doctor [--json]",
       .description = "Test what this host offers by confining a real process, and name the remedy for\n"
                      "what is missing. The exit status is 1 if the host can confine nothing.",
       .flags = {json},
       .run = doctor},
      {.name = "status",
       .summary = "Exit 0 inside a sandbox, else 1",
       .synopsis = "sbx status",
       .description = "Exit 0 inside a sandbox and 1 outside. The kernel is asked, never a variable.",
       .run = status},
      {.name = "check",
       .summary = "Say whether a command is allowed, asked about or forbidden",
       .synopsis = "sbx check [OPTIONS] [--] CMD [ARG...]",
       .description = "Print allow, ask or forbid: what the rules and the approval policy say of a command.\n"
                      "Nothing runs. The status is 0 for allow and 1 otherwise, with the reason on stderr.",
       .flags = {shell_text},
       .operands = any_command(),
       .takes_policy = true,
       .run = check_command},
      {.name = "escalate",
       .summary = "From inside: ask to run one command outside",
       .synopsis = "sbx escalate [--reason TEXT] [--] CMD [ARG...]",
       .description = "Ask a person to let one command run outside the sandbox. It gets these streams and this\n"
                      "directory, but no variable from here. The status is its own, or 126 if it was not approved.\n"
                      "Where there is no sandbox, it just runs.",
       .flags = {{"reason", "TEXT", "Why it is needed, for the person who decides"}},
       .operands = any_command(),
       .run = escalate},
      {.name = "approve",
       .summary = "Wait for the questions of your sandboxes, and answer them",
       .synopsis = "sbx approve",
       .description = "Wait here for the questions of all your sandboxes, and answer each with a key: y for once,\n"
                      "a for always, s to save the grant, n for no. Run it in a terminal of its own. Answers can also\n"
                      "be piped in, one a line.",
       .run = approve},
      {.name = "allow",
       .summary = "Give this workspace's running sandboxes a grant, or take one back",
       .synopsis = "sbx allow [--save] [--revoke] [-C DIR] GRANT...",
       .description = "Give grants, such as --write PATH, to the sandboxes and launches that are running in this\n"
                      "workspace. No grant passes a ceiling or the project's own restrictions. It works only outside\n"
                      "a sandbox. The status is 1 if one of the sandboxes refused or did not answer.",
       .flags = {{"save", "", "Also keep them for later runs in this workspace"},
                 {"revoke", "", "Take them back, from the running sandboxes and from the saved grants"},
                 workspace},
       .takes_grants = true,
       .run = allow},
      {.name = "ps",
       .summary = "List your running sandboxes and launches",
       .synopsis = "sbx ps [--json]",
       .description =
           "List your running sandboxes and launches, oldest first, with the grants that each has on top of\n"
           "its profile and flags. It works only outside a sandbox.",
       .flags = {json},
       .run = list_sandboxes},
      {.name = "log",
       .summary = "Show past runs, denials and approvals",
       .synopsis = "sbx log [--json] [--denials] [-C DIR] [-n N]",
       .description = "Show the runs, denials and approvals in the log, oldest first.",
       .flags = {{"json", "", "Print the log's own lines"},
                 {"denials", "", "Only denials, and requests that were refused"},
                 {"workspace", "DIR", "Only this workspace", any_folder(), 'C'},
                 {"last", "N", "Only the last N entries", {}, 'n'}},
       .run = show_log},
      {.name = "trust",
       .summary = "Accept the workspace's .sbx/profile.toml as it is now",
       .synopsis = "sbx trust [--show | --revoke] [-C DIR]",
       .description = "Accept the grants in the workspace's .sbx/profile.toml as it is now, in every work tree of the\n"
                      "repository, and show them and what has changed. Runs with no --profile then use it. It can\n"
                      "grant anything, so look first with --show. Its restrictions hold whether it is trusted or not.",
       .flags = {{"show", "", "Only show the grants and the changes"}, {"revoke", "", "Forget the record"}, workspace},
       .run = trust},
      {.name = "learn",
       .summary = "Run a command, and print a profile that adds what it was denied",
       .synopsis = "sbx learn [OPTIONS] [--] CMD [ARG...]",
       .description = "Run a command confined, with its output on stderr, and print a profile that adds what it was\n"
                      "denied. Credentials, protected paths and what it did without are left commented out.",
       .flags = {shell_text},
       .operands = any_command(),
       .takes_policy = true,
       .run = learn},
      {.name = "import",
       .summary = "Print a profile for Codex's or sandbox-runtime's settings",
       .synopsis = import_synopsis,
       .description = "Print the profile that matches another sandbox's settings, and on stderr where it differs.\n\n"
                      "  codex  Codex's config.toml\n"
                      "  srt    sandbox-runtime's .srt-settings.json, or Claude Code's settings.json",
       .flags = {{"permissions", "NAME", "Codex's profile to take instead of default_permissions"},
                 {"scope", "SCOPE", "Whose Claude Code settings these are: project, user or managed",
                  one_of({"project", "user", "managed"})}},
       .operands = one_of({"codex", "srt"}),
       .run = import_settings},
  };
}

}  // namespace

Usage sbx_usage() {
  return {
      .name = "sbx",
      .synopsis = "sbx SUBCOMMAND [OPTIONS]",
      .description =
          "A sandbox for the commands that coding agents run. By default a command can change its workspace, but not\n"
          "git's files, agents' settings or anything else, and it gets no credentials and no network.",
      .subcommands = subcommands(),
      .epilogue = "Example: sbx run -- make test\nEvery subcommand has --help. To confine a shell, see sbx-shell."};
}

}  // namespace sbx::cli
