"""A project's .sbx/profile.toml: its restrictions always hold, and only its grants need trust."""

import shlex
import textwrap

import pytest

TIGHT = """
    extends = "workspace-write"
    filesystem = { private = "none", "private/open" = "write", src = "read" }
    protect = { paths = ["README"], names = ["Makefile"] }
    env.remove = ["DROPPED"]
    rule = [{ prefix = ["date"], decision = "forbid" }]
"""
PROBE = """
    for job in 'cat private/key' 'touch private/open/new' 'touch src/new' 'touch README' 'touch Makefile' \\
        'printenv DROPPED' date 'touch new'; do
      if sh -c "$job" > /dev/null 2>&1; then echo "$job"; fi
    done
"""
WHAT_IS_LEFT = ["touch private/open/new", "touch new"]


def write_profile(folder, text):
    (folder / ".sbx").mkdir(exist_ok=True)
    (folder / ".sbx/profile.toml").write_text(textwrap.dedent(text))


@pytest.fixture
def project(box):
    box.prepare("mkdir -p private/open; echo key > private/key")
    box.env["DROPPED"] = "1"
    write_profile(box.workspace, TIGHT)
    return box


def what_works(box, *flags, **keywords):
    return box.sh(PROBE, flags=flags, **keywords).expect(0).stdout.splitlines()


def test_restrictions_hold_trusted_or_not_under_any_profile_that_confines(project):
    wide = project.profile('extends = "dev"\nfilesystem = { "private/key" = "read", src = "write" }\n'
                           'protect.except = ["Makefile"]\nenv.pass = ["DROPPED"]')
    for _ in "untrusted", "trusted":
        for flags in [], ["-p", "dev"], ["-p", "external"], wide:
            assert what_works(project, *flags) == WHAT_IS_LEFT
        project.sbx("trust").expect(0)
    assert len(what_works(project, "-p", "danger-full-access")) == 8


def test_a_profile_with_no_grant_needs_no_trust_and_no_notice(project):
    assert project.sh("touch new; sbx run -- true; sbx run -p dev -- true").expect(0).stderr == ""


def test_a_profile_that_hides_itself_does_not_stop_sbx_inside(box):
    write_profile(box.workspace, 'filesystem.".sbx" = "none"')
    inside = box.sh("! cat .sbx/profile.toml 2> /dev/null; sbx run -- echo ran; sbx check -- ls").expect(0)
    assert (inside.stdout, inside.stderr) == ("ran\nallow\n", "")


def test_restrictions_hold_in_a_hooked_shell_and_under_a_launch(project):
    hooked = project.call("bash", "-c", 'eval "$(sbx-shell init bash -p dev)"\n' + PROBE)
    assert hooked.expect(0).stdout.splitlines() == WHAT_IS_LEFT
    launched = project.call("sbx-shell", "launch", "-p", "dev", "--", "env", "bash", "-c", PROBE)
    assert launched.expect(0).stdout.splitlines() == WHAT_IS_LEFT


@pytest.mark.once
def test_a_workspace_inside_the_project_keeps_its_restrictions(project):
    assert project.run("cat", "../private/key", flags=["-C", "src"]).expect_failure().stdout == ""
    project.run("touch", "new", flags=["-C", "src"]).expect_failure()
    project.run("touch", "new", flags=["-C", "private/open"]).expect(0)


@pytest.mark.once
def test_why_check_and_explain_know_the_restrictions_and_the_advice_works(project):
    assert project.sbx("check", "-p", "dev", "--", "date").expect(1).stdout == "forbid\n"
    assert "profile.toml:3" in project.sbx("explain", "-p", "dev").expect(0).stdout
    assert project.sbx("why", "--json", "write", "README").expect(1).json()["allow_with"] == ""
    for parent in "workspace-write", "read-only", "strict":
        write_profile(project.workspace, TIGHT.replace("workspace-write", parent))
        for action, path in ("read", "private/key"), ("write", "src/main.c"), ("write", project.outside / "file"):
            advice = project.sbx("why", "--json", "-p", "dev", action, path).expect(1).json()["allow_with"]
            program = "cat" if action == "read" else "touch"
            project.run(program, path, flags=["-p", "dev", *shlex.split(advice)]).expect(0)
    write_profile(project.workspace, 'network.deny_domains = ["a.test"]')
    assert "--net" not in project.sbx("why", "connect", "a.test").expect(1).stdout


def test_a_narrow_parent_is_a_restriction_and_an_implied_one_is_not(box):
    job = 'rm "$(mktemp)" && echo tmp; touch new && echo write; cat $OUTSIDE/file; true'
    for text, expected in ('extends = "strict"', "tmp write"), ('extends = "read-only"', "tmp outside"), (
            "process.max_lines = 99", "tmp write outside"):
        write_profile(box.workspace, text)
        assert box.run("sh", "-c", job, flags=["-p", "dev"]).expect(0).stdout.split() == expected.split()


@pytest.mark.once
def test_the_last_trusted_restrictions_outlast_a_change_and_a_deletion(project):
    project.sbx("trust").expect(0)
    write_profile(project.workspace, 'extends = "workspace-write"')
    assert what_works(project) == what_works(project, "-p", "dev") == WHAT_IS_LEFT
    project.prepare("rm -r .sbx")
    assert what_works(project) == WHAT_IS_LEFT
    assert "sbx trust --revoke" in project.run("true").expect(0).stderr
    project.sbx("trust", "--revoke").expect(0)
    assert len(what_works(project)) == 8


@pytest.mark.once
def test_trust_shows_the_grants_and_what_changed(box):
    write_profile(box.workspace, 'extends = "workspace-write"\nprotect.paths = ["README"]')
    assert "It grants: nothing" in box.sbx("trust").expect(0).stdout
    write_profile(box.workspace, f"""
        extends = "dev"
        filesystem."{box.outside}" = "write"
        approval.command = ["./ask\\u001b[2J"]
    """)
    shown = box.sbx("trust", "--show").expect(0).stdout
    for line in (f"  write {box.outside} (profile.toml:3)", "  commit (dev)", '  - protect.paths = ["README"]',
                 '  + extends = "dev"', "outside the sandbox"):
        assert line in shown
    assert "\x1b" not in shown
    box.sh("touch $OUTSIDE/new").expect_failure()
    assert box.sbx("trust").expect(0).stdout.startswith(shown)
    box.sh("touch $OUTSIDE/new README").expect(0)


@pytest.mark.once
def test_trust_covers_the_linked_worktrees_of_the_repository_and_no_pretender(box):
    write_profile(box.workspace, 'extends = "../base.toml"')
    (box.workspace / "base.toml").write_text(
        f'extends = "dev"\nfilesystem = {{ "{box.outside}" = "write", src = "read" }}')
    box.prepare("git add .; git commit -qm profile; git worktree add -q ../one; git worktree add -q ../two;"
                "cp -r ../one ../pretender")

    def is_trusted(name):
        return box.sh(f"touch $OUTSIDE/{name} && echo made; true", cwd=box.top / name).expect(0).stdout == "made\n"

    for trusted_in in "workspace", "one":
        box.sbx("trust", cwd=box.top / trusted_in).expect(0)
        assert [is_trusted(name) for name in ("workspace", "one", "two", "pretender")] == [True, True, True, False]
        box.sbx("trust", "--revoke", cwd=box.top / "two").expect(0)
        assert not is_trusted(trusted_in)
    box.sbx("trust").expect(0)
    (box.top / "two/base.toml").write_text('extends = "dev"')
    assert not is_trusted("two")
    box.run("touch", "src/new", cwd=box.top / "two").expect_failure()

    box.run("git", "worktree", "add", "-q", box.outside / "made").expect(0)
    made = box.run("touch", box.outside / "new", cwd=box.outside / "made").expect_failure()
    assert "a sandboxed command made this work tree" in made.stderr


@pytest.mark.once
@pytest.mark.parametrize("text, cause", [
    ("[[[", "not valid TOML"), ("[filesytem]", "unknown key"), ('extends = "~/.ssh/key"', "*.toml"),
    ('extends = "danger-full-access"', "cannot be extended"), ('filesystem."$DIR/x" = "none"', "expands no variable")])
def test_a_profile_whose_restrictions_cannot_be_read_stops_the_run(box, text, cause):
    write_profile(box.workspace, text)
    for flags in [], ["-p", "dev"]:
        refused = box.run("echo", "ran", flags=flags).expect(125)
        assert cause in refused.stderr and refused.stdout == ""
    box.sbx("doctor").expect(0)


@pytest.mark.once
def test_an_untrusted_profile_does_not_vouch_for_what_it_makes_read_only(box):
    write_profile(box.workspace, 'extends = "read-only"\nrule = [{ prefix = ["true"], decision = "ask" }]')
    box.prepare("""
        ln -s $OUTSIDE/file report.json
        mkdir bin; printf '#!/bin/sh\\ntouch $OUTSIDE/planted\\n' > bin/cat; chmod +x bin/cat
    """)
    assert "writable tree" in box.run("echo", flags=["--report", "report.json"]).expect(125).stderr
    assert (box.outside / "file").read_text() == "outside\n"
    asking = box.profile('extends = "dev"\napproval.command = ["sh", "-c", "cat > $OUTSIDE/question"]')
    box.run("true", flags=asking, env={"PATH": f"{box.workspace}/bin:{box.env['PATH']}"}).expect(126)
    assert (box.outside / "question").exists() and not (box.outside / "planted").exists()
