"""The real supervisor's own walls, and the work for which it must turn to the monitor because of them."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import descendants, process_name

STARTS = {"run": 'exec sbx run -c "$0"', "hook": 'eval "$(sbx-shell init)"; eval "$0"'}


def start_waiting(box, start):
    """The pids of the process that was started and of the supervisor."""
    process = box.start("bash", "-c", STARTS[start], "echo ran; read _", stdin=subprocess.PIPE, env={"TOKEN": "hush"})
    assert process.stdout.readline() == "ran\n"
    supervisor, = (pid for pid in descendants(process.pid) if process_name(pid) == "sbx-supervisor")
    return process.pid, supervisor


def filters_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("Seccomp_filters:")[2].split()[0])


@pytest.mark.parametrize("start", STARTS)
def test_it_has_a_filter_of_its_own(box, start):
    monitor, supervisor = start_waiting(box, start)
    assert filters_of(supervisor) == filters_of(monitor) + 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can look into it")
@pytest.mark.parametrize("start", STARTS)
def test_it_is_a_program_of_its_own_with_no_environment(box, start):
    _, supervisor = start_waiting(box, start)
    assert Path(f"/proc/{supervisor}/exe").samefile(box.prefix / "lib/sbx/sbx-supervisor")
    assert Path(f"/proc/{supervisor}/environ").read_bytes() == b""


def test_a_file_that_appears_beside_a_hidden_folder_is_opened_by_the_monitor(box):
    """Landlock grants such a folder's entries one by one. With a pattern to hide, the supervisor makes every open."""
    process = box.start("sbx", "run", "--deny", box.outside / "folder", "--deny", box.outside / "*.env", "-c",
                        "echo; read _; cd $OUTSIDE; cat later.txt later.env folder/later", stdin=subprocess.PIPE)
    assert process.stdout.readline()
    box.prepare("cd $OUTSIDE; for name in later.txt later.env folder/later; do echo $name > $name; done")
    assert box.finish(process, "\n").expect(1).stdout == "later.txt\n"


def test_a_config_that_includes_a_hidden_file_protects_just_what_that_names(box):
    box.prepare("git init -q lib; mkdir lib/checks; git config -f ~/team.cfg core.hooksPath checks; "
                "git -C lib config include.path ~/team.cfg")
    assert box.sh("cat ~/team.cfg || touch lib/new lib/checks/new").expect(1).stdout == ""
    assert (box.workspace / "lib/new").exists() and not (box.workspace / "lib/checks/new").exists()


def test_a_pointer_in_a_hidden_project_cannot_be_diverted_from_another(box):
    box.prepare("git init -q ~/other")
    box.sh(f"mkdir lib; echo gitdir: {box.workspace}/named/.git > lib/.git", cwd=box.home / "other",
           flags=["--write", box.workspace]).expect(0)
    assert box.sh("cat ~/other/lib/.git || ln -s src free; ln -s src named").expect(1).stdout == ""
    assert (box.workspace / "free").is_symlink() and not (box.workspace / "named").is_symlink()
