#include "supervisor/blocking_calls.h"

#include <pthread.h>

#include <csignal>
#include <future>
#include <system_error>
#include <thread>

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"

namespace sbx {
namespace {

constexpr int interruption = SIGUSR1;
constexpr int most_waits = 1024;
// The kernel's ERESTARTSYS: it runs the handler, and then restarts the call or gives EINTR as the handler asks.
constexpr Errno restart_after_signal{512};

void mask_interruption(int how) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, interruption);
  ::pthread_sigmask(how, &only, nullptr);
}

// Once its call is received, only a fatal signal wakes the caller. So the supervisor watches for the others.
bool has_signal_to_handle(const Call& call) {
  const std::string status = read_file(AT_FDCWD, process_path(call.thread(), "status"), 1 << 20).value_or({});
  const auto signals = [&](std::string_view key) {
    return parse_number<uint64_t>(proc_field(status, key), 16).value_or(0);
  };
  const bool is_first_thread = proc_field(status, "Tgid") == proc_field(status, "Pid");
  return ((signals("SigPnd") | (is_first_thread ? signals("ShdPnd") : 0)) & ~signals("SigBlk")) != 0;
}

void wait_and_answer(const Call& call, std::function<Reply()> work) {
  std::packaged_task<Reply()> task(std::move(work));
  std::future<Reply> result = task.get_future();
  std::thread worker([&task] {
    mask_interruption(SIG_UNBLOCK);
    task();
  });
  int sightings = 0;  // a signal that is seen only once may be on its way to another thread
  while (result.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (sightings < 2) sightings = has_signal_to_handle(call) ? sightings + 1 : 0;
    if (sightings == 2 || !call.is_waiting()) ::pthread_kill(worker.native_handle(), interruption);
  }
  worker.join();
  Reply reply = result.get();
  if (reply.value == -EINTR && has_signal_to_handle(call)) reply = restart_after_signal;
  call.answer(reply);
}

}  // namespace

void BlockingCalls::start(const Call& call, std::function<Reply()> work) {
  const auto give_up = [](const Call& unlucky) {
    Reply busy = Errno{EAGAIN};
    unlucky.answer(busy);
  };
  if (running_ >= most_waits) return give_up(call);
  struct sigaction no_restart {};
  no_restart.sa_handler = [](int) {};
  ::sigaction(interruption, &no_restart, nullptr);
  ++running_;
  try {
    std::thread([this, call, give_up, blocking = std::move(work)]() mutable {
      try {
        wait_and_answer(call, std::move(blocking));
      } catch (const std::system_error&) {
        give_up(call);
      }
      --running_;
    }).detach();
  } catch (const std::system_error&) {
    --running_;
    give_up(call);
  }
}

}  // namespace sbx
