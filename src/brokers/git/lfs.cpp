#include <algorithm>

#include "base/files.h"
#include "brokers/git/services.h"

// The user's git-lfs moves one object, between the server and an empty repository. It checks the content's hash.
namespace sbx::git {
namespace {

// git-lfs shows no progress by which to tell a transfer from a wait for a password, so even a slow line gets its time.
Patience patience_for_object(const Session& session) {
  constexpr uint64_t bytes_a_second = 16 << 10;
  constexpr uint64_t most_seconds = 24 * 60 * 60;
  return session.patience(std::chrono::seconds(std::min(session.request().size / bytes_a_second, most_seconds)));
}

void run_lfs(Command command, const Session& session) {
  if (!Program(std::move(command)).finish(patience_for_object(session))) throw Failure("git lfs has failed");
}

}  // namespace

void download_lfs(const GitAddress& remote, const Session& session, const UserSetup& user) {
  const Request& request = session.request();
  const Session::Streams client = session.accept();
  session.log({request.object});
  user.make_repository();
  const Fd pointer = require_memory_file("version https://git-lfs.github.com/spec/v1\noid sha256:" + request.object +
                                         "\nsize " + std::to_string(request.size) + '\n');
  Command smudge = user.git_command({"git", "lfs", "smudge"}, remote);
  smudge.input = pointer.get();
  smudge.output = client.output.get();
  run_lfs(std::move(smudge), session);
}

// An object changes no reference, and goes up before the push can be judged. So any push pattern allows it.
void upload_lfs(const GitAddress& remote, const Session& session, const UserSetup& user) {
  const Request& request = session.request();
  if (session.policy().git.push.empty()) {
    throw Failure("LFS objects are uploaded only where a branch may be pushed; allow with --git-push BRANCH");
  }
  const Session::Streams client = session.accept();
  session.log({request.object});
  user.make_repository();
  Command clean = user.git_command({"git", "lfs", "clean"});
  clean.input = client.input.get();
  run_lfs(std::move(clean), session);
  run_lfs(user.git_command({"git", "lfs", "push", "--object-id", "origin", request.object}, remote), session);
}

}  // namespace sbx::git
