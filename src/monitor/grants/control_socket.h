#pragma once

#include <map>
#include <optional>

#include "base/channel.h"
#include "base/event_loop.h"
#include "monitor/grants/live_grants.h"

// How `sbx ps` and `sbx allow` reach the running sandboxes. Each listens on an abstract socket, which leaves nothing
// behind however it ends. Anybody can name such a socket, so each side makes sure that the other is the same user and
// in no sandbox, and a caller must show that it can open the state folder.
namespace sbx {

enum class SandboxKind : uint8_t { run, shell, launch, agent };
std::string_view name_of(SandboxKind kind);

struct RunningSandbox {
  SandboxKind kind = SandboxKind::run;
  pid_t pid = 0, launch = 0;
  int64_t started = 0;  // seconds
  std::string workspace, profile;
  Strings command;
  Grants grants;
  SBX_WIRE(kind, pid, launch, started, workspace, profile, command, grants)
};

struct ControlRequest {
  enum class Action : uint8_t { describe, add, revoke };
  Action action = Action::describe;
  Strings flags;
  Strings links;  // those that the paths went through as they were typed
  SBX_WIRE(action, flags, links)
};

struct ControlReply {
  RunningSandbox sandbox;
  std::string refusal;  // empty if the request was carried out
  Strings remarks;      // about what the sandbox cannot take while it runs
  SBX_WIRE(sandbox, refusal, remarks)
};

class ControlSocket {
 public:
  ControlSocket(LiveGrants& grants, EventLoop& loop) : grants_(grants), loop_(loop) {}

  // A sandbox that cannot listen runs all the same.
  void open(SandboxKind kind, const Strings& command);
  // In a copy of the process that opened it: callers check the process that last listened.
  void take_over() const;

 private:
  void accept_caller();
  void hear(int caller);
  void catch_up();
  [[nodiscard]] ControlReply carry_out(const ControlRequest& request);

  LiveGrants& grants_;
  EventLoop& loop_;
  RunningSandbox description_;
  Fd listener_;
  std::map<int, Channel> callers_;
};

struct ControlReplies {
  std::vector<ControlReply> replies;  // the oldest sandbox first
  std::vector<pid_t> silent;          // stopped, most likely; these do not carry the request out later
};

// Asks the user's sandboxes in that workspace, or in all if it is empty. Throws Failure.
ControlReplies ask_sandboxes(const ControlRequest& request, const std::string& workspace, const Places& places);

// Has the shells of a launch look at their shared grants again. It waits for none of them.
void wake_sandboxes(const std::string& workspace, const Places& places);

}  // namespace sbx
