#include "monitor/approval/escalation.h"

#include "base/event_loop.h"
#include "base/files.h"
#include "base/heartbeat.h"
#include "monitor/approval/deadline.h"
#include "monitor/approval/outside.h"
#include "protocol/requests.h"

namespace sbx {
namespace {

constexpr std::chrono::milliseconds time_to_obey{1000};

// Through /dev/stdin and its kin, the command could open anew what a descriptor only names or reads. So it gets a
// stream only if the sandbox can itself use it in the stream's direction.
int usable_stream(const Fd& stream, int wrong_mode) {
  const int flags = ::fcntl(stream.get(), F_GETFL);
  const int mode = flags & O_ACCMODE;
  const Result<struct stat> info = stat_at(stream.get());
  const bool is_usable =
      flags >= 0 && (flags & O_PATH) == 0 && mode != wrong_mode && mode != O_ACCMODE && info && !S_ISDIR(info->st_mode);
  return is_usable ? stream.get() : STDIN_FILENO;  // a helper's own is the null device
}

// Until the job ends or the client leaves.
void relay_signals(const Job& job, const Channel& client) {
  EventLoop loop;
  bool is_over = false;
  loop.watch(job.news(), [&] { is_over |= job.has_ended(); });
  loop.watch(client.get(), [&] {
    const std::optional<Message> message = client.receive();
    if (!message || !message->is(Request::signal) || message->body.size() != sizeof(int)) {
      is_over = true;
    } else if (const int number = wire::decode<int>(message->body); contains(relayed_signals, number)) {
      job.signal(number == SIGTSTP ? SIGSTOP : number);  // a group without a shell above it ignores SIGTSTP
    }
  });
  while (!is_over) loop.run_once();
}

void end(const Job& job) {
  job.signal(SIGTERM);
  job.signal(SIGCONT);
  const Deadline deadline(-1, Deadline::Clock::now() + time_to_obey);
  while (!job.has_ended() && deadline.wait_for(job.news())) {
  }
  job.signal(SIGKILL);
}

}  // namespace

void run_escalated(const Escalation& escalation, const Channel& client, Background background) {
  ::setsid();  // whatever kills the monitor's group, this is left to end the command
  const Heartbeat heartbeat(std::chrono::milliseconds(250));  // the client can send a socket that lingers
  const Question& question = escalation.question;
  const std::vector<Fd>& streams = escalation.streams;
  client.send(
      RequestStatus::granted);  // first, so that no signal for the running command is taken for the client's own
  const Result<Job> job =
      Job::start(question.program, question.argv, escalation.environment, escalation.directory.get(),
                 {usable_stream(streams.at(0), O_WRONLY), usable_stream(streams.at(1), O_RDONLY),
                  usable_stream(streams.at(2), O_RDONLY)});
  if (!job) {
    client.send(job.failed_with(ENOENT) ? RequestStatus::not_found : RequestStatus::refused,
                "cannot run " + shell_quote(question.argv.front()) + ": " + error_text(job.error().code));
    return;
  }
  relay_signals(*job, client);
  if (!job->has_ended() || background == Background::end) end(*job);
  client.send(RequestStatus::finished, wire::encode(job->reap()));
}

}  // namespace sbx
