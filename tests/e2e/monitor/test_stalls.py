"""The timeout, SIGTERM and SIGKILL end sbx and its tree, whatever else is stuck."""

import json
import os
import signal
import socket

import pytest

from harness import PATIENCE, children, process_name, process_state, python, wait_for_file, wait_until

HOOK = 'eval "$(sbx-shell init {})"; '
DENIED = "touch $OUTSIDE/new 2> /dev/null; "

# `lingering()` gives a connection whose last close waits for an hour, since its peer reads nothing.
LINGERING = """
    server = socket.create_server(("127.0.0.1", 0))
    def fill(connection):
        connection.setblocking(False)
        while not error_of(connection.send, bytes(65536)):
            pass
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
        return connection
    def lingering():
        return fill(socket.create_connection(server.getsockname()))
"""


@pytest.fixture
def full_pipe():
    """The writing end of a pipe that is full, and that nobody reads."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    yield writer
    os.close(reader)
    os.close(writer)


def expect_end(box, process, status):
    assert process.wait(PATIENCE) == status
    wait_until(lambda: not box.running(), "the tree to end")


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: process_state(pid) == "T")


def supervisor_of(process):
    return next(pid for pid in children(process.pid) if process_name(pid) == "sbx-supervisor")


@pytest.mark.parametrize("flags", [[], ["--max-output", "1MiB"]], ids=["plain", "capped"])
def test_the_timeout_holds_when_the_reader_stalls(box, full_pipe, flags):
    report = box.top / "report"
    process = box.start("sbx", "run", "--timeout", "1s", "--report", report, *flags, "-c", DENIED + "yes >&2",
                        stderr=full_pipe)
    expect_end(box, process, 124)
    assert json.loads(report.read_text())["timed_out"]


@pytest.mark.once
def test_the_timeout_holds_for_output_and_a_report_that_wait_after_the_command(box, full_pipe):
    process = box.start("sbx", "run", "--timeout", "1s", "--max-output", "1MiB", "--", "seq", "9", stdout=full_pipe)
    expect_end(box, process, 124)
    assert "the rest was dropped" in process.stderr.read()
    process = box.start("sbx", "run", "--timeout", "1s", "--report", "/dev/stdout", "sleep", "600", stdout=full_pipe)
    expect_end(box, process, 124)


@pytest.mark.once
@pytest.mark.parametrize("flags, text", [([], DENIED + "touch up; sleep 600"),
                                         (["--max-output", "1MiB"], "echo a; touch up; sleep 600"),
                                         (["--max-output", "1MiB"], "echo a; trap '' TERM; touch up"),
                                         (["--max-output", "1MiB", "--background", "keep"],
                                          "echo a; trap '' TERM; sleep 600 & touch up")],
                         ids=["denial", "output", "ended", "background"])
def test_sigterm_holds_when_the_reader_stalls(box, full_pipe, flags, text):
    process = box.start("sbx", "run", *flags, "-c", text, stdout=full_pipe, stderr=full_pipe)
    wait_for_file(box.workspace / "up")
    process.terminate()
    expect_end(box, process, 143)


@pytest.mark.once
def test_a_slow_reader_loses_nothing_while_no_end_is_asked_for(box):
    text = "sbx run --timeout 10m --max-output 1MiB -- seq 20000 | (sleep 2.5; wc -l)"
    assert box.call("bash", "-o", "pipefail", "-c", text).expect(0).stdout == "20000\n"


@pytest.mark.parametrize("number, status", [(0, 124), (signal.SIGTERM, 143), (signal.SIGKILL, -9)],
                         ids=["timeout", "term", "kill"])
@pytest.mark.parametrize("hooked", [False, True], ids=["run", "hook"])
def test_a_stopped_supervisor_holds_nothing_up(box, number, status, hooked):
    flags = [] if number else ["--timeout", "3s"]
    text = "setsid sleep 600 & touch up; exec sleep 600"
    hook = HOOK.format(" ".join([*flags, "--background", "end"]))
    # In a session of its own, the kernel would wake the supervisor when sbx dies.
    process = box.start(*(["bash", "-c", hook + text] if hooked else ["sbx", "run", *flags, "-c", text]),
                        start_new_session=False, preexec_fn=os.setpgrp)
    wait_until(lambda: (box.workspace / "up").exists() or process.poll())
    if process.poll() is None:
        stop(supervisor_of(process))
    process.send_signal(number)
    expect_end(box, process, -15 if hooked and status == 143 else status)


def test_a_supervisor_that_a_debugger_holds_is_killed_with_its_tree(box):
    process = box.start("sbx", "run", "-c", "setsid sleep 600 & touch up; sleep 600")
    wait_for_file(box.workspace / "up")
    debugger = box.start(*python("""
        ptrace, seize, interrupt = ctypes.CDLL(None).ptrace, 0x4206, 0x4207
        print(ptrace(seize, int(args[0]), None, None) or ptrace(interrupt, int(args[0]), None, None), flush=True)
        while not error_of(os.waitpid, int(args[0]), 0x40000000):
            pass
    """, supervisor_of(process)))
    if debugger.stdout.readline() != "0\n":
        pytest.skip("only root can trace the supervisor")
    process.terminate()
    expect_end(box, process, 137)


def test_the_timeout_ends_the_tree_while_sbx_itself_is_stopped(box):
    code = """
        open("up", "w").close()
        sys.stdin.readline()
        if os.fork() == 0:
            while True:
                os.kill(os.getppid(), signal.SIGSTOP)
                time.sleep(.001)
                os.kill(os.getppid(), signal.SIGCONT)
        time.sleep(600)
    """
    process = box.start("sbx", "run", "--timeout", "3s", "--", *python(code), stdin=-1)
    wait_until(lambda: (box.workspace / "up").exists() or process.poll())
    if process.poll() is None:
        stop(process.pid)
        print(file=process.stdin, flush=True)
    wait_until(lambda: all(process_name(pid) in ("sbx", "sbx-supervisor") for pid in box.running()), "the tree to end")
    process.send_signal(signal.SIGCONT)
    expect_end(box, process, 124)


@pytest.mark.backend("landlock")
def test_a_process_that_its_own_child_traces_is_ended(box):
    process = box.start("sbx", "run", "--", *python("""
        libc, seize, stop_at_exit, allow_tracer = ctypes.CDLL(None), 0x4206, 0x40, 0x59616d61
        libc.prctl(allow_tracer, ctypes.c_long(-1), 0, 0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if os.fork() == 0:
            assert libc.ptrace(seize, os.getppid(), None, ctypes.c_long(stop_at_exit)) == 0
            open("up", "w").close()
            signal.alarm(2 * int(args[0]))  # or a failure would hang the harness too
        time.sleep(600)
    """, int(PATIENCE)))
    wait_for_file(box.workspace / "up")
    process.kill()
    expect_end(box, process, -9)


@pytest.mark.once
def test_a_lingering_socket_in_a_discarded_message_does_not_hold_sbx(box):
    process = box.start("sbx", "run", "--", *python(LINGERING + """
    channel = socket.socket(fileno=ctypes.CDLL(None).prctl(0x53425821, *map(ctypes.c_ulong, (3, 0, 0, 0))))
    sent = [lingering() for _ in range(9)]
    open("up", "w").close()
    sys.stdin.readline()
    socket.send_fds(channel, [b"x"], [one.fileno() for one in sent])
    for one in sent:
        one.close()
    open("sent", "w").close()
    time.sleep(600)
    """), stdin=-1)
    wait_for_file(box.workspace / "up")
    stop(process.pid)  # so that its copies are the last
    print(file=process.stdin, flush=True)
    wait_for_file(box.workspace / "sent")
    process.send_signal(signal.SIGCONT)
    wait_until(lambda: process_state(process.pid) == "S")
    process.terminate()
    expect_end(box, process, 143)


@pytest.mark.host("container")
def test_a_lingering_socket_that_the_supervisor_closes_last_does_not_hold_it(box):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server:
        port = server.getsockname()[1]
        with socket.create_connection(("127.0.0.1", port)):  # fills the queue, so that the next one has to wait
            process = box.start("sbx", "run", "--allow-port", port, "--", *python(LINGERING + """
    connection = socket.socket()
    connection.setblocking(False)
    assert connection.connect_ex(("127.0.0.1", int(args[0]))) == errno.EINPROGRESS
    print(flush=True)
    sys.stdin.readline()
    __import__("select").select([], [connection], [])
    fill(connection).close()
    print(flush=True)
    time.sleep(600)
    """, port), stdin=-1)
            assert process.stdout.readline()
            supervisor = supervisor_of(process)
            stop(supervisor)
            server.accept()[0].close()
            print(file=process.stdin, flush=True)
            assert process.stdout.readline()
            os.kill(supervisor, signal.SIGCONT)
            wait_until(lambda: process_state(supervisor) == "S")
            process.kill()
            expect_end(box, process, -9)


def test_a_hooked_shell_gets_its_signal_when_the_reader_of_denials_stalls(box, full_pipe):
    process = box.start("bash", "-c", HOOK.format("") + DENIED + "touch up; exec sleep 600", stderr=full_pipe)
    wait_for_file(box.workspace / "up")
    process.terminate()
    expect_end(box, process, -15)


@pytest.mark.once
def test_a_hooked_shell_that_traps_sigterm_goes_on(box):
    process = box.start("bash", "-c", HOOK.format("--max-output 1MiB") + "trap '' TERM; touch up; sleep 2.5; echo on")
    wait_for_file(box.workspace / "up")
    process.terminate()
    assert box.finish(process).expect(0).stdout == "on\n"
