#include "shim/ruleset.h"

#include <linux/landlock.h>

#include "base/failure.h"
#include "base/files.h"
#include "base/query.h"

namespace sbx::shim {
namespace {

void add_rule(int ruleset, int file, uint64_t rights, const std::string& name) {
  const auto add = [&](uint64_t allowed) {
    const landlock_path_beneath_attr rule{allowed, file};
    return allowed == 0 ||
           ::syscall(SYS_landlock_add_rule, ruleset, landlock::rule_path_beneath, &rule, 0, own_landlock_call) == 0;
  };
  if (add(rights) || (errno == EINVAL && add(rights & landlock::rights_on_files))) return;
  // Pipes and sockets take no rule, and need none.
  if (errno != EBADFD) check(-1, "add the Landlock rule for " + name);
}

uint64_t rights_of_stream(int stream) {
  const int flags = ::fcntl(stream, F_GETFL);
  const Result<struct stat> info = stat_at(stream);
  if (flags < 0 || (flags & O_PATH) != 0 || !info || S_ISDIR(info->st_mode)) return 0;
  const int mode = flags & O_ACCMODE;
  return (mode == O_RDONLY || mode == O_RDWR ? landlock::read_file : 0) |
         (mode == O_WRONLY || mode == O_RDWR ? landlock::write_file | landlock::truncate : 0);
}

void add_grants(int built, const Ruleset& ruleset) {
  for (const Grant& grant : ruleset.grants) {
    const Result<Fd> top =
        grant.path.empty() ? duplicate(grant.file) : open_without_links(AT_FDCWD, grant.path, O_PATH);
    if (!top) continue;
    const uint64_t rights = grant.rights & ruleset.handled.files;
    if (grant.entries.empty()) add_rule(built, top->get(), rights, grant.path);
    for (const std::string& name : grant.entries) {
      // A rule on a link itself grants nothing.
      const Result<Fd> entry = open_at(top->get(), name, O_PATH | O_NOFOLLOW);
      if (entry) add_rule(built, entry->get(), rights, name);
    }
  }
}

void add_standard_streams(int built, const landlock::Handled& handled) {
  for (int stream = 0; stream <= 2; ++stream) {
    add_rule(built, stream, rights_of_stream(stream) & handled.files, "a standard stream");
  }
}

}  // namespace

Fd build_ruleset(const Ruleset& ruleset) {
  if (ruleset.handled.files == 0) return {};
  Fd built(
      check(::syscall(SYS_landlock_create_ruleset, &ruleset.handled, sizeof ruleset.handled, 0, 0, own_landlock_call),
            "make a Landlock ruleset"));
  add_grants(built.get(), ruleset);
  add_standard_streams(built.get(), ruleset.handled);
  return built;
}

}  // namespace sbx::shim
