#pragma once

#include <cstdint>

// This header also goes into the shells' modules, which have no C++ runtime.
namespace sbx {

// What the monitor's children can tell it, each with its body and descriptors. The monitor believes none of it:
// monitor/messages.cpp checks each one first.
enum class ToMonitor : uint8_t {
  // From any child.
  failure,  // text
  denial,   // Denial; perhaps a pipe, which is closed once the line has been printed

  // From the processes that set the sandbox up.
  obstacle,  // Obstacle: nothing has run, and another plan may work
  started,   // the command is about to run, so no obstacle can follow

  // From the supervisor.
  likely_denial,     // Denial, which counts only if the command fails
  complaint,         // an error message of the command's; perhaps a pipe, as with a denial
  repository_made,   // the entry
  repository_moved,  // the entry, whose record is to be written only over one that is there
  repository_left,   // the path of a `.git` that the sandbox made, once the command has ended
  proxy_connection,  // ProxyDial; the connection
  client,            // ClientRights; the other end of a channel that a process inside asked for
  exec_question,     // the other end of a channel on which the supervisor itself asks
  access_question,   // AccessQuery; a channel, to be answered with an AccessAnswer
  stopped,           // the signal
  step_begun,        // the name of its folder in the journal's slot
  step_ended,        // StepEnd; perhaps a channel, to be answered with StepNumbered
  finished,          // ExitReport

  // From the supervisor, for what its own Landlock rules keep from it. Each has a channel for the answer.
  open_file,     // a path that the command may read; answered with the open file
  local_rules,   // LocalRulesQuery, and after the channel the folder; answered with LocalRulesAnswer
  git_pointer,   // the identity of a recorded `.git` file; answered with the path that it names
  make_root,     // MakeRootQuery; answered with an errno, or 0
  socket_inode,  // SocketQuery; answered with the inode, if that descriptor is a socket

  // From the proxy.
  proxy_ready,      // with secrets: the certificates for the command to trust, as a PEM file and a Java key store
  domain_question,  // a "host:port" that is on neither list

  // From the git broker.
  git_event,      // git::Event
  push_question,  // git::PushQuestion; answered with git::ToBroker::answer
};

}  // namespace sbx
