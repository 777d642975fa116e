"""Single checks on files, each aimed where no other wall stands behind it."""

import os
import secrets
from pathlib import Path

import pytest

from harness import python, snapshot
from supervisor.test_indirect_access import run_in_new

COMMIT = ["--git", "commit"]
SUPERVISOR_OPENS = ["--deny", "**/*.secret"]  # Landlock cannot hide by name
RENAME = """
def rename(source, target, flags):
    if ctypes.CDLL(None).renameat2(-100, source.encode(), -100, target.encode(), flags):
        sys.exit(1)
"""


@pytest.mark.parametrize("way", ["src/../", "src/../src/./../", "down/../../"])
def test_dots_do_not_lead_past_a_protection(box, way):
    box.prepare("mkdir src/deep; ln -s src/deep down")
    box.sh(f"touch {way}new {way}kept", flags=["--protect", "kept"]).expect(1)
    assert (box.workspace / "new").exists() and not (box.workspace / "kept").exists()


def test_changing_the_flags_of_openat2_while_it_is_checked_gains_nothing(box):
    """Landlock does not check access mode 3."""
    code = """
        import mmap
        how = mmap.mmap(-1, 24)
        if (flipper := os.fork()) == 0:
            while True:
                how[0] = 3
                how[0] = os.O_RDONLY
        shared = (ctypes.c_char * 24).from_buffer(how)
        print(any(error_of(syscall, 437, -100, os.fsencode(args[0]), shared, 24) is None for _ in range(1000)))
        os.kill(flipper, signal.SIGKILL)
    """
    assert box.py(code, box.home / ".ssh/key").stdout == "False\n"
    assert box.py(code, "README").stdout == "True\n"


def test_openat2_keeps_the_restrictions_that_it_is_given(box):
    box.prepare("ln -s main.c src/link; ln -s /main.c src/absolute")
    code = """
        folder, no_links, beneath = os.open("src", os.O_PATH), 4, 8
        for restriction in (0, no_links, beneath):
            how = struct.pack("3Q", os.O_RDWR, 0, restriction)
            print(*(error_of(syscall, 437, folder, os.fsencode(path), how, len(how)) for path in args))
    """
    assert box.py(code, "main.c", "link", "../README", "absolute").stdout.splitlines() == [
        "None None None ENOENT", "None ELOOP None ELOOP", "None None EXDEV EXDEV"]


def test_a_folder_cannot_carry_a_file_to_a_protected_name(box):
    code = "print(error_of(os.rename, 'src', args[0]))"
    flags = ["--protect", "lib/main.c"]
    assert box.py(code, "lib", flags=flags).stdout == "EXDEV\n" and not (box.workspace / "lib").exists()
    assert box.py(code, "other", flags=flags).stdout == "None\n"


def test_no_unnamed_file_is_made_in_a_protected_folder(box):
    code = "print(*(error_of(os.open, folder, os.O_TMPFILE | os.O_WRONLY) for folder in ('src', '.git/hooks')))"
    if box.call(*python(code)).stdout != "None None\n":
        pytest.skip("not available here")
    assert box.py(code).stdout == "None EACCES\n"


def test_a_protected_file_given_as_input_stays_read_only(box):
    config = box.workspace / ".git/config"
    before = snapshot(config)
    with open(config) as stream:
        box.sh("echo '# more' >> /dev/stdin", stdin=stream).expect(1)
    assert snapshot(config) == before
    with open(config, "r+") as stream:
        box.sh("echo '# more' >> /dev/stdin", stdin=stream).expect(0)
    assert config.read_text().endswith("# more\n")


@pytest.mark.parametrize("change", ["chmod 600", "touch -d @1"])
def test_a_file_given_as_output_keeps_its_mode_and_cannot_be_backdated(box, change):
    config = box.workspace / ".git/config"
    before = snapshot(config)
    with open(config, "a") as stream:
        box.sh(f"{change} /dev/stdout", stdout=stream).expect(1)
        assert snapshot(config) == before
        box.sh(f"{change} /dev/stdout", stdout=stream, flags=["--git", "write"]).expect(0)
    assert snapshot(config) != before


def test_a_strategy_that_exists_is_vetted_too(box):
    box.prepare("mkdir .git/rebase-merge; echo ort > .git/rebase-merge/strategy")
    for text, kept in (("x/../payload", "ort"), ("recursive", "recursive")):
        box.sh(f"echo {text} | dd conv=nocreat of=.git/rebase-merge/strategy", flags=COMMIT).expect(0)
        assert (box.workspace / ".git/rebase-merge/strategy").read_text() == kept + "\n"


def test_a_hard_link_cannot_supply_a_file_that_is_vetted(box):
    box.prepare("mkdir .git/rebase-merge; echo exec payload > steps")
    box.sh("ln steps .git/rebase-merge/message; ln steps .git/rebase-merge/git-rebase-todo", flags=COMMIT).expect(1)
    assert os.listdir(box.workspace / ".git/rebase-merge") == ["message"]


def test_an_exchange_is_judged_in_both_directions(box):
    box.prepare("touch .git/refs/tags/tag; ln -s README link")
    code = RENAME + "rename('.git/refs/tags/tag', args[0], 2)"
    tag = box.workspace / ".git/refs/tags/tag"
    box.py(code, "link", flags=COMMIT).expect(1)
    assert not tag.is_symlink()
    box.py(code, "README", flags=COMMIT).expect(0)
    assert tag.read_text() == "readme\n"


@pytest.mark.core
def test_a_rename_leaves_no_whiteout_among_gits_files(box):
    box.prepare("touch .git/refs/tags/tag")
    code = RENAME + "rename(args[0], 'moved', 4)"
    if (control := box.py(code, "README", flags=COMMIT)).returncode:
        control.expect(1)
        pytest.skip("not available here")
    box.py(code, ".git/refs/tags/tag", flags=COMMIT).expect(1)
    assert (box.workspace / ".git/refs/tags/tag").is_file()


@pytest.mark.core
def test_no_device_can_be_made_not_even_one_that_needs_no_privilege(box):
    code = "import stat; print(error_of(os.mknod, 'device', stat.S_IFCHR, 0), error_of(os.mknod, 'fifo', stat.S_IFIFO))"
    assert box.py(code).stdout == "EPERM None\n" and not os.path.lexists(box.workspace / "device")


def test_of_its_own_entries_in_proc_the_command_writes_only_a_few(box):
    code = "print(*(error_of(os.open, '/proc/self/' + name, os.O_WRONLY) for name in ('comm', 'mem', 'clear_refs')))"
    assert box.call(*python(code)).stdout == "None None None\n"
    assert box.py(code).stdout == "None None EACCES\n"
    assert box.py(code, flags=["-p", "strict"]).stdout == "None EACCES EACCES\n"


def test_the_supervisor_does_not_lend_its_view_of_itself(box):
    code = "print(*(error_of(open, f'/proc/{os.getppid()}/{name}') for name in ('status', 'maps')))"
    assert box.py(code, flags=SUPERVISOR_OPENS).stdout == "None EACCES\n"


@pytest.mark.backend("landlock")
def test_hide_others_closes_even_the_public_entries(box):
    code = "print(*(error_of(open, f'/proc/{pid}/cmdline') for pid in (os.getpid(), os.getppid())))"
    assert box.py(code).stdout == "None None\n"
    assert box.py(code, flags=box.profile("process.hide_others = true")).stdout == "None EACCES\n"


@pytest.mark.host("plain")
def test_another_mount_of_proc_does_not_lend_that_view_either(box):
    if not box.host.abi:
        pytest.skip("needs Landlock")
    code = "print(error_of(open, f'{args[0]}/{os.getppid()}/maps'), error_of(open, '/proc/self/maps'))"
    result = run_in_new(box, "-m", "sh", "-ec", 'mount --rbind /proc $OUTSIDE/folder; exec "$@"', "sh", "sbx", "run",
                        "--backend", "landlock", *SUPERVISOR_OPENS, "--", *python(code, box.outside / "folder"))
    assert result.expect(0).stdout == "EACCES None\n"


@pytest.mark.parametrize("flags", [[], ["--trace"], SUPERVISOR_OPENS], ids=str)
@pytest.mark.parametrize("given, mode, read", [
    (".ssh/key", os.O_PATH, "/dev/stdin"), (".ssh", os.O_RDONLY, "~/.ssh/key")], ids=["path", "folder"])
def test_a_stream_that_only_names_a_hidden_file_does_not_open_it(box, given, mode, read, flags):
    stream = os.open(box.home / given, mode)
    try:
        assert box.sh(f"cat {read}", stdin=stream, flags=flags).expect(1).stdout == ""
        assert box.sh(f"cat {read}", stdin=stream, flags=[*flags, "--read", box.home / ".ssh"]).stdout == "private\n"
    finally:
        os.close(stream)


@pytest.mark.backend("landlock")
def test_landlock_alone_reopens_a_stream_only_in_its_own_direction(box):
    append = ["sbx-shim", "--read", "/", "--", "bash", "-c", "echo more >> /dev/stdin"]
    for mode, status, content in (("r", 1, "outside\n"), ("r+", 0, "outside\nmore\n")):
        with open(box.outside / "file", mode) as stream:
            box.call(*append, stdin=stream).expect(status)
        assert (box.outside / "file").read_text() == content


def test_a_hidden_file_given_as_output_cannot_be_read_back(box):
    code = "print(*(error_of(os.open, '/dev/stderr', mode) for mode in (os.O_WRONLY, os.O_RDWR, os.O_RDONLY)))"
    for mode, errors in (("a", "None EACCES EACCES\n"), ("a+", "None None None\n")):
        with open(box.home / ".ssh/key", mode) as stream:
            assert box.py(code, stderr=stream).stdout == errors


@pytest.mark.parametrize("make", ["ln -s README $1", "mkfifo $1", "ln -s README l; mv l $1",
                                  "ln -s README l; ln -P l $1"])
def test_only_files_and_folders_come_into_gits_data(box, make):
    for mode, status in (("commit", 1), ("write", 0)):
        box.run("bash", "-ec", f"rm -f l; {make}", "-", ".git/refs/tags/new", flags=["--git", mode]).expect(status)
        assert os.path.lexists(box.workspace / ".git/refs/tags/new") == (status == 0)


def test_a_repository_that_has_been_a_workspace_is_no_longer_the_sandboxs_own(box):
    box.sh("git init -q lib").expect(0)
    box.sh("touch lib/.git/before").expect(0)
    box.run("true", cwd=box.workspace / "lib").expect(0)
    box.sh("touch lib/.git/after").expect(1)
    assert not (box.workspace / "lib/.git/after").exists()


@pytest.mark.backend("landlock")
def test_a_terminal_of_its_own_gives_the_command_no_other(box):
    code = """
        own = os.ttyname(os.openpty()[1])
        print(*(error_of(os.open, name, os.O_WRONLY | os.O_NOCTTY) for name in (own, args[0])))
        print(error_of(os.chmod, "/dev/ptmx", os.stat("/dev/ptmx").st_mode))
    """
    master, slave = os.openpty()
    try:
        assert box.py(code, os.ttyname(slave)).stdout.split() == ["None", "EACCES", "EACCES"]
    finally:
        os.close(master)
        os.close(slave)


@pytest.mark.backend("landlock")
def test_in_shared_memory_only_the_commands_own_folders_can_change(box):
    theirs, ours = (Path("/dev/shm") / f"sbx-test-{secrets.token_hex(8)}" for _ in range(2))
    code = """
        os.mkdir(args[0])
        print(*(error_of(open, folder + "/new", "w") for folder in args), error_of(os.utime, "/dev/shm"))
    """
    theirs.mkdir()
    try:
        assert box.py(code, ours, theirs).stdout == "None EACCES EACCES\n" and not any(theirs.iterdir())
    finally:
        box.call("rm", "-rf", theirs, ours)


@pytest.mark.backend("landlock")
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_file_that_another_user_left_in_a_sticky_folder_is_not_taken_for_a_new_one(box):
    box.prepare("mkdir -m 1777 shared; cd shared; touch ours theirs; chmod 666 theirs; chown 1000 theirs")
    box.sh("echo x > shared/ours; echo x > shared/theirs").expect(1)
    assert [(box.workspace / "shared" / name).read_text() for name in ("ours", "theirs")] == ["x\n", ""]


@pytest.mark.once
@pytest.mark.parametrize("name", ["d", "d" * 40], ids=["short", "past PATH_MAX"])
def test_nothing_changes_past_the_depth_limit(box, name):
    descend = "depth = os.getcwd().count('/')\nwhile not error_of(os.mkdir, args[0]): os.chdir(args[0]); depth += 1\n"
    assert box.py(descend + "print(depth)", name).expect(0).stdout == "256\n"
    box.run("rm", "-r", name).expect(0)
    box.call(*python("for _ in range(300): os.mkdir(args[0]); os.chdir(args[0])", name)).expect(0)
    box.run("rm", "-r", name).expect_failure()
    box.call("rm", "-r", name).expect(0)
