"""The journal as a store of people's work: random changes, kills, full disks, damage and expiry."""

import os
import random
import signal
import subprocess
import textwrap
import time

import pytest
from harness import PATIENCE, descendants, process_name, python, wait_for_file, wait_until
from hosts import has_namespaces
from steps import history, journal, tree, undo_settings

RANDOM_CHANGES = """
    import contextlib, random, shutil
    generator = random.Random(int(args[0]))
    def path():
        return "/".join(generator.choices("abc", k=generator.choice([1, 1, 2, 2, 3])))
    def write(name, mode):
        with open(name, mode) as file:
            file.write(generator.randbytes(generator.choice([0, 4, 4, 5000])))
    def through_a_link(name):
        os.link(name, "second", follow_symlinks=False)
        try:
            write("second", "ab")
        finally:
            os.unlink("second")
    def exchange(one, other):
        if ctypes.CDLL(None).renameat2(-100, one.encode(), -100, other.encode(), 2):
            raise OSError()
    calls = [lambda: write(path(), "wb"), lambda: write(path(), "ab"), lambda: write(path(), "r+b"),
             lambda: os.mkdir(path()), lambda: os.makedirs(path()), lambda: os.unlink(path()),
             lambda: os.rmdir(path()), lambda: shutil.rmtree(path()), lambda: os.rename(path(), path()),
             lambda: os.rename(path(), path()), lambda: exchange(path(), path()), lambda: os.truncate(path(), 2),
             lambda: os.symlink(generator.choice("abc"), path()), lambda: through_a_link(path()),
             lambda: os.chmod(path(), generator.choice([0o755, 0o700, 0o750, 0o500, 0o300])),
             lambda: os.utime(path(), (1, 1)), lambda: os.rename(path(), "node_modules/" + str(generator.random()))]
    for line in sys.stdin:
        for _ in range(generator.randrange(5, 50)):
            with contextlib.suppress(OSError):
                generator.choice(calls)()
        print(ctypes.CDLL(None).prctl(0x53425821, ctypes.c_ulong(4), None, 0, 0), flush=True)  # ends the step
"""


def kept_tree(box):
    return {name: entry for name, entry in tree(box.workspace)[1].items() if name != "node_modules"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SBX_TEST_SEEDS", 8))))
def test_an_undo_to_any_point_gives_the_tree_that_was_there(box, seed):
    (box.workspace / "node_modules").mkdir()
    command = box.start("sbx", "run", "--", *python(RANDOM_CHANGES, seed), stdin=subprocess.PIPE)
    before = {}
    for _ in range(12):
        present = kept_tree(box)
        print(file=command.stdin, flush=True)
        if step := int(command.stdout.readline()):
            before[step] = present
    box.finish(command).expect()
    last = kept_tree(box)
    assert len(before) > 6
    for step in reversed(before):
        box.sbx("undo").expect()
        assert kept_tree(box) == before[step], f"one at a time, to step {step}"
    box.sbx("undo", "--since", max(before) + 1).expect()
    assert kept_tree(box) == last
    for step in random.Random(seed).sample(sorted(before), 4):
        box.sbx("undo", "--since", step).expect()
        assert kept_tree(box) == before[step], f"at once, to step {step}"
        if before[step] != last:
            box.sbx("undo", history(box)[-1]["step"]).expect()
            assert kept_tree(box) == last, f"and back from step {step}"


def fill(box, count):
    for number in range(count):
        (box.workspace / f"tree/{number // 20}").mkdir(parents=True, exist_ok=True)
        (box.workspace / f"tree/{number // 20}/{number}").write_text(str(number))
    return tree(box.workspace)


@pytest.mark.parametrize("victims", [["sbx"], ["sbx-supervisor"], ["sbx-supervisor", "sbx"]])
def test_a_kill_loses_nothing_that_was_kept(box, victims):
    before = fill(box, 200)
    generator = random.Random(len("".join(victims)))
    for _ in range(3):
        run = box.start("sbx", "run", "--", *python("""
            for number in range(200):
                name = f"tree/{number // 20}/{number}"
                [os.unlink, lambda name: os.rename(name, name + "x"), lambda name: open(name, "w")][number % 3](name)
                print(flush=True)
            time.sleep(600)"""))
        run.stdout.readline()
        pids = {process_name(pid): pid for pid in (run.pid, *descendants(run.pid))}
        for _ in range(generator.randrange(150)):
            run.stdout.readline()
        for name in victims:
            os.kill(pids[name], signal.SIGKILL)
        wait_until(lambda: not box.running())
        # The supervisor looks dead a moment before its last thread has let go of the step.
        wait_until(lambda: history(box)[-1]["state"] != "running")
        box.sbx("undo").expect()
        assert tree(box.workspace) == before


@pytest.mark.once
def test_an_edit_after_a_kill_is_still_a_persons(box):
    run = box.start("sbx", "run", "-c", "echo agent > README; touch ready; exec sleep 600")
    wait_for_file(box.workspace / "ready")
    run.kill()
    wait_until(lambda: not box.running())
    time.sleep(0.05)  # a file's times move in ticks
    box.prepare("echo human > README")
    assert "README has changed" in box.sbx("undo").expect(1).stderr


@pytest.mark.once
def test_an_undo_that_is_killed_can_be_run_again(box):
    before = fill(box, 600)
    box.sh("mv tree/0 moved; echo x | tee tree/1/* > new; rm -r tree/[2-9]*").expect()
    for folder in (2, 24, 5):
        undo = box.start("sbx", "undo", "1")
        deadline = time.monotonic() + PATIENCE
        while not (box.workspace / f"tree/{folder}").exists():
            assert time.monotonic() < deadline
        undo.kill()
        undo.wait()
    box.sbx("undo", "1").expect()
    assert tree(box.workspace) == before


def test_sandboxes_side_by_side_each_get_a_step(box):
    before = fill(box, 120)
    runs = [box.start("sbx", "run", "-c", f"rm -r tree/{number}; echo > new{number}") for number in range(6)]
    for run in runs:
        box.finish(run).expect()
    steps = history(box)
    assert [step["step"] for step in steps] == [1, 2, 3, 4, 5, 6]
    assert all(step["changes"] == {"made": 1, "changed": 0, "deleted": 20} for step in steps)
    box.sbx("undo", "--since", "1").expect()
    assert tree(box.workspace) == before


def on_a_small_disk(box, size, text):
    if not has_namespaces():
        pytest.skip("needs a mount namespace")
    (box.top / "state").mkdir()
    script = f"mount -t tmpfs -o size={size} none $XDG_STATE_HOME\n{textwrap.dedent(text)}"
    return box.call("unshare", "-Urm", "bash", "-ec", script, env={"XDG_STATE_HOME": box.top / "state"}).expect()


@pytest.mark.host("plain")
@pytest.mark.parametrize("backend", ["auto", "landlock"])
def test_the_journal_on_another_file_system(box, backend):
    if backend == "landlock" and not box.host.abi:
        pytest.skip("needs Landlock")
    before = fill(box, 40)
    on_a_small_disk(box, "4m", f"sbx run --backend {backend} -c 'rm -r tree; mv src code; echo > README'; sbx undo")
    assert tree(box.workspace) == before


@pytest.mark.host("plain")
def test_a_full_disk_stops_no_run_and_loses_nothing_that_was_kept(box):
    result = on_a_small_disk(box, "256k", """
        sbx run -- rm README
        mkdir $XDG_STATE_HOME/other  # beside the state, a Landlock rule would keep the file for a moment
        cat /dev/zero > $XDG_STATE_HOME/other/filler 2> /dev/null || :
        sbx run -- rm src/main.c
        sbx history > /dev/null
        if sbx undo 1; then exit 1; fi
        rm $XDG_STATE_HOME/other/filler
        sbx undo 1""")
    assert (box.workspace / "README").read_text() == "readme\n" and not (box.workspace / "src/main.c").exists()
    assert "undo: " in result.stderr and "No space left" in result.stderr


@pytest.mark.once
@pytest.mark.parametrize("name, damage, error", [
    ("version", lambda text: text.replace(b"\t1\t", b"\t2\t"), "needs a newer sbx"),
    ("version", lambda text: b"", "damaged"),
    ("steps/1", lambda text: text[:-5], "damaged"),
    ("steps/1", lambda text: text.replace(b"/workspace", b"/outside"), "damaged"),
    ("steps/1", lambda text: b"\0" * 100, "damaged"),
])
def test_damage_is_named_changes_nothing_and_stops_no_run(box, name, damage, error):
    box.run("rm", "README").expect()
    file = journal(box) / name
    file.write_bytes(damaged := damage(file.read_bytes()))
    for command in ("undo", "diff"):
        assert error in box.sbx(command).expect(125).stderr
    assert not (box.workspace / "README").exists() and not (box.outside / "README").exists()
    assert box.run("true").expect().stderr == ""
    assert (error in box.run("rm", "src/main.c").expect().stderr) == (name == "version")
    assert file.read_bytes() == damaged


@pytest.mark.once
def test_a_kept_file_that_was_altered_is_not_restored(box):
    box.sh("echo agent > README").expect()
    (journal(box) / "kept/1/1").write_text("README\n")
    assert "README cannot be brought back" in box.sbx("undo").expect(1).stderr
    assert (box.workspace / "README").read_text() == "agent\n"


@pytest.mark.once
def test_a_large_file_is_kept_by_a_link_and_never_by_a_copy(box):
    box.prepare("head -c 8000 /dev/urandom | tee deleted opened > written")
    flags = undo_settings(box, 'max_file = "4KiB"')
    assert box.sh("rm deleted; : >> opened", flags=flags).expect().stderr == ""
    lines = box.sh("echo >> written; echo >> written", flags=flags).expect().stderr.splitlines()
    if lines:  # a reflink needs no copy
        assert lines == [f"sbx: cannot keep {box.workspace}/written for undo: it is larger than [undo] max_file"]
    box.sbx("undo", "--since", "1").expect(len(lines))
    assert (box.workspace / "deleted").read_bytes() == (box.workspace / "opened").read_bytes()


@pytest.mark.once
def test_a_command_cannot_flush_the_journal_but_time_does(box):
    small = undo_settings(box, 'max_size = "100KiB"')
    box.run("rm", "README", flags=small).expect()
    for _ in range(3):
        box.prepare("head -c 60000 /dev/zero > junk")
        result = box.run("rm", "junk", flags=small).expect()
    assert "max_size" in result.stderr and len(result.stderr.splitlines()) == 1
    box.sbx("undo", "1").expect()
    time.sleep(0.3)
    box.run("touch", "new", flags=undo_settings(box, 'keep = "250ms"')).expect()
    assert {step["step"] for step in history(box)} <= {6} and not any((journal(box) / "kept").iterdir())
