"""No set-user-id or set-group-id file is made, and none that exists gets new content."""

import os
import stat
import struct
import subprocess

import pytest

from harness import python

WAYS = {
    "chmod": "open('f', 'w'); os.chmod('f', 0o6755)",
    "fchmod": "os.fchmod(os.open('f', os.O_CREAT), 0o6755)",
    "open": "os.open('f', os.O_CREAT | os.O_WRONLY, 0o6755)",
    "openat2": "syscall(437, -100, b'f', struct.pack('QQQ', os.O_CREAT, 0o6755, 0), 24)",
    "tmpfile": "os.link(f\"/proc/self/fd/{os.open('.', os.O_TMPFILE | os.O_RDWR, 0o6755)}\", 'f', src_dir_fd=0)",
    "mknod": "os.mknod('f', 0o6755)",
}
MAP_AND_WRITE = "import mmap; mmap.mmap(os.open('f', os.O_RDWR), 0)[:3] = b'new'"


def mode_of(path):
    return stat.S_IMODE(path.lstat().st_mode)


@pytest.mark.parametrize("way", WAYS)
def test_the_bits_are_dropped(box, way):
    code, file = "os.umask(0); " + WAYS[way], box.workspace / "f"
    box.call(*python(code)).expect(0)
    assert mode_of(file) == 0o6755
    file.unlink()
    result = box.py(code).expect(0)
    assert mode_of(file) == 0o755
    assert way == "mknod" or "the bit was dropped" in result.stderr


@pytest.mark.once
@pytest.mark.parametrize("way", WAYS)
def test_without_a_supervisor_they_are_refused(box, way):
    flags, file = ["--no-supervisor", "--best-effort"], box.workspace / "f"
    assert "Error" in box.py(WAYS[way], flags=flags).expect(1).stderr
    assert not file.exists() or not mode_of(file) & 0o6000
    box.sh("touch plain; chmod 755 plain; mkdir folder; chmod g+s folder", flags=flags).expect(0)


def test_a_directory_keeps_its_bit_and_ordinary_copies_work(box):
    box.prepare("mkdir -m 2775 tree; cp /bin/true tree/tool; chmod 4755 tree/tool; tar cf tree.tar tree; mkdir out")
    box.sh("tar xpf tree.tar -C out; cp -a tree copy; install -m 2755 tree/tool installed").expect(0)
    modes = [mode_of(box.workspace / name) for name in ("out/tree", "copy", "out/tree/tool", "copy/tool", "installed")]
    assert modes == [0o2775, 0o2775, 0o755, 0o755, 0o755]
    assert box.sh("mkdir shared; chmod g+s shared; mkdir shared/inner; test -g shared/inner").expect(0).stderr == ""


def test_a_write_through_a_mapping_takes_the_bits(box):
    file = box.workspace / "f"
    box.prepare("echo old > f; chmod 6755 f")
    box.sh("cat f; mv f g; mv g f").expect(0)
    assert mode_of(file) == 0o6755
    box.py(MAP_AND_WRITE).expect(0)
    assert (file.read_text(), mode_of(file)) == ("new\n", 0o755)


def test_an_acl_cannot_open_a_set_id_file_to_others(box):
    acl = struct.pack("<I" + "HHi" * 3, 2, 0x01, 7, -1, 0x04, 5, -1, 0x20, 5, -1)
    code, file = f"os.setxattr('f', 'system.posix_acl_access', {acl!r})", box.workspace / "f"
    box.prepare("touch f; chmod 4600 f")
    if box.call(*python(code)).returncode != 0:
        pytest.skip("the file system has no ACLs")
    assert mode_of(file) == 0o4755
    file.chmod(0o4600)
    box.py(code).expect(0)
    assert mode_of(file) == 0o755


def test_no_file_with_new_content_has_capabilities(box):
    file, name = box.workspace / "f", "security.capability"
    raw_sockets = struct.pack("<5I", 0x02000001, 1 << 13, 0, 0, 0)
    file.write_text("old\n")
    assert box.py(f"print(error_of(os.setxattr, 'f', {name!r}, {raw_sockets!r}))").expect(0).stdout == "EPERM\n"
    if os.geteuid() == 0 and subprocess.call(python(f"os.setxattr(args[0], {name!r}, {raw_sockets!r})", file)) == 0:
        box.py(MAP_AND_WRITE).expect(0)
        assert file.read_text() == "new\n"
    assert name not in os.listxattr(file)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")
def test_another_users_set_id_file_cannot_be_written(box):
    box.prepare("echo old | tee f > plain; chown 1234 f plain; chmod 4777 f; chmod 777 plain")
    assert "its owner's rights" in box.py(MAP_AND_WRITE).expect(1).stderr
    assert (box.workspace / "f").read_text() == "old\n"
    box.sh("echo new > plain").expect(0)
