#include "cli/report_file.h"

#include "base/files.h"

namespace sbx {

Fd open_report(const std::string& path) {
  if (path.empty()) return {};
  const bool is_stream = path.starts_with("/dev/") || path.starts_with("/proc/self/fd/");
  Result<Fd> file = open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | (is_stream ? O_APPEND : O_TRUNC | O_NOFOLLOW), 0666);
  if (file.failed_with(ELOOP)) throw Failure("the report " + shell_quote(path) + " is a link", "name the file itself");
  if (!file) throw Failure("cannot open the report " + shell_quote(path) + ": " + error_text(file.error().code));
  return std::move(*file);
}

void write_report(int file, const Outcome& outcome) {
  // The command may have written to it by name.
  if ((::fcntl(file, F_GETFL) & O_APPEND) == 0) std::ignore = ::ftruncate(file, 0);
  const Status written = write_all(file, report_json(outcome));
  if (!written) throw Failure("cannot write the report: " + error_text(written.error().code));
}

}  // namespace sbx
