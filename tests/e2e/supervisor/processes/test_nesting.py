"""A narrower `sbx run` inside a sandbox. Each refusal is checked against the enclosing sandbox, which allows it."""

import shlex
import socket

import pytest
from approver import Approver
from harness import free_port, python
from internet import OTHER, WEB

ON_EVERY_WALL = pytest.mark.host("plain", "container", "no-landlock")


def line(*words):
    return shlex.join(map(str, words))


def inner(text, *flags):
    """In the text, `no COMMAND` fails unless the command does."""
    return line("sbx", "run", *flags, "--", "bash", "-ec", 'no() { ! "$@"; }; ' + text)


@pytest.mark.core
def test_a_read_only_sandbox_reads_and_changes_nothing(box):
    work = "cat README; touch $TMPDIR/own; no touch inner; no rm README; no chmod 600 README; echo ran"
    done = box.sh(inner(work, "-p", "read-only") + "; touch outer").expect(0)
    assert done.stdout == "readme\nran\n"
    assert sorted(path.name for path in box.workspace.iterdir()) == [".git", "README", "outer", "src"]


@pytest.mark.once
def test_the_sbx_whose_rule_refused_says_so(box):
    done = box.sh(inner("touch inner", "-p", "read-only")).expect_failure()
    assert done.stderr.count("sbx: denied write") == 1 and "--write" in done.stderr
    done = box.sh(inner("touch $OUTSIDE/new", "--write", box.outside, "--deny", "src", "--timeout", "1m") + " 2>&-")
    assert f"sbx: denied write {box.outside}/new" in done.expect_failure().stderr


@ON_EVERY_WALL
@pytest.mark.parametrize("flags", [["-p", "read-only", "--deny", "src/key"], ["--deny", "src/key"],
                                   ["--deny", "**/key"]], ids=["read-only", "writable", "pattern"])
def test_a_hidden_file_stays_hidden_and_the_rest_works(box, flags):
    (box.workspace / "src/key").write_text("secret\n")
    work = "ls src; cat src/main.c > /dev/null; no cat src/key; no mv src/key moved; no ln src/key link"
    if "read-only" not in flags:
        work += "; echo new > src/new; cat src/new; mkdir -p src/a/b; echo deep > src/a/b/c; cat src/a/b/c"
    done = box.sh(f"{inner(work, *flags)}; cat src/key").expect(0)
    assert done.stdout.split() == ["key", "main.c", *([] if "read-only" in flags else ["new", "deep"]), "secret"]


@pytest.mark.once
def test_a_mask_holds_inside(box):
    (box.workspace / ".env").write_text("API_TOKEN=0123456789abcdef0123\nPORT=80\n")
    done = box.sh(f"{inner('cat .env', '--mask', '.env')}; echo outer; cat .env").expect(0)
    masked, plain = done.stdout.split("outer\n")
    assert "PORT=80" in masked and "0123456789abcdef0123" not in masked and "0123456789abcdef0123" in plain


def test_each_level_takes_away_and_none_gives_back(box):
    box.prepare("mkdir a b c")
    attempt = "for folder in a b c; do touch $folder/{} 2>/dev/null || true; done".format
    third = inner(attempt(3), "--write", "a", "--read", "c")
    second = inner(f"{attempt(2)}; {third}", "--read", "b")
    box.sh(f"{attempt(0)}; " + inner(f"{attempt(1)}; {second}", "--read", "a")).expect(0)
    made = {folder: "".join(sorted(path.name for path in (box.workspace / folder).iterdir())) for folder in "abc"}
    assert made == {"a": "0", "b": "01", "c": "012"}


@pytest.mark.once
def test_past_the_deepest_level_the_run_is_refused(box):
    (box.workspace / "deeper").write_text('echo $1 > depth; exec sbx run --timeout 5m -- sh deeper $(($1 + 1))')
    done = box.run("sh", "deeper", "0").expect(125)
    assert "nested too deeply" in done.stderr and int((box.workspace / "depth").read_text()) >= 10


@ON_EVERY_WALL
@pytest.mark.core
def test_a_process_cannot_leave_its_subtree(box):
    escape = python("""
        import resource, subprocess
        wider, locks = int(args[0]), 10
        assert error_of(os.kill, wider, signal.SIGTERM) in ("EPERM", "ESRCH")
        assert error_of(syscall, 101 if os.uname().machine == "x86_64" else 117, 0x4206, wider, 0, 0) == "EPERM"
        for name, mode in ("environ", "rb"), ("mem", "r+b"), ("fd/1", "wb"), ("cwd/escaped", "wb"):
            assert error_of(open, f"/proc/{wider}/{name}", mode), name
        assert error_of(resource.prlimit, 0, locks, (1, 1)) and error_of(resource.prlimit, wider, locks, (1, 1))
        assert error_of(os.setpriority, os.PRIO_PROCESS, wider, 5) == "EPERM"
        ready, done = os.pipe()
        if os.fork() == 0:
            os.setsid()
            parent = os.getpid()
            if os.fork() == 0:
                while os.getppid() == parent:
                    time.sleep(0.01)
                print(error_of(open, "escaped", "w"), flush=True)
            os._exit(0)
        os.close(done)
        os.read(ready, 1)
        child = subprocess.Popen(["sleep", "60"])
        child.terminate()
        print(child.wait())
    """)
    done = box.sh(f"sleep 60 & sbx run -p read-only -- {line(*escape)} $!; kill $!")
    assert done.expect(0).stdout.split() == ["EACCES", "-15"] and not (box.workspace / "escaped").exists()


@pytest.mark.once
@pytest.mark.parametrize("deeper", [[], ["sbx", "run", "--timeout", "20s", "--"]], ids=["itself", "deeper"])
def test_what_outlives_a_killed_nested_sbx_can_change_nothing(box, deeper):
    survivor = python("""
        print(os.environ["NESTED_SHELL"], flush=True)
        while error_of(os.utime, "README") is None:
            time.sleep(0.05)
        print(error_of(open, "late", "w"))
    """)
    outer = python("""
        import subprocess
        text = 'NESTED_SHELL=$$ "$@"; true'
        nested = subprocess.Popen(["sbx", "run", "--read", "src", "--", "sh", "-c", text, "sh", *args],
                                  stdout=subprocess.PIPE, text=True)
        shell = int(nested.stdout.readline())
        tender = int(open(f"/proc/{shell}/stat").read().split()[3])
        for pid, number in (nested.pid, signal.SIGSTOP), (tender, signal.SIGKILL), (nested.pid, signal.SIGKILL):
            os.kill(pid, number)
        print(nested.stdout.read(), end="")
    """, *deeper, *survivor)
    assert box.run(*outer).expect(0).stdout == "ENOSYS\n" and not (box.workspace / "late").exists()


@pytest.mark.once
def test_a_dropped_variable_cannot_be_read_from_the_parent(box):
    flags = box.profile('extends = "workspace-write"\n[env]\nremove = ["PLAIN"]')
    look = "env; no cat /proc/$WIDER/environ"
    done = box.sh(f"export WIDER=$$; {inner(look, *flags)}; echo outer; cat /proc/$WIDER/environ",
                  env={"PLAIN": "visible"})
    assert ["visible" in part for part in done.expect(0).stdout.split("outer\n")] == [False, True]


def test_a_server_of_the_enclosing_sandbox_is_out_of_reach(box):
    port = free_port()
    connect = line(*python("""
        for address in ("127.0.0.1", int(args[0])), "s", "\\0" + args[0]:
            family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
            print(error_of(socket.socket(family).connect, address))
        own = socket.create_server(("127.0.0.1", 0))
        socket.create_connection(own.getsockname())
    """, port))
    serve = python("""
        import subprocess
        servers = [socket.create_server(("127.0.0.1", int(args[0])))]
        servers += [socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)]
        for server, name in zip(servers[1:], ("s", "\\0" + args[0])):
            server.bind(name)
            server.listen()
        for text in args[1:]:
            subprocess.run(text, shell=True, check=True)
    """, port, connect, inner(connect, "-p", "read-only"), inner(connect, "-p", "read-only", "--allow-port", port))
    assert box.run(*serve).expect(0).stdout.split() == [
        "None", "None", "None", "ECONNREFUSED", "EACCES", "ECONNREFUSED", "None", "EACCES", "ECONNREFUSED"]


def test_the_network_can_be_taken_away(box, internet):
    web = internet.serve(port=80)
    with internet.socket(socket.SOCK_DGRAM) as receiver:
        receiver.bind((WEB, 5000))
        receiver.setblocking(False)
        send = line(*python("error_of(socket.socket(type=2).sendmsg, [b'x'], [], 0, (args[0], 5000))", WEB))
        box.sh(inner(f"no curl -sf api.test; {send}"), flags=["--net"]).expect(0)
        assert web.contacts == 0
        with pytest.raises(BlockingIOError):
            receiver.recv(1)
        box.sh(f"curl -sf api.test; {send}", flags=["--net"]).expect(0)
        assert web.contacts == 1 and receiver.recv(1) == b"x"


@pytest.mark.parametrize("outer", [["--net"], ["--allow-domain", "api.test", "--allow-domain", "other.test"]],
                         ids=["on", "proxy"])
def test_the_domains_can_be_narrowed(box, internet, outer):
    kept, dropped = internet.serve(port=80), internet.serve(port=80, address=OTHER)
    direct = "no curl -sf -x 127.0.0.1:61080 other.test; no curl -sf --noproxy '*' other.test"
    done = box.sh(inner(f"curl -sf api.test; {direct}; false", "--allow-domain", "api.test"), flags=outer)
    assert done.expect_failure().stdout == "hello\n" and "--allow-domain other.test" in done.stderr
    box.sh(inner(f"no curl -sf -x 127.0.0.1:61080 api.test; {direct}", "--loopback", "host"), flags=outer).expect(0)
    assert (kept.contacts, dropped.contacts) == (1, 0)
    box.sh("curl -sf other.test", flags=outer).expect(0)


@pytest.mark.once
def test_an_inner_proxy_reaches_no_more_than_the_outer(box, internet):
    internet.serve(port=80)
    closed = internet.serve(port=80, address=OTHER)
    box.sh(inner("no curl -sf other.test; no curl -sf api.test", "--allow-domain", "other.test"),
           flags=["--allow-domain", "api.test"]).expect(0)
    assert closed.contacts == 0


@pytest.mark.once
@pytest.mark.parametrize("more", [[], ["--allow-domain", "other.test"]], ids=["same proxy", "two proxies"])
def test_a_secret_is_swapped_through_every_level(box, internet, more):
    web = internet.serve()
    profile = box.profile('extends = "workspace-write"\n[[secret]]\nenv = "KEY"\ndomains = ["api.test"]')
    text = inner('echo $KEY; curl -sf -H "X-Key: $KEY" https://api.test', *profile, "--read", "src")
    done = box.sh(text, flags=[*profile, *more], env={"KEY": "the-real-key-0123456789"}).expect(0)
    assert "the-real-key" not in done.stdout and web.requests[0].headers["X-Key"] == "the-real-key-0123456789"


def test_limits_hold_for_the_subtree_alone(box):
    count = line(*python("""
        children = []
        while len(children) < 8 and not error_of(lambda: children.append(os.fork() or time.sleep(60) or os._exit(0))):
            pass
        print(len(children))
        for child in children:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    """))
    done = box.sh(f"sbx run --max-processes 4 -- {count}; {count}; "
                  + inner("no kill -9 $PPID; sleep 60", "--timeout", "1s"))
    assert done.expect(124).stdout.split() == ["3", "8"]


@pytest.mark.once
def test_command_rules_hold_inside(box):
    rule = 'extends = "workspace-write"\n[[rule]]\nprefix = ["touch"]\ndecision = "{}"'.format
    done = box.sh(inner("no touch inner; mkdir ran", *box.profile(rule("forbid"))) + "; touch outer")
    assert sorted(path.name for path in box.workspace.glob("[ior]*")) == ["outer", "ran"], done.stderr
    done = box.sh(inner("true", *box.profile(rule("ask")))).expect(125)
    assert "only the outermost" in done.stderr


@pytest.mark.once
def test_a_traced_subtree_keeps_its_signals_and_its_jobs(box):
    text = "sleep 60 & kill -STOP $!; until grep -q 'State:.[Tt]' /proc/$!/status; do :; done; "
    text += "kill -CONT $!; kill $!; wait $!"
    assert box.sh(inner(text, "--deny", "**/key")).returncode == 143
    threads = python("""
        import concurrent.futures, subprocess
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            print(set(pool.map(lambda _: subprocess.check_output(["cat", "README"]), range(20))))
    """)
    done = box.sh(inner(line(*threads), "--deny", "**/key", "--max-processes", "50")).expect(0)
    assert done.stdout == "{b'readme\\n'}\n"


@pytest.mark.once
def test_git_and_the_journal_follow_the_inner_policy(box):
    commit = "git commit -q --allow-empty -m {}".format
    (box.workspace / "src/key").write_text("secret\n")
    done = box.sh(f"""
        {inner(f"no {commit('never')}", "--git", "read-only")}
        {inner(f"no touch .git/hooks/x; no git config core.pager evil; {commit('inner')}", "--git", "commit")}
        git log --format=%s; rm src/key
    """, flags=["--git", "write"]).expect(0)
    assert done.stdout.split() == ["inner", "first"] and "evil" not in (box.workspace / ".git/config").read_text()
    assert "secret" in box.sh(inner("sbx diff", "-p", "read-only")).expect(0).stdout
    assert "secret" not in box.sh(inner("no sbx diff", "--deny", "src/key")).expect(0).stdout


@pytest.mark.once
def test_a_stream_can_be_opened_again_only_as_the_enclosing_sandbox_could(box):
    (box.workspace / ".mcp.json").write_text("{}")
    work = inner("echo said > /dev/stdout; no truncate -s0 /dev/stdin", "-p", "read-only")
    box.sh(f"{work} > out < .mcp.json").expect(0)
    assert (box.workspace / "out").read_text() == "said\n" and (box.workspace / ".mcp.json").read_text() == "{}"


@pytest.mark.once
def test_a_bad_request_gets_an_error_and_the_sandbox_goes_on(box):
    done = box.py("""
        libc = ctypes.CDLL(None, use_errno=True)
        def query(*words):
            return libc.prctl(0x53425821, *(w if isinstance(w, bytes) else ctypes.c_ulong(w) for w in words), 0)
        new_subtree, enter_subtree, describe_agent, start_command = 7, 8, 9, 10
        for request in b"", b"\\xff" * 4096, os.urandom(100):
            assert query(new_subtree, request, len(request)) == -1 and ctypes.get_errno() == errno.EINVAL
        assert query(new_subtree, b"", 1 << 40) == -1 and ctypes.get_errno() == errno.EFBIG
        assert query(enter_subtree, 5, 0) == query(describe_agent, 0, 0) == query(start_command, 0, 0) == -1
        open("after", "w")
    """)
    assert done.expect(0) and (box.workspace / "after").exists()


def test_no_inner_grant_lets_a_folder_leave_scratch_space_unchecked(box):
    scratch = box.top / "scratch"
    scratch.mkdir()
    move = line(*python("print(error_of(os.rename, *args))"))
    plant = "mkdir -p $TMPDIR/open/made/.git/hooks; touch $TMPDIR/open/made/.git/hooks/pre-commit; "
    work = f"{move} {scratch}/open/made src/made; mkdir src/a; {move} src/a src/b"
    done = box.sh(plant + inner(work, "--write", scratch / "open", "--timeout", "1m"), env={"TMPDIR": scratch})
    assert done.expect(0).stdout.split() == ["EXDEV", "None"] and not (box.workspace / "src/made").exists()


@pytest.mark.once
def test_an_option_holds_though_the_policy_takes_nothing_away(box):
    quiet_read = line(*python("error_of(open, os.path.expanduser('~/.' + 'ssh/key')); sys.exit(1)"))
    assert "denied read" not in box.sh(f"sbx run -- {quiet_read}").expect(1).stderr
    assert "denied read" in box.sh(f"sbx run --trace -- {quiet_read}").expect(1).stderr
    grow = line(*python("held = b'x' * (64 << 20); time.sleep(20)"))
    assert "--max-memory" in box.sh(f"sbx run -p danger-full-access --max-memory 16MiB -- {grow}").stderr
    (box.top / "ceiling.toml").write_text('unconfined = true\n[[rule]]\nprefix = ["touch"]\ndecision = "forbid"')
    flags = ["-p", "danger-full-access", "--requirements", box.top / "ceiling.toml"]
    box.sh(line("sbx", "run", *flags, "--", "touch", "ran")).expect(126)
    assert not (box.workspace / "ran").exists()


@pytest.mark.once
def test_never_asks_nobody_though_nothing_could_run_outside_anyway(box, internet):
    server, approver = internet.serve(port=80), Approver(box, rules="[network]\nproxy = true")
    (box.top / "ceiling.toml").write_text("unconfined = false")
    flags = [*approver.flags, "--requirements", box.top / "ceiling.toml"]
    box.sh(inner("no curl -sf api.test", *flags, "--ask", "never"), flags=flags).expect(0)
    assert (approver.questions(), server.contacts) == ([], 0)
    box.sh(inner("curl -sf api.test", *flags), flags=flags).expect(0)


@pytest.mark.once
def test_a_demand_that_the_enclosing_sandbox_does_not_meet_is_refused(box):
    undoable = inner("touch ran", *box.profile('extends = "workspace-write"\nundo.enabled = true'))
    for text in undoable, inner(undoable, "--timeout", "1m"):
        assert "keeps no changes" in box.sh(text, flags=["--no-undo"]).expect(125).stderr
    done = box.sh(inner("touch ran", "--backend", "namespace"), flags=["--backend", "landlock"]).expect(125)
    assert "no namespaces" in done.stderr and not (box.workspace / "ran").exists()
    box.sh(undoable).expect(0)
    assert (box.workspace / "ran").exists()
