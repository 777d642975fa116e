"""Finds the functions that a tree of processes enters, with a breakpoint on each that goes when it is hit. x86-64."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

PTRACE_TRACEME, PTRACE_PEEKUSER, PTRACE_POKEUSER, PTRACE_CONT, PTRACE_SETOPTIONS = 0, 3, 6, 7, 0x4200
FOLLOW_FORK_VFORK_CLONE_EXEC, KILL_ON_EXIT = 0x1e, 0x100000
EVENT_EXEC = 4
WAIT_ALL = 0x40000000
RIP_OFFSET = 16 * 8
BREAKPOINT = 0xcc

libc = ctypes.CDLL(None)
libc.ptrace.restype = ctypes.c_long
libc.ptrace.argtypes = [ctypes.c_long] * 4


def program_of(pid: int) -> Path:
    return Path(f"/proc/{pid}/exe").readlink()


def load_address(pid: int, program: Path) -> int:
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return next(int(line.partition("-")[0], 16) for line in lines if line.endswith(f" {program}"))


class Tracer:
    def __init__(self, functions: Mapping[Path, Collection[int]]) -> None:
        self._functions = functions
        # In these programs the address of code is its offset in the file.
        self._images = {program: program.read_bytes() for program in functions}
        self.entered: dict[Path, set[int]] = {program: set() for program in functions}

    def run(self, argv: list[str], cwd: Path, env: dict[str, str]) -> int:
        """Returns the command's status, once every process that it started has ended."""
        first = subprocess.Popen(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL,
                                 preexec_fn=lambda: libc.ptrace(PTRACE_TRACEME, 0, 0, 0))
        os.waitpid(first.pid, WAIT_ALL)
        libc.ptrace(PTRACE_SETOPTIONS, first.pid, 0, FOLLOW_FORK_VFORK_CLONE_EXEC | KILL_ON_EXIT)
        self._set_breakpoints(first.pid)
        libc.ptrace(PTRACE_CONT, first.pid, 0, 0)
        while True:
            try:
                pid, status = os.waitpid(-1, WAIT_ALL)
            except ChildProcessError:
                return first.wait()
            if os.WIFSTOPPED(status):
                libc.ptrace(PTRACE_CONT, pid, 0, self._signal_to_pass_on(pid, status))
            elif pid == first.pid:
                first.returncode = os.waitstatus_to_exitcode(status)

    def _signal_to_pass_on(self, pid: int, status: int) -> int:
        number, event = os.WSTOPSIG(status), status >> 16
        try:
            if event == EVENT_EXEC:
                self._set_breakpoints(pid)
            elif number == signal.SIGTRAP and not event:
                self._clear_breakpoint(pid)
        except (FileNotFoundError, ProcessLookupError):
            pass  # it was killed while it stood still
        # Each new process starts with a SIGSTOP that is meant for the tracer.
        return 0 if number in (signal.SIGTRAP, signal.SIGSTOP) else number

    def _set_breakpoints(self, pid: int) -> None:
        program = program_of(pid)
        if addresses := self._functions.get(program):
            code = bytearray(self._images[program])
            for address in addresses:
                code[address] = BREAKPOINT
            self._write(pid, load_address(pid, program) + min(addresses), code[min(addresses):max(addresses) + 1])

    def _clear_breakpoint(self, pid: int) -> None:
        program = program_of(pid)
        place = libc.ptrace(PTRACE_PEEKUSER, pid, RIP_OFFSET, 0) - 1
        address = place - load_address(pid, program)
        self.entered[program].add(address)
        self._write(pid, place, self._images[program][address:address + 1])
        libc.ptrace(PTRACE_POKEUSER, pid, RIP_OFFSET, place)

    @staticmethod
    def _write(pid: int, place: int, data: bytes | bytearray) -> None:
        with open(f"/proc/{pid}/mem", "wb") as memory:
            memory.seek(place)
            memory.write(data)
