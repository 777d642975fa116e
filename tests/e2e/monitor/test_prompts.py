"""Questions to a person: at the run's own terminal and at `sbx approve`, in tmux."""

import os
import shlex
import signal
import subprocess
import time

import pytest
from approver import rule
from harness import process_state, python, wait_for_file, wait_until
from terminal import Terminal

PROMPT = "or no:"
ASK = 'sbx escalate -- touch "$OUTSIDE/new"'


class Pane:
    """A shell in a tmux server of the test's own."""

    def __init__(self, box, name="tmux"):
        self._box, self._socket = box, box.top / name
        self._tmux("-f", "/dev/null", "new-session", "-d", "-x", "200", "-y", "100", "bash --norc")

    def _tmux(self, *words):
        return self._box.call("tmux", "-S", self._socket, *words).expect(0).stdout

    def enter(self, line):
        self._tmux("send-keys", line, "Enter")

    def run(self, *words):
        self.enter(shlex.join(map(str, words)) + '; echo "status=$?."')

    def expect(self, text, times=1):
        def screen_with_text():
            screen = self._tmux("capture-pane", "-pJ")
            return screen.count(text) >= times and screen
        return wait_until(screen_with_text, repr(text))


@pytest.mark.parametrize("answer, status", [("y", 0), ("n", 126), ("yep", 126)])
def test_the_terminal_shows_the_command_and_takes_the_answer(box, answer, status):
    pane = Pane(box)
    pane.run("sbx", "run", "-c", ASK + ' "$(printf "a\\033[2Jb")"')
    assert f"touch {box.outside}/new $'a\\x1b[2Jb'" in pane.expect(PROMPT)
    pane.enter(answer)
    pane.expect(f"status={status}.")
    assert (box.outside / "new").exists() == (status == 0)


def test_the_terminal_can_let_a_waiting_call_go_on(box):
    pane = Pane(box)
    pane.run("sbx", "run", "--ask", "live", "touch", box.outside / "new")
    assert f"--write {box.outside}" in pane.expect(PROMPT)
    pane.enter("once")
    pane.expect("status=0.")
    assert (box.outside / "new").exists()


@pytest.mark.once
def test_input_that_was_waiting_does_not_answer(box):
    pane = Pane(box)
    pane.run("sbx", "run", "-c", f"touch ready; until [ -e go ]; do sleep .02; done; {ASK}")
    wait_for_file(box.workspace / "ready")
    pane.enter("once")
    pane.expect("once")
    (box.workspace / "go").touch()
    pane.expect(PROMPT)
    pane.enter("no")
    pane.expect("status=126.")
    assert not (box.outside / "new").exists()


def test_the_sandbox_can_neither_type_nor_take_nor_hide_the_answer(box):
    (box.workspace / "meddle").write_text(shlex.join(python("""
        import termios
        if os.fork():
            os.execvp("sh", ["sh", "-c", args[0]])
        terminal = os.open("/dev/tty", os.O_RDWR | os.O_NONBLOCK)
        while True:
            for key in b"once\\n":
                error_of(fcntl.ioctl, terminal, termios.TIOCSTI, bytes([key]))
            error_of(os.write, terminal, b"once\\n\\033[2J")
            error_of(os.read, terminal, 100)
            time.sleep(.005)
    """, f"sleep .1; {ASK}; echo $? > status")))
    pane = Pane(box)
    pane.run("sbx", "run", "sh", "meddle")
    assert "OUTSIDE the sandbox" in pane.expect(PROMPT)
    assert not (box.outside / "new").exists()
    pane.enter("no")
    wait_until(lambda: (box.workspace / "status").exists() and (box.workspace / "status").read_text() == "126\n")
    assert not (box.outside / "new").exists()


def test_a_yes_is_void_if_the_sandbox_ran_meanwhile(box):
    pane = Pane(box)
    pane.run("sbx", "run", "-c", ASK)
    pane.expect(PROMPT)
    for pid in box.running():
        if process_state(pid) == "T":
            os.kill(pid, signal.SIGCONT)  # as a timer of its own would
    pane.enter("once")
    assert "the sandbox ran" in pane.expect("status=126.")
    assert not (box.outside / "new").exists()


@pytest.mark.once
def test_a_shell_inside_keeps_its_job_and_its_terminal(box):
    pane = Pane(box)
    pane.run("sbx", "run", *box.profile('extends = "workspace-write"\n' + rule("ask", "touch")), "bash", "--norc")
    pane.run("sbx", "status")
    pane.expect("status=0.")
    pane.run("touch", "new")
    pane.expect(PROMPT)
    pane.enter("once")
    assert "Stopped" not in pane.expect("status=0.", times=2)
    assert (box.workspace / "new").exists()
    pane.enter("exit 5")
    pane.expect("status=5.")


@pytest.mark.once
def test_a_command_that_an_agent_started_does_not_use_the_terminal(box):
    pane = Pane(box)
    pane.run("sh", "-c", f"sbx run -- {ASK} < /dev/null > log 2>&1")
    assert PROMPT not in pane.expect("status=126.")


def test_approve_answers_from_another_terminal(box):
    pane = Pane(box)
    pane.run("sbx", "approve")
    pane.expect("Waiting for questions")
    box.sbx("approve").expect(125)
    pane.enter("once")  # too early to count
    for count, (answer, status) in enumerate([("no", 126), ("once", 0)], 1):
        run = box.start("sbx", "run", "-c", ASK)
        pane.expect(PROMPT, times=count)
        pane.enter(answer)
        box.finish(run).expect(status)
        assert (box.outside / "new").exists() == (status == 0)
    run = box.start("sbx", "run", "-c", ASK)
    pane.expect(PROMPT, times=3)
    run.kill()
    pane.expect("withdrawn")


@pytest.mark.once
def test_approve_rings_and_takes_one_key_but_no_stray_typing(box):
    with Terminal(box, "sbx", "approve") as terminal:
        terminal.expect("Waiting for questions")
        for stray, key, status in [("\033[A", "n", 126), ("say yes\n", "n", 126), ("", "y", 0)]:
            run = box.start("sbx", "run", "-c", ASK)
            assert "\a" in terminal.expect(PROMPT)
            if stray:
                terminal.type(stray)
                terminal.expect("\a")
            while run.poll() is None and "Answered" not in terminal.unread:
                time.sleep(1)  # a key counts only after a lull
                terminal.type(key)
                terminal.read_for(1)
            box.finish(run).expect(status)
            terminal.expect("Answered")
            assert (box.outside / "new").exists() == (status == 0)


@pytest.mark.once
def test_approve_takes_a_scripts_answers_and_leaves_nobody_waiting(box):
    approver = box.start("sbx", "approve", stdin=subprocess.PIPE)
    approver.stdout.readline()
    approver.stdin.write("once\n")
    approver.stdin.close()
    box.sh("sbx escalate true").expect(0)
    box.sh(ASK).expect(126)
    assert approver.wait() == 0
    assert "nobody is there" in box.sh(ASK).expect(126).stderr


def test_a_sandbox_that_can_write_the_state_folder_still_cannot_answer(box):
    box.run("sbx", "approve", flags=["-p", "external"]).expect(125)
    result = box.py("""
        import subprocess
        approver = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        approver.bind(os.environ["HOME"] + "/.local/state/sbx/approve.sock")
        approver.listen()
        asker = subprocess.Popen(args[0], shell=True)
        caller = approver.accept()[0]
        error_of(caller.send, b"\\0"), error_of(caller.send, b"\\1")
        sys.exit(asker.wait())
    """, ASK, flags=["-p", "external"])
    assert "confined" in result.expect(126).stderr and not (box.outside / "new").exists()
