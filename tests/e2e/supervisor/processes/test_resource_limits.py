"""The kernel's own limits (ulimit) work as they do outside, and are named when they stop sbx."""

import os
import signal
import socket

import pytest

from harness import python, snapshot

USE_UP_DESCRIPTORS = """
    import resource
    resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
    while not error_of(os.dup, 0):
        pass
"""


@pytest.mark.core
def test_an_open_that_lacks_a_descriptor_changes_nothing(box):
    box.prepare("mkdir tree; echo old > tree/file; touch tree/empty")
    before = snapshot(box.workspace / "tree")
    result = box.py(USE_UP_DESCRIPTORS + """
    for flags in (os.O_WRONLY | os.O_TRUNC, os.O_TRUNC, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, os.O_CREAT | os.O_EXCL):
        print(*(error_of(os.open, "tree/" + name, flags) for name in ("file", "empty", "new")))
    os.close(7)
    print(error_of(socket.socketpair, type=socket.SOCK_DGRAM), os.open("made", os.O_CREAT))
    """).expect(0)
    assert result.stdout.split() == ["EMFILE"] * 13 + ["7"]
    assert snapshot(box.workspace / "tree") == before


def test_nor_when_another_thread_takes_the_last_descriptor_meanwhile(box):
    box.py("""
        import resource, threading
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        kept = os.open("file", os.O_WRONLY | os.O_CREAT)
        while not error_of(os.dup, 0):
            pass
        os.close(39)
        def compete():
            while True:
                error_of(lambda: os.close(os.open("/dev/null", os.O_RDONLY)))
        threading.Thread(target=compete, daemon=True).start()
        for _ in range(3000):
            os.pwrite(kept, b"old", 0)
            failed = error_of(lambda: os.close(os.open("file", os.O_WRONLY | os.O_TRUNC)))
            assert os.fstat(kept).st_size == (3 if failed else 0)
            failed = error_of(lambda: os.close(os.open("new", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)))
            assert error_of(os.unlink, "new") == ("ENOENT" if failed else None)
        os._exit(0)  # ending the thread would take a descriptor
    """).expect(0)


@pytest.mark.host("plain", "no-userns", "old-seccomp")
def test_truncate_obeys_the_callers_limit_on_file_size(box):
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with open("file", "w") as file:
            file.truncate(5000)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGXFSZ})
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        for size in (4000, 0, 1000, 1001):
            assert not signal.sigpending()
            print(error_of(os.truncate, "file", size), os.path.getsize("file"))
        print(signal.sigwait({signal.SIGXFSZ}), flush=True)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGXFSZ})
        error_of(os.truncate, "file", 2000)
        time.sleep(600)
    """
    native = box.call(*python(code)).expect(-signal.SIGXFSZ).stdout
    assert "EFBIG 1000" in native and box.py(code).expect(128 + signal.SIGXFSZ).stdout == native


@pytest.mark.once
def test_truncate_obeys_a_limit_that_the_caller_has_raised(box):
    code = "open('file', 'w'); os.truncate('file', 1 << 21)"
    box.call("prlimit", f"--fsize={1 << 20}:", "sbx", "run", "prlimit", f"--fsize={1 << 22}:", *python(code)).expect(0)


@pytest.mark.host("container")
def test_the_sockets_of_many_processes_do_not_use_up_the_supervisors_descriptors(box):
    code = """
        def use_sockets(others):
            held = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(900)]
            if others and os.fork() == 0:
                del held
                os._exit(use_sockets(others - 1))
            assert not others or os.wait()[1] == 0
            os.mkdir(f"folder{others}")
            for one in held[::50]:
                one.bind(("127.0.0.1", 0))
                one.sendto(b"echo", one.getsockname())
                assert one.recv(9) == b"echo"
            server = socket.create_server(("127.0.0.1", 0))
            socket.create_connection(server.getsockname(), timeout=600).close()
            assert server.accept()[0].recv(1) == b""
            return 0
        use_sockets(2)
    """
    box.call("prlimit", "--nofile=1024:1024", "sbx", "run", "--", *python(code)).expect(0)
    assert len(list(box.workspace.glob("folder*"))) == 3


@pytest.mark.once
@pytest.mark.alone
def test_checking_the_flags_of_an_open_holds_no_descriptor(box):
    code = """
        empty_path = 1 << 26
        for _ in range(200):
            error_of(lambda: os.close(syscall(437, -100, b"README", struct.pack("QQQ", empty_path, 0, 0), 24)))
        os.mkdir("folder")
    """
    box.call("prlimit", "--nofile=100:100", "sbx", "run", "--", *python(code)).expect(0)


STARTS = {"run": ["sbx", "run", "--", "touch", "ran"],
          "best-effort": ["sbx", "run", "--best-effort", "--", "touch", "ran", ".envrc"],
          "hook": ["bash", "-c", 'eval "$(sbx-shell init)"; touch ran']}


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.alone
def test_a_low_limit_on_descriptors_is_named(box, start):
    for limit in range(8, 100):
        result = box.call("prlimit", f"--nofile={limit}:{limit}", *STARTS[start])
        assert not (box.workspace / ".envrc").exists()
        if (box.workspace / "ran").exists():
            return
        assert "ulimit -n" in result.expect(125).stderr and "seccomp supervisor" not in result.stderr, limit
    pytest.fail("it never ran")


@pytest.mark.alone
@pytest.mark.parametrize("start", STARTS)
def test_descriptors_that_wait_in_another_program_s_socket_are_named(box, start):
    command = ["prlimit", "--nofile=100:100", *STARTS[start]]
    sender, receiver = socket.socketpair()
    with sender, receiver, open(os.devnull) as null:
        socket.send_fds(sender, [b"x"], [null.fileno()] * 101)
        assert "wait in your programs' sockets; raise ulimit -n" in box.call(*command).expect(125).stderr
        assert not (box.workspace / "ran").exists() and not (box.workspace / ".envrc").exists()
    box.call(*command)
    assert (box.workspace / "ran").exists()


@pytest.mark.host("plain")
@pytest.mark.parametrize("start", STARTS)
def test_a_low_limit_on_processes_is_named(box, start):
    # The limit does not bind root, and in a new user namespace it counts this test's processes alone.
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
    if nobody:
        box.prepare(f"chmod o+x {box.top.parent}; chown -R 65534:65534 {box.top}")
    alone = [*nobody, "unshare", "--map-current-user"]
    if box.call(*alone, "true").returncode != 0:
        pytest.skip("needs a user namespace")
    for limit in range(2, 12):
        result = box.call(*alone, "prlimit", f"--nproc={limit}", *STARTS[start])
        assert not (box.workspace / ".envrc").exists()
        if (box.workspace / "ran").exists():
            assert limit > 2
            return
        assert "ulimit -u" in result.expect(125).stderr and "seccomp supervisor" not in result.stderr, limit
    pytest.fail("it never ran")
