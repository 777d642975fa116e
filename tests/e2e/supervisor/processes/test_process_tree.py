"""Signals reach the command, the terminal behaves as usual, and nothing outlives a run."""

import os
import signal
from pathlib import Path

import pytest

from harness import PATIENCE, descendants, process_state, python, wait_for_file, wait_until
from terminal import Terminal

# A daemon that ignores polite signals, in a session of its own, whose parent has gone.
STUBBORN = """(setsid sh -c 'trap "" TERM HUP INT; echo > up; while :; do sleep 1; done' > /dev/null 2>&1 &)
              until [ -e up ]; do sleep .01; done"""


def start_and_wait(box, text, *flags):
    process = box.start("sbx", "run", *flags, "-c", text)
    wait_for_file(box.workspace / "up")
    return process


def sbx_processes(root):
    """Those below the one that the user started."""
    def is_sbx(pid):
        try:
            return Path(f"/proc/{pid}/comm").read_text().startswith("sbx")
        except (FileNotFoundError, ProcessLookupError):
            return False
    return [pid for pid in descendants(root) if is_sbx(pid)]


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "WINCH"])
def test_a_signal_to_sbx_reaches_the_command(box, name):
    process = start_and_wait(box, f"trap 'exit 9' {name}; echo > up; while :; do sleep .02; done")
    process.send_signal(signal.Signals["SIG" + name])
    box.finish(process).expect(9)


@pytest.mark.core
def test_the_tree_ends_with_the_command(box):
    box.sh(STUBBORN).expect(0)
    wait_until(lambda: not box.running(), "the tree to end")


@pytest.mark.core
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_the_tree_ends_when_sbx_is_stopped(box, number):
    process = start_and_wait(box, f"trap '' TERM; {STUBBORN}; sleep 600")
    process.send_signal(number)
    process.wait(PATIENCE)  # while its children change parent, `running` can miss them
    wait_until(lambda: not box.running(), "the tree to end")


def test_the_tree_ends_when_sbxs_whole_process_group_is_killed(box):
    process = start_and_wait(box, f"{STUBBORN}; sleep 600")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait(PATIENCE)
    wait_until(lambda: not box.running(), "the tree to end")


def test_the_tree_ends_when_the_supervisor_is_killed(box):
    process = start_and_wait(box, f"{STUBBORN}; sleep 600")
    os.kill(sbx_processes(process.pid)[0], signal.SIGKILL)
    assert "the supervisor died" in box.finish(process).expect(125).stderr
    wait_until(lambda: not box.running(), "the tree to end")


def test_a_process_that_keeps_forking_is_ended_too(box):
    box.py("""
        if os.fork():
            while not os.path.exists("up"):
                time.sleep(0.01)
            sys.exit()
        os.setsid()
        open("up", "w")
        for _ in range(20000):
            if os.fork():
                os._exit(0)
        time.sleep(600)
    """).expect(0)
    wait_until(lambda: not box.running(), "the tree to end")


@pytest.mark.backend("landlock")
def test_a_command_that_outlives_all_of_sbx_gains_nothing(box):
    process = box.start("sbx", "run", "--", *python("""
        os.setpgid(0, 0)  # else the supervisor's death orphans the monitor's group, and the kernel wakes it
        if os.fork():  # the command itself dies with the supervisor, but its child does not
            os.wait()
        print("up", flush=True)  # a file would be there before its open had been answered
        sys.stdin.read()
        print(*(error_of(open, path, "w") for path in (".git/config", args[0])))
    """, box.outside / "new"), stdin=-1)
    assert process.stdout.readline() == "up\n"
    config = (box.workspace / ".git/config").read_text()
    own = [process.pid, *sbx_processes(process.pid)]
    for pid in own:
        os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(process_state(pid) == "T" for pid in own))
    for pid in reversed(own):  # the monitor's death would wake the supervisor
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda pid=pid: process_state(pid) in "ZX")
    assert box.finish(process, "").stdout == "ENOSYS ENOSYS\n"
    assert (box.workspace / ".git/config").read_text() == config and not (box.outside / "new").exists()


def test_orphans_are_reaped_while_the_command_runs(box):
    box.sh("""
        (sh -c 'echo $$ > pid' &)
        until [ -s pid ]; do sleep .01; done
        while [ -e /proc/$(cat pid) ]; do sleep .01; done
    """).expect(0)


def test_kept_background_jobs_run_on_confined_and_then_sbx_goes(box):
    job = "until [ -e go ]; do sleep .01; done; touch .git/new $OUTSIDE/new || touch done"
    box.sh(f"({job}) > /dev/null 2>&1 &", flags=["--background", "keep"]).expect(0)
    (box.workspace / "go").touch()
    wait_for_file(box.workspace / "done")
    assert not (box.workspace / ".git/new").exists() and not (box.outside / "new").exists()
    wait_until(lambda: not box.running(), "sbx to end")


@pytest.mark.core
def test_the_command_has_the_terminal(box):
    text = "test -t 0 -a -t 1 && stty size > /dev/tty; read -r line < /dev/tty; echo got $line > /dev/stderr"
    with Terminal(box, "sbx", "run", "-c", text) as terminal:
        terminal.expect("24 80")
        terminal.type("words\n")
        terminal.expect("got words")
        assert terminal.status() == 0


def test_an_interrupt_from_the_keyboard_arrives_once(box):
    # sbx passes signals on in order, so a second SIGINT would come before the SIGUSR1.
    code = """
        wanted = {signal.SIGINT, signal.SIGUSR1}
        signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
        print("ready", flush=True)
        while True:
            print(signal.Signals(signal.sigwait(wanted)).name, flush=True)
    """
    with Terminal(box, "sbx", "run", "--", *python(code)) as terminal:
        terminal.expect("ready")
        terminal.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: process_state(terminal.process.pid) == "T")
        terminal.type("\x03")
        terminal.expect("SIGINT")
        terminal.process.send_signal(signal.SIGCONT)
        terminal.process.send_signal(signal.SIGUSR1)
        assert "SIGINT" not in terminal.expect("SIGUSR1")


def test_a_change_of_window_size_reaches_the_command(box):
    text = "trap 'stty size' WINCH; echo ready; while :; do sleep .02; done"
    with Terminal(box, "sbx", "run", "-c", text) as terminal:
        terminal.expect("ready")
        terminal.resize(30, 100)
        terminal.expect("30 100")


def test_a_run_can_be_suspended_and_resumed(box):
    with Terminal(box, "bash", "--norc", "-i", env={"PS1": "outer> "}) as terminal:
        terminal.type("sbx run -c 'echo $((6 * 7)); read -r line; echo $line > typed; exit 3'\n")
        terminal.expect("42")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.type("fg; echo status $?\nwords\n")
        terminal.expect("status 3")
    assert (box.workspace / "typed").read_text() == "words\n"


def test_an_interactive_shell_inside_has_job_control_and_gives_the_terminal_back(box):
    with Terminal(box, "bash", "--norc", "-i", env={"PS1": "outer> "}) as terminal:
        terminal.type("PS1='in''ner> ' sbx run -- bash --norc -i; echo status $?\n")
        assert "job control" not in terminal.expect("inner> ")
        terminal.type("sh -c 'echo $((6 * 7)); exec sleep 600'\n")
        terminal.expect("42")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.type("kill -9 %1; while jobs %1; do sleep .01; done; exit 3\n")
        terminal.expect("status 3")
        terminal.type("echo $((7 * 8))\n")
        terminal.expect("56")
