"""Profiles, trust, the ceiling and `sbx check`, as a user meets them."""

import json
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"


def test_a_profile_extends_a_named_one_and_flags_come_last(box):
    folder = box.home / ".config/sbx/profiles"
    folder.mkdir(parents=True)
    (folder / "team.toml").write_text(f'extends = "workspace-write"\nfilesystem."{box.outside}" = "write"\n'
                                      'env.set = { A = "1", B = "1" }')
    flags = box.profile('extends = "team"\nfilesystem.src = "read"\nenv.set.B = "2"')
    result = box.sh("touch top $OUTSIDE/new; echo $A$B$C; touch src/new", flags=[*flags, "--env", "C=3"])
    assert result.expect_failure().stdout == "123\n"
    assert (box.outside / "new").exists() and not (box.workspace / "src/new").exists()
    box.sh("touch src/new", flags=[*flags, "--write", "src"]).expect(0)


@pytest.mark.once
@pytest.mark.parametrize("text, cause", [
    ("\n[filesytem]", "profile.toml:2: unknown key 'filesytem'; did you mean 'filesystem'?"),
    ('[filesystem]\n"a/*" = "write"', 'profile.toml:2: "a/*"'),
    ("extends = [", "profile.toml:1: not valid TOML"),
    ('extends = "profile.toml"', "cycle"),
    ("a = " + "[" * 50000, "nested deeper"),
], ids=["key", "pattern", "syntax", "cycle", "depth"])
def test_a_bad_profile_runs_nothing(box, text, cause):
    assert cause in box.run("echo", "ran", flags=box.profile(text)).expect(125).stderr
    assert box.run("echo", "ran", flags=box.profile(text)).stdout == ""


def test_a_repository_cannot_choose_its_own_sandbox(box):
    profile = box.workspace / ".sbx/profile.toml"
    profile.parent.mkdir()
    profile.write_text(f'extends = "workspace-write"\nfilesystem."{box.outside}" = "write"\n')
    assert "sbx trust" in box.sh("touch $OUTSIDE/a").expect_failure().stderr
    assert "It grants" in box.run("sbx", "trust", flags=["--write", box.home]).expect(125).stdout
    box.sh("touch $OUTSIDE/a").expect_failure()
    assert not (box.outside / "a").exists()

    box.sbx("trust").expect(0)
    assert box.sh("touch $OUTSIDE/a; sbx run -- touch $OUTSIDE/nested").expect(0).stderr == ""
    with profile.open("a") as file:
        file.write("# changed\n")
    assert "has changed" in box.sh("touch $OUTSIDE/b").expect_failure().stderr
    box.sbx("trust").expect(0)
    box.sbx("trust", "--revoke").expect(0)
    box.sh("touch $OUTSIDE/b").expect_failure()
    assert not (box.outside / "b").exists()


def test_a_command_cannot_rewrite_the_profile_or_the_ceiling_in_use(box):
    for name, text in ("p.toml", 'extends = "workspace-write"'), ("r.toml", "network = false"):
        (box.workspace / name).write_text(text)
    flags = ["-p", "p.toml", "--requirements", "r.toml"]
    box.sh("for f in p.toml r.toml; do echo >> $f || rm $f || mv $f x || :; done; touch other", flags=flags).expect(0)
    assert (box.workspace / "p.toml").read_text() == 'extends = "workspace-write"'
    assert (box.workspace / "r.toml").read_text() == "network = false"


def test_the_ceiling_trims_a_built_in_and_refuses_a_flag(box):
    (box.top / "r.toml").write_text('deny = ["README"]\nwritable = ["src"]\nnetwork = false')
    flags = ["--requirements", box.top / "r.toml"]
    box.sh('touch src/new "$TMPDIR/new"; mkdir -p "$XDG_CACHE_HOME"', flags=flags).expect(0)
    box.run("touch", "top", flags=flags).expect_failure()
    assert box.run("cat", "README", flags=flags).expect_failure().stdout == ""
    for more in ["--write", "."], ["--read", "README"], ["--net"], ["-p", "danger-full-access"], ["--best-effort"]:
        assert "r.toml does not allow" in box.run("touch", "top", flags=flags + more).expect(125).stderr
    assert not (box.workspace / "top").exists()


@pytest.mark.once
def test_secrets_leave_the_environment_unless_passed(box):
    env = {"A_TOKEN": "1", "URL": "pg://u:p@db", "KEYBOARD": "us"}
    assert box.sh("echo $A_TOKEN,$URL,$KEYBOARD", env=env).stdout == ",,us\n"
    assert box.sh("echo $A_TOKEN,$URL", env=env, flags=["--env", "A_TOKEN"]).stdout == "1,\n"


@pytest.mark.parametrize("profile", ["read-only", "workspace-write", "strict"])
def test_tools_have_a_cache_and_git_starts(box, profile):
    box.sh('mkdir -p "$XDG_CACHE_HOME" "$npm_config_cache"; git log', flags=["-p", profile]).expect(0)
    assert not (box.home / ".npm").exists()


@pytest.mark.once
def test_check_prints_the_decision_and_runs_nothing(box):
    flags = box.profile('rule = [{ prefix = ["rm", "README"], decision = "forbid", reason = "Keep it." }]')
    assert box.sbx("check", *flags, "--", "touch", "new").expect(0).stdout == "allow\n"
    assert box.sbx("check", *flags, "--ask", "untrusted", "--", "touch", "new").expect(1).stdout == "ask\n"
    result = box.sbx("check", *flags, "-c", "env rm README").expect(1)
    assert (result.stdout, result.stderr) == ("forbid\n", "sbx: Keep it.\n")
    assert not (box.workspace / "new").exists()


@pytest.mark.once
def test_the_manuals_examples_are_accepted(box):
    manual = (DOCS / "profiles.md").read_text()
    recipes = [row.split(" | ")[1] for row in manual.split("## Recipes")[1].splitlines() if row.endswith("` |")]
    examples = re.findall(r"```toml\n(.*?)```", manual, re.S) + ["\n".join(re.findall("`(.*?)`", r)) for r in recipes]
    assert len(examples) > 5
    for text in examples:
        box.sbx("explain", *box.profile(text)).expect(0)
    (box.top / "r.toml").write_text(re.findall(r"```toml\n(.*?)```", (DOCS / "ceiling.md").read_text(), re.S)[0])
    box.sbx("explain", "--requirements", box.top / "r.toml").expect(0)


def test_a_learned_profile_allows_the_work_but_no_credential(box):
    job = "echo output; touch $OUTSIDE/new; cat ~/.ssh/key; touch .git/hooks/x; test -e $OUTSIDE/new"
    learned = box.sbx("learn", "--deny", "README", "--", "sh", "-c", job).expect(0)
    assert "output\n" in learned.stderr and not (box.outside / "new").exists()
    result = box.run("sh", "-c", "cat README; " + job, flags=box.profile(learned.stdout)).expect(0)
    assert result.stdout == "output\n"
    assert not (box.workspace / ".git/hooks/x").exists()


def test_learning_names_a_refused_domain(box):
    # The proxy refuses an unlisted name without looking it up.
    learned = box.sbx("learn", "--", "curl", "-sf", "http://learned.test").expect(0)
    assert '\n  "learned.test",' in learned.stdout


@pytest.mark.host("plain", "no-userns", "no-landlock")
def test_learning_under_strict_finds_what_must_be_read(box):
    learned = box.sbx("learn", "-p", "strict", "--", "cat", box.outside / "file").expect(0)
    assert box.run("cat", box.outside / "file", flags=box.profile(learned.stdout)).expect(0).stdout == "outside\n"


@pytest.mark.parametrize("tool, settings", [
    ("codex", 'model = "any"\ndefault_permissions = "p"\n[permissions.p]\nextends = ":workspace"\n'
              'filesystem.":workspace_roots" = { "." = "write", src = "read", "READ*" = "deny" }'),
    ("srt", json.dumps({"model": "any",
                        "filesystem": {"allowWrite": ["."], "denyWrite": ["src"], "denyRead": ["READ*"]}})),
], ids=["codex", "srt"])
def test_an_imported_profile_holds_its_sources_rules(box, tool, settings):
    (box.top / "settings").write_text(settings)
    imported = box.sbx("import", tool, box.top / "settings").expect(0)
    assert "model: not carried over" in imported.stderr
    result = box.run("sh", "-c", "touch top src/new $OUTSIDE/new; cat README", flags=box.profile(imported.stdout))
    assert result.expect_failure().stdout == ""
    assert [path.exists() for path in (box.workspace / "top", box.workspace / "src/new", box.outside / "new")] == [
        True, False, False]


@pytest.mark.once
def test_a_repository_that_a_command_made_does_not_set_a_trusted_profile_aside(box):
    box.prepare("""mkdir .sbx; echo 'extends = "workspace-write"' > .sbx/profile.toml; sbx trust; git init -q mine""")
    box.run("git", "init", "-q", "src").expect(0)
    assert "-C" in box.run("touch", "new", cwd=box.workspace / "src").expect(125).stderr
    assert not (box.workspace / "src/new").exists()
    box.run("touch", "new", flags=["-C", box.workspace], cwd=box.workspace / "src").expect(0)
    box.run("touch", "new", cwd=box.workspace / "mine").expect(0)


@pytest.mark.once
def test_unprotect_is_refused_where_it_lifts_nothing(box):
    box.prepare("git config core.hooksPath .husky")
    for path in ("src", ".vscode/settings.json", ".git/hooks"):
        assert "no default protection" in box.run("true", flags=["--unprotect", path]).expect(125).stderr
    for path in (".vscode", ".claude", ".claude/hooks", "later/.idea", ".husky"):
        box.run("mkdir", "-p", path, flags=["--unprotect", path]).expect(0)


@pytest.mark.once
@pytest.mark.parametrize("limit", ['domains = ["*"]\nports = [5432]', 'loopback = "off"\nports = [5432]'])
def test_no_domain_or_route_leads_around_the_ceilings_ports(box, limit):
    (box.top / "ceiling.toml").write_text(limit)
    for port, status in ((5432, 0), (2375, 125)):
        route = box.profile(f"""
            extends = "workspace-write"
            [[route]]
            prefix = "/t"
            upstream = "http://localhost:{port}"
            header = "Key"
            value = "${{TOKEN}}"
        """)
        for flags in (route, ["--allow-domain", f"127.0.0.1:{port}"], ["--allow-domain", f"a.localhost:{port}"]):
            result = box.run("true", flags=[*flags, "--requirements", box.top / "ceiling.toml"], env={"TOKEN": "x" * 9})
            assert ("does not allow the address" in result.expect(status).stderr) == (status != 0)
