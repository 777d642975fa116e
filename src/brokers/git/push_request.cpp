#include "brokers/git/push_request.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/failure.h"
#include "brokers/git/packets.h"
#include "rules/git/push_patterns.h"

namespace sbx::git {
namespace {

constexpr size_t largest_list = 1 << 20;
constexpr std::string_view shallow_prefix = "shallow ";
constexpr auto known_capabilities =
    std::to_array<std::string_view>({"report-status", "report-status-v2", "side-band-64k", "quiet", "atomic",
                                     "ofs-delta", "push-options", "object-format=sha1", "object-format=sha256"});

bool is_null_id(std::string_view id) { return id.find_first_not_of('0') == std::string_view::npos; }

Update read_update(std::string_view line) {
  const std::vector<std::string_view> words = split(line, ' ');
  if (line == "push-cert") throw Failure("sbx signs no push, and passes none on that is signed");
  if (words.size() != 3 || !is_object_id(words[0]) || !is_object_id(words[1]) || words[0].size() != words[1].size()) {
    throw Failure("the push has a line that is no reference update");
  }
  if (!is_reference_name(words[2])) throw Failure("the push names something that is no reference");
  return {std::string(words[0]), std::string(words[1]), std::string(words[2])};
}

void add_line(std::string_view line, PushRequest& request) {
  if (request.updates.empty() && line.starts_with(shallow_prefix) && is_object_id(line.substr(shallow_prefix.size()))) {
    request.shallow.emplace_back(line.substr(shallow_prefix.size()));
    return;
  }
  if (const size_t end = line.find('\0'); request.updates.empty() && end != std::string_view::npos) {
    for (const std::string_view word : split(line.substr(end + 1), ' ')) {
      if (contains(known_capabilities, word) && !contains(request.capabilities, word))
        request.capabilities.emplace_back(word);
    }
    line = line.substr(0, end);
  }
  request.updates.push_back(read_update(line));
}

}  // namespace

bool Update::creates() const { return is_null_id(old_id); }
bool Update::deletes() const { return is_null_id(new_id); }

bool PushRequest::has_pack() const { return !std::ranges::all_of(updates, &Update::deletes); }

std::string PushRequest::text() const {
  std::string text;
  for (const std::string& id : shallow) text += packet(std::string(shallow_prefix) + id + '\n');
  for (const Update& update : updates) {
    const std::string tail = &update == &updates.front() ? std::string{'\0', ' '} + join(capabilities, " ") : "";
    text += packet(update.old_id + ' ' + update.new_id + ' ' + update.reference + tail);
  }
  text += flush_packet;
  if (!contains(capabilities, "push-options")) return text;
  for (const std::string& option : options) text += packet(option);
  return text += flush_packet;
}

std::string PushRequest::refusal(const Strings& reasons) const {
  std::string report = packet("unpack ok\n");
  for (size_t index = 0; index < updates.size(); ++index) {
    report += packet("ng " + updates[index].reference + ' ' + reasons.at(index) + '\n');
  }
  report += flush_packet;
  if (!contains(capabilities, "side-band-64k")) return report;
  std::string in_band;
  for (size_t at = 0; at < report.size(); at += largest_payload - 1) {
    in_band += packet('\1' + report.substr(at, largest_payload - 1));
  }
  return in_band += flush_packet;
}

PushRequest read_push_request(const Stream& client) {
  PushRequest request;
  for (const std::string& line : read_section(client, largest_list)) add_line(line, request);
  std::set<std::string_view> references;
  for (const Update& update : request.updates) {
    if (!references.insert(update.reference).second) throw Failure("the push updates one reference twice");
  }
  if (contains(request.capabilities, "push-options")) request.options = read_section(client, largest_payload);
  for (const std::string& option : request.options) {
    // A refusal proposes the option as a pattern, which must not match more.
    if (option.empty() || contains(option, '*') || printable(option) != option) {
      throw Failure("a push option is empty, or has a control character or a '*'");
    }
  }
  return request;
}

}  // namespace sbx::git
