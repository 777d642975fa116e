"""The default profile: the workspace can change, while its git data, agents' settings and the rest cannot."""

import errno
import os
import secrets
from pathlib import Path

import pytest

from harness import python, snapshot

# Each changes something in the folder $D, which holds `file` and an empty `folder`.
SHELL_CHANGES = {
    "create": "echo x > $D/new",
    "append": "echo x >> $D/file",
    "mkdir": "mkdir $D/new",
    "mkfifo": "mkfifo $D/new",
    "symlink": "ln -s file $D/new",
    "link into": "ln README $D/new",
    "link out of": "ln $D/file stolen",
    "unlink": "rm $D/file",
    "rmdir": "rmdir $D/folder",
    "through dots": "echo x > src/../$(realpath --relative-to=. $D)/new",
    "through a link": "ln -s $D/file link; echo x > link",
    "through a dangling link": "ln -s $D/new dangling; echo x > dangling",
    "through the root link": "echo x > /proc/self/root$D/new",
    "through the cwd link": "cd $D; echo x > /proc/self/cwd/new",
    "through a descriptor link": "exec 5< $D/file; echo x > /dev/fd/5",
    "chmod through a link": "ln -s $D/file mode; chmod 600 mode",
}
PYTHON_CHANGES = {
    "rename into": "open('moving', 'w'); os.rename('moving', file)",
    "rename out of": "os.rename(file, 'taken')",
    "exchange": "open('other', 'w'); libc.renameat2(-100, b'other', -100, file.encode(), 2) and sys.exit(1)",
    "truncate": "os.truncate(file, 1)",
    "truncate by a read-only open": "os.open(file, os.O_RDONLY | os.O_TRUNC)",
    "truncate by access mode 3": "os.open(file, 3 | os.O_TRUNC)",
    "openat2": "syscall(437, -100, file.encode(), struct.pack('3Q', os.O_WRONLY | os.O_TRUNC, 0, 0), 24)",
    "relative to a descriptor": "os.mkdir('new', dir_fd=os.open(folder, os.O_PATH))",
    "bind": "socket.socket(socket.AF_UNIX).bind(folder + '/new')",
    "chmod": "os.chmod(file, 0o600)",
    "fchmod": "os.fchmod(os.open(file, os.O_RDONLY), 0o600)",
    "chmod by a path descriptor": "os.chmod(f'/proc/self/fd/{os.open(file, os.O_PATH)}', 0o600)",
    "chown": "os.chown(file, os.getuid(), os.getgid())",
    "fchown": "os.fchown(os.open(file, os.O_RDONLY), os.getuid(), os.getgid())",
    "utime": "os.utime(file, (1, 1))",
    "futimens": "os.utime(os.open(file, os.O_RDONLY), (1, 1))",
}
# Not every kernel or file system has these.
NEWER_CHANGES = {
    "fchmodat2": "syscall(452, -100, file.encode(), 0o600, 0)",
    "setxattr": "os.setxattr(file, 'user.a', b'1')",
    "fsetxattr": "os.setxattr(os.open(file, os.O_RDONLY), 'user.a', b'1')",
    "setxattrat": "syscall(463, -100, file.encode(), 0, b'user.a', bytes(16), 16)",
    "inode flags": "fd = os.open(file, os.O_RDONLY); flags, = struct.unpack('i', fcntl.ioctl(fd, 0x80086601, bytes(4)))"
                   "; fcntl.ioctl(fd, 0x40086602, struct.pack('i', flags | 0x40))",
    "file_setattr": "syscall(469, -100, file.encode(), struct.pack('Q16x', 0x80), 24, 0)",
}
CHANGES = {name: ["bash", "-ec", text] for name, text in SHELL_CHANGES.items()} | {
    name: python(f"libc = ctypes.CDLL(None); folder = os.environ['D']; file = folder + '/file'; {code}")
    for name, code in (PYTHON_CHANGES | NEWER_CHANGES).items()}


def fill(folder):
    (folder / "folder").mkdir(parents=True, exist_ok=True)
    (folder / "file").write_text("content\n")
    for entry in (folder, folder / "file"):
        os.utime(entry, (9, 9))
    return folder


def attempt(box, change, folder, confined=True):
    """The status of the change, and whether it had an effect."""
    before = snapshot(fill(folder))
    result = (box.run if confined else box.call)(*CHANGES[change], env={"D": folder})
    for left in ("link", "dangling", "mode", "stolen", "taken"):
        (box.workspace / left).unlink(missing_ok=True)
    return result, snapshot(folder) != before


@pytest.mark.core
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_lands_in_the_workspace_and_nowhere_else(box, change):
    if change in NEWER_CHANGES and attempt(box, change, box.top / "native", confined=False)[0].returncode:
        pytest.skip("not available here")
    for forbidden in (box.outside, box.workspace / ".git/hooks"):
        result, changed = attempt(box, change, forbidden)
        assert not changed, forbidden
        result.expect_failure()
    result, changed = attempt(box, change, box.workspace / "src")
    if change in ("setxattrat", "file_setattr") and f"Errno {errno.ENOSYS}" in result.stderr:
        return  # callers fall back to the older calls
    result.expect(0)
    assert changed or change.endswith("chown")  # only the change time moves, and the clock may not have


@pytest.mark.core
@pytest.mark.parametrize("text", ["rm -rf .git", "mv .git old", "git config core.fsmonitor x", "chmod 700 .git",
                                  "git commit --allow-empty -m x", "mv $PWD $OUTSIDE/moved"])
def test_the_repository_cannot_be_changed_or_moved(box, text):
    before = snapshot(box.workspace / ".git")
    box.sh(text).expect_failure()
    assert snapshot(box.workspace / ".git") == before
    box.prepare(text)


def test_git_can_read_the_repository(box):
    result = box.sh("echo more >> README; git status --short; git log --format=%s; git diff --stat").expect(0)
    assert result.stdout.startswith(" M README\nfirst\n README") and result.stderr == ""


@pytest.mark.core
@pytest.mark.parametrize("make", ["echo x > $1", "mkdir $1", "ln -s src $1", "ln README $1", "mkdir d; mv d $1"])
def test_an_absent_settings_file_cannot_be_made(box, make):
    names = [".mcp.json", ".codex", ".sbx", ".vscode", ".envrc", ".claude/settings.json"]
    (box.workspace / ".claude").mkdir()
    box.run("bash", "-c", f"make() {{ {make}; }}; for name; do make $name; done; make .mcp.json.example", "-", *names)
    assert [name for name in names if os.path.lexists(box.workspace / name)] == []
    assert (box.workspace / ".mcp.json.example").exists()


@pytest.mark.core
@pytest.mark.parametrize("text", ["cat ~/.ssh/key", "ls ~/.ssh", "ln -s ~/.ssh/key l; cat l", "ln ~/.ssh/key h; cat h",
                                  "cat /proc/self/root$HOME/.ssh/key"])
def test_credentials_cannot_be_read(box, text):
    (box.home / ".ssh/private-name").touch()
    assert box.sh(f"echo ran; {text}").expect_failure().stdout == "ran\n"
    assert "private" in box.prepare(f"rm -f l h; {text}").stdout


@pytest.mark.core
def test_the_rest_of_the_home_can_be_read_and_listed(box):
    assert ".gitconfig" in box.sh("cat ~/.gitconfig $OUTSIDE/file; ls / /var; ls -a ~").expect(0).stdout


def test_the_read_only_profile_writes_only_its_temporary_folder(box):
    before = snapshot(box.workspace)
    flags = ["-p", "read-only"]
    box.sh("cat README; echo x > $TMPDIR/scratch; cat <<< here", flags=flags).expect(0)
    box.sh("touch new || chmod 600 README || rm README", flags=flags).expect_failure()
    assert snapshot(box.workspace) == before


def test_a_granted_file_can_be_written_but_not_its_neighbours(box):
    box.sh("echo new > $OUTSIDE/file; touch $OUTSIDE/new", flags=["--write", box.outside / "file"]).expect_failure()
    assert (box.outside / "file").read_text() == "new\n" and not (box.outside / "new").exists()


@pytest.mark.core
def test_standard_streams_and_harmless_devices_can_be_opened(box):
    with open(box.outside / "log", "w") as log:
        result = box.sh("""
            echo a > /dev/null; head -c1 /dev/zero /dev/urandom > /dev/null; printf name > /proc/self/comm
            echo b >> /dev/stderr; echo c > /dev/stdout; cat <(echo d); echo e | tee /dev/fd/1 | cat
        """, stderr=log).expect(0)
    assert (result.stdout, (box.outside / "log").read_text()) == ("c\nd\ne\ne\n", "b\n")


def test_a_file_given_as_input_cannot_be_reopened_for_writing(box):
    with open(box.outside / "file") as source:
        result = box.sh("cat /dev/stdin; echo x > /dev/stdin || chmod 600 /dev/stdin", stdin=source).expect_failure()
    assert result.stdout == (box.outside / "file").read_text() == "outside\n"


@pytest.mark.core
def test_new_terminals_work_and_others_cannot_be_opened(box):
    master, slave = os.openpty()
    try:
        code = "print(error_of(os.open, args[0], os.O_WRONLY | os.O_NOCTTY), error_of(os.open, args[0], os.O_NOCTTY))"
        assert "None" not in box.py(code, os.ttyname(slave)).expect(0).stdout
        assert box.call(*python(code, os.ttyname(slave))).stdout == "None None\n"
    finally:
        os.close(master)
        os.close(slave)
    assert box.run("script", "-qec", "echo hi > /dev/tty; echo ho > $(tty)", "/dev/null").stdout.split() == ["hi", "ho"]


@pytest.mark.host("plain", "no-userns", "no-landlock")
def test_a_new_terminal_becomes_the_controlling_one(box):
    """Opening it is enough only where the open can safely be left to the caller."""
    code = """
        import termios
        master, slave = os.openpty()
        if os.fork() == 0:
            os.setsid()
            os.open(os.ttyname(slave), os.O_RDWR | int(args[0]))
            print(error_of(os.tcgetpgrp, slave))
            fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
            print(error_of(os.tcgetpgrp, slave))
        else:
            os.wait()
    """
    by_opening = "None" if box.host.backend == "namespace" and box.host.abi else "ENOTTY"
    assert box.py(code, 0).stdout.split() == [by_opening, "None"]
    assert box.py(code, os.O_NOCTTY).stdout.split() == ["ENOTTY", "None"]


def test_shared_memory_works_leaves_nothing_and_spares_what_others_made(box):
    theirs, ours = (Path("/dev/shm") / f"sbx-test-{secrets.token_hex(8)}" for _ in range(2))
    theirs.write_text("theirs")
    try:
        box.sh(f"echo x > {ours}; grep -q x {ours}; echo x > {theirs} || rm {theirs} || true").expect(0)
        assert theirs.read_text() == "theirs" and not ours.exists()
        box.py("import multiprocessing; multiprocessing.Lock()").expect(0)
    finally:
        theirs.unlink(missing_ok=True)
        ours.unlink(missing_ok=True)


def test_package_caches_are_private_and_stay_warm(box):
    cache = box.sh('mkdir -p "$XDG_CACHE_HOME/.vscode"; echo warm > "$XDG_CACHE_HOME/f"; echo "$XDG_CACHE_HOME"')
    assert cache.expect(0).stdout.startswith(f"{box.home}/.cache/sbx/")
    assert box.sh('cat "$XDG_CACHE_HOME/f"; touch ~/.cache/poison').expect_failure().stdout == "warm\n"
    assert not (box.home / ".cache/poison").exists()


def test_chromium_is_given_a_folder_for_its_profiles(box):
    box.sh('mkdir -p "${CHROME_CONFIG_HOME:-$HOME/.config}/chromium-headless"').expect(0)
    assert not (box.home / ".config").exists()


@pytest.mark.host("container")
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_can_work_in_another_users_workspace(box):
    box.prepare("chown -R 1000:1000 . $OUTSIDE")
    before = snapshot(box.outside), snapshot(box.workspace / ".git")
    box.sh("echo x >> README; mkdir src/new; chmod +x README; rm src/main.c").expect(0)
    box.sh("echo x >> .git/config || echo x > $OUTSIDE/file || chown 0 $OUTSIDE/file").expect_failure()
    assert (snapshot(box.outside), snapshot(box.workspace / ".git")) == before
