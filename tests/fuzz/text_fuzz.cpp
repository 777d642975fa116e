// Sizes, times, domains, git's files, tools' settings, and the escaping of text for people.
#include <algorithm>

#include "profile/language/values.h"
#include "profile/secrets/masking.h"
#include "profile/secrets/scrubbing.h"
#include "rules/domains.h"
#include "rules/git/config.h"
#include "rules/git/vetting.h"
#include "target.h"

void sbx::fuzz(std::string_view input) {
  require(parse_bytes(input) != 0U && parse_milliseconds(input) != 0U, "a limit is never zero");

  const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; };
  for (const std::string& shown : {printable(input), shell_quote(input)}) {
    require(std::ranges::none_of(shown, is_control) && valid_utf8(shown) == shown, "text cannot steer a terminal");
  }

  if (const std::optional<Destination> destination = parse_destination(input, 443)) {
    require(parse_destination(destination->text()) == destination, "a host has one spelling");
  }
  try {
    const std::string pattern(input);
    check_domain_pattern(pattern);
    require(domain_pattern_within(pattern, {pattern}), "a pattern lies within itself");
  } catch (const Failure&) {
  }

  const std::vector<GitSetting> settings = parse_git_config(input).settings;
  if (!vet_git_file(GitPart::config, "", input)) {
    require(std::ranges::find(settings, "core.fsmonitor", &GitSetting::key) == settings.end(), "no program gets in");
  }
  for (const GitPart part : {GitPart::head, GitPart::rebase_steps, GitPart::sequencer_options}) {
    vet_git_file(part, "", input);
  }

  using enum SettingsFormat;
  for (const SettingsFormat format : {ini, toml, yaml, json, xml, git, shell}) {
    const std::optional<std::string> clean = without_secrets(format, input);
    require(!clean || without_secrets(format, *clean) == clean, "no secret is left to take out");
    require(format != shell || !clean || *clean == input, "a start-up file is never rewritten");
  }
  for (const std::string name : {"/.env", "/a.ini", "/a.toml", "/a.yaml", "/a.json"}) {
    const MaskedFile masked = mask_secrets(name, input, {"KEY"});
    require(masked.problem.empty() || masked.text.empty(), "what cannot be masked is not shown");
  }
}
