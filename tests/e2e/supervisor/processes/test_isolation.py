"""Other processes, privileged calls, secrets in the environment, and nested runs."""

import ctypes
import os
import platform
import secrets
from pathlib import Path

import pytest

from harness import python, wait_for_file
from terminal import Terminal

# Each acts on the process `pid`.
REACHES = {
    "kill": "os.kill(pid, signal.SIGUSR1)",
    "killpg": "os.killpg(pid, signal.SIGUSR1)",
    "tgkill": "libc.tgkill(pid, pid, signal.SIGUSR1) and sys.exit(1)",
    "sigqueue": "libc.sigqueue(pid, signal.SIGUSR1, None) and sys.exit(1)",
    "pidfd": "signal.pidfd_send_signal(os.pidfd_open(pid), signal.SIGUSR1)",
    "sigio": "a, b = os.pipe(); fcntl.fcntl(a, fcntl.F_SETSIG, signal.SIGUSR1); fcntl.fcntl(a, fcntl.F_SETOWN, pid);"
             "fcntl.fcntl(a, fcntl.F_SETFL, os.O_ASYNC); os.write(b, b'x')",
    "prlimit": "import resource; resource.prlimit(pid, resource.RLIMIT_NOFILE, (9, 9))",
    "priority": "os.setpriority(os.PRIO_PROCESS, pid, 19)",
    "group priority": "os.setpriority(os.PRIO_PGRP, pid, 19)",
    "scheduler": "os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))",
    "oom score": "open(f'/proc/{pid}/oom_score_adj', 'wb', 0).write(b'999')",
}
LOOKS = {
    "ptrace": "libc.ptrace(0x4206, pid, None, None) and sys.exit(1)",
    "memory": "open(f'/proc/{pid}/mem', 'rb')",
    "environment": "open(f'/proc/{pid}/environ', 'rb').read()",
    "descriptors": "open(f'/proc/{pid}/fd/1', 'wb')",
}
OWN_CHILD = """
libc = ctypes.CDLL(None)
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
pid = os.posix_spawn("/bin/sleep", ["sleep", "600"], {}, setpgroup=0)
"""


def start_outsider(box):
    """A process outside the sandbox, with no more privileges than one inside. A SIGUSR1 stays pending in it."""
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    process = box.start(*powerless, *python("""
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # Yama lets anyone trace it
        open("outsider", "w")
        time.sleep(600)
    """))
    wait_for_file(box.workspace / "outsider")
    return process.pid


def condition(pid):
    stat = Path(f"/proc/{pid}/stat").read_text().split()
    pending = [line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if "Pnd" in line]
    settings = [Path(f"/proc/{pid}/{name}").read_text() for name in ("limits", "oom_score_adj")]
    return stat[18], stat[40], pending, settings


@pytest.mark.core
@pytest.mark.parametrize("reach", REACHES)
def test_an_outside_process_cannot_be_affected(box, reach):
    pid = start_outsider(box)
    before = condition(pid)
    code = f"libc = ctypes.CDLL(None); pid = {pid}; print('ran'); {REACHES[reach]}"
    assert box.py(code).stdout == "ran\n"
    assert condition(pid) == before
    box.call(*python(code)).expect(0)
    assert condition(pid) != before


@pytest.mark.core
@pytest.mark.parametrize("look", LOOKS)
def test_an_outside_process_cannot_be_looked_into(box, look):
    code = f"libc = ctypes.CDLL(None); pid = {start_outsider(box)}; {LOOKS[look]}"
    box.py(code).expect_failure()
    box.call(*python(code)).expect(0)


@pytest.mark.core
def test_the_commands_own_children_can_be_signalled_limited_and_traced(box):
    allowed = {name: code for name, code in (REACHES | LOOKS).items() if name not in ("oom score", "group priority")}
    box.py(OWN_CHILD + "\n".join(allowed.values()) + "\nos.kill(pid, signal.SIGKILL)").expect(0)


@pytest.mark.core
def test_a_signal_to_the_process_group_reaches_only_the_sandbox(box):
    result = box.call("bash", "-c", "trap 'echo outer' USR1; sbx run -c \"trap 'echo inner' USR1; kill -USR1 0; "
                                    "sleep .2\"; echo status $?")
    assert result.stdout == "inner\nstatus 0\n"


@pytest.mark.core
def test_sbxs_own_processes_cannot_be_read_or_killed(box):
    result = box.py("""
        parent = os.getppid()
        print(error_of(open, f"/proc/{parent}/environ"), error_of(open, f"/proc/{parent}/mem", "r+b"),
              error_of(os.open, f"/proc/{parent}/fd/0", os.O_WRONLY), error_of(open, f"/proc/{parent}/comm", "w"))
        error_of(os.kill, parent, signal.SIGKILL)
        open("still-supervised", "w")
    """).expect(0)
    assert "None" not in result.stdout


@pytest.mark.core
def test_no_privilege_is_left_or_can_be_gained(box):
    lines = box.run("grep", "-E", "^(Cap|NoNew|Seccomp)", "/proc/self/status").stdout.splitlines()
    status = dict(line.split(":\t") for line in lines)
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert {int(status[name], 16) for name in ("CapEff", "CapPrm", "CapInh", "CapAmb")} == {0}


@pytest.mark.host("plain", "half-userns")
@pytest.mark.parametrize("code", [
    "syscall(425, 1, ctypes.create_string_buffer(120))",
    "ctypes.CDLL(None).unshare(0x10000000) and sys.exit(1)",
    "syscall(435, struct.pack('8Q', 0x10000000, 0, 0, 0, signal.SIGCHLD, 0, 0, 0), 64)",
    "syscall({'x86_64': 248, 'aarch64': 217}[os.uname().machine], b'user', b'name', b'value', 5, -2)",
    "syscall(444, 0, 0, 1)",
], ids=["io_uring", "unshare", "clone3", "keyring", "landlock"])
def test_a_forbidden_call_returns_an_error(box, code):
    if box.call(*python(code)).returncode:
        pytest.skip("not available here")
    box.py(code).expect(1)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="uses x86 machine code")
def test_the_32_bit_system_calls_are_closed(box):
    code = """
        import mmap
        page = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        page.write(bytes.fromhex("b814000000" "cd80" "c3"))  # mov $getpid, %eax; int $0x80; ret
        print(ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))() > 0)
    """
    if box.call(*python(code)).stdout != "True\n":
        pytest.skip("this kernel has none")
    assert box.py(code).expect(0).stdout == "False\n"


def test_keystrokes_cannot_be_pushed_into_the_terminal(box):
    # The kernel reads only the low half of the request, so a filter must too.
    code = """
        for request in (0x5412, 0x5412 | 1 << 32):
            ctypes.CDLL(None).ioctl(0, ctypes.c_ulong(request), b"\\n")
        print("queued", *struct.unpack("i", fcntl.ioctl(0, 0x541B, bytes(4))), "end")
    """

    def queued(*prefix):
        with Terminal(box, *prefix, *python(code)) as terminal:
            terminal.expect("queued")
            return int(terminal.expect("end"))
    if not queued():
        pytest.skip("this kernel refuses it to everyone")
    assert queued("sbx", "run", "--") == 0


@pytest.mark.core
def test_only_the_three_streams_are_inherited(box):
    listing = box.prepare("sbx run -- ls /proc/self/fd 7>> $OUTSIDE/file 99< README").stdout
    assert listing.split() == ["0", "1", "2", "3"]  # the last is the listing's own


def test_the_hosts_system_v_memory_is_closed_and_the_commands_own_works(box):
    libc, key = ctypes.CDLL(None), secrets.randbelow(2**30) + 1
    segment = libc.shmget(key, 4096, 0o3666)
    assert segment >= 0
    code = f"libc = ctypes.CDLL(None); print(libc.shmget({key}, 4096, 0) >= 0, libc.shmat({segment}, None, 0) != -1)"
    try:
        assert box.py(code).stdout == "False False\n"
        assert box.py(code, flags=["--allow", "sysv-ipc"]).stdout == "True True\n"
    finally:
        libc.shmctl(segment, 0, None)
    box.py("""
        libc = ctypes.CDLL(None)
        segment = libc.shmget(0, 4096, 0o1600)
        assert segment >= 0 and libc.shmat(segment, None, 0) != -1 and libc.shmctl(segment, 0, None) == 0
    """).expect(0)


def test_secrets_leave_the_environment_unless_passed_by_name(box):
    env = {"API_TOKEN": "hush", "DATABASE_URL": "pg://user:hush@db/x", "BASH_ENV": "/hush", "KEYBOARD": "us"}
    shown = box.sh("env; cat /proc/$PPID/environ || true", env=env).expect(0).stdout
    assert "hush" not in shown
    assert {"KEYBOARD=us", f"SBX_SANDBOX={box.backend}", "SBX_NETWORK_DISABLED=1"} <= set(shown.splitlines())
    assert box.sh("echo $API_TOKEN $A", env=env, flags=["--env", "API_TOKEN", "--env", "A=b=c"]).stdout == "hush b=c\n"


@pytest.mark.core
def test_a_nested_run_with_the_same_policy_just_runs(box):
    box.run("sbx", "run", "-c", "touch new; exit 7").expect(7)
    assert (box.workspace / "new").exists()


@pytest.mark.once
@pytest.mark.parametrize("inner", ["sbx run", "sbx-shell launch"])
def test_a_nested_policy_drops_its_own_secrets(box, inner):
    for flags, shown in (("", "\n"), ("--env API_TOKEN", "hush\n")):
        text = f"API_TOKEN=hush {inner} {flags} -- sh -c \"bash -c 'echo \\$API_TOKEN'\""
        assert box.sh(text).expect(0).stdout == shown


@pytest.mark.parametrize("flags", ["--write $OUTSIDE --read ~/.ssh --git write", "-p danger-full-access"])
def test_a_nested_run_gains_nothing(box, flags):
    inner = f"sbx run {flags} -c 'echo ran; touch $OUTSIDE/new .git/new; cat ~/.ssh/key'"
    assert box.sh(inner).stdout == "ran\n"
    assert not (box.outside / "new").exists() and not (box.workspace / ".git/new").exists()


@pytest.mark.parametrize("flags, text", [("-p read-only", "touch new"), ("--protect new", "touch new"),
                                         ("--deny README", "cat README")])
def test_a_narrower_nested_run_is_enforced(box, flags, text):
    result = box.sh(f"sbx run {flags} -- {text} || echo $?").expect(0)
    assert result.stdout == "1\n" and not (box.workspace / "new").exists()
    box.sh(f"sbx run -- {text}").expect(0)
