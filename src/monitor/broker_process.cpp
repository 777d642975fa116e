#include "monitor/broker_process.h"

#include <poll.h>
#include <spawn.h>

#include <algorithm>
#include <chrono>

#include "base/channel_numbers.h"
#include "base/environment.h"
#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"

namespace sbx {

pid_t spawn_broker(std::string_view name, const Channel& its_end, Strings variables) {
  Strings arguments{child_path(child_path(installation_root(), SBX_HELPER_DIR), name)};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int error = ::posix_spawn_file_actions_adddup2(&actions, its_end.get(), monitor_channel);
  for (int stream = 0; stream <= STDERR_FILENO && error == 0; ++stream) {
    error = ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  if (error == 0) error = ::posix_spawn_file_actions_addclosefrom_np(&actions, monitor_channel + 1);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);  // the mask starts empty
  pid_t pid = 0;
  if (error == 0) {
    error = ::posix_spawn(&pid, arguments[0].c_str(), &actions, &attributes, c_array(arguments).data(),
                          c_array(variables).data());
  }
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Failure("cannot start " + arguments[0] + ": " + error_text(error));
  return pid;
}

bool has_input(const Channel& channel, int timeout_ms) {
  pollfd event{channel.get(), POLLIN, 0};
  // Not anew after each signal, as the heartbeat would then keep the time from ever passing.
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
  const auto left_ms = [&] {
    return std::max<int64_t>(std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count(), 0);
  };
  return TEMP_FAILURE_RETRY(::poll(&event, 1, static_cast<int>(left_ms()))) > 0;
}

}  // namespace sbx
