#include <algorithm>
#include <set>

#include "base/path.h"
#include "profile/project/restrictions.h"
#include "rules/file_tree.h"
#include "rules/strictness.h"

// Access changes only at a path that a rule names, so the lesser of two policies is settled rule by rule.
namespace sbx {
namespace {

class Bounding {
 public:
  Bounding(const FilePolicy& asked, const FilePolicy& bound, const Places& places)
      : asked_(asked), bound_(bound), asked_tree_(asked), bound_tree_(bound), places_(places), disk_(places.state) {}

  std::vector<FileRule> finish() && {
    for (const FileRule& rule : asked_.rules) add_asked(rule);
    for (const FileRule* rule : bound_tree_.leading_rules()) add_bounding(*rule);
    std::set<std::string_view> pinned;
    for (const FileRule& rule : asked_.rules) {
      if (rule.effect == Effect::pin) pinned.insert(rule.path);
    }
    // Patterns, and what keeps the bound's paths leading where they do.
    std::ranges::copy_if(bound_.rules, std::back_inserter(rules_), [&](const FileRule& rule) {
      if (rule.effect == Effect::pin) return !pinned.contains(rule.path);
      if (rule.effect == Effect::protect) return rule.kind == PathKind::plain && !rule.is_default();
      return rule.effect == Effect::none && !rule.pattern.empty();
    });
    return std::move(rules_);
  }

 private:
  void add_asked(FileRule rule) {
    if (is_grant(rule.effect) && rule.path != places_.private_tmp) {
      const PathMatch limit = bound_tree_.match(rule.path, disk_);
      if (rule.effect == Effect::write && rule.kind == PathKind::plain && limit.effect() != Effect::write) {
        rules_.push_back({.path = rule.path,
                          .effect = Effect::pin,
                          .origin = "a narrowed grant",
                          .source = RuleSource::narrowed_grant});
      }
      if (limit.effect() == Effect::none) return;
      if (is_stricter(limit.effect(), rule.effect)) {
        rule.effect = Effect::read;
        if (rule.kind != PathKind::device) rule.kind = PathKind::plain;
        rule.origin = limit.access->origin;
        rule.source = limit.access->source;
      }
    }
    rules_.push_back(std::move(rule));
  }

  void add_bounding(FileRule rule) {
    const PathMatch asked = asked_tree_.match(rule.path, disk_);
    if (asked.effect() == Effect::none) return;
    if (is_grant(rule.effect)) {
      if (asked.access->path == rule.path || bound_tree_.match(rule.path, disk_).effect() != rule.effect) return;
      const Effect inherited = stricter_of(asked.effect(), bound_tree_.match(parent_path(rule.path), disk_).effect());
      rule.effect = stricter_of(rule.effect, asked.effect());
      if (rule.effect == inherited) return;
      // Where nothing is protected, or what may be changed in /dev/shm, is never the bound's to say.
      rule.kind = rule.effect == Effect::write ? asked.access->kind : PathKind::plain;
      if (rule.kind == PathKind::shared_memory || asked.is(PathKind::device)) return;
    }
    rules_.push_back(std::move(rule));
  }

  const FilePolicy& asked_;
  const FilePolicy& bound_;
  const FileTree asked_tree_, bound_tree_;
  const Places& places_;
  const PathDisk disk_;
  std::vector<FileRule> rules_;
};

}  // namespace

void bound_access(FilePolicy& files, const FilePolicy& bound, const Places& places) {
  std::vector<FileRule> rules = Bounding(files, bound, places).finish();
  files.rules = std::move(rules);
}

}  // namespace sbx
