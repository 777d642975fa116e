"""sbx-shim used alone: no supervisor and no configuration, only the listed paths."""

import select
import socket

import pytest

from harness import python

pytestmark = pytest.mark.backend("landlock")


def test_the_command_keeps_the_pid_and_gives_its_status(box):
    process = box.start("sbx-shim", "--read", "/", "--", "sh", "-c", "echo $$; exit 7")
    assert box.finish(process).expect(7).stdout == f"{process.pid}\n"


def test_only_the_listed_paths_can_be_written(box):
    box.call("sbx-shim", "--read", "/", "--write", ".", "--", "touch", "new", box.outside / "new").expect(1)
    assert (box.workspace / "new").exists() and not (box.outside / "new").exists()


def test_only_the_listed_paths_and_harmless_devices_can_be_read(box):
    result = box.call("sbx-shim", "--read", "/usr", "--read", "README", "--",
                      "cat", "README", "/dev/null", "src/main.c", box.outside / "file")
    assert result.expect(1).stdout == "readme\n" and "/dev/null" not in result.stderr


def test_the_network_needs_a_flag(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = python(f"socket.create_connection({server.getsockname()})")
        box.call("sbx-shim", "--read", "/", "--", *connect).expect(1)
        assert not select.select([server], [], [], 0)[0]
        box.call("sbx-shim", "--read", "/", "--net", "--", *connect).expect(0)


@pytest.mark.parametrize("args, status", [([], 125), (["--read"], 125), (["--unknown", "--", "echo", "ran"], 125),
                                          (["--read", "/", "--", "no-such-program"], 127)], ids=str)
def test_bad_usage_runs_nothing(box, args, status):
    result = box.call("sbx-shim", *args).expect(status)
    assert result.stdout == "" and result.stderr


def test_a_second_shim_narrows_the_first(box):
    outer = ["sbx-shim", "--read", "/", "--write", ".", "--"]
    box.call(*outer, "sbx-shim", "--read", "/", "--write", "src", "--", "touch", "src/new", "new").expect(1)
    assert (box.workspace / "src/new").exists() and not (box.workspace / "new").exists()


def test_sbx_runs_inside_the_shim(box):
    outer = ["sbx-shim", "--read", "/", "--write", box.top, "--write", "/tmp", "--"]
    box.call(*outer, "sbx", "run", "--", "touch", "new", box.outside / "new").expect(1)
    assert (box.workspace / "new").exists() and not (box.outside / "new").exists()
