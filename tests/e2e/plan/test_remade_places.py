"""Rules on /dev and /proc, which the namespace path mounts anew."""

import os
import shutil
import tempfile

import pytest


@pytest.mark.parametrize("folder", ["/dev/pts", "/dev", "/proc"])
def test_a_denied_folder_cannot_be_listed(box, folder):
    assert box.run("ls", folder).expect(0).stdout
    for flags in ([], ["-p", "read-only", "--no-supervisor", "--best-effort"]):
        assert box.sh(f"echo ran; ls {folder}", flags=["--deny", folder, *flags]).expect_failure().stdout == "ran\n"


def test_a_denied_file_in_proc_leaves_each_process_its_own_entry(box):
    text = "cat /proc/self/comm; cat /proc/uptime; true"
    assert len(box.sh(text).expect(0).stdout.splitlines()) == 2
    assert box.sh(text, flags=["--deny", "/proc/uptime"]).expect(1).stdout == "cat\n"


def test_a_granted_terminal_is_the_host_s(box):
    master, terminal = os.openpty()
    try:
        name = os.ttyname(terminal)
        box.sh(f"echo refused > {name}").expect(1)
        if box.backend == "namespace":
            assert name in box.run("true", flags=["--backend", "namespace", "--write", name]).expect(125).stderr
        if box.host.abi:
            box.sh(f"echo granted > {name}", flags=["--write", name]).expect(0)
            assert os.read(master, 100) == b"granted\r\n"
    finally:
        os.close(master)
        os.close(terminal)


def test_a_command_can_start_in_shared_memory(box):
    if not box.host.abi:
        pytest.skip("only the Landlock path has the host's /dev/shm")
    folder = tempfile.mkdtemp(prefix="sbx-test.", dir="/dev/shm")
    try:
        assert box.run("pwd", flags=["-p", "read-only"], cwd=folder).expect(0).stdout == folder + "\n"
        if box.backend == "namespace":
            assert "missing  namespaces: they replace /dev/shm" in box.sbx("doctor", cwd=folder).expect(0).stdout
    finally:
        shutil.rmtree(folder)


@pytest.mark.backend("namespace")
def test_the_multiplexer_cannot_be_denied_through_a_link(box):
    """Containers make /dev/ptmx a link. A rule on it would be ignored, since the device works under any name."""
    own_dev = """
        touch null && mount --bind /dev/null null && mount -t tmpfs none /dev && mkdir /dev/pts && touch /dev/null
        mount --bind null /dev/null && mount -t devpts none /dev/pts && ln -s pts/ptmx /dev/ptmx && exec "$@"
    """
    why = ["unshare", "-Urm", "sh", "-ec", own_dev, "-", "sbx", "why"]
    box.call(*why, "write", "/dev/ptmx").expect(0)
    assert "always usable" in box.call(*why, "--deny", "/dev/ptmx", "write", "/dev/ptmx").expect(125).stderr


def test_a_nested_run_with_a_pattern_in_a_hidden_folder_is_no_narrower(box):
    box.prepare("mkdir ~/.aws")
    flags = ["--deny", f"{box.home}/.ssh/id_*"]
    box.run("sbx", "run", *flags, "--", "touch", "new", flags=flags).expect(0)
    assert (box.workspace / "new").exists()
