// What a client sends to the git broker.
#include "base/files.h"
#include "brokers/git/objects.h"
#include "brokers/git/push_request.h"
#include "brokers/git/session.h"
#include "rules/git/address.h"
#include "rules/git/push_patterns.h"
#include "target.h"

namespace sbx::git {
namespace {

Stream stream_of(std::string_view bytes) { return Stream(require_memory_file(bytes)); }

template <class Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Failure&) {
    return std::nullopt;
  }
}

void fuzz_push(std::string_view input) {
  const std::optional<PushRequest> request = unless_refused([&] { return read_push_request(stream_of(input)); });
  if (!request) return;
  require(read_push_request(stream_of(request->text())) == *request, "the server reads what the broker has judged");
  for (const Update& update : request->updates) {
    const std::string pattern = push_pattern_for(update.reference);
    check_push_pattern(pattern);
    require(!pattern.starts_with('+') && !contains(pattern, '*') && push_pattern_within(pattern, {update.reference}),
            "a refusal proposes no more than that reference");
  }
}

void fuzz_address(std::string_view input) {
  const std::optional<GitAddress> address = parse_git_address(input);
  if (!address) return;
  require(!address->url().starts_with('-') && !address->host.starts_with('-'), "no address is an option");
  submodule_address(input.substr(input.size() / 2), *address);
}

}  // namespace
}  // namespace sbx::git

void sbx::fuzz(std::string_view input) {
  git::unless_refused([&] { return git::read_request(std::string(input)); });
  git::fuzz_push(input);
  git::fuzz_address(input);
  git::describe_signable(input);
  const git::Ancestry ancestry{std::string(40, 'a'), std::string(40, 'c')};
  const auto proves = [&](const std::string& id_of_each) {
    const auto hash = [&](const std::string&) { return id_of_each; };
    return git::unless_refused([&] { return git::proves_ancestry(git::stream_of(input), ancestry, {}, hash); });
  };
  proves(ancestry.descendant);
  require(proves(std::string(40, 'b')) != true, "nothing is proved without the new commit itself");
}
