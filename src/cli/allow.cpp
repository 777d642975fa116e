#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/path.h"
#include "base/query.h"
#include "cli/subcommands.h"
#include "monitor/audit/log.h"
#include "monitor/grants/control_socket.h"
#include "profile/files/path_key.h"
#include "profile/files/planted_links.h"
#include "profile/grants/regrant.h"
#include "profile/grants/saved_grants.h"

namespace sbx::cli {
namespace {

class Allowing {
 public:
  explicit Allowing(const Options& options)
      : environment_(own_environment()),
        places_(find_places(environment_)),
        workspace_(find_workspace(options.value("workspace"), places_).path),
        named_(options.value("workspace")),
        grants_(read_grants(options.policy_flags)) {}

  int add(bool saves) {
    for (UserGrant& grant : grants_) {
      if (grant.has_path()) grant.value = follow_links(grant);
    }
    if (saves) check_for_later_runs();
    const ControlReplies all = ask(ControlRequest::Action::add);
    if (all.replies.empty() && all.silent.empty() && !saves) {
      throw Failure("no sandbox is running in " + shell_quote(workspace_), "to grant it to later runs, add --save");
    }
    const bool is_taken = report(all, saves);
    const bool is_refused = std::ranges::any_of(all.replies, [](const auto& one) { return !one.refusal.empty(); });
    if (saves && is_refused) say("nothing was saved");
    if (saves && !is_refused) {
      save_grants(grants_, workspace_, places_);
      print("Saved for " + shell_quote(workspace_) + ": " + shell_line(flags_of(grants_)) + '\n');
    }
    if (is_changed_ || (saves && !is_refused)) log(saves && !is_refused ? "save" : "allow");
    return is_taken ? 0 : 1;
  }

  int revoke() {
    const Grants saved = read_saved_grants(workspace_, places_);
    const ControlReplies running = ask_sandboxes({}, workspace_, places_);
    Grants known = saved;
    for (const ControlReply& one : running.replies) std::ranges::copy(one.sandbox.grants, std::back_inserter(known));
    for (UserGrant& grant : grants_) {
      if (grant.has_path()) grant.value = as_granted(grant, known);
      if (contains(known, grant) || !running.silent.empty()) continue;
      throw Failure(shell_line(grant.words()) + " is no grant in " + shell_quote(workspace_),
                    "`sbx ps` and `sbx explain` list the grants; what a profile or a flag allows cannot be revoked");
    }
    if (std::ranges::any_of(grants_, [&](const UserGrant& grant) { return contains(saved, grant); })) {
      forget_saved_grants(grants_, workspace_, places_);
      print("No longer saved for " + shell_quote(workspace_) + ": " + shell_line(flags_of(grants_)) + '\n');
    }
    const bool is_taken = report(ask(ControlRequest::Action::revoke), true);
    log("revoke");
    return is_taken ? 0 : 1;
  }

 private:
  [[nodiscard]] std::string spelled_path(const UserGrant& grant) const {
    const PathRequest request{.key = with_tilde(grant.value),
                              .base = real_path(".", "the current directory"),
                              .effect = Effect::write,
                              .origin = grant.words().front()};
    const PathKey key = parse_key(request, workspace_, environment_, places_);
    if (!key.pattern.empty()) refuse_key(request, "a grant cannot have a wildcard");
    if (key.starts.size() != 1) refuse_key(request, "a grant names one path");
    return key.literal.empty() ? key.starts[0].directory : child_path(key.starts[0].directory, key.literal);
  }

  // A protection is lifted from a name, even if that is a link.
  [[nodiscard]] Resolution resolve(const UserGrant& grant) const {
    const std::string path = spelled_path(grant);
    if (grant.kind != UserGrant::Kind::unprotect) return Resolver().resolve(path);
    Resolution place = Resolver().resolve(parent_path(path));
    place.path = child_path(place.path, base_name(path));
    return place;
  }

  // A command may have made a link, and then asked the user for a grant on its harmless name.
  std::string follow_links(const UserGrant& grant) {
    const Resolution place = resolve(grant);
    if (passes_planted_link(place, workspace_, places_)) {
      throw Failure(shell_quote(grant.value) + " leads through a link to " + shell_quote(place.path),
                    "a sandboxed command could have made that link; if you trust it, grant its target instead");
    }
    links_.insert(links_.end(), place.links.begin(), place.links.end());
    return place.path;
  }

  // The path may have become a link since.
  [[nodiscard]] std::string as_granted(const UserGrant& grant, const Grants& known) const {
    std::string spelled = spelled_path(grant);
    return contains(known, UserGrant{grant.kind, spelled}) ? spelled : resolve(grant).path;
  }

  void check_for_later_runs() const {
    PolicySource source;
    const Strings flags = named_.empty() ? Strings() : Strings{"--workspace=" + named_};
    const Policy policy = reload_policy(flags, environment_, &source);
    refuse_writable_links(links_, policy, "a granted path");
    Grants wanted = source.grants;
    wanted.insert(wanted.end(), grants_.begin(), grants_.end());
    for (const auto& [grant, reason] : regrant(policy, source, wanted, SandboxState::starting).refused) {
      if (contains(grants_, grant)) throw Failure("cannot save " + shell_line(grant.words()) + ": " + reason);
    }
  }

  ControlReplies ask(ControlRequest::Action action) {
    is_revoking_ = action == ControlRequest::Action::revoke;
    return ask_sandboxes({action, flags_of(grants_), links_}, workspace_, places_);
  }

  // True if every sandbox has carried the request out.
  bool report(const ControlReplies& all, bool holds_for_later_runs) {
    bool is_taken = all.silent.empty();
    for (const pid_t pid : all.silent) say("the sandbox " + std::to_string(pid) + " does not answer, and is unchanged");
    for (const auto& [sandbox, refusal, remarks] : all.replies) {
      const std::string name = std::string(name_of(sandbox.kind)) + ' ' + std::to_string(sandbox.pid);
      is_taken = is_taken && refusal.empty();
      is_changed_ = is_changed_ || refusal.empty();
      if (!refusal.empty()) say(name + ": " += refusal);
      if (!refusal.empty() || (sandbox.launch != 0 && remarks.empty())) continue;
      print((is_revoking_ ? "Revoked from " : "Granted to ") + name + ": " + shell_line(flags_of(grants_)) + '\n');
      for (const std::string& remark : remarks) print("  But " + printable(remark) + ".\n");
      if (remarks.empty()) continue;
      print(sandbox.launch != 0    ? "  It holds in full from the launch's next shell.\n"
            : holds_for_later_runs ? "  It holds in full from the next run.\n"
                                   : "  With --save, it holds in full from the next run.\n");
    }
    return is_taken;
  }

  void log(std::string_view action) const {
    const Policy here{.places = places_, .files = {.workspace = workspace_}};
    const Log log(here, environment_);
    log.write(log.entry("grant", {{"action", action}, {"grants", log.clean(flags_of(grants_))}}));
  }

  const Environment environment_;
  const Places places_;
  const std::string workspace_, named_;
  Grants grants_;
  Strings links_;
  bool is_revoking_ = false, is_changed_ = false;
};

}  // namespace

int allow(const Options& options) {
  if (is_confined()) {
    throw Failure("nothing inside a sandbox can change its grants", "ask the user to run this in another terminal");
  }
  if (!options.operands.empty()) {
    throw Failure("allow takes only options, and " + shell_quote(options.operands.front()) + " is none",
                  "try sbx allow --write PATH");
  }
  if (options.policy_flags.empty()) throw Failure("no grant was given", "try sbx allow --write PATH");
  Allowing allowing(options);
  return options.has("revoke") ? allowing.revoke() : allowing.add(options.has("save"));
}

}  // namespace sbx::cli
