#pragma once

#include "rules/trapped_calls.h"
#include "supervisor/call.h"
#include "supervisor/sandbox.h"

// One function for each kind of trapped call. Each copies the arguments. One that changes a file then passes
// a request to the gate, and any other decides and acts itself.
namespace sbx {

// Null if the table has no row for it.
const TrappedCall* find_trap(const std::vector<TrappedCall>& traps, const seccomp_data& call);

// Rewrites an old call as its most general successor: mkdir as mkdirat, and so on.
void modernize(seccomp_data& call);
// For a call that has been modernized.
Reply dispatch(Handler handler, Call& call, Sandbox& sandbox);
// Whether the handler, and all that it calls, is fit for a SharedTurn.
bool may_run_beside_others(Handler handler);

// git_landing.cpp, before each call and now and then
bool has_git_files_to_land(const Sandbox& sandbox);
void land_git_files(Sandbox& sandbox, GitFiles::Which which);

// open_calls.cpp
Reply open_file(Call& call, Sandbox& sandbox);
Reply open_terminal_peer(Call& call, Sandbox& sandbox);
Reply take_lock(Call& call, Sandbox& sandbox);

// name_calls.cpp
Reply make_directory(Call& call, Sandbox& sandbox);
Reply make_node(Call& call, Sandbox& sandbox);
Reply make_symlink(Call& call, Sandbox& sandbox);
Reply make_link(Call& call, Sandbox& sandbox);
Reply remove_entry(Call& call, Sandbox& sandbox);
Reply rename_entry(Call& call, Sandbox& sandbox);

// metadata_calls.cpp
Reply change_mode(Call& call, Sandbox& sandbox);
Reply change_owner(Call& call, Sandbox& sandbox);
Reply change_times(Call& call, Sandbox& sandbox);
Reply change_size(Call& call, Sandbox& sandbox);
Reply change_attribute(Call& call, Sandbox& sandbox);
Reply change_flags(Call& call, Sandbox& sandbox);

// socket_calls.cpp, with ip_calls.cpp, datagram_calls.cpp and unix_calls.cpp
Reply make_socket(Call& call, Sandbox& sandbox);
Reply make_socket_pair(Call& call, Sandbox& sandbox);
Reply bind_socket(Call& call, Sandbox& sandbox);
Reply listen_on_socket(Call& call, Sandbox& sandbox);
Reply connect_socket(Call& call, Sandbox& sandbox);
Reply send_datagram(Call& call, Sandbox& sandbox);

// process_calls.cpp
Reply send_signal(Call& call, Sandbox& sandbox);
Reply signal_descriptor(Call& call, Sandbox& sandbox);
Reply signal_on_input(Call& call, Sandbox& sandbox);
Reply set_signal_owner(Call& call, Sandbox& sandbox);
Reply set_priority(Call& call, Sandbox& sandbox);
Reply reach_process(Call& call, Sandbox& sandbox);
Reply start_process(Call& call, Sandbox& sandbox);
Reply handle_children(Call& call, Sandbox& sandbox);
Reply answer_query(Call& call, Sandbox& sandbox);

// subtree_calls.cpp
Reply show_policy(Call& call, Sandbox& sandbox);
Reply make_subtree(Call& call, Sandbox& sandbox);
Reply enter_subtree(Call& call, Sandbox& sandbox);

}  // namespace sbx
