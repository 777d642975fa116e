#include "monitor/report_file.h"

#include "base/files.h"
#include "profile/assemble.h"
#include "rules/resolver.h"

namespace sbx {

Fd open_report(const std::string& path, const Policy& policy) {
  if (path.empty()) return {};
  const Resolution place = Resolver().resolve(read_link(AT_FDCWD, "/proc/self/cwd").value_or("/"), path);
  refuse_writable_links(place.links, policy, "the report");
  Result<Fd> file =
      open_at(AT_FDCWD, place.path, O_WRONLY | O_CREAT | (place.per_process ? O_APPEND : O_TRUNC | O_NOFOLLOW), 0666);
  if (!file) throw Failure("cannot open the report " + shell_quote(path) + ": " + error_text(file.error().code));
  return std::move(*file);
}

void protect_report(int file, Policy& policy) {
  const Result<std::string> path = read_link(AT_FDCWD, descriptor_path(file));
  if (!path || !S_ISREG(stat_at(file).value_or({}).st_mode)) return;
  const FileRule rule{.path = *path, .effect = Effect::protect, .kind = PathKind::own, .origin = "--report"};
  policy.files.rules.push_back(rule);
  if (policy.agent) policy.agent->files.rules.push_back(rule);
}

void write_report(int file, const Outcome& outcome) {
  // With no file rules, the command may have written to it by name.
  if ((::fcntl(file, F_GETFL) & O_APPEND) == 0) std::ignore = ::ftruncate(file, 0);
  const Status written = write_all(file, report_json(outcome));
  if (!written) throw Failure("cannot write the report: " + error_text(written.error().code));
}

}  // namespace sbx
