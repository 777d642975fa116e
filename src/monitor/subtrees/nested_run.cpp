#include "monitor/subtrees/nested_run.h"

#include <algorithm>

#include "base/files.h"
#include "base/query.h"
#include "monitor/monitor.h"
#include "profile/environment_filter.h"
#include "rules/nesting.h"
#include "shim/execute.h"
#include "shim/ruleset.h"

namespace sbx {
namespace {

[[noreturn]] void cannot_narrow(const std::string& reason) {
  throw Failure("cannot enforce a narrower policy inside this sandbox: " + reason,
                "give the narrower policy to the outer sbx");
}

bool has_limits(const ProcessPolicy& limits) {
  return limits.timeout_ms || limits.max_output || limits.max_lines || limits.background;
}

Supervision enclosing_supervision() {
  const Fd encoded(check(query_sandbox(Query::supervision), "ask the enclosing sandbox"));
  return wire::decode<Supervision>(read_all(encoded.get(), Channel::largest_body).value_or({}));
}

// These ask for something, and do not take anything away.
void require_from_enclosing(const Policy& outer, const Policy& inner) {
  if (const CommandRule* rule = rule_that_asks_more(outer, inner)) {
    cannot_narrow("only the outermost one can ask about a command, as " + rule->origin + " does");
  }
  if (inner.undo.is_demanded && (!outer.undo.enabled || outer.files.unrestricted)) {
    cannot_narrow("the profile demands undo, and the enclosing one keeps no changes");
  }
  const Backend backend = inner.mechanisms.backend;
  if (backend == Backend::namespaces && !enclosing_supervision().own_mounts())
    cannot_narrow("it can make no namespaces");
  if (backend == Backend::landlock && enclosing_supervision().landlock_files == 0) cannot_narrow("Landlock is missing");
}

Channel ask_for_subtree(const SubtreeRequest& request) {
  const std::string bytes = wire::encode(request);
  Channel owner(Fd(query_sandbox(Query::new_subtree, bytes.data(), bytes.size())));
  if (owner) return owner;
  if (errno == E2BIG) cannot_narrow("sandboxes are nested too deeply");
  if (errno == EUSERS) cannot_narrow("too many nested sandboxes are running");
  if (errno == EFBIG) cannot_narrow("the policy has too many rules");
  cannot_narrow(errno == ERANGE ? "the limit on file locks (ulimit -Hx) is too low" : error_text(errno));
}

void enter_subtree(uint64_t mark, const Fd& ruleset, Filter filter) {
  check(::prctl(query_option, Query::enter_subtree, mark, 0UL, 0UL), "enter the nested sandbox");
  const shim::Applied applied = shim::confine({.kept_capabilities = UINT32_MAX,
                                               .ruleset = ruleset.get(),
                                               .filter = {static_cast<uint16_t>(filter.size()), filter.data()}});
  if (applied.error == E2BIG) cannot_narrow("sandboxes are nested too deeply for Landlock");
  if (applied.error != 0) throw Failure(shim::describe(applied));
}

}  // namespace

NestedRun::NestedRun(Policy policy, const Policy& outer, const Environment& outside) : request_{std::move(policy)} {
  Policy& inner = request_.policy;
  require_from_enclosing(outer, inner);
  inner.undo = outer.undo;  // what is in force, for the runs inside this one
  environment_ = command_environment(inner, outside);
  const auto keep = [&](const std::string& name) {
    if (outside.contains(name)) environment_[name] = value_of(outside, name);
  };
  // These hold the enclosing proxy's stand-ins.
  for (const Secret& secret : inner.network.secrets) {
    if (std::ranges::count(outer.network.secrets, secret.variable, &Secret::variable) > 0) keep(secret.variable);
  }
  // Beside its parent, a command could read a dropped variable there, or end the process that keeps its time.
  const auto is_dropped = [&](const auto& variable) { return !environment_.contains(variable.first); };
  is_narrower_ = narrowing(outer, inner) || (inner.mechanisms.trace && !outer.mechanisms.trace) ||
                 (!inner.unconfined && (has_limits(inner.process) || std::ranges::any_of(outside, is_dropped)));
  if (!is_narrower_) return;
  if (inner.files.unrestricted) inner.files = outer.files;
  makes_private_tmp_ = inner.places.private_tmp != outer.places.private_tmp;
  plan(outer);
  // The monitor gives them to its proxy, and keeps them from the command.
  if (request_.has_own_proxy) std::ranges::for_each(masked_names(inner.network), keep);
}

void NestedRun::plan(const Policy& outer) {
  const Policy& inner = request_.policy;
  const Supervision enclosing = enclosing_supervision();
  if (outer.files.unrestricted && !inner.files.unrestricted) cannot_narrow("the enclosing one has no file rules");
  host_.landlock = {.abi = enclosing.landlock_files != 0 ? 1 : 0,
                    .handles = {.files = enclosing.landlock_files, .scopes = enclosing.landlock_scopes}};
  // Its network and its pids are shared with processes that are not its own.
  plan_ = make_subtree_plan(inner, host_, {.namespaces = enclosing.namespaces & ~(CLONE_NEWNET | CLONE_NEWPID)});
  const Traits needed = plan_.supervision.traits & ~enclosing.traits;
  relayed_ = needed & relayable_traps;
  refused_ = needed & (trait::offline | trait::no_debug);
  if (outer.process.host_ipc && !inner.process.host_ipc) refused_ |= trait::no_ipc;
  // Without Landlock a debugger could enter a wider process, and under a relay it could take the tracer's place.
  if (!plan_.has_landlock || relayed_ != 0) refused_ |= trait::no_debug;

  request_.work = plan_.supervision;
  request_.work.traits = refused_ | relayed_;
  request_.rights = client_rights(outer, inner);
  const bool uses_proxy = inner.network.proxy || !inner.network.forwards.empty();
  request_.has_own_proxy = uses_proxy && (narrows_proxy(outer.network, inner.network) || !request_.rights.may_ask);
}

bool NestedRun::needs_monitor() const {
  const Policy& inner = request_.policy;
  const bool judges_command = inner.approval.ask == Ask::untrusted || !inner.commands.empty();
  return is_narrower_ || has_limits(inner.process) ||
         (inner.unconfined && (inner.process.max_memory || judges_command));
}

Policy NestedRun::monitor_policy() const {
  const Policy& inner = request_.policy;
  const ProcessPolicy& limits = inner.process;
  Policy policy{.profile = inner.profile,
                .unconfined = true,
                .places = {.start = inner.places.start},
                .files = {.workspace = inner.files.workspace, .home = inner.files.home, .unrestricted = true},
                .network = request_.has_own_proxy ? inner.network : NetworkPolicy{.enabled = true},
                .environment = {.inherit = Inherit::all, .pass = {"*"}},
                .process = {limits.timeout_ms, limits.max_output, limits.max_lines, {}, {}, limits.background},
                .approval = {.ask = Ask::never}};
  if (!is_narrower_ && !inner.unconfined) return policy;
  if (is_narrower_) policy.places.private_tmp = inner.places.private_tmp;
  policy.process.max_memory = limits.max_memory;
  policy.mechanisms.trace = inner.mechanisms.trace;
  if (inner.approval.ask == Ask::untrusted) {
    policy.approval = inner.approval;
    policy.commands = inner.commands;
  } else if (inner.unconfined) {  // no subtree holds its rules
    std::ranges::copy_if(inner.commands, std::back_inserter(policy.commands),
                         [](const CommandRule& rule) { return rule.ruling == Ruling::forbid; });
  }
  return policy;
}

Starter NestedRun::starter() {
  if (!is_narrower_) return {};
  return {.start = [this](Monitor& monitor, const Attempt& attempt) { return start(monitor, attempt); },
          .tmp = makes_private_tmp_ ? Scratch::Tmp::own : Scratch::Tmp::borrowed};
}

std::optional<Obstacle> NestedRun::start(Monitor& monitor, Attempt attempt) {
  std::optional<CallRelay> relay;
  if (relayed_ != 0) relay.emplace();
  Channel owner = ask_for_subtree(request_);
  const auto mark = wire::decode<uint64_t>(owner.receive().value_or(Message()).body);
  monitor.listen_to_enclosing(std::move(owner));
  attempt.before_exec = [&] {
    const Fd ruleset = shim::build_ruleset(command_ruleset(plan_, request_.policy, host_));
    Filter filter = compile_subtree_filter(refused_, relayed_);
    if (relay) relay->attach();
    enter_subtree(mark, ruleset, std::move(filter));
  };
  return start_command(monitor, attempt);
}

}  // namespace sbx
