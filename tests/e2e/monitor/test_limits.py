"""The limits on output, processes and memory."""

import json
import os
import subprocess

import pytest
from harness import python, wait_for_file, wait_until

FORK_UNTIL_REFUSED = """
    import threading
    made = []
    def fork():
        while True:
            try:
                if os.fork() == 0:
                    os.closerange(0, 3)
                    signal.pause()
            except BlockingIOError:
                return
            made.append(1)
            if len(made) > 60:
                return
    threads = [threading.Thread(target=fork) for _ in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    fork()
    print(len(made))
"""


def test_each_stream_keeps_its_head_and_tail(box):
    report = box.top / "report"
    result = box.sh("seq 100000; seq 200000 >&2; exit 3", flags=["--max-lines", "4", "--report", report]).expect(3)
    assert result.stdout == "1\n2\n99999\n100000\n"
    assert [line for line in result.stderr.splitlines() if not line.startswith("sbx: cut ")] == \
        ["1", "2", "199999", "200000"]
    assert "from the middle of stdout" in result.stderr and json.loads(report.read_text())["output_truncated"]


def test_output_within_the_cap_is_untouched(box):
    result = box.sh("head -c 1024 /dev/zero; echo note > /dev/stderr", flags=["--max-output", "1KiB"]).expect(0)
    assert (result.stdout, result.stderr) == ("\0" * 1024, "note\n")


@pytest.mark.once
def test_merged_streams_keep_their_order(box):
    result = box.sh("echo 1; echo 2 >&2; echo 3", flags=["--max-lines", "9"], stderr=subprocess.STDOUT)
    assert result.expect(0).stdout == "1\n2\n3\n"


@pytest.mark.once
def test_the_head_comes_at_once_and_the_tail_survives_a_signal(box):
    run = box.start("sbx", "run", "--max-lines", "2", "-c", "seq 9; touch ready; exec sleep 600")
    assert run.stdout.readline() == "1\n"
    wait_for_file(box.workspace / "ready")
    run.terminate()
    assert box.finish(run).expect(143).stdout == "9\n"


@pytest.mark.once
def test_a_reader_that_leaves_ends_the_writer_even_past_the_cap(box):
    assert box.call("sh", "-c", "sbx run --max-lines 2 -- yes | head -1").expect(0).stdout == "y\n"


@pytest.mark.once
@pytest.mark.parametrize("cap", ["1MiB", "1"], ids=["head", "tail"])
def test_output_that_cannot_be_written_fails_the_run(box, cap):
    report = box.top / "report"
    flags = ["--max-output", cap, "--report", report]
    with open("/dev/full", "w") as full:
        assert "No space left" in box.run("echo", flags=flags, stdout=full).expect(125).stderr
        assert json.loads(report.read_text())["exit_code"] == 125
        box.sh("echo; exit 3", flags=flags, stdout=full).expect(3)
        box.sh("echo >&2", flags=flags, stderr=full).expect(125)
        box.run("true", flags=flags, stdout=full).expect(0)


@pytest.mark.once
def test_output_that_has_no_reader_fails_the_run(box):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as broken:
        box.run("echo", flags=["--max-output", "1MiB"], stdout=broken).expect(141)
        box.run("true", flags=["--max-output", "1MiB"], stdout=broken).expect(0)


@pytest.mark.once
def test_a_reader_that_stalls_does_not_stop_signals(box):
    run = box.start("sbx", "run", "--max-output", "10MiB", "-c", "trap 'touch got; exit' USR1; yes & touch ready; wait")
    wait_for_file(box.workspace / "ready")
    run.send_signal(10)
    wait_for_file(box.workspace / "got")


@pytest.mark.once
def test_a_background_writer_goes_on_after_the_tail(box):
    text = "seq 9; (while [ ! -e go ]; do sleep .02; done; seq 100000 && touch wrote) &"
    assert box.sh(text, flags=["--max-lines", "2", "--background", "keep"]).expect(0).stdout == "1\n9\n"
    (box.workspace / "go").touch()
    wait_for_file(box.workspace / "wrote")


def test_racing_forks_stop_exactly_at_the_limit(box):
    assert box.py(FORK_UNTIL_REFUSED, flags=["--max-processes", "12"]).expect(0).stdout == "11\n"
    assert int(box.py(FORK_UNTIL_REFUSED).expect(0).stdout) > 60


def test_orphans_count_and_ended_processes_do_not(box):
    flags = ["--max-processes", "6"]
    box.run("sh", "-ec", "for i in $(seq 40); do /bin/true; done", flags=flags).expect(0)
    result = box.run("sh", "-ec", "for i in $(seq 8); do (setsid sleep 600 &); done", flags=flags).expect_failure()
    assert "the limit of 6 processes is reached; allow with --max-processes 12" in result.stderr


def test_a_childs_end_does_not_interrupt_a_shells_next_fork(box):
    box.run("dash", "-c", "for i in $(seq 300); do true & done; wait", flags=["--max-processes", "500"]).expect(0)


def test_memory_is_counted_over_the_whole_tree(box):
    hog = python("""
        for _ in range(4):
            if os.fork() == 0:
                held = b"x" * (30 << 20)
                break
        signal.pause()
    """)
    report = box.top / "report"
    result = box.run(*hog, flags=["--max-memory", "100MiB", "--report", report]).expect(137)
    assert "--max-memory" in result.stderr and json.loads(report.read_text())["out_of_memory"]
    wait_until(lambda: not box.running(), "the tree to end")


@pytest.mark.once
def test_memory_is_seen_after_the_first_thread_has_ended(box):
    box.py("""
        import threading
        def hog():
            while "zombie" not in open("/proc/self/status").read():
                time.sleep(.01)
            held = b"x" * (120 << 20)
            time.sleep(600)
        threading.Thread(target=hog).start()
        ctypes.CDLL(None).pthread_exit(None)
    """, flags=["--max-memory", "100MiB"]).expect(137)


def test_reserved_and_shared_memory_do_not_count_twice(box):
    box.py("""
        import mmap
        reserved, shared = mmap.mmap(-1, 8 << 30, mmap.MAP_PRIVATE, 0), b"x" * (40 << 20)
        for _ in range(5):
            if os.fork() == 0:
                break
        time.sleep(.5)
    """, flags=["--max-memory", "100MiB"]).expect(0)
