#include "profile/grants/bounds.h"

#include <algorithm>

#include "base/path.h"
#include "rules/decide.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

// Whether the project's restrictions would leave the grant in a profile. They keep paths apart, for the file rules.
bool survives_tightening(const UserGrant& grant, const Restrictions& project, const Environment& environment) {
  Layer asked{.network = {.loopback = Given<Loopback>{Loopback::off}}};
  merge_grant(asked, grant, 1);
  Layer left = asked;
  tighten(left, project, {}, environment);
  const auto is_kept = [](const auto& before, const auto& after) {
    return !before || (after && after->value == before->value);
  };
  const auto has_all = [](const auto& before, const auto& after) { return after.size() >= before.size(); };
  const auto has_values = [](const auto& before, const auto& after) {
    return std::ranges::all_of(before, [&](const auto& one) { return contains(values_of(after), one.value); });
  };
  const Layer::Network& network = asked.network;
  const Settings<Feature> none;
  return is_kept(asked.files.git, left.files.git) && has_all(asked.files.lifted, left.files.lifted) &&
         is_kept(network.enabled, left.network.enabled) && is_kept(network.loopback, left.network.loopback) &&
         has_values(network.allow_domains, left.network.allow_domains) &&
         has_all(network.allow_ports, left.network.allow_ports) &&
         has_all(network.listen_ports, left.network.listen_ports) &&
         has_all(network.allow_sockets, left.network.allow_sockets) && is_kept(asked.git.sign, left.git.sign) &&
         is_kept(asked.git.fetch, left.git.fetch) && has_all(asked.git.push, left.git.push) &&
         has_values(asked.environment.pass, left.environment.pass) &&
         has_all(asked.process.features.value_or(none), left.process.features.value_or(none));
}

bool opens_files(const UserGrant& grant) {
  return grant.kind == UserGrant::Kind::read || grant.kind == UserGrant::Kind::write;
}

// A link that has appeared on the way would have the grant open something that nobody approved.
std::string path_objection(const UserGrant& grant) {
  if (!grant.has_path()) return {};
  const std::string way =
      grant.kind == UserGrant::Kind::unprotect ? std::string(parent_path(grant.value)) : grant.value;
  const Resolution place = Resolver().resolve(way);
  if (!place.links.empty()) return shell_quote(place.links.front()) + " is a link";
  if (place.path != way || contains(way, '*')) return "a grant needs a plain absolute path";
  return grant.kind == UserGrant::Kind::read && !place.exists() ? "it does not exist" : "";
}

class GrantBounds {
 public:
  GrantBounds(const PolicySource& source, const BuildContext& context)
      : source_(source), context_(context), bounded_(source), disk_(context.places.state) {
    const std::string& workspace = source.workspace.path;
    if (source.chain_is_projects) {
      bounded_.restrictions.push_back(restrictions_of(source.chain, workspace, workspace, Text::current));
    }
  }

  BuiltPolicy finish(const Grants& grants) && {
    built_.grants = grants;
    sift(path_objection);
    sift([&](const UserGrant& grant) { return project_objection(grant); });
    try {
      built_.policy = build(bounded_, built_.grants);
    } catch (const Failure&) {
      build(bounded_, {});  // throws if no grant is to blame
      sift([&](const UserGrant& grant) { return ceiling_objection(grant); });
      built_.policy = build(bounded_, built_.grants);
    }
    const size_t tried = built_.grants.size();
    sift_by_file_rules();
    const Grants needed = without_needless_reads();
    if (needed.size() != tried || source_.chain_is_projects) built_.policy = build(source_, needed);
    return std::move(built_);
  }

 private:
  Policy build(PolicySource source, const Grants& grants) {
    source.grants = grants;
    built_.notices.clear();
    return build_policy(std::move(source), context_, built_.notices);
  }

  // An objection is empty for a grant that stays.
  void sift(const std::function<std::string(const UserGrant&)>& objection) {
    std::erase_if(built_.grants, [&](const UserGrant& grant) {
      std::string reason = objection(grant);
      if (reason.empty()) return false;
      built_.refused.push_back({grant, std::move(reason)});
      return true;
    });
  }

  [[nodiscard]] bool is_masked_by(const Restrictions& project, const std::string& path) const {
    if (project.layer.files.masks.empty()) return false;
    Places places = context_.places;
    const FilePolicy masks = expand_file_rules(
        {.workspace = source_.workspace.path, .paths = project.layer.files.masks}, context_.environment, places);
    const FileTree tree(masks);
    const PathMatch match = tree.match(path, disk_);
    return match.is_denied() && match.is(PathKind::plain);
  }

  [[nodiscard]] std::string project_objection(const UserGrant& grant) const {
    for (const Restrictions& project : bounded_.restrictions) {
      if (!survives_tightening(grant, project, context_.environment) ||
          (opens_files(grant) && is_masked_by(project, grant.value))) {
        return "the project's .sbx/profile.toml does not allow it";
      }
    }
    return {};
  }

  std::string ceiling_objection(const UserGrant& grant) {
    try {
      build(bounded_, {grant});
      return {};
    } catch (const Failure& failure) {
      return failure.what();
    }
  }

  void sift_by_file_rules() {
    const FilePolicy& files = built_.policy.files;
    if (files.unrestricted) return;
    FilePolicy by_flags;
    std::ranges::copy_if(files.rules, std::back_inserter(by_flags.rules), [](const FileRule& rule) {
      return rule.source == RuleSource::flag && rule.effect == Effect::none;
    });
    const FileTree denied(by_flags);
    const FileTree tree(files);
    sift([&](const UserGrant& grant) -> std::string {
      if (!opens_files(grant) && grant.kind != UserGrant::Kind::unprotect) return {};
      const PathMatch denial = denied.match(grant.value, disk_);
      if (denial.access != nullptr) return name_rule(Verdict::hidden, denial);
      const bool reads = grant.kind == UserGrant::Kind::read;
      const PathMatch match = tree.match(grant.value, disk_, reads ? Operation::read : Operation::write);
      if (!reads && match.protection != nullptr) return name_rule(Verdict::is_protected, match);
      if (grant.kind == UserGrant::Kind::unprotect) return {};
      if (match.effect() == Effect::none) return name_rule(Verdict::hidden, match);
      return !reads && match.effect() == Effect::read ? name_rule(Verdict::read_only, match) : "";
    });
  }

  // The deepest rule wins, so a grant to read would make read-only what is writable without it.
  [[nodiscard]] Grants without_needless_reads() const {
    const auto reads = [](const UserGrant& grant) { return grant.kind == UserGrant::Kind::read; };
    Grants needed = built_.grants;
    if (std::ranges::none_of(needed, reads)) return needed;
    FilePolicy others = built_.policy.files;
    const int saved = source_.layer_of(UserGrant::Source::saved);
    const int live = source_.layer_of(UserGrant::Source::live);
    std::erase_if(others.rules, [&](const FileRule& rule) {
      return rule.effect == Effect::read && (rule.layer == saved || rule.layer == live) &&
             contains(needed, UserGrant{UserGrant::Kind::read, rule.path});
    });
    const FileTree tree(others);
    std::erase_if(needed, [&](const UserGrant& grant) {
      return reads(grant) && (others.unrestricted || tree.match(grant.value, disk_).effect() == Effect::write);
    });
    return needed;
  }

  const PolicySource& source_;
  const BuildContext& context_;
  PolicySource bounded_;  // by a trusted project profile too
  const PathDisk disk_;
  BuiltPolicy built_;
};

}  // namespace

BuiltPolicy build_with_grants(const PolicySource& source, const Grants& grants, const BuildContext& context) {
  return GrantBounds(source, context).finish(grants);
}

}  // namespace sbx
