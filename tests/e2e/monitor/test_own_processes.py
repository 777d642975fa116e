"""What sbx's own processes give up, hide and take with them, apart from the command's confinement."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness import children, descendants, process_state, python, wait_until

# Root's capabilities would open any process.
POWERLESS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
WAIT = "print(flush=True); input()"
START_PROXY = "s = socket.create_connection(('127.0.0.1', 61080)); s.send(b'GET / HTTP/1.0\\r\\n\\r\\n'); s.recv(1);"


def readable(box, *command):
    """The names of the processes that the command leads to, each with whether its user can read its environment."""
    process = box.start(*POWERLESS, *command, stdin=subprocess.PIPE)
    assert process.stdout.readline()
    return [(Path(f"/proc/{pid}/comm").read_text().strip(),
             box.call(*POWERLESS, "cat", f"/proc/{pid}/environ").returncode == 0)
            for pid in (process.pid, *descendants(process.pid))]


def test_monitor_supervisor_and_proxy_cannot_be_read(box):
    if POWERLESS and box.backend == "namespace":
        pytest.skip("root cannot map its own id without a capability")
    found = readable(box, "sbx", "run", "-p", "dev", "--", *python(START_PROXY + WAIT))
    assert sorted(found) == [("python3", True), ("sbx", False), ("sbx-proxy", False), ("sbx-supervisor", False)]


@pytest.mark.backend("landlock")
def test_nor_can_those_of_a_hooked_shell(box):
    found = readable(box, "bash", "-c", f'eval "$(sbx-shell init)"; exec {shlex.join(python(WAIT))}')
    assert [is_open for _, is_open in found] == [False, False, True]


@pytest.mark.host("plain")
def test_the_supervisor_confines_itself(box):
    text = "grep -E '^(CapPrm|NoNewPrivs)' /proc/$PPID/status"
    for backend in {"landlock", box.backend} if box.host.abi else {box.backend}:
        assert box.sh(text, flags=["--backend", backend]).stdout.split() == ["CapPrm:", "0" * 16, "NoNewPrivs:", "1"]


@pytest.mark.backend("landlock")
def test_the_command_dies_with_monitor_and_supervisor_at_once(box):
    process = box.start("sbx", "run", "--", *python(WAIT), stdin=subprocess.PIPE)
    assert process.stdout.readline()
    own = [process.pid, *children(process.pid)]
    for pid in own:
        os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(process_state(pid) == "T" for pid in own))
    assert len(box.running()) == 3
    for pid in reversed(own):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(process_state(pid) in "ZX" for pid in own))
    wait_until(lambda: not box.running(), "the command to end")


@pytest.mark.once
def test_learning_passes_on_only_the_three_streams(box):
    text = "sh -c 'echo $((6 * 7)); echo more >&7' 7>> $OUTSIDE/file"
    assert "42\n" in box.call("bash", "-c", f"sbx learn -- {text}").stderr
    assert (box.outside / "file").read_text() == "outside\n"
    box.prepare(text)
    assert (box.outside / "file").read_text() == "outside\nmore\n"
