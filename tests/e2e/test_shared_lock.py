"""Calls whose verdict rests on the type of an entry wait for the lock that the user's sandboxes share."""

import fcntl
import os
import subprocess

import pytest

from harness import is_awaited, python, wait_until

CALLS = {
    "mkdir": "os.mkdir('new')",
    "mkfifo": "os.mkfifo('new')",
    "symlink": "os.symlink('README', 'new')",
    "link": "os.link('README', 'new')",
    "rename": "os.rename('README', 'new')",
    "bind": "socket.socket(socket.AF_UNIX).bind('new')",
}


@pytest.mark.parametrize("call", CALLS)
def test_an_entry_appears_only_once_the_lock_is_free(box, call):
    process = box.start("sbx", "run", "--", *python(f"print(flush=True); input(); {CALLS[call]}"),
                        stdin=subprocess.PIPE)
    process.stdout.readline()
    new = box.workspace / "new"
    state = os.open(box.home / ".local/state/sbx", os.O_RDONLY)
    try:
        fcntl.flock(state, fcntl.LOCK_EX)
        print(file=process.stdin, flush=True)
        wait_until(lambda: is_awaited(state) or process.poll() is not None, "the call to wait or to end")
        assert not os.path.lexists(new)
    finally:
        os.close(state)
    box.finish(process).expect(0)
    assert os.path.lexists(new)
