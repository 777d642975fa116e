#pragma once

namespace sbx {

// Where a program that sbx starts finds its channels.
constexpr int monitor_channel = 3;
constexpr int command_channel = 4;  // the supervisor's, on which the command hands over the seccomp listener

}  // namespace sbx
