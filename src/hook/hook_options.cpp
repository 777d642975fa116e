#include "hook/hook_options.h"

namespace sbx::shell {

Usage init_usage() {
  return {
      .name = "init",
      .summary = "Print the line that confines the calling bash, zsh, dash or fish",
      .synopsis = R"sh(eval "$(sbx-shell init [SHELL] [OPTIONS])")sh",
      .description =
          "Confine the calling shell from this line on. SHELL is bash, zsh, dash or fish, and is "
          "detected if left out.\nIf that cannot be done, the shell exits 125.",
      .flags = {{"quiet", "", "Print no denial lines"},
                {"only-agents", "", "Do nothing unless a coding agent has started the shell"},
                {"report", "FILE", "When the shell ends, write the result and the denials there, as JSON", any_file()}},
      .operands = one_of({"bash", "zsh", "dash", "fish"}),
      .takes_policy = true};
}

// There is no --report, since no one report could hold many shells.
Usage launch_usage() {
  return {.name = "launch",
          .summary = "Run an agent unconfined, and confine every shell that it starts",
          .synopsis = "sbx-shell launch [OPTIONS] -- AGENT [ARG...]",
          .description =
              "Run an agent unconfined, with its keys and its network, and confine every shell that it\n"
              "starts. The workspace and the policy are fixed now, and only a person's grant changes\n"
              "them. A limit holds for each shell.",
          .flags = {{"quiet", "", "Print no denial lines"}},
          .operands = any_command(),
          .takes_policy = true};
}

Usage shell_usage() {
  return {.name = "sbx-shell",
          .synopsis = "eval \"$(sbx-shell init [SHELL] [OPTIONS])\"\nsbx-shell launch [OPTIONS] -- AGENT [ARG...]",
          .description = "Confine a shell, with its builtins, its redirections and all that it starts.",
          .subcommands = {init_usage(), launch_usage()},
          .epilogue = "Both take the options of `sbx run`, and have --help."};
}

Options parse_hook_options(const Strings& words) {
  std::optional<Options> options = words.empty() ? Options() : parse_options(init_usage(), words);
  if (!options) throw Failure("--help confines nothing");
  return std::move(*options);
}

Strings option_words(const Options& options) {
  Strings words = options.policy_flags;
  if (options.has("quiet")) words.emplace_back("--quiet");
  if (options.has("report")) words.push_back("--report=" + options.value("report"));
  return words;
}

std::string fingerprint(const Options& options) {
  return std::to_string(std::hash<std::string>()(wire::encode(option_words(options))));
}

Policy load_hook_policy(const Strings& policy_flags, const Environment& environment, const Policy* outer,
                        PolicySource* kept) {
  Policy policy = load_policy(policy_flags, environment, outer, kept);
  if (policy.approval.ask == Ask::on_failure) {
    throw Failure("the approval policy on-failure cannot hold in a hooked shell, which is never run twice",
                  "use --ask on-request, and `sbx escalate` for a command that was denied");
  }
  if (!policy.process.background) policy.process.background = Background::keep;
  return policy;
}

}  // namespace sbx::shell
