"""What the programs that an agent starts are kept from. The agent is a Python script that has it all."""

import textwrap

import pytest
from harness import PRELUDE, PYTHON, free_port

KEY = "agent-key-0123456789abcdef"
ON_EVERY_WALL = pytest.mark.host("plain", "container", "no-landlock", "old-seccomp")
AGENT = """
import shlex, subprocess
login = os.path.expanduser("~/.mine/login")
assert open(login).read() == "token" and os.environ["MINE_KEY"]
def output(*argv, **keywords):
    return subprocess.run(argv, capture_output=True, text=True, **keywords).stdout
def sh(text):
    return output("/bin/sh", "-c", text)
"""


@pytest.fixture
def agent(box):
    """Runs the code as an agent, and returns the result."""
    box.prepare("mkdir -p ~/.mine/history; printf token > ~/.mine/login")
    profile = box.profile("""
        extends = "dev"
        [agent]
        read = ["~/.mine"]
        write = ["~/.mine/history"]
        domains = ["api.test"]
        env = ["MINE_KEY"]
    """)

    def run(code, *args, flags=()):
        (box.top / "agent.py").write_text(PRELUDE + AGENT + textwrap.dedent(code))
        command = [PYTHON, "-B", box.top / "agent.py", *args]
        return box.sbx("agent", *profile, *flags, "--", *command, env={"MINE_KEY": KEY})
    return run


@ON_EVERY_WALL
@pytest.mark.core
def test_no_way_of_starting_a_program_hands_the_agents_rights_on(box, agent):
    (box.workspace / "plain").write_text("echo no first line; cat ~/.mine/login\n")
    (box.workspace / "plain").chmod(0o755)
    done = agent("""
        text = "echo $0; cat ~/.mine/login; touch ~/.mine/history/$0; env | grep key-"
        os.environ["COPY"] = "Bearer " + os.environ["MINE_KEY"]
        for name in "vfork", "spawn", "descriptor":
            argv = ["sh", "-c", text, name]
            if name == "vfork":
                subprocess.run(argv)
            elif name == "spawn":
                os.waitpid(os.posix_spawn("/bin/sh", argv, os.environ), 0)
            else:
                os.waitpid(os.fork() or os.execve(os.open("/bin/sh", os.O_RDONLY), argv, os.environ), 0)
        print(output("./plain"), output("/proc/self/exe", "-c", f"print('itself'); print(open({login!r}).read())"))
        print(error_of(subprocess.run, ["/no/such"]), error_of(subprocess.run, ["./README"]), flush=True)
        assert os.environ["MINE_KEY"] and open(login).read()
        os.execv("/bin/sh", ["sh", "-c", text + "; exit 7", "last"])
    """).expect(7)
    assert done.stdout.split() == "vfork spawn descriptor no first line itself ENOENT EACCES last".split()
    assert not list((box.home / ".mine/history").iterdir())


@ON_EVERY_WALL
def test_a_file_that_the_agent_left_open_is_passed_on_only_if_a_command_may_read_it(agent):
    done = agent("""
        for path in "README", login:
            number = os.open(path, os.O_RDONLY)
            print(output("/bin/sh", "-c", f"cat <&{number}; echo ran", pass_fds=[number]), end="")
    """)
    assert done.expect(0).stdout.split() == ["readme", "ran", "ran"]


@ON_EVERY_WALL
def test_a_command_cannot_reach_into_the_agent(agent):
    done = agent("""
        server = socket.create_server(("127.0.0.1", int(args[0])))
        socket.create_connection(server.getsockname())
        print(output(sys.executable, "-c", f'''if True:
            import ctypes, os, socket
            def refused(act):
                try:
                    act()
                except OSError:
                    return True
            print(*(refused(lambda: open("/proc/{os.getpid()}/" + name, mode)) for name, mode in
                    (("environ", "rb"), ("mem", "r+b"), ("fd/1", "wb"))))
            print(refused(lambda: os.kill({os.getpid()}, 0)), ctypes.CDLL(None).ptrace(0x4206, {os.getpid()}, 0, 0) < 0)
            print(refused(lambda: socket.create_connection({server.getsockname()})))
        '''))
    """, free_port())
    assert done.expect(0).stdout.split() == ["True"] * 6


@ON_EVERY_WALL
def test_a_command_cannot_catch_a_starting_program_with_the_key(agent):
    done = agent("""
        watcher = subprocess.Popen([sys.executable, "-c", '''if True:
            import os, sys
            seen = set()
            print(flush=True)
            while not os.path.exists("stop"):
                for pid in range(os.getpid() + 1, int(open("/proc/loadavg").read().split()[-1]) + 2)[-3:]:
                    try:
                        seen |= set(open(f"/proc/{pid}/environ", "rb").read().split(bytes(1)))
                    except OSError:
                        pass
            print([line for line in seen if b"MINE_KEY" in line])
        '''], stdout=subprocess.PIPE, text=True)
        watcher.stdout.readline()
        for _ in range(40):
            output("/bin/true")
        open("stop", "w").close()
        print(watcher.stdout.read(), end="")
    """)
    assert done.expect(0).stdout == "[]\n"


def test_only_the_agent_reaches_its_provider(box, agent, internet):
    provider = internet.serve(port=80)
    done = agent("""
        import urllib.request
        print(sh("curl -sf api.test; curl -sf --noproxy '*' api.test; echo ran"), end="")
        print(urllib.request.urlopen("http://api.test/").read().decode(), end="")
    """)
    assert done.expect(0).stdout == "ran\nhello\n" and provider.contacts == 1
    logged = box.sbx("log", "--denials").stdout
    assert "may reach its provider" in logged and "--allow-domain" not in logged


@pytest.mark.core
def test_one_command_can_use_and_end_what_another_started(agent):
    done = agent("""
        port = args[0]
        server = subprocess.Popen([sys.executable, "-um", "http.server", "-b", "127.0.0.1", port], stdout=-1)
        server.stdout.readline()
        print(sh(f"curl -sf 127.0.0.1:{port}/README; kill {server.pid}"), server.wait())
    """, free_port(), flags=["--loopback", "private"])
    assert done.expect(0).stdout.split() == ["readme", "-15"]


@pytest.mark.once
def test_an_agent_that_starts_itself_again_stays_the_agent(box):
    box.prepare("mkdir -p ~/.mine ~/bin; printf token > ~/.mine/login")
    (box.home / "bin/mine").write_text(textwrap.dedent("""\
        #!/usr/bin/env python3
        import os, subprocess, sys
        try:
            print(os.environ.get("AS", "first"), open(os.path.expanduser("~/.mine/login")).read(), flush=True)
        except OSError:
            print(os.environ["AS"], "refused", flush=True)
        if "AS" not in os.environ:
            for name, words in (("same", sys.argv), ("longer", [*sys.argv, "x"]), ("option", ["-u", *sys.argv])):
                subprocess.run([sys.executable, *words], env={**os.environ, "AS": name})
    """))
    (box.home / "bin/mine").chmod(0o755)
    profile = box.profile('extends = "dev"\n[agent]\nread = ["~/.mine"]')
    done = box.sbx("agent", *profile, "mine", "--flag", env={"PATH": f"{box.home}/bin:{box.env['PATH']}"}).expect(0)
    assert done.stdout.splitlines() == ["first token", "same token", "longer refused", "option refused"]


@pytest.mark.once
def test_each_command_and_each_edit_is_a_step_and_the_login_is_in_none(box, agent):
    agent("""
        open("README", "w").write("edited")
        open(os.path.expanduser("~/.mine/history/1"), "w").close()
        sh("touch one; touch two")
        sh("rm one")
        open("three", "w").close()
    """).expect(0)
    steps = box.sbx("history", "--json").json()["steps"]
    assert len(steps) == 4
    assert ["touch two" in str(steps[1]), "rm one" in str(steps[2])] == [True, True]
    assert ".mine" not in box.sbx("diff", "--since", "1", "--stat").expect(0).stdout
    box.sbx("undo", "1").expect(0)
    assert (box.workspace / "README").read_text() == "readme\n" and (box.workspace / "three").exists()


@pytest.mark.once
def test_a_subagent_can_be_narrower_still(box, agent):
    done = agent("""
        print(sh("sbx run -p read-only --deny '**/main.c' -c 'cat README src/main.c; touch inner'; touch outer"))
    """)
    assert done.expect(0).stdout.split() == ["readme"]
    assert (box.workspace / "outer").exists() and not (box.workspace / "inner").exists()


@pytest.mark.once
def test_without_a_supervisor_no_agent_starts(box, agent):
    done = agent("open('ran', 'w')", flags=["--no-supervisor", "--best-effort"]).expect(125)
    assert "supervisor" in done.stderr and not (box.workspace / "ran").exists()
