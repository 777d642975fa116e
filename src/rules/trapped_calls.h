#pragma once

#include "rules/call_pattern.h"
#include "rules/traits.h"

// The one table of the calls that go to the supervisor. The seccomp filter is compiled from it, and the supervisor
// finds each call's handler in it, so the two cannot disagree.
namespace sbx {

// supervisor/handlers.cpp has the function for each.
enum class Handler : uint8_t {
  open_file,
  take_lock,
  overhear_error,
  make_directory,
  make_node,
  make_symlink,
  make_link,
  remove_entry,
  rename_entry,
  change_mode,
  change_owner,
  change_times,
  change_size,
  change_attribute,
  change_flags,
  open_terminal_peer,
  make_socket,
  make_socket_pair,
  bind_socket,
  listen_on_socket,
  connect_socket,
  send_datagram,
  send_signal,
  signal_descriptor,
  signal_on_input,
  set_signal_owner,
  set_priority,
  reach_process,
  use_ipc,
  start_process,
  handle_children,
  start_program,
  answer_query,
};

struct TrappedCall {
  int number;
  Handler handler;
  ArgumentTests tests;
};

// A filter cannot tell a UDP socket from any other descriptor, and a trap on every write would be slow. So where the
// supervisor must deliver the datagrams, it gives those sockets these numbers, which select() still takes.
constexpr int first_datagram_number = 960, datagram_numbers = 64;

std::vector<TrappedCall> trapped_calls(Traits traits);

// A nested sandbox may need these traps where the enclosing one has none. Its tracer then puts the mark in an argument
// that none of the calls has, and a marked call is always trapped: see monitor/subtrees/call_relay.h.
constexpr Traits relayable_traps = trait::trap_reads | trait::trap_exec | trait::trap_forks;
constexpr unsigned relay_argument = 5;
constexpr uint64_t relay_mark = 0x7362'782d'7265'6c61;

// The calls that those among `traits` add, with no mark.
std::vector<TrappedCall> relayable_calls(Traits traits);

}  // namespace sbx
