#pragma once

#include "base/channel.h"
#include "protocol/supervisor.h"
#include "rules/local_rules.h"

// The few things that the supervisor needs and cannot do itself. The monitor decides each again, by the policy.
// A monitor that does not answer within a few seconds has said no.
namespace sbx {

Result<Fd> open_through_monitor(const Channel& monitor, const std::string& path);

std::optional<std::shared_ptr<const LocalRules>> local_rules_through_monitor(const Channel& monitor,
                                                                             std::string_view path,
                                                                             const Location& folder, FolderKind kind);

// This one waits for longer, since sealing a large step takes time.
std::optional<StepNumbered> end_step_through_monitor(const Channel& monitor, const StepEnd& end);

// The path that the recorded `.git` file with this identity names, or empty.
std::string git_pointer_through_monitor(const Channel& monitor, const std::string& identity);

// Makes a writable root that is missing, or a folder on the way to one. `mode` has the type.
Status make_root_through_monitor(const Channel& monitor, const std::string& path, mode_t mode);

// The inode of the socket, or 0 if the descriptor is none.
ino_t socket_through_monitor(const Channel& monitor, const SocketQuery& query);

}  // namespace sbx
