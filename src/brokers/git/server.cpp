#include "brokers/git/server.h"

#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "brokers/git/confine.h"
#include "brokers/git/remotes.h"
#include "brokers/git/services.h"
#include "rules/subtree_rules.h"

namespace sbx::git {
namespace {

// The current directory, in sbx's state. A broker holds a lock on its own, so one that was killed is cleaned up after.
class PrivateFolder {
 public:
  explicit PrivateFolder(const Places& places) {
    const std::string parent = child_path(places.state, "git");
    if (places.state.empty() || !make_directories(parent)) throw Failure("the git broker needs sbx's state folder");
    const Fd turn = locked(parent, LOCK_EX);  // so that no new folder is taken for an abandoned one
    for (const DirectoryEntry& entry : list_directory(turn.get()).value_or({})) {
      if (locked(child_path(parent, entry.name), LOCK_EX | LOCK_NB)) remove_tree(turn.get(), entry.name);
    }
    path_ = child_path(parent, random_hex(16));
    check(::mkdir(path_.c_str(), S_IRWXU), "make " + path_);
    lock_ = locked(path_, LOCK_EX);
    check(::chdir(path_.c_str()), "enter " + path_);
  }
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder(PrivateFolder&&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  PrivateFolder& operator=(PrivateFolder&&) = delete;
  ~PrivateFolder() { remove_tree(AT_FDCWD, path_); }

 private:
  static Fd locked(const std::string& path, int how) {
    Result<Fd> folder = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    return folder && ::flock(folder->get(), how) == 0 ? std::move(*folder) : Fd();
  }

  std::string path_;
  Fd lock_;
};

// What stops the broker must not stop a client that needs nothing of it, such as a test with a key of its own.
template <class Work>
auto or_decline(const Session& session, Work work) {
  try {
    return work();
  } catch (const Failure& failure) {
    const Request& request = session.request();
    const std::optional<GitAddress> address = parse_git_address(request.subject);
    session.deny({operation_of(request.service), address ? address->url() : "with your keys", failure.what()});
    throw Declined();
  }
}

// Where the sandbox may reach the host by itself, a fetch may work with no key at all.
Connection connect_or_decline(const GitAddress& remote, const Session& session, const UserSetup& user) {
  const auto connect = [&] { return connect_for_fetch(remote, session, user); };
  return sandbox_reaches(remote, session.policy().network) ? or_decline(session, connect) : connect();
}

void carry_out(Session& session) {
  const UserSetup user = or_decline(session, [&] { return UserSetup(session); });
  confine(session.policy());
  const Service service = session.request().service;
  if (service == Service::sign_ssh || service == Service::sign_openpgp) return sign(session, user);
  const GitAddress remote = or_decline(session, [&] { return admit_remote(session, user); });
  if (service == Service::look_up) return;
  session.name_subject(remote.url());
  if (service == Service::fetch) fetch(connect_or_decline(remote, session, user), session);
  if (service == Service::push) push(connect_for_push(remote, session, user), remote, session, user);
  if (service == Service::download_lfs) download_lfs(remote, session, user);
  if (service == Service::upload_lfs) upload_lfs(remote, session, user);
}

void answer(Session& session) {
  try {
    carry_out(session);
    session.succeed();
  } catch (const Declined&) {
    session.decline();
  } catch (const Failure& failure) {
    session.fail(failure.what());
  }
}

// A request that is malformed gets no answer.
[[noreturn]] void work_for_client(Policy& policy, const std::string& rights, Channel client, Channel monitor) {
  const std::string folder = random_hex(8);
  std::optional<Session> session;  // a thread may be using its descriptors until the very end
  int status = 0;
  try {
    policy.git = git_within(std::move(policy.git), wire::decode<ClientRights>(rights));
    check(::mkdir(folder.c_str(), S_IRWXU), "make a folder");
    check(::chdir(folder.c_str()), "enter a folder");
    answer(session.emplace(policy, std::move(client), std::move(monitor)));
  } catch (const std::exception&) {
    status = exit_status::refused;
  }
  if (::chdir("..") == 0) remove_tree(AT_FDCWD, folder);
  ::_exit(status);
}

Policy read_policy(const std::optional<Message>& message) {
  if (!message || !message->is(ToBroker::policy) || message->descriptors.size() != 1) throw Failure("no policy came");
  return wire::decode<Policy>(read_all(message->descriptors.front().get(), 64 << 20).value_or({}));
}

}  // namespace

void serve(const Channel& monitor) {
  Policy policy = read_policy(monitor.receive());
  const PrivateFolder folder(policy.places);
  check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");  // gpg leaves its agent behind
  while (std::optional<Message> message = monitor.receive()) {
    while (::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    if (message->is(ToBroker::policy)) policy = read_policy(message);
    std::vector<Fd>& ends = message->descriptors;
    if (!message->is(ToBroker::client) || ends.size() != 2 || ::fork() != 0) continue;
    close_descriptors_except({ends[0].get(), ends[1].get()});
    work_for_client(policy, message->body, Channel(std::move(ends[0])), Channel(std::move(ends[1])));
  }
  kill_descendants();
}

}  // namespace sbx::git
