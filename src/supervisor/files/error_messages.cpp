#include "supervisor/files/error_messages.h"

#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/files.h"
#include "base/processes.h"
#include "rules/complaints.h"

namespace sbx {
namespace {

constexpr size_t longest = 8192;  // of what is read from one call, and of a line
constexpr size_t most_remembered = 256;

std::string written_text(Call& call) {
  if (call.number() == SYS_write) {
    return call.bytes(call.argument(1), std::min<uint64_t>(call.argument(2), longest)).value_or({});
  }
  constexpr uint64_t most_pieces = 16;
  std::string text;
  for (uint64_t index = 0; index < std::min(call.argument(2), most_pieces); ++index) {
    const iovec piece = call.object<iovec>(call.argument(1) + index * sizeof(iovec)).value_or({});
    const size_t size = std::min(piece.iov_len, longest - text.size());
    if (size > 0) text += call.bytes(reinterpret_cast<uint64_t>(piece.iov_base), size).value_or({});
  }
  return text;
}

}  // namespace

Reply ErrorMessages::overhear(Call& call) {
  if (unfinished_.size() > most_remembered) unfinished_.clear();
  std::string& text = unfinished_[call.thread()];
  const auto kind = text.empty() ? DenialReporter::Line::whole : DenialReporter::Line::begun_earlier;
  text += written_text(call);
  const size_t end = text.rfind('\n') + 1;
  for (const std::string_view line : split(std::string_view(text).substr(0, end), '\n')) {
    read_line(call, line);
    denials_.pass_on(line, kind);
  }
  if (end == 0 && kind == DenialReporter::Line::whole) denials_.pass_on_start(text, call.thread());
  text.erase(0, end);
  if (text.empty() || text.size() > longest) unfinished_.erase(call.thread());
  return Reply::proceed(Because::nothing_rests_on_it);
}

void ErrorMessages::read_line(Call& call, std::string_view line) {
  const bool is_refusal = reports_refusal(line) && refusals_.take() >= 0;
  if (!is_refusal && (!contains(line, '/') || mentioned_.size() == most_remembered)) return;
  const std::string directory = call.files().link_text(AT_FDCWD).value_or("/");
  Strings words = possible_paths(line, !is_refusal);
  if (!is_refusal) {
    // It may be only a mention, so it counts if the command fails.
    for (const std::string& word : words) {
      if (!guard_.looks_hidden(word, directory) || !mentioned_.insert(word).second) continue;
      if (const auto denial = guard_.refused_read(word, directory)) denials_.report_likely(*denial);
      if (mentioned_.size() == most_remembered) return;
    }
    return;
  }
  const auto report = [&](const Strings& candidates) {
    bool found = false;
    for (const std::string& word : candidates) {
      std::optional<Denial> denial = guard_.refused_read(word, directory);
      if (denial) denials_.report_unless_told(std::move(*denial));
      found = found || denial.has_value();
    }
    return found;
  };
  if (report(words)) return;
  // The message may leave the path out, or spell it in a way of its own.
  const std::string arguments = read_file(AT_FDCWD, process_path(call.thread(), "cmdline"), longest).value_or({});
  words.clear();
  for (const std::string_view argument : split(arguments, '\0')) {
    words.emplace_back(argument.substr(argument.starts_with('-') ? argument.find('=') + 1 : 0));
  }
  report(words);
}

}  // namespace sbx
