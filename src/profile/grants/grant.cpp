#include "profile/grants/grant.h"

#include <algorithm>
#include <array>

#include "profile/language/flag_keys.h"
#include "profile/options.h"
#include "rules/strictness.h"

namespace sbx {
namespace {

constexpr auto grant_names = std::to_array<Word<UserGrant::Kind>>({
    {"read", UserGrant::Kind::read},
    {"write", UserGrant::Kind::write},
    {"unprotect", UserGrant::Kind::unprotect},
    {"git", UserGrant::Kind::git},
    {"net", UserGrant::Kind::net},
    {"loopback", UserGrant::Kind::loopback},
    {"allow-domain", UserGrant::Kind::allow_domain},
    {"allow-port", UserGrant::Kind::allow_port},
    {"listen-port", UserGrant::Kind::listen_port},
    {"allow-socket", UserGrant::Kind::allow_socket},
    {"git-sign", UserGrant::Kind::git_sign},
    {"git-fetch", UserGrant::Kind::git_fetch},
    {"git-push", UserGrant::Kind::git_push},
    {"env", UserGrant::Kind::env},
    {"allow", UserGrant::Kind::feature},
});

const Word<UserGrant::Kind>* find_grant_name(std::string_view name) {
  const auto* found = std::ranges::find(grant_names, name, &Word<UserGrant::Kind>::text);
  return found == grant_names.end() ? nullptr : found;
}

std::string flag_name(UserGrant::Kind kind) {
  const auto* found = std::ranges::find(grant_names, kind, &Word<UserGrant::Kind>::value);
  if (found == grant_names.end()) throw Failure("a grant is of no known kind");
  return std::string(found->text);
}

// NOLINTNEXTLINE(misc-no-recursion): a flag is three nodes deep
void set_origin(Node& node, const std::string& origin) {
  node.origin = origin;
  for (Node& item : node.items) set_origin(item, origin);
}

Layer layer_of(const UserGrant& grant) {
  const std::string name = flag_name(grant.kind);
  const std::string origin = (grant.source == UserGrant::Source::saved ? "saved --" : "granted --") + name;
  Layer layer;
  if (grant.kind == UserGrant::Kind::feature) {
    const Node word{.type = Node::Type::text, .key = name, .text = grant.value, .origin = origin};
    layer.process.features = {{read_word<Feature>(word), origin}};
    return layer;
  }
  Node document = flag_as_profile(name, grant.value).value_or(Node{});
  set_origin(document, origin);
  read_layer(document, {}, layer);
  return layer;
}

void refuse_narrowing(const UserGrant& grant) {
  const Layer layer = layer_of(grant);
  if (value_or(layer.files.git, GitMode::write) == GitMode::read_only ||
      value_or(layer.network.loopback, Loopback::host) == Loopback::off) {
    throw Failure(shell_line(grant.words()) + " grants nothing", "to take a grant back, give it again with --revoke");
  }
  if (!layer.environment.set.empty()) {
    throw Failure("a grant can pass a variable on, but cannot set it", "set it in a profile, under [env]");
  }
}

}  // namespace

bool UserGrant::has_path() const {
  return flag_takes_path(flag_name(kind)) && !(kind == Kind::allow_socket && value.starts_with('@'));
}

Strings UserGrant::words() const {
  const std::string flag = "--" + flag_name(kind);
  if (value.starts_with('-')) return {flag + '=' + value};
  return value.empty() ? Strings{flag} : Strings{flag, value};
}

FlagGroup grant_flags() {
  FlagGroup grants{"Grants"};
  for (const FlagGroup& group : policy_groups()) {
    std::ranges::copy_if(group.flags, std::back_inserter(grants.flags),
                         [](const Flag& flag) { return find_grant_name(flag.name) != nullptr; });
  }
  // These can also narrow a policy, or set a variable, which a grant cannot.
  for (Flag& flag : grants.flags) {
    if (flag.name == "read") flag.help = "Allow reading";
    if (flag.name == "git")
      flag = {"git", "MODE", "Let more change in .git: commit or write", one_of({"commit", "write"})};
    if (flag.name == "loopback") flag = {"loopback", "MODE", "private or host", one_of({"private", "host"})};
    if (flag.name == "env") flag = {"env", "NAME", "Pass a variable on"};
  }
  return grants;
}

Grants read_grants(const Strings& flags) {
  Grants grants;
  for (const GivenFlag& given : named_policy_flags(flags)) {
    const Word<UserGrant::Kind>* name = find_grant_name(given.name);
    if (name == nullptr) throw Failure("--" + given.name + " is no grant, so it can only be given at the start");
    refuse_narrowing(grants.emplace_back(UserGrant{name->value, given.value}));
  }
  return grants;
}

bool are_grants(const Strings& flags) {
  try {
    return !read_grants(flags).empty();
  } catch (const Failure&) {
    return false;
  }
}

Strings flags_of(const Grants& grants) {
  Strings flags;
  for (const UserGrant& grant : grants) std::ranges::move(grant.words(), std::back_inserter(flags));
  return flags;
}

void merge_grant(Layer& settings, const UserGrant& grant, int layer) {
  Layer own = layer_of(grant);
  if (own.files.git && !is_stricter(value_or(settings.files.git, GitMode::read_only), own.files.git->value)) return;
  const Setting<Loopback>& loopback = own.network.loopback;
  if (loopback && !is_stricter(value_or(settings.network.loopback, Loopback::own), loopback->value)) return;
  if (own.process.features && settings.process.features) {
    std::ranges::copy(*settings.process.features, std::back_inserter(*own.process.features));
  }
  merge_layer(settings, std::move(own), layer);
}

}  // namespace sbx
