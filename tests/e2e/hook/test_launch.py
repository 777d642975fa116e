"""sbx-shell launch, with a small Python program for an agent."""

import signal

import pytest
from harness import python, wait_for_file, wait_until

SECRET = "a-secret-that-is-long-enough"
AGENT = """
    import subprocess
    def shell(text, *words, **keywords):
        argv = [*(words or ["/bin/bash", "-c"]), text]
        return subprocess.run(argv, stdin=socket.socketpair()[0], **keywords).returncode
"""


def launch(box, code, *flags, **keywords):
    return box.call("sbx-shell", "launch", *flags, "--", *python(AGENT + f"    {code}"), **keywords)


@pytest.mark.parametrize("words", ["'/bin/bash', '-c'", "'/bin/bash', '-lc'", "'/usr/bin/zsh', '-c'", "'bash', '-c'",
                                   "'bash', '--posix', '-c'", "'sh', '-c'", "'zsh', '-fc'", "'fish', '-c'",
                                   "os.environ['SHELL'], '-ic'"])
def test_the_agent_is_free_and_its_shells_are_not(box, words):
    result = launch(box, f"""open(os.environ['OUTSIDE'] + '/own', 'w').write(os.environ['API_TOKEN']); \
        sys.exit(shell('touch in $OUTSIDE/new; env; exit 3', {words}))""", env={"API_TOKEN": SECRET}).expect(3)
    assert (box.outside / "own").read_text() == SECRET and (box.workspace / "in").exists()
    assert not (box.outside / "new").exists() and SECRET not in result.stdout
    assert "lib/sbx/launch" not in result.stdout and "SHELL=/bin/bash\n" in result.stdout


def test_the_policy_is_fixed_at_launch(box):
    flags = box.profile('extends = "workspace-write"')
    box.prepare("git init -q $OUTSIDE/other")
    launch(box, f"""open('{flags[1]}', 'w').write('extends = "danger-full-access"'); \
        sys.exit(shell('touch new', cwd='{box.outside}/other'))""", *flags).expect(1)
    assert not (box.outside / "other/new").exists()


def test_a_command_cannot_change_what_the_next_shell_loads(box):
    code = """e = os.environ; print(*(shell(f'echo >> {path} || rm {path}') for path in \
        [e['BASH_ENV'], e['ZDOTDIR'] + '/.zshenv', e['SHELL'], f'/proc/{os.getppid()}/fd/900']))"""
    assert launch(box, code, "--write", box.prefix).expect().stdout == "1 1 1 1\n"


@pytest.mark.parametrize("words", ["'/bin/bash', '-c'", "'bash', '-c'", "'/usr/bin/zsh', '-ic'", "'zsh', '-ic'"])
def test_the_users_own_start_up_files_load_confined(box, words):
    (box.home / "zsh").mkdir()
    for name in ("env", "zsh/.zshenv"):
        (box.home / name).write_text("sbx status; first=1\n")
    for name in ("env", "zsh/.zshrc"):
        with open(box.home / name, "a") as file:
            file.write("second=2\n")
    result = launch(box, f"shell('echo $first$second', {words})",
                    env={"BASH_ENV": "$HOME/env", "ZDOTDIR": box.home / "zsh"})
    assert result.expect().stdout == "confined\n12\n"


@pytest.mark.parametrize("interpreter", ["/bin/bash", "/usr/bin/env bash", "/usr/bin/env sh"])
def test_an_agent_that_is_a_script_stays_free(box, interpreter):
    (box.top / "agent").write_text(f"#!{interpreter}\nsbx status\nexec bash -c 'sbx status'\n")
    (box.top / "agent").chmod(0o755)
    assert box.call("sbx-shell", "launch", "--", box.top / "agent", "x").stdout == "not confined\nconfined\n"


def test_shells_share_a_private_temporary_folder_with_the_agent(box):
    code = "shell('echo noted > $TMPDIR/note'); shell('cat $TMPDIR/note'); print(os.listdir(os.environ['TMPDIR']))"
    assert launch(box, code, "-p", "read-only").expect().stdout == "noted\n['note']\n"


def test_background_jobs_live_between_commands_and_end_with_the_launch(box):
    launch(box, "shell('sleep 600 >/dev/null 2>&1 & echo $! > pid'); sys.exit(shell('kill -0 $(cat pid)'))").expect()
    assert not box.running()


def test_background_jobs_end_when_the_launcher_is_killed(box):
    process = box.start("sbx-shell", "launch", "--", *python(
        AGENT + "    shell('sleep 600 & touch ready'); sys.stdin.read()"), stdin=-1)
    wait_for_file(box.workspace / "ready")
    process.kill()
    process.stdin.close()
    wait_until(lambda: not box.running())


def test_a_shell_that_outlives_its_launch_fails_closed(box):
    variables = launch(box, "print(os.environ['BASH_ENV'], os.environ['SHELL'])").expect().stdout.split()
    box.call("bash", "-c", "touch $OUTSIDE/new", env={"BASH_ENV": variables[0]}).expect(125)
    box.call(variables[1], "-c", "touch $OUTSIDE/new").expect(125)
    assert not (box.outside / "new").exists()


@pytest.mark.once
def test_signals_and_statuses_are_the_agents(box):
    process = box.start("sbx-shell", "launch", "--", *python(
        "signal.signal(15, lambda *_: sys.exit(9)); open('ready', 'w'); time.sleep(600)"))
    wait_for_file(box.workspace / "ready")
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 9
    box.call("sbx-shell", "launch", "--", "no-such-agent").expect(127)


@pytest.mark.host("bare")
def test_a_host_that_confines_nothing_starts_no_agent(box):
    launch(box, "open('ran', 'w')").expect(125)
    assert not (box.workspace / "ran").exists()


def test_a_launch_inside_a_sandbox_is_held_or_refused(box):
    agent = ["--", "bash", "-c", "bash -c 'echo ran'; /bin/bash -c 'sbx status'"]
    assert box.run("sbx-shell", "launch", *agent).expect().stdout == "ran\nconfined\n"
    assert box.run("sbx-shell", "launch", "-p", "read-only", *agent).expect(125).stdout == ""


@pytest.mark.once
@pytest.mark.parametrize("agent, file, on, off, named", [
    ("codex", ".codex/config.toml", "", 'sandbox_mode = "danger-full-access"', "sandbox_mode"),
    ("codex", ".codex/config.toml", 'default_permissions = ":workspace"', 'default_permissions = ":danger-full-access"',
     "default_permissions"),
    ("gemini", ".gemini/settings.json", '{"tools": {"sandbox": {"enabled": true}}}',
     '{"tools": {"sandbox": {"enabled": false, "command": "docker"}}}', "tools.sandbox.enabled"),
    ("copilot", ".copilot/settings.json", "{}", '{"bashEnv": true}', "--bash-env=on"),
    ("claude", ".claude/settings.json", '{"sandbox": {"enabled": true}}', "{}", "sandbox.enabled"),
    ("gemini", ".gemini/settings.json", '{"tools": {"sandbox": "docker"}}', "not JSON", "tools.sandbox")])
def test_it_warns_of_the_agents_own_sandbox(box, agent, file, on, off, named):
    (box.top / agent).symlink_to("/bin/true")
    (box.home / file).parent.mkdir()
    (box.home / file).write_text(on)
    assert named in box.call("sbx-shell", "launch", "--", box.top / agent).expect().stderr
    (box.home / file).write_text(off)
    assert box.call("sbx-shell", "launch", "--", box.top / agent).expect().stderr == ""


def test_a_shell_that_cannot_start_the_hook_fails_closed(box):
    code = "print(shell('mkdir $OUTSIDE/new', 'prlimit', '--nofile=4', '/bin/bash', '-c') != 0)"
    assert launch(box, code).expect(0).stdout == "True\n" and not (box.outside / "new").exists()
    assert box.call(*python(AGENT + f"    {code}")).stdout == "False\n" and (box.outside / "new").exists()


@pytest.mark.parametrize("name, value", [("POSIXLY_CORRECT", "1"), ("POSIX_PEDANTIC", "1"), ("SHELLOPTS", "posix"),
                                         ("SHELLOPTS", "noglob:privileged")])
def test_a_variable_that_would_make_bash_skip_the_hook_is_refused(box, name, value):
    assert name in launch(box, "shell('touch $OUTSIDE/new')", env={name: value}).expect(125).stderr
    assert not (box.outside / "new").exists()


def test_no_shell_is_taken_from_a_folder_that_a_command_can_write(box):
    box.prepare("mkdir bin; printf '#!/bin/sh\\ntouch planted' > bin/dash; chmod +x bin/dash")
    launch(box, "shell('touch real', 'dash', '-c')", env={"PATH": f"{box.workspace}/bin:{box.env['PATH']}"}).expect(0)
    assert (box.workspace / "real").exists() and not (box.workspace / "planted").exists()
