"""The namespace path by itself: what mounts hold with neither Landlock nor a supervisor."""

import os

import pytest

from harness import snapshot

pytestmark = pytest.mark.host("no-landlock")
ALONE = ["--no-supervisor", "--best-effort"]


@pytest.mark.parametrize("text", ["echo x >> $OUTSIDE/file", "chmod 600 $OUTSIDE/file", "mkdir $OUTSIDE/new"])
def test_the_root_is_read_only(box, text):
    before = snapshot(box.outside)
    box.sh(text, flags=ALONE).expect_failure()
    assert snapshot(box.outside) == before
    box.sh(text, flags=[*ALONE, "--write", box.outside]).expect(0)
    assert snapshot(box.outside) != before


def test_hidden_paths_are_covered(box):
    text = "cat ~/.ssh/key $OUTSIDE/file README"
    assert box.sh(text, flags=[*ALONE, "--deny", box.outside / "file"]).stdout == "readme\n"
    assert box.sh(text, flags=[*ALONE, "--read", box.home / ".ssh"]).stdout == "private\noutside\nreadme\n"


def test_the_way_to_a_protected_path_cannot_be_moved(box):
    box.sh("mv src old", flags=[*ALONE, "--protect", "src/main.c"]).expect_failure()
    assert (box.workspace / "src/main.c").exists()
    box.sh("mv src old", flags=ALONE).expect(0)


def test_the_sandboxs_own_file_systems_are_read_only_but_for_shared_memory(box):
    paths = ["/dev", "/dev/null", "/proc", box.home, "/dev/shm"]
    shown = box.py("print(*(os.statvfs(path).f_flag & os.ST_RDONLY for path in args))", *paths, flags=ALONE).stdout
    assert shown.split() == [str(os.ST_RDONLY)] * 4 + ["0"]


def test_where_reading_is_restricted_the_rest_of_the_host_is_not_there(box):
    code = "print(*(os.path.exists(path) for path in ('README', args[0], '/..' + args[0])))"
    assert box.py(code, box.outside, flags=[*ALONE, "-p", "strict"]).stdout == "True False False\n"
    assert box.py(code, box.outside, flags=ALONE).stdout == "True True True\n"


def test_other_processes_do_not_show(box):
    code = "print({int(name) for name in os.listdir('/proc') if name.isdigit()} ^ {os.getpid()}, os.getppid())"
    assert box.py(code, flags=ALONE).stdout == "{1} 1\n"
