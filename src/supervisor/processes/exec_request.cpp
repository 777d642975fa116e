#include "supervisor/processes/exec_request.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <climits>

#include "supervisor/files/lookup.h"

namespace sbx {
namespace {

Result<Strings> read_arguments(Call& call, uint64_t list) {
  constexpr size_t longest_word = 128 << 10;  // the kernel's own limits
  constexpr size_t most_bytes = 6 << 20;
  Strings argv;
  for (size_t bytes = 0; list != 0; list += sizeof list) {
    const Result<uint64_t> address = call.object<uint64_t>(list);
    if (!address) return address.error();
    if (*address == 0) break;
    Result<std::string> word = call.text(*address, longest_word);
    if (!word) return word.failed_with(ENAMETOOLONG) ? Errno{E2BIG} : word.error();
    bytes += word->size() + 1 + sizeof list;
    if (bytes > most_bytes) return Errno{E2BIG};
    argv.push_back(std::move(*word));
  }
  if (argv.empty()) argv.emplace_back();
  return argv;
}

}  // namespace

Result<ExecRequest> read_exec_request(Call& call) {
  const bool is_at = call.number() == SYS_execveat;
  const int directory = is_at ? call.integer(0) : AT_FDCWD;
  const Result<std::string> given = call.text(call.argument(is_at ? 1 : 0), PATH_MAX);
  if (!given) return given.error();
  const bool is_descriptor = is_at && given->empty() && (call.integer(4) & AT_EMPTY_PATH) != 0;
  Lookup lookup(call);
  Status found = is_descriptor ? lookup.to_descriptor(directory) : lookup.to_entry(directory, *given);
  if (found && !is_descriptor) found = lookup.to_file(Follow::yes);
  if (!found) return found.error();
  const mode_t mode = lookup.entry.info.st_mode;
  if (!S_ISREG(mode) || (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0) return Errno{EACCES};
  Result<Strings> argv = read_arguments(call, call.argument(is_at ? 2 : 1));
  if (!argv) return argv.error();
  return ExecRequest{*given, lookup.entry.path, lookup.entry.info, std::move(*argv)};
}

}  // namespace sbx
