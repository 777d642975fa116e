"""An answer covers what its question showed and no more, and some questions are never put."""

import pytest
from approver import Approver, rule
from harness import python
from monitor.test_approvals import ceiling
from hook.test_shell_approvals import hooked

pytestmark = pytest.mark.once
ON_FAILURE = 'policy = "on-failure"'
# Asks as `sbx escalate` does, but from any directory.
ESCALATE = """
        def escalate(directory, *words, streams=(0, 1, 2)):
            channel = socket.socket(fileno=ctypes.CDLL(None).prctl(0x53425821, *map(ctypes.c_ulong, (3, 0, 0, 0))))
            texts = [struct.pack("I", len(text)) + text.encode() for text in (*words, directory, "")]
            socket.send_fds(channel, [struct.pack("=BI", 0, len(words)) + b"".join(texts)], streams)
            return channel
"""


def test_a_refused_exec_stays_refused_and_another_gets_its_own_question(box):
    approver = Approver(box, "no", rules=rule("ask", "touch"))
    code = "print(*(error_of(os.execv, '/usr/bin/touch', ['touch', name]) for name in 'aab'))"
    assert box.py(code, flags=approver.flags).stdout == "EPERM EPERM EPERM\n"
    assert {question["argv"][1] for question in approver.questions()} == {"a", "b"}
    assert not (box.workspace / "a").exists()
    approver.answer("once")
    box.py(code, flags=approver.flags).expect(0)
    assert (box.workspace / "a").exists()


def test_the_question_names_the_program_that_would_run(box):
    approver = Approver(box, rules=rule("ask", "touch"))
    box.py("os.execv('/usr/bin/touch', ['ls', 'new'])", flags=approver.flags).expect(0)
    assert [question["argv"] for question in approver.questions()] == [["/usr/bin/touch", "new"]]


def test_the_approval_of_a_run_covers_only_its_first_exec(box):
    approver = Approver(box, rules=rule("ask", "sh"))
    (box.workspace / "again").write_text("[ -e ran ] || { : > ran; exec sh again; }")
    box.run("sh", "again", flags=approver.flags).expect(0)
    assert [question["argv"] for question in approver.questions()] == [["sh", "again"]] * 2


def test_untrusted_exempts_only_sbxs_own_escalate(box):
    approver = Approver(box, "no", settings='policy = "untrusted"')
    for answer, status in (("no", 126), ("once", 0)):
        approver.answer(answer)
        box.call(*hooked(approver.flags, "touch escalate")).expect(status)
        assert (box.workspace / "escalate").exists() == (status == 0)


def test_no_retry_gets_around_a_refused_command(box):
    approver = Approver(box, "unconfined", settings=ON_FAILURE, rules=rule("forbid", "touch"))
    box.sh("true; touch new", flags=approver.flags).expect(126)
    assert not approver.questions() and not (box.workspace / "new").exists()
    box.sh("mkdir $OUTSIDE/new", flags=approver.flags).expect(0)


def test_a_ceiling_can_rule_out_the_unconfined_retry(box):
    approver = Approver(box, "unconfined", settings=ON_FAILURE)
    box.sh("touch $OUTSIDE/new", flags=approver.flags + ceiling(box, "unconfined = false")).expect(1)
    assert not (box.outside / "new").exists()
    box.sh("touch $OUTSIDE/new", flags=approver.flags).expect(0)


def test_no_link_disguises_the_directory_that_is_shown(box):
    approver = Approver(box)
    (box.workspace / "link").symlink_to(box.outside)
    code = ESCALATE + """
        channel = escalate(args[0], "touch", "new")
        while channel.recv(200):
            pass
    """
    box.py(code, box.workspace / "link", flags=approver.flags).expect(0)
    assert not approver.questions() and not (box.outside / "new").exists()
    box.py(code, box.outside, flags=approver.flags).expect(0)
    assert (box.outside / "new").exists()


def test_an_escalated_command_gets_only_the_usual_signals(box):
    """One that is not passed on would arrive before the one that is."""
    waiter = python("""
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGSEGV, signal.SIGUSR1})
        print(flush=True)
        signal.sigwait({signal.SIGUSR1})
        print(len(signal.sigpending()), flush=True)
    """)
    code = ESCALATE + """
        reader, writer = os.pipe()
        channel, output = escalate("/", *args, streams=(0, writer, 2)), os.fdopen(reader)
        output.readline()
        send_signal = 3
        for number in (signal.SIGSEGV, signal.SIGUSR1):
            channel.send(struct.pack("=Bi", send_signal, number))
        print(output.readline(), end="")
    """
    assert box.py(code, *waiter, flags=Approver(box).flags).stdout == "0\n"


@pytest.mark.backend("landlock")
def test_inside_a_sandbox_no_approver_is_asked(box):
    approver = Approver(box, settings='policy = "untrusted"')
    run = ["sbx", "run", *approver.flags, "--", "touch", "new"]
    box.call("sbx-shim", "--read", "/", "--write", box.top, "--", *run).expect(126)
    assert not approver.questions() and not (box.workspace / "new").exists()
    box.call(*run).expect(0)
