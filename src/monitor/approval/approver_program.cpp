#include "monitor/approval/approver_program.h"

#include <sys/wait.h>

#include <csignal>

#include "base/files.h"
#include "monitor/approval/outside.h"

namespace sbx {

Response ask_program(const Question& question, const Strings& command, const Environment& environment,
                     const Deadline& deadline) {
  const auto no = [](const std::string& remark) { return Response{Answer::no, "approver", remark}; };
  // Neither side can block the other: the question is a file, and any answer fits into the pipe.
  const Result<Fd> input = memory_file(question_json(question));
  const Result<Fd> root = open_at(AT_FDCWD, "/", O_PATH);  // the workspace could hold modules that it would load
  std::array<int, 2> ends{};
  if (!input || !root || ::pipe2(ends.data(), O_CLOEXEC) < 0) return no("cannot ask: " + error_text(errno));
  const Fd output(ends[0]);
  const Fd inlet(ends[1]);
  ::fcntl(output.get(), F_SETFL, O_NONBLOCK);

  const Result<Job> job =
      Job::start(command.front(), command, environment, root->get(), {input->get(), inlet.get(), STDERR_FILENO});
  if (!job) return no("cannot start the approver " + command.front() + ": " + error_text(job.error().code));
  while (!job->has_ended()) {
    if (deadline.wait_for(job->news())) continue;
    job->signal(SIGKILL);
    return no(std::string(no_answer_in_time));
  }
  const int status = job->reap();
  if (WIFSIGNALED(status)) return no("the approver died of signal " + std::to_string(WTERMSIG(status)));
  if (status != 0) return no("the approver exited with status " + std::to_string(WEXITSTATUS(status)));

  std::array<char, 256> text{};
  const ssize_t size = ::read(output.get(), text.data(), text.size());
  if (size <= 0 || size == std::ssize(text)) return no("the approver printed no answer");
  return {read_answer({text.data(), static_cast<size_t>(size)}, question), "approver"};
}

}  // namespace sbx
