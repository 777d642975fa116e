"""eval "$(sbx-shell init)" in each of the four shells."""

import json
import os
import signal
import subprocess
import textwrap

import pytest
from harness import descendants, wait_for_file, wait_until
from terminal import Terminal

INIT = 'eval "$(sbx-shell init)"'
SECRET = "a-secret-that-is-long-enough"
in_place = pytest.mark.parametrize("shell", ["bash", "zsh"])
restarted = pytest.mark.parametrize("shell", ["dash", "fish"])
every_shell = pytest.mark.parametrize("shell", ["bash", "zsh", "dash", "fish"])
INTERACTIVE = {"bash": ["bash", "--norc"], "zsh": ["zsh", "-f"], "dash": ["dash"], "fish": ["fish", "--no-config"]}


def init(options):
    return f'eval "$(sbx-shell init {options})"'


def hooked(box, text, shell="bash", options="", **keywords):
    return box.call(shell, "-c", f"{init(options)}\n{textwrap.dedent(text)}", **keywords)


def escaped(box):
    return (box.outside / "new").exists()


@pytest.mark.core
@every_shell
def test_redirections_and_children_are_confined(box, shell):
    text = "echo x > in; touch $OUTSIDE/new; cat ~/.ssh/key; echo x > $OUTSIDE/new; exit 3"
    assert "private" not in hooked(box, text, shell).expect(3).stdout
    assert (box.workspace / "in").exists() and not escaped(box)
    assert "private" in box.call(shell, "-c", text).stdout and escaped(box)


@in_place
def test_the_middle_of_a_script_keeps_the_shells_state(box, shell):
    (box.workspace / "script").write_text(textwrap.dedent(f"""
        set -eu
        echo once; plain=kept; list=(a b); f() {{ echo function; }}; exec 5> five; cd src; umask 027
        trap 'echo trap' EXIT
        confine() {{ local inner=local; {INIT}; echo "$inner $1" >&5; }}
        confine argument
        echo "$plain ${{list[*]}} $(f) $1 ${{PWD##*/}} $(umask)" | sed 's/ 0*27/ 27/'
        sbx status
        exit 7
    """))
    result = box.call(shell, "script", "first").expect(7)
    assert result.stdout == "once\nkept a b function first src 27\nconfined\ntrap\n" and result.stderr == ""
    assert (box.workspace / "five").read_text() == "local argument\n"


@in_place
def test_input_queued_on_a_pipe_is_kept(box, shell):
    assert box.call(shell, input=f"echo 1\n{INIT}; echo 2\nsbx status\n").expect().stdout == "1\n2\nconfined\n"


@in_place
def test_the_pid_stays_true(box, shell):
    own, parent = hooked(box, "echo $$; sh -c 'echo $PPID'; true", shell).expect().stdout.split()
    assert own == parent


@every_shell
def test_the_shell_keeps_its_processors(box, shell):
    look = "grep Cpus_allowed_list /proc/self/status"
    usable = sorted(os.sched_getaffinity(0))
    for some in (usable, usable[:1], usable[-2:]):
        pinned = ["taskset", "-c", ",".join(map(str, some)), shell, "-c"]
        assert box.call(*pinned, f"{INIT}\n{look}").expect().stdout == box.call(*pinned, look).expect().stdout


@in_place
def test_a_subshell_is_confined_alone(box, shell):
    text = f'pid=$$; ({INIT}; test $$ = $pid && sbx status); sbx status'
    assert box.call(shell, "-c", text).expect(1).stdout == "confined\nnot confined\n"


@in_place
def test_no_descriptor_and_no_name_is_left_behind(box, shell):
    # The shell lists them itself, since zsh holds a pipe for a moment after it forks.
    look = "cd /proc/$$/fd && echo *; set | grep -a '^_sbx'; type sbx_confine >/dev/null 2>&1 && echo builtin; true"
    assert hooked(box, look, shell).expect().stdout == box.call(shell, "-c", look).expect().stdout


@in_place
def test_secrets_leave_the_variables_the_proc_entry_and_the_memory(box, shell):
    (box.workspace / "dump.py").write_text(textwrap.dedent("""
        import sys
        with open(f"/proc/{sys.argv[1]}/mem", "rb", 0) as memory:
            for line in open(f"/proc/{sys.argv[1]}/maps"):
                start, end = (int(number, 16) for number in line.split()[0].split("-"))
                if line.split()[1] == "rw-p":
                    memory.seek(start)
                    sys.stdout.buffer.write(memory.read(end - start))
    """))
    looks = ['echo "$API_TOKEN$SHORT_KEY"', "env", "cat /proc/$$/environ"]
    if not os.path.exists("/proc/sys/kernel/yama"):
        looks.append("python3 dump.py $$")
    env = {"API_TOKEN": SECRET, "odd.token": SECRET + "2", "SHORT_KEY": "s3cr3t", "PLAIN": "harmless"}
    for look in looks:
        assert SECRET in box.call(shell, "-c", f"{look}; true", env=env).stdout
        seen = hooked(box, f"{look} && echo $PLAIN", shell, env=env).expect().stdout
        assert SECRET not in seen and seen.endswith("harmless\n")
        assert "dump" in look or ("s3cr3t" not in seen and "odd.token" not in seen)


@in_place
def test_a_value_arrives_as_it_was_given(box, shell):
    value = "it's \\ \"$(touch ran)\" `x` é\n\udcff\udc83 !"
    result = box.call(shell, "-c", 'eval "$(sbx-shell init --env "ODD=$1")"; printenv ODD', "name", value)
    assert result.expect().stdout == value + "\n" and not (box.workspace / "ran").exists()


@in_place
def test_the_strict_profile_keeps_the_shell_usable(box, shell):
    text = f"export OTHER=gone; {init('-p strict')}; cat <<E\n[$OTHER] $(cat README) $SHLVL\nE"
    assert box.call(shell, "-c", text).expect().stdout == "[] readme 1\n"


@every_shell
def test_a_shell_with_a_job_fails_closed(box, shell):
    with Terminal(box, *INTERACTIVE[shell]) as terminal:
        terminal.type("sleep 600 &\n" + INIT + "\ntouch $OUTSIDE/new\n")
        terminal.expect("has jobs")
        assert terminal.status() == 125
    assert not escaped(box)


@pytest.mark.once
@every_shell
def test_a_stopped_job_does_not_keep_a_refused_shell_alive(box, shell):
    with Terminal(box, *INTERACTIVE[shell]) as terminal:
        terminal.type("sh -c 'kill -STOP $$'\nsleep 600 &\n" + init("--nonsense") + "\ntouch $OUTSIDE/new\n")
        assert terminal.status() == 125
    assert not escaped(box)


@in_place
def test_a_script_with_a_job_fails_closed(box, shell):
    result = box.call(shell, "-c", f"sleep 600 >/dev/null 2>&1 & {INIT}; touch $OUTSIDE/new").expect(125)
    assert "has jobs" in result.stderr and not escaped(box)


@pytest.mark.backend("namespace")
@in_place
def test_a_shell_that_cannot_enter_its_directory_says_so(box, shell):
    (box.home / ".ssh/inner").mkdir()
    line = init(f"-C {box.workspace}")
    # The shell gives up while the monitor is still sending to it, which is a race.
    for _ in range(10):
        result = box.call(shell, "-c", f"cd ~/.ssh/inner; {line}; echo ran").expect(125)
        assert "cannot enter the current directory" in result.stderr and result.stdout == ""
    assert box.call(shell, "-c", f"cd src; {line}; echo ran").expect().stdout == "ran\n"


@in_place
def test_a_finished_job_is_no_obstacle(box, shell):
    assert box.call(shell, "-c", f"true & wait; {INIT}; sbx status").expect().stdout == "confined\n"


@pytest.mark.once
@every_shell
@pytest.mark.parametrize("options, reason", [
    ("-p missing", "missing"), ("--nonsense", "nonsense"), ("tcsh", "no hook for tcsh"), ("-c true", "-c"),
    ("--ask on-failure", "on-failure"), ("--help", ""), ("--report /missing/report", "cannot open the report")])
def test_bad_input_ends_the_shell(box, shell, options, reason):
    result = hooked(box, "touch $OUTSIDE/new ran", shell, options).expect(125)
    assert reason in result.stderr and not escaped(box) and not (box.workspace / "ran").exists()


@pytest.mark.once
@pytest.mark.parametrize("shell, named", [(shell, named) for shell in INTERACTIVE for named in INTERACTIVE
                                          if shell != named])
def test_the_line_for_another_shell_ends_the_shell(box, shell, named):
    hooked(box, "touch $OUTSIDE/new", shell, named).expect(125)
    assert not escaped(box)


@pytest.mark.once
@in_place
def test_eval_without_quotes_confines_too(box, shell):
    box.call(shell, "-c", "eval $(sbx-shell init); sbx status").expect()


@pytest.mark.once
@in_place
@pytest.mark.parametrize("damage", ["rm lib/sbx/*.so", "for f in lib/sbx/*.so; do echo junk > $f; done", "rm bin/sbx",
                                    "rm lib/sbx/hook.*"])
def test_a_damaged_installation_ends_the_shell(box, shell, damage):
    moved = box.top / "it's $moved"
    subprocess.run(["cp", "-a", box.prefix, moved], check=True)
    env = {"PATH": f"{moved}/bin:/usr/bin:/bin"}
    hooked(box, "sbx status", shell, env=env).expect()
    subprocess.run(["sh", "-c", damage], cwd=moved, check=True)
    assert "sbx: " in hooked(box, "touch $OUTSIDE/new", shell, env=env).expect(125).stderr and not escaped(box)


@pytest.mark.once
def test_a_zsh_whose_modules_have_another_ending_finds_the_same_one(box):
    moved = box.top / "moved"
    subprocess.run(["cp", "-a", box.prefix, moved], check=True)
    assert (moved / "lib/sbx/sbx_zsh.bundle").samefile(moved / "lib/sbx/sbx_zsh.so")


@pytest.mark.host("bare")
@every_shell
def test_a_host_that_confines_nothing_ends_the_shell(box, shell):
    assert "can confine nothing" in hooked(box, "touch $OUTSIDE/new", shell).expect(125).stderr and not escaped(box)


@pytest.mark.host("half-userns")
@in_place
def test_namespaces_that_half_work_fall_back(box, shell):
    result = hooked(box, "echo $SBX_SANDBOX", shell).expect()
    assert (result.stdout, result.stderr) == ("landlock\n", "")


@pytest.mark.host("listener-taken")
@in_place
def test_no_supervisor_is_refused_unless_best_effort(box, shell):
    assert "no supervisor can run here" in hooked(box, "touch ran", shell).expect(125).stderr
    assert not (box.workspace / "ran").exists()
    result = hooked(box, "echo once; touch ran $OUTSIDE/new", shell, "--best-effort").expect(1)
    assert result.stdout == "once\n" and "not enforced" in result.stderr
    assert (box.workspace / "ran").exists() and not escaped(box)


@every_shell
@pytest.mark.parametrize("options", ["", "--no-supervisor --best-effort", "-p danger-full-access", "--timeout 1h"])
def test_a_second_init_does_nothing(box, shell, options):
    count = "grep Seccomp_filters /proc/self/status; sh -c 'echo $PPID'"
    first, second = hooked(box, f"{count}; echo; cd /; {init(options)}; {count}; true", shell, options).expect() \
        .stdout.split("\n\n")
    assert first.split() == second.split()


@in_place
@pytest.mark.parametrize("options", ["-p read-only", "--timeout 1s", "--report report"])
def test_a_narrower_init_inside_is_refused(box, shell, options):
    assert "inside a sandbox" in hooked(box, f"{init(options)}; touch ran", shell).expect(125).stderr
    assert not (box.workspace / "ran").exists()


@in_place
def test_a_wider_init_inside_gains_nothing(box, shell):
    hooked(box, f"{init('--write $OUTSIDE')}; touch $OUTSIDE/new", shell).expect(1)
    assert not escaped(box)


def test_replayed_variables_do_not_stop_the_hook(box):
    variables = hooked(box, "env | grep ^SBX_").expect().stdout.split()
    hooked(box, "sbx status", env=dict(variable.split("=") for variable in variables)).expect()


@pytest.mark.once
def test_only_agents(box):
    hooked(box, "sbx status", options="--only-agents").expect(1)
    hooked(box, "sbx status", options="--only-agents", env={"COPILOT_HOME": "/none"}).expect(1)
    for marker in ["OPENCODE", "COPILOT_CLI", "QWEN_CODE", "CLINE_ACTIVE"]:
        hooked(box, "sbx status", options="--only-agents", env={marker: "1"}).expect()


def test_a_named_workspace_does_not_move_the_shell(box):
    result = hooked(box, "pwd -P; touch new", options=f"-C {box.workspace}", cwd=box.outside).expect(1)
    assert result.stdout == f"{box.outside}\n" and not escaped(box)


@every_shell
def test_each_denial_is_printed_once_when_a_command_complains(box, shell):
    text = "touch $OUTSIDE/new 2>/dev/null; echo between >&2; touch $OUTSIDE/new 2>/dev/null; true"
    denial, between = hooked(box, text, shell).expect().stderr.splitlines()[-2:]
    assert denial.startswith(f"sbx: denied write {box.outside}/new: ") and between == "between"
    assert "sbx" not in hooked(box, text, shell, "--quiet").stderr


def test_a_flood_of_denials_is_cut_short(box):
    lines = hooked(box, "for i in {1..200}; do echo > $OUTSIDE/$i; done 2>/dev/null").expect(1).stderr.splitlines()
    assert 50 < len(lines) < 200 and any("too fast" in line for line in lines)
    assert f"{box.outside}/60" in box.sbx("log", "--json").expect().stdout


def test_the_report_and_the_log_are_written(box):
    hooked(box, "touch $OUTSIDE/new; exit 4", options=f"--report {box.top}/report").expect(4)
    report = json.loads((box.top / "report").read_text())
    assert (report["exit_code"], report["backend"]) == (4, box.backend)
    assert [denial["target"] for denial in report["denials"]] == [f"{box.outside}/new"]
    assert f"{box.outside}/new" in box.sbx("log", "--json").expect().stdout


@in_place
def test_limits_hold(box, shell):
    hooked(box, "sleep 600", shell, "--timeout 200ms").expect(124)
    lines = hooked(box, "seq 1000", shell, "--max-lines 10").expect().stdout.split()
    assert (lines[0], lines[-1]) == ("1", "1000") and len(lines) <= 10
    result = hooked(box, "sh -c 'for i in 1 2 3 4 5 6; do sleep 600 & done'", shell,
                    "--max-processes 4 --background end").expect_failure()
    assert "limit of 4 processes" in result.stderr


def test_a_hooked_shell_never_asks_on_its_terminal(box):
    with Terminal(box, "bash", "-c", f"{INIT}; sbx escalate -- touch $OUTSIDE/new") as terminal:
        assert terminal.status() == 126
    with Terminal(box, "bash", "-c", f"{init('--ask untrusted')}; touch ran") as terminal:
        assert terminal.status() == 126
    assert not escaped(box) and not (box.workspace / "ran").exists()


def test_an_approver_lets_a_command_out(box):
    flags = box.profile('extends = "workspace-write"\n[approval]\ncommand = ["echo", "once"]')
    hooked(box, "sbx escalate -- touch $OUTSIDE/new", options=f"-p {flags[1]}").expect()
    assert escaped(box)


@in_place
def test_a_descriptor_that_the_shell_closes_is_closed(box, shell):
    reader, writer = os.pipe()
    process = box.start("bash", "-c", f'exec 7>&{writer} {writer}>&- {shell} -c "$0"',
                        f"{INIT}; exec 7>&- >&-; sleep 600", pass_fds=[writer])
    os.close(writer)
    with open(reader) as extra:
        assert extra.read() == process.stdout.read() == ""
    assert process.poll() is None


@in_place
def test_signals_reach_the_shell_as_without_sbx(box, shell):
    process = box.start(shell, "-c", f"{INIT}; trap 'sleep 1.5; touch trapped' TERM; touch ready; "
                                     "while :; do sleep .05; done")
    wait_for_file(box.workspace / "ready")
    process.terminate()
    wait_for_file(box.workspace / "trapped")
    process.send_signal(signal.SIGUSR1)
    assert process.wait() in (-signal.SIGUSR1, 128 + signal.SIGUSR1 if shell == "zsh" else None)


@in_place
def test_killing_the_original_process_ends_the_tree(box, shell):
    process = box.start(shell, "-c", f"{INIT}; sleep 600 & touch ready; wait")
    wait_for_file(box.workspace / "ready")
    assert len(descendants(process.pid)) >= 3
    process.kill()
    wait_until(lambda: not box.running())


@every_shell
def test_job_control_works_when_it_is_typed(box, shell):
    with Terminal(box, *INTERACTIVE[shell]) as terminal:
        terminal.type(INIT + "\n")
        wait_until(lambda: len(descendants(terminal.process.pid)) >= 2 and
                   open(f"/proc/{terminal.process.pid}/comm").read() == "sbx\n")
        terminal.type("sh -c 'touch $OUTSIDE/new started; exec sleep 600'\n")
        wait_for_file(box.workspace / "started")
        terminal.type("\x1a")
        terminal.type("touch stopped\n")
        wait_for_file(box.workspace / "stopped")
        terminal.type("kill -9 %1; exit 5\nexit 5\n")
        assert terminal.status() == 5
    assert not escaped(box)


@pytest.mark.once
def test_fish_does_not_keep_trying_to_save_its_history(box):
    box.prepare("mkdir -p ~/.local/share/fish/generated_completions")
    with Terminal(box, "fish") as terminal:
        terminal.type(INIT + "\n")
        terminal.type("sbx status\necho do''ne\n")
        terminal.expect("confined")
        assert "fish_history" not in terminal.expect("done")


@pytest.mark.once
def test_the_history_that_fish_is_saving_is_not_taken_for_a_sourced_file(box):
    box.prepare("mkdir -p ~/.local/share/fish/generated_completions")
    slow_disk = ["strace", "-fo", "/dev/null", "--seccomp-bpf", "--trace=flock", "--inject=flock:delay_enter=100ms"]
    with Terminal(box, *slow_disk, "fish") as terminal:
        terminal.type(INIT + "\nexit 3\n")
        assert terminal.status() == 3


@in_place
def test_a_denial_goes_above_the_line_being_typed(box, shell):
    def screen():
        return box.call("tmux", "-S", box.top / "tmux", "capture-pane", "-p").expect().stdout.split("\n")

    def send(*keys):
        box.call("tmux", "-S", box.top / "tmux", "send-keys", *keys).expect()

    box.call("tmux", "-S", box.top / "tmux", "new", "-d", "-x", "60", "-y", "12", *INTERACTIVE[shell]).expect()
    job = "sh -c 'until [ -e go ]; do sleep .05; done; echo > $OUTSIDE/new' 2>&-"
    send(f"{INIT}; PS1='> '; seq 20; ({job} &)", "Enter")
    wait_until(lambda: ">" in screen())
    send("echo half")
    wait_until(lambda: "> echo half" in screen())
    (box.workspace / "go").touch()
    wait_until(lambda: "allow with" in "".join(screen()))
    send(" typed")
    wait_until(lambda: [line for line in screen() if line][-1] == "> echo half typed")
    assert any(line.startswith("sbx: denied write") for line in screen())


@restarted
def test_the_first_line_of_a_script_restarts_it_with_its_arguments(box, shell):
    arguments = "$argv" if shell == "fish" else '"$@"'
    (box.workspace / "script").write_text(f"#!/bin/x\n# a comment\n\n{INIT}\nprintf '[%s]' {arguments}\nsbx status\n")
    assert box.call(shell, "script", "", "it's \\").expect().stdout == "[][it's \\]confined\n"


def test_the_first_line_of_a_start_up_file(box):
    (box.home / ".config/fish").mkdir(parents=True)
    for file in (box.home / ".config/fish/config.fish", box.home / "rc"):
        file.write_text(f"{INIT}\necho rest\n")
    assert box.call("fish", "-c", "sbx status").expect().stdout == "rest\nconfined\n"
    assert box.call("dash", "-ic", "sbx status", env={"ENV": box.home / "rc"}).expect().stdout == "rest\nconfined\n"


@pytest.mark.once
@restarted
@pytest.mark.parametrize("place", ["text", "script", "sourced", "pipe"])
def test_a_later_line_fails_closed_and_nothing_runs_twice(box, shell, place):
    text = f"echo once\n{INIT}\ntouch $OUTSIDE/new\n"
    (box.workspace / "hook").write_text(INIT + "\n")
    (box.workspace / "script").write_text(text.replace(INIT, ". ./hook") if place == "sourced" else text)
    arguments = {"text": ["-c", text], "pipe": []}.get(place, ["script"])
    result = box.call(shell, *arguments, input=text).expect(125)
    assert result.stdout == "once\n" and "cannot confine this shell here" in result.stderr and not escaped(box)
