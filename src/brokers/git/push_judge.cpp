#include "brokers/git/push_judge.h"

#include <algorithm>

#include "base/files.h"
#include "brokers/git/objects.h"
#include "rules/git/push_patterns.h"

namespace sbx::git {
namespace {

// One thing that a push does.
struct Deed {
  std::string name;     // a branch, a reference or an option, as a pattern spells it
  std::string pattern;  // the narrowest that allows it
  std::string detail;
};

// git does the hashing, since its SHA-1 notices the known ways to make two texts collide.
bool moves_forward(const Update& update, const PushRequest& request, const Session& session, const UserSetup& user) {
  user.make_repository(update.new_id.size() == 64 ? "sha256" : "sha1");
  Pipe paths;
  Pipe ids;
  Command command =
      user.git_command({"git", "hash-object", "-t", "commit", "--literally", "--no-filters", "--stdin-paths"});
  command.input = paths.from.get();
  command.output = ids.to.get();
  const Program hasher(std::move(command));
  ids.to.reset();
  const Stream to_hasher(std::move(paths.to));
  const Stream from_hasher(std::move(ids.from), session.without_deadline());
  const auto hash = [&](const std::string& text) {
    ::unlink("commit");
    const Result<Fd> file = open_at(AT_FDCWD, "commit", O_WRONLY | O_CREAT | O_EXCL, S_IRUSR);
    if (!file || !write_all(file->get(), text)) check(-1, "write in " + session.folder());
    to_hasher.write("commit\n");
    return from_hasher.read_line().value_or("");
  };
  const Ancestry ancestry{update.old_id, update.new_id};
  return proves_ancestry(session.ask_for_commits(ancestry), ancestry, request.shallow, hash);
}

Deed deed_of(const Update& update, const PushRequest& request, const Session& session, const UserSetup& user) {
  const std::string name = push_pattern_for(update.reference);
  if (update.deletes()) return {name, '+' + name, "delete " + name + " at " + update.old_id};
  if (update.creates()) return {name, name, "create " + name + " at " + update.new_id};
  const std::string move = name + " from " + update.old_id + " to " + update.new_id;
  if (!update.reference.starts_with("refs/tags/") && moves_forward(update, request, session, user)) {
    return {name, name, "advance " + move};
  }
  return {name, '+' + name, "overwrite " + move};
}

Denial denial_of(const Deed& deed, const GitAccess& access) {
  Denial denial{.operation = "push", .target = deed.name, .notable = true};
  if (access.push_ceiling && !push_pattern_within(deed.pattern, *access.push_ceiling)) {
    denial.rule = "the requirements or a profile's own restrictions do not allow it";
    return denial;
  }
  denial.rule = deed.pattern == deed.name ? "no push pattern covers it" : "it would delete or overwrite what is there";
  denial.allow_with = {"--git-push", deed.pattern};
  return denial;
}

std::string reason_of(const Denial& denial) {
  return "sbx: " + denial.rule + (denial.allow_with.empty() ? "" : "; allow with " + shell_line(denial.allow_with));
}

// As much as a message to the monitor holds.
Strings first_details(const std::vector<Deed>& deeds) {
  Strings details;
  size_t size = 0;
  for (const Deed& deed : deeds) {
    size += deed.detail.size();
    if (size > Channel::largest_body / 4) {
      details.push_back("and " + std::to_string(deeds.size() - details.size()) + " more");
      break;
    }
    details.push_back(deed.detail);
  }
  return details;
}

// A person must be shown all that a yes would let through.
bool is_approved(const std::vector<Deed>& uncovered, const GitAddress& remote, const Session& session) {
  const std::optional<Strings>& ceiling = session.policy().git.push_ceiling;
  PushQuestion question{remote.url()};
  for (const Deed& deed : uncovered) {
    if (ceiling && !push_pattern_within(deed.pattern, *ceiling)) return false;
    question.updates.push_back(deed.detail);
    question.patterns.push_back(deed.pattern);
  }
  return session.is_approved(question);
}

}  // namespace

Judgement judge(const PushRequest& request, const GitAddress& remote, const Session& session, const UserSetup& user) {
  const GitAccess& access = session.policy().git;
  const auto is_covered = [&](const Deed& deed) { return push_pattern_within(deed.pattern, access.push); };
  std::vector<Deed> deeds;
  for (const Update& update : request.updates) deeds.push_back(deed_of(update, request, session, user));
  for (const std::string& option : request.options) {
    const std::string name = std::string(push_option_prefix) + option;
    deeds.push_back({name, name, name});
  }
  Judgement judgement{first_details(deeds)};
  std::vector<Deed> uncovered = deeds;
  std::erase_if(uncovered, is_covered);
  if (uncovered.empty() || is_approved(uncovered, remote, session)) return judgement;

  for (const Deed& deed : uncovered) session.deny(denial_of(deed, access));
  for (size_t index = 0; index < request.updates.size(); ++index) {
    judgement.reasons.push_back(is_covered(deeds[index])
                                    ? "sbx: held back, as " + uncovered.front().name + " is refused"
                                    : reason_of(denial_of(deeds[index], access)));
  }
  return judgement;
}

}  // namespace sbx::git
