"""`--ask live`: a refused call waits while an approver is asked."""

import json
import os
import shlex
import signal
import socket
import tarfile
import time

import pytest
from approver import Approver
from harness import PYTHON, process_name, process_state, python, snapshot, wait_for_file, wait_until
from internet import WEB

EVERY_BACKEND = pytest.mark.host("no-userns", "plain", "no-landlock")

# Each makes one call, or one and then calls for the mode and times of the same file.
CHANGES = {
    "open('file', 'a').write('more')": lambda top: (top / "file").read_text() == "outside\nmore",
    "open('file', 'w').write('other')": lambda top: (top / "file").read_text() == "other",
    "os.truncate('file', 3)": lambda top: (top / "file").read_text() == "oth",
    "os.chmod('file', 0o640)": lambda top: (top / "file").stat().st_mode & 0o777 == 0o640,
    "os.utime('file', (5, 5))": lambda top: (top / "file").stat().st_mtime == 5,
    "os.umask(0o27); os.mkdir('made')": lambda top: (top / "made").stat().st_mode & 0o777 == 0o750,
    "os.fchmod(os.open('new', os.O_CREAT), 0o604)": lambda top: (top / "new").stat().st_mode & 0o777 == 0o604,
    "os.symlink('file', 'link')": lambda top: os.readlink(top / "link") == "file",
    "os.link('file', 'twin')": lambda top: (top / "twin").samefile(top / "file"),
    "os.mkfifo('fifo')": lambda top: (top / "fifo").is_fifo(),
    "socket.socket(socket.AF_UNIX).bind('socket')": lambda top: (top / "socket").is_socket(),
    "os.rename('twin', 'moved')": lambda top: (top / "moved").exists() and not (top / "twin").exists(),
    "os.unlink('moved')": lambda top: not (top / "moved").exists(),
    "os.rmdir('folder')": lambda top: not (top / "folder").exists(),
}


def live(box, answer="once", script=None, **keywords):
    return Approver(box, answer, script, settings='policy = "live"', **keywords)


class HeldApprover:
    """It answers each question only once the test lets it."""

    def __init__(self, box, answer="once"):
        self._go = box.top / "go"
        self.program = live(box, script=f"until rm {self._go}; do sleep .02; done; echo {answer}")
        self.flags, self.questions = self.program.flags, self.program.questions

    def wait(self, count=1):
        wait_until(lambda: self.program.raw_questions().count("\n") >= count, "a question")

    def release(self):
        self._go.touch()


def start(box, approver, *command):
    return box.start("sbx", "run", *approver.flags, "--", *command)


def named(box, name):
    return [pid for pid in box.running() if process_name(pid) == name]


@EVERY_BACKEND
def test_each_kind_of_change_is_one_question_and_then_goes_on(box):
    approver, before = live(box, "no"), snapshot(box.outside)
    refused = "".join(f"assert error_of(exec, {code!r}) == 'EACCES'\n" for code in CHANGES if "'twin', 'm" not in code
                      and "unlink" not in code and "os.link" not in code)
    box.py(f"os.chdir(args[0])\n{refused}", box.outside, flags=approver.flags).expect(0)
    assert snapshot(box.outside) == before
    approver.answer("once")
    for code, has_happened in CHANGES.items():
        asked = len(approver.questions())
        box.py(f"os.chdir(args[0]); {code}", box.outside, flags=approver.flags).expect(0)
        assert has_happened(box.outside) and len(approver.questions()) == asked + 1, code


@pytest.mark.once
def test_a_question_says_what_is_asked_and_once_covers_one_call(box):
    approver = live(box)
    box.sh("echo ran >> count; mkdir $OUTSIDE/a $OUTSIDE/b", flags=approver.flags).expect(0)
    assert (box.workspace / "count").read_text() == "ran\n" and (box.outside / "b").is_dir()
    first, second = approver.questions()
    assert first.items() >= {"kind": "access", "operation": "write", "target": str(box.outside / "a"),
                             "grants": ["--write", str(box.outside)], "answers": ["once", "always", "save"]}.items()
    assert second["target"] == str(box.outside / "b")


@pytest.mark.once
def test_a_question_says_if_the_call_links_or_removes(box):
    approver = live(box)
    box.sh("ln -s $PWD/README $OUTSIDE/a; rm $OUTSIDE/a; ln README .mcp.json", flags=approver.flags).expect(0)
    link, removal, hard_link = (question["text"] for question in approver.questions())
    assert f"a link to {box.workspace}/README" in link and "remove it" in removal and "a hard link" in hard_link


@EVERY_BACKEND
def test_a_read_waits_too_and_a_credential_is_marked(box):
    (box.home / "notes").write_text("notes\n")
    approver = live(box, "no")
    assert box.sh("! cat ~/notes && ! cat ~/.ssh/key", flags=approver.flags).expect(0).stdout == ""
    approver.answer("once")
    assert box.sh("cat ~/notes ~/.ssh/key ~/notes", flags=approver.flags).expect(0).stdout == "notes\nprivate\nnotes\n"
    assert [(one["operation"], one["credential"]) for one in approver.questions()[2:]] == [
        ("read", False), ("read", True), ("read", False)]


@EVERY_BACKEND
def test_once_leaves_nothing_open_behind_it(box):
    (box.home / ".ssh/other").write_text("other\n")
    approver = live(box, script=f"[ $(wc -l < {box.top}/asked) -le 2 ] && echo once")
    text = "cat ~/.ssh/key; mkdir $OUTSIDE/a; cat ~/.ssh/key ~/.ssh/other || mkdir $OUTSIDE/b"
    assert box.sh(text, flags=approver.flags).expect_failure().stdout == "private\n"
    assert (box.outside / "a").exists() and not (box.outside / "b").exists()


@pytest.mark.parametrize("answer, unpacked", [("always", 1000), ("no", 0)])
def test_unpacking_a_thousand_files_is_one_question_about_the_folder(box, answer, unpacked):
    with tarfile.open(box.workspace / "many.tar", "w") as archive:
        for number in range(1000):
            archive.addfile(tarfile.TarInfo(f"file{number}"))
    approver = live(box, answer)
    box.sh("tar xf many.tar --no-same-owner -C $OUTSIDE/folder 2> errors", flags=approver.flags)
    assert len(os.listdir(box.outside / "folder")) == unpacked
    assert [one["grants"] for one in approver.questions()] == [["--write", str(box.outside / "folder")]]


@pytest.mark.once
def test_always_releases_all_that_wait_for_the_same_grant(box):
    approver = HeldApprover(box, "always")
    run = start(box, approver, "bash", "-ec", "for n in {1..20}; do touch $OUTSIDE/$n & done; touch begun; wait")
    approver.wait()
    wait_for_file(box.workspace / "begun")
    approver.release()
    box.finish(run).expect(0)
    assert all((box.outside / str(n)).exists() for n in range(1, 21)) and len(approver.questions()) == 1


def test_a_grant_on_the_folder_takes_the_place_of_one_on_a_file_in_it(box):
    approver = live(box, "always")
    box.sh("cd $OUTSIDE; echo first > file; sed -i s/first/second/ file", flags=approver.flags).expect(0)
    assert (box.outside / "file").read_text() == "second\n"
    assert [one["grants"][1] for one in approver.questions()] == [str(box.outside / "file"), str(box.outside)]


@pytest.mark.once
def test_save_holds_for_later_runs(box):
    box.sh("echo saved > $OUTSIDE/file", flags=live(box, "save").flags).expect(0)
    box.sh("echo later > $OUTSIDE/file && ! touch $OUTSIDE/beside").expect(0)
    assert (box.outside / "file").read_text() == "later\n" and not (box.workspace / ".sbx").exists()


@EVERY_BACKEND
@pytest.mark.parametrize("answer", ["once", "always"])
def test_approved_changes_in_another_repository_can_be_undone(box, answer):
    box.prepare("git init -q ~/other; cd ~/other; echo kept > gone; echo before > edited")
    text = "echo own > own; cd ~/other; echo after > edited; rm gone; echo new > made"
    assert box.sh(text, flags=live(box, answer).flags).expect(0).stderr == ""
    assert sorted(os.listdir(box.home / "other")) == [".git", "edited", "made"]
    box.sbx("undo").expect(0)
    assert {file.name: file.read_text() for file in (box.home / "other").glob("[!.]*")} == {
        "gone": "kept\n", "edited": "before\n"}


@pytest.mark.once
def test_a_read_only_sandbox_keeps_what_it_is_allowed_to_change(box):
    flags = live(box).flags
    profile = box.top / "profile.toml"
    profile.write_text(profile.read_text().replace("workspace-write", "read-only"))
    assert box.sh("echo changed > README", flags=flags).expect(0).stderr == ""
    box.sbx("undo").expect(0)
    assert (box.workspace / "README").read_text() == "readme\n"


def test_a_protected_file_is_shown_as_a_diff_and_gets_that_very_text(box):
    (box.workspace / ".envrc").write_text("old\n")
    approver = live(box)
    code = """
        with open("draft", "w", buffering=1) as draft:
            draft.write("new\\n")
            os.rename("draft", ".envrc")
            draft.write("slipped in\\n")
    """
    box.py(code, flags=approver.flags).expect(0)
    [question] = approver.questions()
    assert question["diff"].endswith("-old\n+new\n") and question["denials"][0]["sensitive"]
    assert (box.workspace / ".envrc").read_text() == "new\n" and not (box.workspace / "draft").exists()


@pytest.mark.once
def test_a_text_that_changes_while_it_is_shown_is_not_installed(box):
    approver = HeldApprover(box)
    run = start(box, approver, "bash", "-ec", "echo shown > draft; mv draft .envrc")
    approver.wait()
    (box.workspace / "draft").write_text("swapped\n")
    approver.release()
    assert "no longer the one that was approved" in box.finish(run).expect_failure().stderr
    assert not (box.workspace / ".envrc").exists()


@pytest.mark.parametrize("action, first, second", [
    ("echo changed > link", "outside/a", "outside/b"),  # the grant on their folder would cover both
    ("echo changed > link", "outside/file", "home/notes"),
    ("cat link", "home/notes", "home/.ssh/key"),
])
def test_a_link_that_is_swapped_during_the_question_leads_to_nothing(box, action, first, second):
    (box.home / "notes").write_text("notes\n")
    link = box.workspace / "link"
    link.symlink_to(box.top / first)
    approver = HeldApprover(box)
    before = snapshot(box.outside), (box.home / "notes").read_text()
    swap = f"until [ -e swap ]; do sleep .02; done; ln -sfn {box.top / second} link; touch swapped"
    run = start(box, approver, "bash", "-ec", f"({swap}) & {action}")
    approver.wait()
    (box.workspace / "swap").touch()
    wait_for_file(box.workspace / "swapped")
    approver.release()
    assert box.finish(run).expect_failure().stdout == ""
    assert (snapshot(box.outside), (box.home / "notes").read_text()) == before and len(approver.questions()) == 1


def test_memory_that_changes_during_the_question_changes_nothing(box):
    approver = HeldApprover(box)
    run = start(box, approver, *python("""
        import threading
        path = ctypes.create_string_buffer(f"{args[0]}/shown".encode())
        def swap():
            while not os.path.exists("swap"):
                time.sleep(.02)
            path.value = f"{args[0]}/other".encode()
            open("swapped", "w").close()
        threading.Thread(target=swap).start()
        sys.exit(ctypes.CDLL(None).mkdir(path, 0o777))
    """, box.outside))
    approver.wait()
    (box.workspace / "swap").touch()
    wait_for_file(box.workspace / "swapped")
    approver.release()
    box.finish(run).expect(0)
    assert (box.outside / "shown").is_dir() and not (box.outside / "other").exists()


@pytest.mark.once
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_an_asker_that_is_ended_takes_its_question_along(box, number):
    approver = HeldApprover(box)
    os.mkfifo(box.workspace / "next")
    ask = shlex.join(map(str, python("os.mkdir(args[0])", box.outside / "first")))
    run = start(box, approver, "bash", "-c", f"{ask}; read -r _ < next; mkdir $OUTSIDE/second")
    approver.wait()
    os.kill(*named(box, "python3"), number)
    wait_until(lambda: not named(box, "approver"), "the question to be withdrawn")
    (box.workspace / "next").write_text("\n")
    approver.wait(2)
    approver.release()
    box.finish(run).expect(0)
    assert (box.outside / "second").is_dir() and not (box.outside / "first").exists()


@pytest.mark.host("no-userns", "old-seccomp")
def test_a_signal_and_a_stop_leave_the_question_open(box):
    approver = HeldApprover(box)
    run = start(box, approver, *python("""
        signal.signal(signal.SIGUSR1, lambda *_: None)
        signal.siginterrupt(signal.SIGUSR1, args[1] != "old-seccomp")
        os.mkdir(args[0])
    """, box.outside / "new", box.host.kind))
    approver.wait()
    [asker] = named(box, "python3")
    os.kill(asker, signal.SIGSTOP)
    wait_until(lambda: process_state(asker) == "T", "the asker to stop")
    os.kill(asker, signal.SIGCONT)
    wait_until(lambda: process_state(asker) in "SD", "the call to be made again")
    time.sleep(0.2)
    os.kill(asker, signal.SIGUSR1)
    time.sleep(0.2)  # long enough to be noticed
    approver.release()
    box.finish(run).expect(0)
    assert (box.outside / "new").is_dir() and len(approver.questions()) == 1


@pytest.mark.once
def test_an_approver_that_is_killed_has_said_no(box):
    approver = HeldApprover(box)
    run = start(box, approver, "mkdir", box.outside / "new")
    approver.wait()
    for pid in named(box, "approver"):
        os.kill(pid, signal.SIGKILL)
    stderr = box.finish(run).expect_failure().stderr
    assert "Permission denied" in stderr and "not approved" in stderr and not (box.outside / "new").exists()


@pytest.mark.once
def test_killing_sbx_during_a_question_leaves_nothing_running(box):
    approver = HeldApprover(box)
    run = start(box, approver, "mkdir", box.outside / "new")
    approver.wait()
    run.kill()
    wait_until(lambda: not box.running(), "everything to end")
    assert not (box.outside / "new").exists()


@pytest.mark.once
def test_with_nobody_to_ask_the_refusal_comes_at_once(box):
    assert "sbx approve" in box.sh("mkdir $OUTSIDE/new", flags=["--ask", "live"]).expect_failure().stderr


@pytest.mark.once
def test_a_flood_of_refusals_is_soon_left_unasked(box):
    approver = live(box, "no")
    box.sh("for n in {1..30}; do ! mkdir $OUTSIDE/$n; done", flags=approver.flags).expect(0)
    assert len(approver.questions()) == 5 and not (box.outside / "30").exists()


@pytest.mark.once
def test_probes_and_what_no_answer_could_allow_ask_nothing(box):
    (box.top / "ceiling.toml").write_text(f'writable = ["{box.workspace}"]\n')
    approver = live(box)
    box.sh(f"""
        git status; git log; ! cat ~/missing
        {PYTHON} -c 'import json'
        if sbx run -p read-only -- touch made; then exit 1; fi
        if touch ~/.config/sbx/planted; then exit 1; fi
    """, flags=approver.flags).expect(0)
    box.sh("mkdir $OUTSIDE/new", flags=[*approver.flags, "--requirements", box.top / "ceiling.toml"]).expect_failure()
    assert [one["reason"] + one["target"] for one in approver.questions()] == []
    assert not (box.workspace / "made").exists()


@pytest.mark.once
def test_a_project_can_turn_live_off_but_not_on(box):
    approver = live(box)
    (box.workspace / ".sbx").mkdir()
    project = box.workspace / ".sbx/profile.toml"
    project.write_text('extends = "workspace-write"\n[approval]\npolicy = "on-request"\n')
    box.sh("mkdir $OUTSIDE/new", flags=approver.flags).expect_failure()
    project.write_text('extends = "workspace-write"\n[approval]\npolicy = "live"\n')
    box.sh("mkdir $OUTSIDE/new", flags=Approver(box).flags).expect_failure()
    assert approver.questions() == []
    trusting = box.sbx("trust")
    assert "ask for whatever is refused" in trusting.stdout + trusting.stderr


def test_a_connection_waits_too(box):
    approver = live(box, "no")
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(box.outside / "socket"))
        unix.listen()
        port = tcp.getsockname()[1]
        code = """
            print(error_of(socket.socket().connect, ("127.0.0.1", int(args[0]))),
                  error_of(socket.socket(socket.AF_UNIX).connect, args[1]))
        """
        assert box.py(code, port, box.outside / "socket", flags=approver.flags).stdout == "ECONNREFUSED EACCES\n"
        approver.answer("once")
        assert box.py(code, port, box.outside / "socket", flags=approver.flags).stdout == "None None\n"
        for server in (tcp, unix):
            server.setblocking(False)
            server.accept()[0].close()
            pytest.raises(BlockingIOError, server.accept)
    assert [one["grants"] for one in approver.questions()] == 2 * [
        ["--allow-port", str(port)], ["--allow-socket", str(box.outside / "socket")]]


@pytest.mark.host("plain")
def test_a_host_is_asked_about_by_name_and_an_address_for_one_connection(box, internet):
    internet.serve(lambda request: request.reply(b"hello"), port=80)
    approver = live(box, "always")
    assert box.sh(2 * "curl -fs http://api.test;", flags=approver.flags).expect(0).stdout == "hellohello"
    approver = live(box, script=f"[ $(wc -l < {box.top}/asked) = 2 ] && echo once")
    code = """
        print(error_of(socket.socket(type=socket.SOCK_DGRAM).connect, (args[0], 80)),
              *(error_of(socket.socket().connect, (args[0], 80)) for _ in range(2)))
    """
    assert box.py(code, WEB, flags=approver.flags).stdout == "ENETUNREACH None ENETUNREACH\n"
    assert [(one["kind"], one["target"], one["grants"]) for one in approver.questions()] == [
        ("access", "api.test:80", ["--allow-domain", "api.test:80"]), *2 * [("access", f"{WEB}:80", ["--net"])]]


def test_a_hooked_shell_goes_on_where_it_was(box):
    approver = live(box, "always")
    flags = shlex.join(map(str, approver.flags))
    text = f'eval "$(sbx-shell init {flags})"\nword=kept; echo $word > $OUTSIDE/new; cat $OUTSIDE/new'
    assert box.call("bash", "-c", text).expect(0).stdout == "kept\n"
    assert len(approver.questions()) == 1
    assert any(json.loads(line).get("kind") == "access" for line in box.sbx("log", "--json").stdout.splitlines())
