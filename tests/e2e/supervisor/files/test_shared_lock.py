"""Calls whose verdict rests on the type of an entry wait for the user's other sandboxes, but only on that entry."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import descendants, lock_everything, process_name, process_state, python, wait_until

CALLS = {
    "mkdir": "os.mkdir, 'new'",
    "mkfifo": "os.mkfifo, 'new'",
    "symlink": "os.symlink, 'README', 'new'",
    "link": "os.link, 'README', 'new'",
    "rename": "os.rename, 'README', 'new'",
    "bind": "socket.socket(socket.AF_UNIX).bind, 'new'",
}


@pytest.mark.once
@pytest.mark.parametrize("call", CALLS)
def test_an_entry_appears_only_once_its_lock_is_free(box, call):
    code = f"print(flush=True)\nfor _ in sys.stdin: print(error_of({CALLS[call]}), flush=True)"
    process = box.start("sbx", "run", "--", *python(code), stdin=subprocess.PIPE)
    process.stdout.readline()
    state = os.open(box.home / ".local/state/sbx", os.O_RDONLY)
    try:
        lock_everything(state)
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "EACCES\n"
        assert not os.path.lexists(box.workspace / "new")
    finally:
        os.close(state)
    assert box.finish(process, "\n").expect(0).stdout == "None\n"
    assert os.path.lexists(box.workspace / "new")


def test_a_supervisor_that_is_stopped_with_a_lock_holds_up_no_other_entry(box):
    busy = box.start("sbx", "run", "--", *python("print(flush=True)\nwhile True: os.mkdir('busy'); os.rmdir('busy')"))
    busy.stdout.readline()
    supervisor = next(pid for pid in descendants(busy.pid) if process_name(pid) != "python3")
    state = f":{(box.home / '.local/state/sbx').stat().st_ino} "

    def stop_while_locked():
        os.kill(supervisor, signal.SIGCONT)
        wait_until(lambda: state in Path("/proc/locks").read_text(), "a lock")
        os.kill(supervisor, signal.SIGSTOP)
        wait_until(lambda: process_state(supervisor) == "T", "the stop")
        return state in Path("/proc/locks").read_text()

    os.kill(busy.pid, signal.SIGSTOP)  # or the monitor might wake it
    wait_until(stop_while_locked, "the supervisor to stop with its lock")
    box.sh("mkdir other; ln -s other link; mv other moved; git init -q lib").expect(0)
    assert (box.workspace / "moved").is_dir() and process_state(supervisor) == "T"
