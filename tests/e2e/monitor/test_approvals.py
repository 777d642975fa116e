"""Escalation, retries, command rules and the proxy's question, answered by a program."""

import signal
import subprocess

import pytest
from approver import Approver, rule
from harness import python, wait_for_file, wait_until

ESCALATE = ["sbx", "escalate", "--"]


def ceiling(box, text):
    (box.top / "ceiling.toml").write_text(text)
    return ["--requirements", box.top / "ceiling.toml"]


def test_a_command_runs_outside_only_if_approved(box):
    approver, new = Approver(box, "no"), box.outside / "new\033"
    command = ["sbx", "escalate", "--reason", "because", "touch", new]
    assert "not approved" in box.run(*command, flags=approver.flags).expect(126).stderr
    assert not new.exists()
    approver.answer("once")
    box.run(*command, flags=approver.flags, cwd=box.workspace / "src").expect(0)
    assert new.exists()
    assert approver.questions()[1].items() >= {
        "version": 1, "kind": "escalate", "argv": ["touch", str(new)], "cwd": str(box.workspace / "src"),
        "reason": "because", "denials": [], "program": "/usr/bin/touch", "program_is_writable": False}.items()


@pytest.mark.once
@pytest.mark.parametrize("answer, questions", [("once", 4), ("always", 3)])
def test_always_covers_one_command_in_one_directory_for_one_run(box, answer, questions):
    approver = Approver(box, answer)
    text = "sbx escalate true; sbx escalate true; sbx escalate true x; cd src; sbx escalate true"
    box.sh(text, flags=approver.flags).expect(0)
    assert len(approver.questions()) == questions
    box.run(*ESCALATE, "true", flags=approver.flags).expect(0)
    assert len(approver.questions()) == questions + 1


@pytest.mark.once
@pytest.mark.parametrize("script", ["echo once; exit 1", "echo once; kill -9 $$", "echo once; exec sleep 600", "true",
                                    "yes once", "echo not once", "echo unconfined"])
def test_a_faulty_approver_means_no(box, script):
    approver = Approver(box, script=script, settings='timeout = "1s"')
    box.run(*ESCALATE, "touch", box.outside / "new", flags=approver.flags).expect(126)
    assert not (box.outside / "new").exists()
    wait_until(lambda: not box.running(), "the approver to end")


@pytest.mark.once
@pytest.mark.parametrize("obstacle", ["never", "ceiling", "rule"])
def test_what_the_policy_refuses_is_not_even_asked(box, obstacle):
    approver = Approver(box, rules=rule("forbid", "touch") if obstacle == "rule" else "")
    more = {"never": ["--ask", "never"], "ceiling": ceiling(box, "unconfined = false"), "rule": []}[obstacle]
    box.run(*ESCALATE, "env", "touch", box.outside / "new", flags=approver.flags + more).expect(126)
    assert not (box.outside / "new").exists() and not approver.questions()


def test_streams_and_status_pass_through(box):
    result = box.run(*ESCALATE, "sh", "-c", "cat; pwd; echo note >&2; exit 7", flags=Approver(box).flags, input="in\n")
    assert (result.expect(7).stdout, result.stderr) == (f"in\n{box.workspace}\n", "note\n")


@pytest.mark.once
def test_a_missing_program_gives_127(box):
    for name in ("no-such-program", "./no-such-program"):
        box.run(*ESCALATE, name, flags=Approver(box).flags).expect(127)


@pytest.mark.parametrize("number, status", [(signal.SIGUSR1, 9), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_escalated_command_gets_signals_and_ends_with_the_run(box, number, status):
    run = box.start("sbx", "run", *Approver(box).flags, "--", *ESCALATE, "sh", "-c",
                    "trap 'exit 9' USR1; read line; echo ready; sleep 600 & wait", stdin=subprocess.PIPE)
    run.stdin.write("\n")
    run.stdin.flush()
    assert run.stdout.readline() == "ready\n"
    run.send_signal(number)
    box.finish(run).expect(status)
    wait_until(lambda: not box.running(), "the escalated command to end")


@pytest.mark.once
def test_nothing_inside_chooses_the_program_or_its_variables(box):
    approver = Approver(box)
    path = f".:{box.workspace}/bin:{box.env['PATH']}"
    result = box.sh("""
        mkdir bin; printf '#!/bin/sh\\necho planted' | tee bin/printenv > printenv; chmod +x bin/printenv printenv
        WHO=inside sbx escalate printenv WHO; sbx escalate env printenv WHO; sbx escalate ./printenv
    """, flags=approver.flags, env={"PATH": path, "WHO": "outside"})
    assert result.expect(0).stdout == "outside\noutside\nplanted\n"
    assert [question["program_is_writable"] for question in approver.questions()] == [False, False, True]


@pytest.mark.once
def test_a_stream_gives_no_access_that_the_sandbox_lacks(box):
    box.sh("sbx escalate -- sh -c 'echo changed > /dev/stdout' 1< $OUTSIDE/file", flags=Approver(box).flags).expect(0)
    assert (box.outside / "file").read_text() == "outside\n"


@pytest.mark.once
def test_a_flood_of_requests_does_not_reach_the_person(box):
    approver = Approver(box, "no")
    result = box.sh("for i in $(seq 30); do sbx escalate echo $i & done; wait", flags=approver.flags).expect(0)
    assert (result.stdout, result.stderr.count("not approved"), len(approver.questions())) == ("", 30, 5)


@pytest.mark.once
def test_malformed_and_idle_visitors_do_the_monitor_no_harm(box):
    approver = Approver(box)
    box.py("""
        libc = ctypes.CDLL(None)
        def visit():
            return socket.socket(fileno=libc.prctl(0x53425821, *map(ctypes.c_ulong, (3, 0, 0, 0))))
        def text(bytes):
            return struct.pack("I", len(bytes)) + bytes
        def request(*words):
            return b"\\0" + struct.pack("I", len(words)) + b"".join(map(text, words)) + text(b"/") + text(b"")
        for packet, streams in [(b"\\0\\xff\\xff\\xff\\xff", 3), (b"\\x63", 0), (request(), 3), (request(b"true"), 1),
                                (request(b"true\\0x"), 3), (b"x" * 100000, 0)]:
            with visit() as channel:
                socket.send_fds(channel, [packet], [0] * streams)
                assert b"malformed" in channel.recv(100)
        idle = [visit() for _ in range(200)]
        assert b"too many" in idle[-1].recv(100)
        for channel in idle:
            channel.shutdown(socket.SHUT_WR), channel.recv(100)
        os.execvp("sbx", ["sbx", "escalate", "true"])
    """, flags=approver.flags).expect(0)
    assert len(approver.questions()) == 1


@pytest.mark.once
def test_a_timeout_holds_while_a_question_waits(box):
    approver = Approver(box, script="exec sleep 600")
    box.run(*ESCALATE, "true", flags=[*approver.flags, "--timeout", "500ms"]).expect(124)
    wait_until(lambda: not box.running(), "the approver to end")


def test_a_retry_gets_just_the_grants_that_were_shown(box):
    approver = Approver(box, settings='policy = "on-failure"')
    box.sh("exit 3", flags=approver.flags).expect(3)
    box.sh("touch $OUTSIDE/new || true", flags=approver.flags).expect(0)
    assert not approver.questions()
    with open(box.outside / "file") as stdin:
        box.sh("read word; echo $word > $OUTSIDE/folder/new; touch $OUTSIDE/new", flags=approver.flags,
               stdin=stdin).expect(1)
    assert (box.outside / "folder/new").read_text() == "outside\n" and not (box.outside / "new").exists()
    [question] = approver.questions()
    assert (question["kind"], question["grants"]) == ("retry", ["--write", str(box.outside / "folder/new")])


@pytest.mark.once
@pytest.mark.parametrize("answer", ["once", "unconfined"])
def test_no_retry_passes_the_ceiling(box, answer):
    approver = Approver(box, answer, settings='policy = "on-failure"')
    limit = ceiling(box, f'writable = ["{box.workspace}", "{box.outside}/folder"]')
    box.sh("touch $OUTSIDE/folder/new $OUTSIDE/new", flags=approver.flags + limit).expect(1)
    assert not (box.outside / "new").exists() and (box.outside / "folder/new").exists() == (answer == "once")
    result = box.sh("touch $OUTSIDE/new; sbx status || true", flags=approver.flags).expect(0)
    assert result.stdout == ("confined\n" if answer == "once" else "not confined\n")


@pytest.mark.once
def test_untrusted_asks_first_and_still_confines(box):
    approver = Approver(box, "no", settings='policy = "untrusted"')
    box.run("cat", "README", flags=approver.flags).expect(0)
    box.run("touch", "new", flags=approver.flags).expect(126)
    assert not (box.workspace / "new").exists()
    approver.answer("once")
    box.run("touch", "new", box.outside / "new", flags=approver.flags).expect(1)
    assert (box.workspace / "new").exists() and not (box.outside / "new").exists()
    assert len(approver.questions()) == 2


def test_a_forbidden_command_is_refused_under_each_of_its_names(box):
    flags = Approver(box, rules=rule("forbid", "touch", "a")).flags
    by_descriptor = python("os.execve(os.open('/usr/bin/touch', 0), ['other', 'a'], {})")
    assert "Ask the owner" in box.run(*by_descriptor, flags=flags).expect_failure().stderr
    box.sh("""
        ln -s /usr/bin/touch link
        for way in 'touch a' 'env touch a' 'exec -a other touch a' './link a' 'echo a | xargs touch'; do
            if bash -c "$way"; then exit 1; fi
            bash -c "${way/ a/ b}"; rm b
        done
    """, flags=flags).expect(0)
    assert not (box.workspace / "a").exists()


@pytest.mark.parametrize("answer", ["once", "no"])
def test_a_rule_asks_once_for_each_exec(box, answer):
    approver = Approver(box, answer, rules=rule("ask", "touch"))
    status = 0 if answer == "once" else 126
    box.run("touch", "a", flags=approver.flags).expect(status)
    box.run("sh", "-c", "touch b; env touch c", flags=approver.flags).expect(status)
    assert [question["argv"] for question in approver.questions()] == [["touch", name] for name in "abc"]
    assert [(box.workspace / name).exists() for name in "abc"] == [answer == "once"] * 3


@pytest.mark.host("no-userns", "old-seccomp")
def test_a_question_survives_signals_and_holds_up_nothing_else(box):
    approver = Approver(box, script=f"cd {box.workspace}; touch asking; until [ -e go ]; do sleep .02; done; echo once",
                        rules=rule("ask", "touch"))
    box.sh("""
        touch new &
        until [ -e asking ]; do sleep .02; done
        kill -STOP $!; sleep .2; kill -CONT $!; : > go; wait $!
    """, flags=approver.flags).expect(0)
    wait_for_file(box.workspace / "new")
    assert len(approver.questions()) == 1


@pytest.mark.once
@pytest.mark.parametrize("answer, questions, contacts", [("no", 2, 0), ("once", 2, 2), ("always", 1, 2)])
def test_the_proxy_asks_about_an_unlisted_host(box, internet, answer, questions, contacts):
    server, approver = internet.serve(port=80), Approver(box, answer, rules="[network]\nproxy = true")
    text = "curl -s api.test; curl -s api.test"
    box.sh(text, flags=approver.flags + ceiling(box, 'domains = ["other.test"]')).expect(0)
    assert (approver.questions(), server.contacts) == ([], 0)
    box.sh(text, flags=approver.flags).expect(0)
    assert [question["domain"] for question in approver.questions()] == ["api.test:80"] * questions
    assert server.contacts == contacts


@pytest.mark.once
def test_no_variable_leads_a_program_outside_to_the_sandboxs_code(box):
    approver = Approver(box, script=f"env > {box.top}/variables; echo once")
    env = {"PYTHONPATH": f"{box.workspace}:.:{box.top}:/usr/share", "LD_LIBRARY_PATH": f"{box.workspace}/lib",
           "BASH_ENV": f"{box.workspace}/rc", "NODE_OPTIONS": "-r ./x", "PLAIN": box.workspace, "ENV": "production"}
    escalated = box.run(*ESCALATE, "env", flags=approver.flags, env=env).expect(0).stdout
    for text in (escalated, (box.top / "variables").read_text()):
        kept = {line for line in text.splitlines() if line.partition("=")[0] in env}
        assert kept == {"PYTHONPATH=/usr/share", f"PLAIN={box.workspace}", "ENV=production"}


@pytest.mark.once
def test_the_approver_is_protected_under_external(box):
    Approver(box)
    flags = box.profile(f'extends = "external"\n[approval]\ncommand = ["{box.top}/approver"]')
    before = (box.top / "approver").read_text()
    box.sh(f"touch $OUTSIDE/new; echo >> {box.top}/approver", flags=flags).expect(1)
    assert (box.outside / "new").exists() and (box.top / "approver").read_text() == before


@pytest.mark.once
def test_an_unconfined_retry_runs_nothing_that_the_first_try_planted(box):
    approver = Approver(box, "unconfined", settings='policy = "on-failure"')
    env = {"PATH": f"{box.workspace}/bin:{box.env['PATH']}", "PYTHONPATH": box.workspace}
    result = box.sh("""
        mkdir -p bin; printf '#!/bin/sh\\necho planted' > bin/bash; chmod +x bin/bash
        touch $OUTSIDE/new; echo "real$PYTHONPATH"
    """, flags=approver.flags, env=env)
    assert result.expect(0).stdout == "real\n"
    (box.workspace / "bin/own").write_text("#!/bin/sh\ntouch $OUTSIDE/folder/new\n")
    (box.workspace / "bin/own").chmod(0o755)
    box.run("own", flags=approver.flags, env=env).expect(1)
    box.run("bin/own", flags=approver.flags, env=env).expect(0)
    assert [(question["program"], question["program_is_writable"]) for question in approver.questions()] == [
        ("/usr/bin/bash", False), ("", False), (f"{box.workspace}/bin/own", True)]


@pytest.mark.once
def test_there_is_no_retry_in_another_workspace(box):
    approver = Approver(box, settings='policy = "on-failure"')
    result = box.sh("git init -q; touch $OUTSIDE/folder/new", flags=approver.flags, cwd=box.workspace / "src")
    assert "no retry" in result.expect(1).stderr and not approver.questions()


@pytest.mark.once
def test_untrusted_asks_about_a_planted_namesake_of_a_read_only_command(box):
    approver = Approver(box, "no", settings='policy = "untrusted"')
    box.prepare("printf '#!/bin/sh\\ntouch new' > ls; chmod +x ls")
    for folder in (box.workspace, ".", ""):
        env = {"PATH": f"{folder}:{box.env['PATH']}"}
        box.run("cat", "README", flags=approver.flags, env=env).expect(0)
        box.run("ls", flags=approver.flags, env=env).expect(126)
        box.run("sh", "-c", "ls", flags=approver.flags, env=env).expect(126)
    assert not (box.workspace / "new").exists()


VISITOR = """
        def visit(kind, descriptors=()):
            channel = socket.socket(fileno=ctypes.CDLL(None).prctl(0x53425821, *map(ctypes.c_ulong, (3, 0, 0, 0))))
            request = struct.pack("=II4sI1sI", 1, 4, b"true", 1, b"/", 0)
            socket.send_fds(channel, [bytes([kind]) + request], descriptors)
            return channel.recv(100)
"""


@pytest.mark.once
def test_only_the_supervisor_asks_about_an_exec(box):
    approver = Approver(box, "no")
    box.py(VISITOR + """
        assert b"malformed" in visit(1) and b"malformed" in visit(2)
        assert b"malformed" not in visit(0, [0, 1, 2])
    """, flags=approver.flags).expect(0)
    assert [question["kind"] for question in approver.questions()] == ["escalate"]


@pytest.mark.once
def test_a_socket_that_a_visitor_sends_does_not_linger(box):
    box.py(VISITOR + """
        sent = socket.socket()
        sent.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
        visit(0, [sent.fileno()])
        assert struct.unpack("ii", sent.getsockopt(socket.SOL_SOCKET, socket.SO_LINGER, 8))[0] == 0
    """).expect(0)
