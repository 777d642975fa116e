#pragma once

#include "profile/options.h"

namespace sbx::cli {

// sbx, with a row for each subcommand.
Usage sbx_usage();

constexpr std::string_view import_synopsis = "sbx import [--permissions NAME] [--scope SCOPE] codex|srt FILE";

// What `sbx agent WORD` would hold. Nothing is made on disk.
Policy preview_agent_policy(const std::string& word, const Strings& policy_flags, const Environment& environment,
                            PolicySource& kept);

// Each returns the exit status. A thrown Failure gives status 125.
int run_agent(const Options& options);
int run(const Options& options);
int history(const Options& options);
int diff(const Options& options);
int undo(const Options& options);
int explain(const Options& options);
int why(const Options& options);
int doctor(const Options& options);
int status(const Options& options);
int init_project(const Options& options);
int trust(const Options& options);
int check_command(const Options& options);
int learn(const Options& options);
int escalate(const Options& options);
int approve(const Options& options);
int allow(const Options& options);
int list_sandboxes(const Options& options);
int show_log(const Options& options);
int import_settings(const Options& options);

}  // namespace sbx::cli
