"""The less direct ways to another process: groups, stale records, I/O priorities and System V objects."""

import ctypes
import secrets
import subprocess
from pathlib import Path

import pytest

from harness import python
from hook.test_hook import hooked
from supervisor.processes.test_isolation import condition
from monitor.test_own_processes import POWERLESS

# A process ignores SIGURG unless it asks for it, so one that got out would harm nothing.
HOLD = "signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGURG})"
CREATE, EXCLUSIVE, REMOVE, STAT, STAT_BY_INDEX = 0o1600, 0o2000, 0, 2, 13


def start_holder(box, *prefix):
    process = box.start(*prefix, *python(HOLD + "; print(os.getpid(), flush=True); time.sleep(600)"))
    return process.pid, int(process.stdout.readline())


@pytest.mark.core
@pytest.mark.backend("landlock")
def test_a_signal_to_everyone_reaches_only_the_sandbox(box):
    _, outsider = start_holder(box)
    before = condition(outsider)
    box.py(f"""
        {HOLD}
        if os.fork() == 0:
            os.kill(-1, signal.SIGURG)
        else:
            signal.sigwait([signal.SIGURG])
            os.wait()
    """).expect(0)
    assert condition(outsider) == before


@pytest.mark.core
@pytest.mark.backend("landlock")
def test_input_on_a_pipe_signals_no_group_outside(box):
    _, outsider = start_holder(box)
    before = condition(outsider)
    code = """
        reader, writer = os.pipe()
        fcntl.fcntl(reader, fcntl.F_SETSIG, signal.SIGURG)
        error_of(fcntl.fcntl, reader, fcntl.F_SETOWN, -int(args[0]))
        fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
        os.write(writer, b"x")
    """
    box.py(code, outsider).expect(0)
    assert condition(outsider) == before
    box.call(*python(code, outsider)).expect(0)
    assert condition(outsider) != before


@pytest.mark.backend("landlock")
def test_a_process_that_has_a_dead_supervisors_pid_is_not_taken_for_it(box):
    parent, outsider = start_holder(box, "sh", "-c", '"$@"; exit', "sh")
    before = condition(outsider)
    hooked(box, "true").expect()
    (records,) = (box.home / ".local/state/sbx/shells").iterdir()
    started = int(Path(f"/proc/{parent}/stat").read_text().split()[21])
    for recorded in (started - 1, started):
        shell = box.start("bash", "-c", f'eval "$(sbx-shell init)"; echo; read; kill -URG -- {outsider} -{parent}',
                          stdin=subprocess.PIPE)
        shell.stdout.readline()
        (records / f"{parent}-supervisor-{recorded}").touch()
        box.finish(shell, "\n")
        assert (condition(outsider) != before) == (recorded == started)


def test_an_outside_process_keeps_its_io_priority(box):
    _, outsider = start_holder(box, *POWERLESS, "ionice", "-c2")
    text = f"ionice -c3 -p {outsider}"
    box.sh(text).expect(1)
    assert box.prepare(f"ionice -p {outsider}").stdout.startswith("best-effort")
    assert box.prepare(f"{text}; ionice -p {outsider}").stdout == "idle\n"
    assert box.sh("ionice -c3 -p $$; ionice -p $$").stdout == "idle\n"


@pytest.fixture
def segment():
    """The key and the id of System V memory outside the sandbox."""
    libc, key = ctypes.CDLL(None), secrets.randbelow(2**30) + 1
    made = libc.shmget(key, 4096, CREATE | EXCLUSIVE)
    assert made >= 0
    yield key, made
    libc.shmctl(made, REMOVE, None)


def keys_of_segments():
    return {int(line.split()[0]) for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]}


def test_the_hosts_system_v_memory_cannot_be_removed(box, segment):
    key, made = segment
    code = f"sys.exit(ctypes.CDLL(None).shmctl({made}, {REMOVE}, None) != 0)"
    box.py(code).expect(1)
    assert key in keys_of_segments()
    box.py(code, flags=["--allow", "sysv-ipc"]).expect(0)
    assert key not in keys_of_segments()


def test_the_same_key_inside_names_other_memory(box, segment):
    key, _ = segment
    code = f"""
        libc = ctypes.CDLL(None)
        libc.shmat.restype = ctypes.POINTER(ctypes.c_char)
        memory = libc.shmat(libc.shmget({key}, 4096, {CREATE}), None, 0)
        print(memory[0] == b"x")
        memory[0] = b"x"
    """
    assert box.call(*python(code)).stdout == "False\n"
    assert box.py(code).stdout == "False\n"
    assert box.py(code, flags=["--allow", "sysv-ipc"]).stdout == "True\n"


@pytest.mark.backend("landlock")
def test_the_commands_own_memory_is_not_an_index_into_the_hosts_and_goes_with_the_run(box):
    shown = box.py(f"""
        libc, details = ctypes.CDLL(None), ctypes.create_string_buffer(256)
        own = libc.shmget(0, 4096, {CREATE})
        print(own, libc.shmctl(own, {STAT}, details), libc.shmctl(own, {STAT_BY_INDEX}, details))
    """).stdout.split()
    assert shown[1:] == ["0", "-1"]
    assert ctypes.CDLL(None).shmctl(int(shown[0]), STAT, ctypes.create_string_buffer(256)) == -1
