"""What the random sequences cannot show: threads, signals, blocking, races and odd arguments."""

import os
import signal
import subprocess

import pytest

from harness import is_awaited, lock_everything, python, snapshot, wait_until


def same_as_native(box, code):
    for folder in ("native", "confined"):
        (box.workspace / folder).mkdir()
    native = box.call(*python(code), cwd=box.workspace / "native").expect(0).stdout
    assert box.py(code, cwd=box.workspace / "confined").expect(0).stdout == native


@pytest.mark.core
def test_a_blocked_open_stalls_no_other_call(box):
    box.sh("""
        for index in $(seq 20); do mkfifo pipe$index; echo $index > pipe$index & done
        mkdir other; echo x > other/file
        for index in $(seq 20 -1 1); do test "$(cat pipe$index)" = $index; done
        wait
    """).expect(0)


def test_a_blocked_open_can_be_interrupted_and_leaves_no_writer_behind(box):
    same_as_native(box, """
        os.mkfifo("pipe")
        signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            os.open("pipe", os.O_WRONLY)
        except ZeroDivisionError:
            print("interrupted")
        time.sleep(0.2)
        print(os.read(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), 1))
    """)


@pytest.mark.parametrize("lock", ["fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)",
                                  "fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack('hhqqi4x', kind, 0, 0, 0, 0))"],
                         ids=["flock", "ofd"])
def test_close_releases_a_lock_at_once(box, lock):
    box.py(f"""
        for _ in range(3000):
            for flags, kind in ((os.O_WRONLY | os.O_CREAT, fcntl.F_WRLCK), (os.O_RDONLY, fcntl.F_RDLCK)):
                file = os.open("file", flags, 0o644)
                {lock}
                os.close(file)
    """).expect(0)


@pytest.mark.host("plain", "no-userns")
def test_a_storm_of_signals_repeats_no_call(box):
    box.py("""
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.siginterrupt(signal.SIGALRM, False)
        signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
        free = os.dup(0)
        os.close(free)
        for _ in range(1500):
            os.mkdir("folder")
            descriptor = os.open("folder/a", os.O_WRONLY | os.O_CREAT | os.O_EXCL)
            assert descriptor == free, "a descriptor leaked"
            os.close(descriptor)
            os.rename("folder/a", "folder/b")
            os.unlink("folder/b")
            os.rmdir("folder")
        signal.setitimer(signal.ITIMER_REAL, 0)
    """).expect(0)


@pytest.mark.host("old-seccomp")
def test_a_call_that_a_signal_restarts_is_performed_once(box):
    process = box.start("sbx", "run", "--", *python("""
        signal.signal(signal.SIGUSR1, lambda *_: None)
        signal.siginterrupt(signal.SIGUSR1, False)
        os.set_blocking(1, False)
        signal.set_wakeup_fd(1)
        print(os.getpid(), flush=True)
        input()
        os.mkdir("folder")
        assert error_of(os.mkdir, "folder")
    """), stdin=subprocess.PIPE)
    caller = int(process.stdout.readline())
    # The lock keeps the supervisor between receiving the call and performing it.
    lock = os.open(box.home / ".local/state/sbx", os.O_RDONLY)
    try:
        lock_everything(lock)
        print(file=process.stdin, flush=True)
        wait_until(lambda: is_awaited(lock), "the supervisor to wait")
        os.kill(caller, signal.SIGUSR1)
        assert process.stdout.read(1) == chr(signal.SIGUSR1)
    finally:
        os.close(lock)
    box.finish(process).expect(0)
    assert (box.workspace / "folder").is_dir()


@pytest.mark.host("old-seccomp")
def test_a_storm_of_signals_repeats_only_what_an_old_kernel_drops(box):
    """That is a reply which arrives just as a signal takes the caller away, and nothing tells of it."""
    repeated = box.py("""
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.siginterrupt(signal.SIGALRM, False)
        signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
        def create():
            os.close(os.open("folder/a", os.O_WRONLY | os.O_CREAT | os.O_EXCL))
        calls = [(os.mkdir, "folder"), (create,), (os.rename, "folder/a", "folder/b"), (os.unlink, "folder/b"),
                 (os.rmdir, "folder")]
        print(sum(bool(error_of(*call)) for call in calls * 1500))
        signal.setitimer(signal.ITIMER_REAL, 0)
    """).expect(0).stdout
    assert int(repeated) <= 7  # one in a thousand


def test_a_program_can_be_run_as_soon_as_it_is_written(box):
    box.py("""
        program = open("/bin/true", "rb").read()
        for _ in range(300):
            with open(os.open("program", os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
                file.write(program)
            os.waitpid(os.posix_spawn("./program", ["true"], {}), 0)
    """).expect(0)


def test_each_thread_and_process_has_its_own_folder_and_umask(box):
    same_as_native(box, """
        import threading
        def work(name, mask):
            os.mkdir(name)
            if os.fork() == 0:
                os.chdir(name)
                os.umask(mask)
                threads = [threading.Thread(target=open, args=(str(index), "w")) for index in range(20)]
                [thread.start() for thread in threads]
                [thread.join() for thread in threads]
                os._exit(0)
        for mask in (0, 0o27, 0o77):
            work(f"mask{mask}", mask)
        for _ in range(3):
            os.wait()
        print(sorted((folder, name, os.stat(f"{folder}/{name}").st_mode)
                     for folder in os.listdir() for name in os.listdir(folder)))
    """)


@pytest.mark.core
def test_bad_pointers_and_long_names_give_the_kernels_errors(box):
    same_as_native(box, """
        import mmap
        libc = ctypes.CDLL(None, use_errno=True)
        def mkdir(address):
            print(libc.mkdir(ctypes.c_void_p(address), 0o755) and errno.errorcode[ctypes.get_errno()])
        pages = mmap.mmap(-1, 2 * mmap.PAGESIZE)
        edge = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + mmap.PAGESIZE
        libc.munmap(ctypes.c_void_p(edge), mmap.PAGESIZE)
        mkdir(0)
        mkdir(edge)
        pages[mmap.PAGESIZE - 4:mmap.PAGESIZE] = b"open"
        mkdir(edge - 4)
        pages[mmap.PAGESIZE - 1] = 0
        mkdir(edge - 4)
        for name in ("n" * 255, "n" * 256, "./" * 2047 + "a", "./" * 2047 + "ab", b"\\xff\\n"):
            print(error_of(os.mkdir, name))
        print(sorted(os.listdir(b".")))
    """)


def test_a_tree_deeper_than_a_path_can_name_is_usable(box):
    same_as_native(box, """
        for _ in range(30):
            os.mkdir("n" * 200)
            os.chdir("n" * 200)
        open("file", "w").close()
        os.unlink("file")
        for _ in range(30):
            os.chdir("..")
            os.rmdir("n" * 200)
    """)


def test_a_full_descriptor_table_gives_emfile(box):
    same_as_native(box, """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (8, 8))
        print([error_of(os.open, "file", os.O_WRONLY | os.O_CREAT) for _ in range(7)])
    """)


@pytest.mark.core
def test_nameless_files_can_be_changed_and_linked(box):
    same_as_native(box, """
        temporary = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o600)
        deleted = os.open("deleted", os.O_CREAT | os.O_RDWR, 0o600)
        os.unlink("deleted")
        for descriptor in (temporary, deleted, os.memfd_create("memory"), os.pipe()[1]):
            os.write(descriptor, b"x")
            print(error_of(os.fchmod, descriptor, 0o640), error_of(os.open, f"/dev/fd/{descriptor}", os.O_WRONLY))
        os.link(f"/proc/self/fd/{temporary}", "kept", dst_dir_fd=os.open(".", 0), follow_symlinks=True)
        print(open("kept").read(), os.stat("kept").st_mode)
    """)


@pytest.mark.core
def test_a_process_that_hides_its_memory_can_still_write(box):
    box.py("assert ctypes.CDLL(None).prctl(4, 0, 0, 0, 0) == 0; open('new', 'w')").expect(0)
    assert (box.workspace / "new").exists()


def test_a_lock_goes_when_its_holder_closes_the_file(box):
    box.py("""
        for _ in range(500):
            with open("lock", "w") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    """).expect(0)


RACES = {
    "the path in memory": """
        import mmap
        shared = mmap.mmap(-1, 64)
        def flip(name):
            shared[:12] = name.ljust(4, b"/") + b"/config\\0"
        def attempt():
            return ctypes.CDLL(None).open((ctypes.c_char * 64).from_buffer(shared), os.O_WRONLY | os.O_APPEND)
    """,
    "a link on the way": """
        def flip(name):
            os.symlink(name, "next")
            os.rename("next", "link")
        def attempt():
            return ctypes.CDLL(None).open(b"link/config", os.O_WRONLY | os.O_APPEND)
    """,
}


@pytest.mark.parametrize("race", RACES)
def test_changing_a_call_while_it_is_checked_gains_nothing(box, race):
    (box.workspace / "src/config").touch()
    before = snapshot(box.workspace / ".git")
    box.py(RACES[race] + """
        flip(b"src")
        if (flipper := os.fork()) == 0:
            while True:
                flip(b".git")
                flip(b"src")
        opened = refused = 0
        while min(opened, refused) < 500:
            if (descriptor := attempt()) < 0:
                refused += 1
            else:
                opened += os.write(descriptor, b"#")
                os.close(descriptor)
        os.kill(flipper, signal.SIGKILL)
    """).expect(0)
    assert snapshot(box.workspace / ".git") == before


def test_times_are_set_unasked_only_on_a_new_file_that_is_being_written(box):
    with open(box.outside / "file", "a") as stream:
        before = os.fstat(stream.fileno()).st_mtime_ns
        box.py("""
            os.utime(os.open("new", os.O_WRONLY | os.O_CREAT), (1, 1))
            assert error_of(os.utime, 1, (1, 1)) == "EACCES"
        """, stdout=stream).expect(0)
    assert (box.workspace / "new").stat().st_mtime == 1 and (box.outside / "file").stat().st_mtime_ns == before
    box.sh("""
        exec 3>new-too
        sbx run -p read-only -- python3 -c 'import os; os.utime(os.open("new-too", 0), (1, 1))' || touch refused
    """).expect(0)
    assert (box.workspace / "refused").exists() and (box.workspace / "new-too").stat().st_mtime != 1
