#include "migrate/claude.h"

#include "base/path.h"
#include "migrate/globs.h"
#include "migrate/srt_sandbox.h"
#include "profile/language/values.h"

namespace sbx {
namespace {

// These concern the agent's own tools and prompts, or only loosen.
constexpr std::string_view harmless_permission_keys =
    "additionalDirectories disableBypassPermissionsMode disableAutoMode blockWritesOutsideWorkingDirectories "
    "blockFileToolReadsOutsideWorkingDirectories blockReadsExemptPaths workingDirectoriesAsGiven "
    "workingDirectoriesExclude webFetchAllowRulesSkipAsk";

// Claude Code does not read these at the top of the file, but whoever put one there meant it to restrict.
constexpr std::string_view misplaced_keys = "filesystem network credentials deny blockReadsOutsideWorkingDirectories";

// What Claude Code's sandbox keeps unwritable in a project, whatever is granted.
constexpr std::string_view protected_in_dot_claude =
    "workflows scheduled_tasks.json launch.json loop.md output-styles routines";

// Its `credentials.preset = "standard"`, which is the default.
constexpr std::string_view credential_stores =
    "~/.ssh ~/.aws ~/.config/gcloud ~/.azure ~/.okta ~/.vault-token ~/.terraform.d/credentials.tfrc.json ~/.gnupg";

// What blockReadsOutsideWorkingDirectories closes to commands, and what it opens again.
constexpr std::string_view user_file_roots = "~ /home /root /Users /Volumes /mnt /media /run/media /srv";
constexpr std::string_view open_under_block =
    ":workspace ~/.gitconfig ~/.config/git/config ~/.config/git/ignore ~/.config/git/attributes";

// A shell runs these with no exec, where sbx checks its rules.
constexpr std::string_view shell_builtins =
    ". alias builtin cd command declare echo eval exec export history kill printf pwd read set source test trap ulimit "
    "umask unset";

Strings roots_of(const SettingsSource& source) {
  switch (source.scope) {
    case Scope::project: return {":workspace"};
    case Scope::user: return {source.claude_folder};
    case Scope::managed: return {":workspace", std::string(managed_claude_folder)};
    case Scope::unknown: break;
  }
  return {":workspace", source.claude_folder};
}

// A rule's own escapes, which come off before what is inside is read as a pattern.
std::string unescaped(std::string_view inner) {
  std::string text;
  for (size_t at = 0; at < inner.size(); ++at) {
    if (inner[at] == '\\' && at + 1 < inner.size() && contains("()\\"sv, inner[at + 1])) ++at;
    text += inner[at];
  }
  return text;
}

class ClaudeImport {
 public:
  ClaudeImport(const Node& document, const std::string& name, const SettingsSource& source)
      : document_(document),
        source_(source),
        blocks_reads_(blocks_reads(document)),
        out_("Claude Code", name),
        sandbox_(out_, source,
                 {.is_claude = true,
                  .is_trusted = source.is_trusted(),
                  .ignores_grants = blocks_reads_ && !source.is_trusted(),
                  .roots = roots_of(source)}) {}

  Imported run() && {
    if (source_.scope == Scope::unknown) {
      out_.note({.key = "scope", .origin = document_.origin},
                "it is not known whose settings these are, so only what holds for a project's and a user's alike is "
                "granted; say which with --scope");
    }
    Table top(document_);
    if (const Node* permissions = top.find("permissions")) read_permissions(*permissions);
    if (const Node* sandbox = top.find("sandbox")) read_sandbox(*sandbox);
    if (const Node* lock = top.find("allowManagedPermissionRulesOnly"); is_true(lock)) out_.widen_to_flags(*lock);
    for (const std::string_view key : split(misplaced_keys, ' ')) {
      if (const Node* misplaced = top.find(key)) out_.flag_unknown(*misplaced);
    }
    out_.skip_unasked(top);
    if (sandbox_.has_file_rules()) add_implied_paths();
    sandbox_.finish();
    return std::move(out_).finish();
  }

 private:
  static bool blocks_reads(const Node& document) {
    const Node* permissions = Table(document).find("permissions");
    return permissions != nullptr && is_true(Table(*permissions).find("blockReadsOutsideWorkingDirectories"));
  }

  void read_sandbox(const Node& block) {
    Table table(block);
    if (const Node* enabled = table.find("enabled"); enabled != nullptr && !enabled->as_boolean()) {
      out_.skip(*enabled, "the profile is the sandbox as it would be if it were on");
    }
    if (const Node* escapes = table.find("allowUnsandboxedCommands"); escapes != nullptr && !escapes->as_boolean()) {
      sandbox_.never_ask();
    }
    if (const Node* excluded = table.find("excludedCommands")) {
      out_.skip(*excluded, "no command skips sbx; `sbx escalate` asks to run one outside");
    }
    sandbox_.read(table);
  }

  // What Claude Code grants and denies with no setting that names it.
  void add_implied_paths() {
    SrtPaths& paths = sandbox_.paths;
    paths.allow_write({.key = "the workspace", .origin = document_.origin}, ":workspace");
    for (const std::string_view name : split(protected_in_dot_claude, ' ')) {
      paths.protect_whatever_is_granted(child_path(":workspace/.claude", name));
    }
    paths.protect_whatever_is_granted(std::string(default_claude_folder));
    paths.protect_whatever_is_granted(source_.claude_folder);
    paths.protect_whatever_is_granted("~/.claude.json");

    if (blocks_reads_) {
      for (const std::string_view path : split(open_under_block, ' ')) {
        if (!paths.is_hidden(std::string(path))) paths.allow_read({}, std::string(path));
      }
      for (const std::string_view root : split(user_file_roots, ' ')) {
        paths.hide(std::string(root), SrtPaths::Denial::reopenable);
      }
    }
    if (!sandbox_.hides_credential_stores()) return;
    const auto denial = source_.is_trusted() ? SrtPaths::Denial::reopenable : SrtPaths::Denial::firm;
    for (const std::string_view store : split(credential_stores, ' '))
      paths.hide_credential(std::string(store), denial);
    paths.hide_credential(source_.claude_folder + "/.credentials.json", denial);
  }

  void read_permissions(const Node& permissions) {
    Table table(permissions);
    for (const Node& item : table.list("allow")) read_rule(item, Ruling::allow);
    for (const Node& item : table.list("ask")) read_rule(item, Ruling::ask);
    for (const Node& item : table.list("deny")) read_rule(item, Ruling::forbid);
    table.find("blockReadsOutsideWorkingDirectories");
    if (is_true(table.find("denyInsteadOfPrompting"))) sandbox_.never_ask();
    if (const Node* mode = table.find("defaultMode")) {
      if (mode->as_text() == "dontAsk") {
        sandbox_.never_ask();
      } else {
        out_.skip(*mode, "it is for the agent's own tools and prompts");
      }
    }
    out_.flag_unasked(table, harmless_permission_keys);
  }

  // `Tool` or `Tool(what)`. In a rule that restricts, the tool's name may have a `*`.
  void read_rule(const Node& item, Ruling ruling) {
    const std::string& text = item.as_text();
    const size_t open = text.find('(');
    const std::string tool = text.substr(0, open);
    const bool is_whole = open == std::string::npos || text.ends_with(')');
    const std::string inner =
        open != std::string::npos && is_whole ? unescaped(text.substr(open + 1, text.size() - open - 2)) : "";
    const bool is_domain = tool == "WebFetch" && inner.starts_with("domain:");
    const bool denies_path = ruling == Ruling::forbid && !inner.empty();
    if (ruling != Ruling::allow && (!is_whole || contains(tool, ' '))) {
      out_.widen(item, "not carried over: sbx cannot read this rule");
    } else if (is_domain && ruling == Ruling::allow) {
      sandbox_.allow_domain(item, inner.substr(inner.find(':') + 1));
    } else if (is_domain && ruling == Ruling::forbid) {
      out_.deny_domain(item, inner.substr(inner.find(':') + 1));
    } else if (ruling != Ruling::allow && matches_wildcard(tool, "Bash")) {
      restrict_command(item, inner, ruling);
    } else if (denies_path && tool == "Read") {
      for (const std::string& path : denied_paths(item, inner)) sandbox_.paths.hide(path, SrtPaths::Denial::reopenable);
    } else if (denies_path && (tool == "Edit" || tool == "Write")) {
      for (const std::string& path : denied_paths(item, inner)) sandbox_.protect(path);
    } else {
      out_.skip(item, "it is for the agent's own tools and prompts");
    }
  }

  // As in .gitignore, but //x is absolute and /x starts where the file's relative sandbox paths do.
  Strings denied_paths(const Node& item, const std::string& glob) {
    if (glob.starts_with('!')) {
      out_.skip(item, "a denial cannot have an exception");
      return {};
    }
    if (glob.starts_with("//")) return sandbox_.restricted(item, glob.substr(1), {":workspace"});
    if (glob.starts_with('/')) return sandbox_.restricted(item, '.' + glob, roots_of(source_));
    const std::string plain = without_tail(glob);
    const bool is_anchored = contains(plain, '/') || contains(std::array{"~"sv, "."sv, ".."sv, "$HOME"sv}, plain);
    return sandbox_.restricted(item, is_anchored ? glob : "**/" + glob, {":workspace"});
  }

  void restrict_command(const Node& item, std::string_view text, Ruling ruling) {
    if (text.ends_with(":*") || text.ends_with(" *")) text.remove_suffix(2);
    CommandRule rule{.ruling = ruling};
    for (const std::string_view word : split(text, ' ')) {
      rule.prefix.push_back({std::string(rule.prefix.empty() ? base_name(word) : word)});
    }
    const std::string program = rule.prefix.empty() ? "" : rule.prefix.front().front();
    if (program.empty() || program.find_first_of("=:") != std::string::npos ||
        text.find_first_of("*'\"\\$|&;<>()`") != std::string_view::npos) {
      return out_.widen(item, "an sbx rule matches whole leading words only, so this one is lost");
    }
    if (contains(split(shell_builtins, ' '), program)) {
      out_.widen(item, "an sbx rule does not see a shell's own commands");
    } else if (text.find(" ~") != std::string_view::npos) {
      out_.widen(item, "an sbx rule sees the words after the shell has expanded ~");
    }
    out_.profile.add_rule(rule);
  }

  const Node& document_;
  const SettingsSource& source_;
  bool blocks_reads_;
  Translation out_;
  SrtSandbox sandbox_;
};

}  // namespace

Imported import_claude(const Node& document, const std::string& name, const SettingsSource& source) {
  return ClaudeImport(document, name, source).run();
}

}  // namespace sbx
