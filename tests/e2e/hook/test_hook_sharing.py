"""Hooked shells of one workspace and policy count as one sandbox."""

import os
import shlex
import signal

import pytest
from harness import process_state, python, wait_for_file, wait_until
from hook.test_hook import hooked

pytestmark = pytest.mark.core

SERVER = """
    os.setsid()
    servers = [socket.create_server(("127.0.0.1", 0)), socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)]
    for server, name in zip(servers[1:], [args[0] + "/socket", "\\0" + args[0]]):
        server.bind(name)
        server.listen()
    print(os.getpid(), servers[0].getsockname()[1], file=open("new", "w"), flush=True)
    os.rename("new", "server")
    time.sleep(600)
"""
CLIENT = """
    print(error_of(socket.create_connection, ("127.0.0.1", args[2])),
          error_of(socket.socket(socket.AF_UNIX).connect, args[0] + "/socket"),
          error_of(socket.socket(socket.AF_UNIX).connect, "\\0" + args[0]),
          error_of(os.kill, int(args[1]), 0), error_of(os.killpg, int(args[1]), 0))
"""


def command(code, *args):
    return shlex.join(python(code, *map(str, args)))


def start_server(box):
    (box.top / "start").write_text(command(SERVER, box.workspace))
    hooked(box, f"source {box.top}/start >/dev/null 2>&1 &").expect()
    wait_for_file(box.workspace / "server")
    return [int(number) for number in (box.workspace / "server").read_text().split()]


def attempts(box, server, **keywords):
    (box.top / "call").write_text(command(CLIENT, box.workspace, *server))
    return hooked(box, f"source {box.top}/call", **keywords).expect().stdout.split()


def keys(box):
    return list((box.home / ".local/state/sbx/shells").glob("*/*"))


def test_a_later_shell_reaches_an_earlier_ones_server(box):
    assert attempts(box, start_server(box), shell="zsh", cwd=box.workspace / "src") == ["None"] * 5


def test_another_policy_or_workspace_does_not(box):
    server = start_server(box)
    assert "None" not in attempts(box, server, options="--git commit")
    assert "None" not in attempts(box, server, options="-C src")
    assert "None" not in box.py(CLIENT, box.workspace, *map(str, server)).expect().stdout


@pytest.mark.parametrize("kill", ["kill PID", "kill -- -PID",
                                  "python3 -c 'import os, signal; signal.pidfd_send_signal(os.pidfd_open(PID), 15)'"])
def test_a_later_shell_stops_it_and_nothing_is_left(box, kill):
    pid, _ = start_server(box)
    assert keys(box)
    hooked(box, kill.replace("PID", str(pid))).expect()
    wait_until(lambda: not box.running())
    assert not keys(box)


def test_sbxs_own_processes_and_outsiders_stay_out_of_reach(box):
    pid, _ = start_server(box)
    box.start("sleep", "600")
    others = [other for other in box.running() if b"python" not in open(f"/proc/{other}/cmdline", "rb").read()]
    sbx_and_outsider = [other for other in others if open(f"/proc/{other}/comm").read() != "bash\n"]
    assert len(sbx_and_outsider) >= 3
    for other in sbx_and_outsider:
        hooked(box, f"kill -0 {other} || kill -0 -- -{other}").expect(1)
    hooked(box, f"kill -0 {pid}").expect()


def test_the_keys_of_a_killed_supervisor_are_cleared(box):
    start_server(box)
    everyone = box.running()
    for pid in everyone:
        os.kill(pid, signal.SIGSTOP)  # or the supervisor could see its monitor die, and tidy up
    wait_until(lambda: all(process_state(pid) == "T" for pid in everyone))
    for pid in reversed(everyone):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not box.running())
    assert keys(box)
    hooked(box, "true").expect()
    assert not keys(box)
    hooked(box, "true", options="--net").expect()
    assert len(list((box.home / ".local/state/sbx/shells").iterdir())) == 1


def test_a_shell_cannot_add_a_key(box):
    hooked(box, "true").expect()
    (folder,) = (box.home / ".local/state/sbx/shells").iterdir()
    hooked(box, f"touch {folder}/key", options="--write ~").expect(1)
    hooked(box, f"touch {folder}/key").expect(1)
    assert not keys(box)


def test_a_later_shell_finds_an_earlier_ones_server_by_its_port(box):
    pid, port = start_server(box)
    text = f"lsof -ti tcp:{port}; ss -ltnp sport {port} | grep -o 'pid=[0-9]*'; true"
    assert hooked(box, text).expect().stdout == f"{pid}\npid={pid}\n"
    assert hooked(box, text, options="--git commit").expect().stdout == ""
