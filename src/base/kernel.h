#pragma once

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <cstdint>

// The kernel's numbers that distributions' headers are too old to have.
namespace sbx::landlock {

constexpr uint32_t query_version = 0x1;
constexpr int rule_path_beneath = 1;

constexpr uint64_t execute = 0x1;
constexpr uint64_t write_file = 0x2;
constexpr uint64_t read_file = 0x4;
constexpr uint64_t read_dir = 0x8;
constexpr uint64_t remove_dir = 0x10;
constexpr uint64_t remove_file = 0x20;
constexpr uint64_t make_char = 0x40;
constexpr uint64_t make_dir = 0x80;
constexpr uint64_t make_reg = 0x100;
constexpr uint64_t make_sock = 0x200;
constexpr uint64_t make_fifo = 0x400;
constexpr uint64_t make_block = 0x800;
constexpr uint64_t make_sym = 0x1000;
constexpr uint64_t refer = 0x2000;          // ABI 2
constexpr uint64_t truncate = 0x4000;       // ABI 3
constexpr uint64_t ioctl_dev = 0x8000;      // ABI 5
constexpr uint64_t resolve_unix = 0x10000;  // ABI 9

constexpr uint64_t reading = read_file | read_dir;
constexpr uint64_t make_devices = make_char | make_block;
constexpr uint64_t writing =
    write_file | remove_dir | remove_file | make_dir | make_reg | make_sock | make_fifo | make_sym | refer | truncate;
constexpr uint64_t rights_on_files = execute | write_file | read_file | truncate | ioctl_dev | resolve_unix;

constexpr uint64_t bind_tcp = 0x1;     // ABI 4
constexpr uint64_t connect_tcp = 0x2;  // ABI 4
constexpr uint64_t bind_udp = 0x4;     // ABI 10
constexpr uint64_t send_udp = 0x8;     // ABI 10

constexpr uint64_t scope_abstract_sockets = 0x1;  // ABI 6
constexpr uint64_t scope_signals = 0x2;           // ABI 6

// What a ruleset refuses unless a rule grants it. An older kernel accepts the later fields while they are zero.
struct Handled {
  uint64_t files = 0;
  uint64_t network = 0;
  uint64_t scopes = 0;
};

}  // namespace sbx::landlock

namespace sbx::seccomp {

constexpr unsigned wait_killable = 0x20;
constexpr unsigned long set_listener_flags = 0x40082104;
constexpr unsigned long sync_wake_up = 1;

}  // namespace sbx::seccomp

// Some versions of <linux/ioprio.h> are not valid C++.
namespace sbx::ioprio {

constexpr int of_process = 1, of_group = 2, of_user = 3;

}  // namespace sbx::ioprio

namespace sbx::terminal {

constexpr unsigned long get_attributes = 0x802c542a;  // TCGETS2, which isatty uses since glibc 2.42

}  // namespace sbx::terminal

// These are the same on every architecture.
namespace sbx::syscall_number {

constexpr int fchmodat2 = 452;
constexpr int lsm_set_self_attr = 460;
constexpr int setxattrat = 463;
constexpr int removexattrat = 466;
constexpr int open_tree_attr = 467;
constexpr int file_setattr = 469;

}  // namespace sbx::syscall_number
