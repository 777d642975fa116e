"""Ways round a rule that go through another name, another socket, or sbx's own processes."""

import errno
import json
import os
import secrets
import select
import signal
import socket

import pytest

from harness import python
from hosts import needs_landlock
from terminal import Terminal


def run_in_new(box, namespace, *command):
    if box.call("unshare", "-Ur", namespace, "true").returncode != 0:
        pytest.skip("the set-up needs a user namespace")
    return box.call("unshare", "-Ur", namespace, *command)


@pytest.mark.host("plain")
@pytest.mark.parametrize("backend", [pytest.param("landlock", marks=needs_landlock), "namespace"])
def test_a_bind_mount_opens_no_hidden_path(box, backend):
    box.prepare("cd $OUTSIDE; mkdir -p real/hidden alias; echo kept | tee real/hidden/key > real/open")
    script = f"""cd $OUTSIDE; mount --bind real alias
                sbx run --backend {backend} -p read-only --deny real/hidden \\
                    -c 'cat alias/open; cat real/hidden/key alias/hidden/key'"""
    result = run_in_new(box, "-m", "sh", "-ec", script).expect(1)
    assert result.stdout == "kept\n"


@pytest.mark.host("plain")
@pytest.mark.parametrize("backend", [pytest.param("landlock", marks=needs_landlock), "namespace"])
def test_a_bind_mount_of_a_part_opens_no_hidden_path(box, backend):
    box.prepare("cd $OUTSIDE; mkdir -p real/part alias; echo kept > real/part/key")
    script = f"""cd $OUTSIDE; mount --bind real/part alias
                sbx run --backend {backend} -p read-only -- cat alias/key
                sbx run --backend {backend} -p read-only --deny real -- cat real/part/key alias/key"""
    assert run_in_new(box, "-m", "sh", "-ec", script).expect(1).stdout == "kept\n"


@pytest.mark.host("plain")
def test_a_credential_that_is_masked_with_the_null_device_leaves_the_device_usable(box):
    script = "touch ~/.netrc; mount --bind /dev/null ~/.netrc; sbx run -c 'cat /dev/null > /dev/null'"
    run_in_new(box, "-m", "sh", "-ec", script).expect(0)


def test_another_socket_cannot_take_an_allowed_name(box):
    with socket.socket(socket.AF_UNIX) as allowed, socket.socket(socket.AF_UNIX) as other:
        for server, name in ((allowed, "allowed"), (other, "other")):
            server.bind(str(box.workspace / name))
            server.listen()
        box.py("""
            import contextlib
            with contextlib.suppress(OSError):
                os.rename("other", "allowed")
            socket.socket(socket.AF_UNIX).connect("allowed")
        """, flags=["--allow-socket", box.workspace / "allowed"]).expect(0)
        assert select.select([allowed, other], [], [], 0)[0] == [allowed]


@pytest.mark.backend("landlock")
@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_a_port_is_shared_only_with_the_sandbox_s_own_sockets(box, kind):
    share = f"""
        def share(port):
            own = socket.socket(type=socket.{kind})
            own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            own.bind(("127.0.0.1", port))
            if own.type == socket.SOCK_STREAM:
                own.listen()
            return own
        first = share(int(sys.argv[1]))
        share(first.getsockname()[1])
    """
    box.py(share, "0").expect(0)
    with socket.socket(type=getattr(socket, kind)) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        server.bind(("127.0.0.1", 0))
        if kind == "SOCK_STREAM":
            server.listen()
        assert "Address already in use" in box.py(share, str(server.getsockname()[1])).expect(1).stderr


def test_an_own_abstract_name_opens_no_socket_of_another_type(box):
    name = "sbx-test-" + secrets.token_hex(8)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("\0" + name)
        server.listen()
        box.py("""
            own = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            own.bind("\\0" + sys.argv[1])
            own.listen()
            sys.exit(socket.socket(socket.AF_UNIX).connect_ex("\\0" + sys.argv[1]) == 0)
        """, name).expect(0)
        assert not select.select([server], [], [], 0)[0]


def test_the_report_cannot_be_replaced_or_steered(box):
    box.sh("rm -f report; echo forged > report; exit 0", flags=["--report", "report"]).expect(1)
    assert json.loads((box.workspace / "report").read_text())["exit_code"] == 1
    box.sh("ln -s $OUTSIDE planted").expect(0)
    box.run("true", flags=["--report", "planted/report"]).expect(125)
    assert not (box.outside / "report").exists()


def test_no_link_supplies_what_a_pattern_protects(box):
    box.prepare("mkdir packages elsewhere")
    box.sh("mkdir packages/real; ln -s x elsewhere/link; ln -s ../elsewhere packages/fake",
           flags=["--protect", "packages/*/Makefile"]).expect(1)
    assert [path.name for path in (box.workspace / "packages").iterdir()] == ["real"]
    assert (box.workspace / "elsewhere/link").is_symlink()


def test_husky_s_scripts_are_protected_with_its_stubs(box):
    box.prepare("mkdir -p .husky/_; git config core.hooksPath .husky/_")
    box.sh("touch other .husky/pre-commit").expect(1)
    assert (box.workspace / "other").exists() and not (box.workspace / ".husky/pre-commit").exists()


def test_a_traced_command_cannot_signal_the_monitor(box):
    code = """
        ctypes.CDLL(None).ptrace(0, 0, None, None)
        os.kill(os.getpid(), signal.SIGUSR1)
    """
    with Terminal(box, "sbx", "run", "--report", box.outside / "report", "--", *python(code)) as terminal:
        assert terminal.status() == 128 + signal.SIGUSR1
    assert json.loads((box.outside / "report").read_text())["signal"] == signal.SIGUSR1


@pytest.mark.core
def test_input_on_the_terminal_signals_nothing_outside(box):
    code = """
        import contextlib
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        pipe = os.pipe()[0]
        for descriptor in (pipe, 0):
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGUSR1)
            with contextlib.suppress(PermissionError):
                fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_ASYNC)
        assert fcntl.fcntl(pipe, fcntl.F_GETFL) & os.O_ASYNC
        print("ready", flush=True)
        input()
    """
    with Terminal(box, "sh", "-c", '"$@"; exit', "sh", "sbx", "run", "--", *python(code)) as terminal:
        terminal.expect("ready")
        terminal.type("\n")
        assert terminal.status() == 0


@pytest.mark.host("container")
def test_a_socket_can_signal_its_owner_where_no_descriptor_can_be_borrowed(box):
    older = {"SBX_TEST_LANDLOCK_ABI": min(box.host.abi, 4)}
    box.call(box.prefix.parent / "any-abi/bin/sbx", "run", "--", *python("""
        import struct, termios
        one, other = socket.socketpair()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
        fcntl.ioctl(one, termios.FIOASYNC, struct.pack("i", 1))
        fcntl.fcntl(one, fcntl.F_SETOWN, os.getpid())
        other.send(b"x")
        assert signal.SIGIO in signal.sigpending()
    """), env=older).expect(0)


@pytest.mark.once
@pytest.mark.alone
def test_the_command_cannot_use_up_the_supervisor_s_descriptors(box):
    code = """
        os.mkfifo("fifo")
        waiters = []
        while not (error := error_of(os.mkdir, f"folder{len(waiters)}")):
            waiters.append(os.fork())
            while waiters[-1] == 0:
                error_of(open, "fifo", "w")  # the supervisor holds a descriptor while this waits
            time.sleep(0.01)
        print(len(waiters), getattr(errno, error))
        for pid in waiters:
            os.kill(pid, signal.SIGKILL)
        while error_of(os.mkdir, "room-again"):
            time.sleep(0.01)
    """
    result = box.call("prlimit", "--nofile=100:100", "sbx", "run", "--", *python(code)).expect(0)
    count, error = map(int, result.stdout.split())
    assert 0 < count < 100 - 20 and error == errno.ENFILE


@needs_landlock
@pytest.mark.host("plain")
def test_the_resolver_s_port_is_never_the_sandbox_s_own(box):
    """A container engine redirects it, so what is sent there may leave although the sandbox listens."""
    setup = 'ip link set lo up; echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start; exec "$@"'
    code = """
        for port in (54, 53):
            server = socket.create_server(("127.0.0.1", port))
            print(socket.socket().connect_ex(("127.0.0.1", port)))
    """
    result = run_in_new(box, "-n", "sh", "-ec", setup, "sh", "sbx", "run", "--backend", "landlock", "--", *python(code))
    assert result.expect(0).stdout.split() == ["0", str(errno.ENETUNREACH)]


@pytest.mark.host("container")
def test_on_a_terminal_no_unchecked_descriptor_gets_to_signal(box):
    """Another thread could put the terminal in its place."""
    code = "print('errno', error_of(fcntl.fcntl, os.pipe()[0], fcntl.F_SETFL, os.O_ASYNC), 'seen')"
    older = f"SBX_TEST_LANDLOCK_ABI={min(box.host.abi, 4)}"
    with Terminal(box, "env", older, box.prefix.parent / "any-abi/bin/sbx", "run", "--", *python(code)) as terminal:
        terminal.expect("errno EPERM seen")


@pytest.mark.host("container")
def test_nor_where_a_terminal_is_only_within_reach(box):
    command = python("print(error_of(fcntl.fcntl, os.pipe()[0], fcntl.F_SETFL, os.O_ASYNC))")
    older = {"SBX_TEST_LANDLOCK_ABI": min(box.host.abi, 4), "PATH": f"{box.prefix.parent}/any-abi/bin:/usr/bin"}

    def in_hooked_shell(before, options=""):
        text = f'{before}; eval "$(sbx-shell init {options})"; "$@"'
        return box.call("bash", "-c", text, "bash", *command, env=older).expect(0).stdout

    master, terminal = os.openpty()
    try:
        name = os.ttyname(terminal)
        assert in_hooked_shell("exec 7>/dev/null") == "None\n"
        assert in_hooked_shell(f"exec 7>{name}") == "EPERM\n"
        assert in_hooked_shell("true", f"--read {name}") == "EPERM\n"
    finally:
        os.close(master)
        os.close(terminal)
