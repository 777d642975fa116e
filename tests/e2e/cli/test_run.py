"""The command line of `sbx run`: statuses, arguments, streams and the choice of workspace."""

import os
import shutil
import signal

import pytest

from harness import snapshot


@pytest.mark.core
@pytest.mark.parametrize("status", [0, 7, 255])
def test_the_status_is_the_commands_own_and_sbx_is_silent(box, status):
    result = box.sbx("run", "-c", f"exit {status}").expect(status)
    assert result.stdout == result.stderr == ""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV])
def test_death_by_a_signal_gives_128_plus_its_number(box, number):
    box.sh(f"ulimit -c 0; kill -{int(number)} $$").expect(128 + number)


@pytest.mark.parametrize("program, status", [("no-such-program", 127), ("./absent", 127), ("./README", 126),
                                             ("./src", 126)])
def test_a_program_that_cannot_start_is_named(box, program, status):
    message = box.run(program).expect(status).stderr
    assert message.startswith("sbx: ") and program in message


@pytest.mark.once
@pytest.mark.parametrize("flags, named", [
    (["--no-such-flag"], "no-such-flag"),
    (["-C", "absent"], "absent"),
    (["-C", "README"], "README"),
    (["-p", "no-such-profile"], "no-such-profile"),
    (["--backend", "chroot"], "chroot"),
    (["--loopback", "open"], "open"),
    (["--allow-port", "70000"], "70000"),
    (["--timeout", "soon"], "soon"),
    (["--report", "absent/report.json"], "absent/report.json"),
    (["--write", "*.c"], "*.c"),
], ids=str)
def test_bad_usage_gives_125_names_the_cause_and_runs_nothing(box, flags, named):
    result = box.run("echo", "ran", flags=flags).expect(125)
    assert result.stdout == "" and named in result.stderr
    assert all(line.startswith("sbx: ") for line in result.stderr.splitlines())


@pytest.mark.once
@pytest.mark.parametrize("args", [["run"], ["run", "--"], ["run", "-c"], ["no-such-subcommand"]], ids=str)
def test_a_missing_command_is_a_usage_error(box, args):
    assert box.sbx(*args).expect(125).stderr.startswith("sbx: ")


@pytest.mark.once
@pytest.mark.parametrize("command", ["sbx", "sbx-shim", "sbx-shell", *(f"sbx {name}" for name in (
    "run", "explain", "why", "doctor", "status", "check", "escalate", "approve", "log", "trust", "learn", "import",
    "init"))])
def test_everything_has_help(box, command):
    assert command in box.call(*command.split(), "--help").expect(0).stdout


@pytest.mark.once
@pytest.mark.parametrize("program", ["sbx", "sbx-shim", "sbx-shell"])
def test_the_programs_are_static(box, program):
    # A program with an interpreter would list its libraries here instead of running.
    version = box.call("env", "LD_TRACE_LOADED_OBJECTS=1", program, "--version").expect(0).stdout
    assert version.startswith(program) and "libc" not in version


def test_arguments_pass_untouched(box):
    words = ["a b", "", "--help", "-c", "--", "\udcff\n", "$HOME"]
    assert box.sbx("run", "printf", "[%s]", *words).expect(0).stdout == "".join(f"[{word}]" for word in words)


def test_a_long_command_line_passes(box):
    assert box.run("sh", "-c", "echo $#", "sh", *["x" * 100] * 5000).expect(0).stdout == "5000\n"


def test_the_three_streams_stay_apart(box):
    result = box.sh("cat; echo error >&2", input="x" * 300_000).expect(0)
    assert (result.stdout, result.stderr) == ("x" * 300_000, "error\n")


def test_a_closed_pipe_ends_the_command(box):
    assert box.prepare("sbx run -- yes | head -1; echo ${PIPESTATUS[0]}").stdout == "y\n141\n"


def test_closed_streams_do_not_expose_sbxs_own_descriptors(box):
    show = "for number in 0 1 2; do test -L /proc/$$/fd/$number && echo $number; done; :"
    assert box.prepare(f"sbx run -c '{show}'").stdout == "0\n1\n2\n"
    assert box.prepare(f"sbx run -c '{show}' <&- 2>&-").stdout == "1\n"


@pytest.mark.alone
def test_umask_limits_and_signal_dispositions_are_inherited(box):
    show = "sh -c 'umask; ulimit -Sn; ulimit -Sc; exec grep -E \"^Sig(Blk|Ign)\" /proc/self/status'"
    setup = "umask 037; ulimit -Sn 200; trap '' HUP"
    assert box.prepare(f"{setup}; sbx run -- {show}").stdout == box.prepare(f"{setup}; {show}").stdout


def test_the_status_survives_a_parent_that_ignores_children(box):
    box.call("env", "--ignore-signal=CHLD", "sbx", "run", "-c", "exit 7").expect(7)


def test_the_workspace_is_the_top_of_the_repository(box):
    assert box.sh("touch ../new; pwd", cwd=box.workspace / "src").expect(0).stdout == f"{box.workspace}/src\n"
    assert (box.workspace / "new").exists()


def test_outside_a_repository_nothing_is_writable_until_a_workspace_is_named(box):
    box.run("touch", "new", cwd=box.outside).expect_failure()
    assert not (box.outside / "new").exists()
    box.run("touch", "new", flags=["-C", box.outside]).expect(0)
    assert (box.outside / "new").exists()


def test_a_repository_at_the_home_directory_is_not_writable(box):
    box.prepare("git init -q ~")
    box.run("touch", "new", cwd=box.home).expect_failure()
    assert not (box.home / "new").exists()


def test_a_workspace_can_be_reached_through_a_link(box):
    (box.top / "link").symlink_to(box.workspace)
    box.sh("touch new; ! touch .git/new", flags=["-C", box.top / "link"], cwd=box.outside).expect(0)
    assert (box.workspace / "new").exists() and not (box.workspace / ".git/new").exists()


def test_a_home_that_cannot_be_written_does_not_stop_a_run(box):
    box.run("touch", "new", env={"HOME": "/proc/none"}).expect(0)
    assert (box.workspace / "new").exists()


@pytest.mark.core
def test_no_placeholder_appears_in_the_workspace(box):
    before = snapshot(box.workspace)
    assert sorted(box.run("ls", "-A").expect(0).stdout.split()) == sorted(os.listdir(box.workspace))
    assert snapshot(box.workspace) == before


def test_the_private_temporary_folder_goes_with_the_run(box):
    folder = box.sh('mkdir "$TMPDIR/a"; touch "$TMPDIR/a/b"; chmod 0 "$TMPDIR/a"; printf %s "$TMPDIR"',
                    flags=["-p", "read-only"]).expect(0).stdout
    assert folder.startswith("/") and not os.path.exists(folder)


def test_many_runs_share_a_workspace(box):
    runs = [box.start("sbx", "run", "-c", f"mkdir d{index} && echo {index} > d{index}/f") for index in range(16)]
    for index, run in enumerate(runs):
        box.finish(run).expect(0)
        assert (box.workspace / f"d{index}/f").read_text() == f"{index}\n"


def test_a_moved_tree_works_and_finds_no_helper_through_path(box):
    moved = box.top / "moved here"
    shutil.copytree(box.prefix, moved)
    box.prepare("mkdir ../decoys; printf '#!/bin/sh\\necho decoy\\n' > ../decoys/sbx-shim; chmod +x ../decoys/*")
    (box.top / "sbx").symlink_to(moved / "bin/sbx")
    result = box.call(box.top / "sbx", "run", "-c", "touch new $OUTSIDE/new", env={"PATH": f"{box.top}/decoys:/bin"})
    assert result.expect_failure().stdout == ""
    assert (box.workspace / "new").exists() and not (box.outside / "new").exists()


def test_sbxs_own_programs_are_protected_inside_the_workspace(box):
    shutil.copytree(box.prefix, box.workspace / "tools")
    before = snapshot(box.workspace / "tools/bin/sbx-shim")
    box.call("tools/bin/sbx", "run", "-c", "touch ran; rm tools/bin/sbx-shim || mv tools moved").expect_failure()
    assert (box.workspace / "ran").exists() and snapshot(box.workspace / "tools/bin/sbx-shim") == before
