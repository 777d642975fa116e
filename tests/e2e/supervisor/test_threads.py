"""While several callers are busy, the supervisor answers them side by side. That must change no result."""

import contextlib
import fcntl
import os
import signal
import subprocess
import textwrap
import time

import pytest

from harness import descendants, process_name, python, wait_until

# `together` runs a function in several processes, and fails if one does. In a `crowd`, others keep calling meanwhile.
HELPERS = """
import contextlib, random, traceback
def start(work, *arguments):
    if (child := os.fork()) == 0:
        try:
            work(*arguments)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return child
def together(count, work):
    children = [start(work, index) for index in range(count)]
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * count
def write(path, text=b"", flags=os.O_TRUNC, mode=0o666):
    file = os.open(path, os.O_WRONLY | os.O_CREAT | flags, mode)
    os.write(file, text)
    os.close(file)
@contextlib.contextmanager
def crowd():
    def churn(name):
        while True:
            write(name)
            os.unlink(name)
    children = [start(churn, f"churn{index}") for index in range(2)]
    try:
        yield
    finally:
        for child in children:
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
"""


def program(code):
    return python(HELPERS + textwrap.dedent(code))


def contents(top):
    """What an undo must bring back."""
    return {str(path.relative_to(top)): (path.lstat().st_mode, os.readlink(path) if path.is_symlink() else
                                         path.read_bytes() if path.is_file() else None) for path in top.rglob("*")}


@pytest.mark.once
def test_threads_come_with_several_callers_and_go_after_them(box):
    process = box.start("sbx", "run", "--", *program("""
        def pause():
            print(flush=True)
            input()
        def work_alone():
            for _ in range(700):
                write("file")
            pause()
        work_alone()
        with crowd():
            pause()
        work_alone()
    """), stdin=subprocess.PIPE)
    process.stdout.readline()
    supervisor = next(pid for pid in descendants(process.pid) if process_name(pid) == "sbx-supervisor")

    def go_on():
        print(file=process.stdin, flush=True)
        process.stdout.readline()

    def threads():
        return len(os.listdir(f"/proc/{supervisor}/task"))

    at_first = threads()
    go_on()
    wait_until(lambda: threads() > at_first, "another thread")
    go_on()
    wait_until(lambda: threads() == at_first, "the threads to go")
    box.finish(process, "\n").expect(0)


def test_a_call_that_waits_in_the_kernel_holds_up_no_other_caller(box):
    """An open for writing waits until the holder of a lease gives it up."""
    (box.workspace / "leased").touch()
    process = box.start("sbx", "run", "--", *program("""
        with crowd():
            for _ in sys.stdin:
                write("leased", flags=0)
                print(flush=True)
    """), stdin=subprocess.PIPE)

    def others_go_on():
        with open(box.workspace / "leased") as lease:
            fcntl.fcntl(lease, fcntl.F_SETSIG, signal.SIGURG)  # which is ignored
            with contextlib.suppress(BlockingIOError):  # the supervisor may still have it open
                fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            if fcntl.fcntl(lease, fcntl.F_GETLEASE) != fcntl.F_RDLCK:
                return False
            print(file=process.stdin, flush=True)
            wait_until(lambda: fcntl.fcntl(lease, fcntl.F_GETLEASE) == fcntl.F_UNLCK, "the open to wait")
            times = set()
            for _ in range(30):
                times.add(box.workspace.stat().st_mtime_ns)
                time.sleep(0.01)
        process.stdout.readline()
        return len(times) > 3

    wait_until(others_go_on, "another call to overtake it")
    box.finish(process, "").expect(0)


def test_writers_with_different_umasks_get_what_they_would_natively(box):
    code = program("""
        def work(index):
            os.umask((0o022, 0o022, 0o077, 0o002)[index])
            for number in range(60):
                folder = f"{index}-{number}"
                os.mkdir(folder)
                write(f"{folder}/draft", folder.encode())
                os.rename(f"{folder}/draft", f"{folder}/file")
                os.link(f"{folder}/file", f"{folder}/twin")
                os.symlink("file", f"{folder}/link")
                if number % 3 == 0:
                    os.unlink(f"{folder}/file")
                    os.rename(folder, folder + "-moved")
        together(4, work)
    """)
    box.prepare("mkdir native confined")
    box.call(*code, cwd=box.workspace / "native").expect(0)
    box.run(*code, cwd=box.workspace / "confined").expect(0)
    assert contents(box.workspace / "confined") == contents(box.workspace / "native")


@pytest.mark.parametrize("seed", range(2))
def test_what_writers_do_to_the_same_files_at_once_is_undone(box, seed):
    box.prepare("""
        for round in $(seq 0 39); do mkdir -p $round/d; for name in a b d/a; do echo $round$name > $round/$name; done
        ln $round/a $round/c; done
    """)
    before = contents(box.workspace)
    box.run(*program(f"""
        import mmap
        progress = mmap.mmap(-1, 4)  # keeps the writers in the same folder
        calls = [lambda one, _: write(one, b"new"), lambda one, _: write(one, b"more", os.O_APPEND),
                 lambda one, _: write(one, b"only", os.O_EXCL), lambda one, _: os.unlink(one), os.rename, os.link,
                 lambda one, _: os.mkdir(one), lambda one, _: os.rmdir(one), lambda one, _: os.chmod(one, 0o700)]
        def work(index):
            choose = random.Random({seed} * 4 + index).choice
            for round in range(40):
                progress[index] = round
                while min(progress[:]) < round:
                    time.sleep(0.0002)
                names = [f"{{round}}/{{name}}" for name in ("a", "b", "c", "d", "d/a", "e")]
                for _ in range(12):
                    error_of(choose(calls), choose(names), choose(names))
        for round in range(40):
            for name in "ac":  # the journal can bring back only the names of a file that it has seen
                os.chmod(f"{{round}}/{{name}}", 0o600)
        together(4, work)
    """)).expect(0)
    assert contents(box.workspace) != before
    box.sbx("undo").expect(0)
    assert contents(box.workspace) == before


def test_writers_that_each_add_a_part_make_no_repository_that_git_would_obey(box):
    box.prepare("mkdir $(seq 0 149)")
    box.run(*program("""
        import mmap
        progress = mmap.mmap(-1, 4)
        parts = [(os.mkdir, "objects"), (os.mkdir, "refs"), (write, "HEAD", b"ref: refs/heads/main\\n"),
                 (write, "config", b"[core]\\nfsmonitor = run-me\\n")]
        def work(index):
            function, name, *text = parts[index]
            for round in range(150):
                progress[index] = round
                while min(progress[:]) < round:
                    os.sched_yield()
                error_of(function, f"{round}/{name}", *text)
        together(4, work)
    """)).expect(0)
    for round in range(150):
        folder = box.workspace / str(round)
        parts = [(folder / name).exists() for name in ("objects", "refs", "HEAD")]
        is_harmful = (folder / "config").exists() and "run-me" in (folder / "config").read_text()
        assert sum(parts) + is_harmful == 3, round


def test_a_folder_that_moves_under_a_writer_takes_nothing_into_a_protected_place(box):
    """In a new folder any name is free, but not in one that was there before."""
    box.prepare("mkdir old")
    box.run(*program("""
        os.mkdir("new")
        def swap():
            while True:
                syscall({"x86_64": 316, "aarch64": 276}[os.uname().machine], -100, b"old", -100, b"new", 2)
        swapper = start(swap)
        results = []
        with crowd():
            while min(results.count(None), results.count("EACCES")) < 100:
                results.append(error_of(write, "new/.mcp.json"))
        os.kill(swapper, signal.SIGKILL)
    """)).expect(0)
    assert len(list(box.workspace.glob("*/.mcp.json"))) == 1


def test_in_a_crowd_a_closed_file_is_free_to_lock_and_to_run(box):
    box.run(*program("""
        true = open("/bin/true", "rb").read()
        with crowd():
            for _ in range(100):
                write("program", true, os.O_EXCL)
                os.chmod("program", 0o755)
                os.waitpid(os.posix_spawn("./program", ["true"], {}), 0)
                os.unlink("program")
                for _ in range(3):
                    with open("lock", "w") as file:
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    """)).expect(0)


def test_in_a_crowd_refusals_are_told_and_git_works(box):
    result = box.run(*program("""
        with crowd():
            for _ in range(50):
                assert error_of(write, ".mcp.json") == error_of(write, os.environ["OUTSIDE"] + "/new") == "EACCES"
            assert os.system("git init -q lib && cd lib && touch a && git add a && git commit -qm first") == 0
        sys.exit(3)
    """)).expect(3)
    assert ".mcp.json" in result.stderr and not (box.workspace / ".mcp.json").exists()
    assert box.prepare("git -C lib log --format=%s").stdout == "first\n"


@pytest.mark.once
@pytest.mark.skipif("not config.getoption('supervisor')", reason="only a build for the thread sanitizer has this fault")
def test_the_thread_sanitizer_reports_a_race_between_two_calls(box, sanitizer_reports):
    box.run(*program("""
        def work(index):
            for number in range(100):
                os.mkdir(f"planted-race-{index}-{number}")
        together(4, work)
    """))
    assert "data race" in sanitizer_reports.take()
