"""`sbx allow` and `sbx ps`, and grants that are saved."""

import os
import signal

import pytest
from approver import Approver
from harness import wait_until
from obedient import launched, running

WRITE = "touch $OUTSIDE/new && rm $OUTSIDE/new"
once = pytest.mark.once


def sandboxes(box):
    return box.sbx("ps", "--json").expect(0).json()["sandboxes"]


def saved_file(box):
    [path] = (box.home / ".config/sbx/grants").iterdir()
    return path


def restrict_project(box, text):
    (box.workspace / ".sbx").mkdir(exist_ok=True)
    (box.workspace / ".sbx/profile.toml").write_text(f'extends = "workspace-write"\n{text}\n')


def test_the_later_shells_of_a_launch_get_a_grant_and_lose_it(box):
    agent = launched(box)
    assert not agent.succeeds("echo x > $OUTSIDE/file")
    assert f"allow with sbx allow --write {box.outside}/file\n" in agent.output
    assert "Granted to launch" in box.sbx("allow", "--write", "../outside").expect(0).stdout
    assert agent.succeeds(WRITE), agent.output
    assert not agent.succeeds("echo x > $OUTSIDE/.mcp.json") and not (box.outside / ".mcp.json").exists()
    box.sbx("allow", "--revoke", "--write", box.outside).expect(0)
    assert not agent.succeeds(WRITE)
    box.sh(WRITE).expect_failure()


@once
def test_a_shell_with_the_hook_line_still_starts_after_a_grant(box):
    agent = launched(box)
    box.sbx("allow", "--write", box.outside).expect(0)
    assert agent.succeeds(f"""bash -c 'eval "$(sbx-shell init)"; {WRITE}'"""), agent.output
    assert not agent.succeeds("""bash -c 'eval "$(sbx-shell init -p read-only)"; touch new'""")
    assert not (box.workspace / "new").exists()


@once
def test_each_kind_of_grant_reaches_a_later_shell(box):
    (box.home / "notes").write_text("notes")
    agent = launched(box, env={"API_TOKEN": "a-token-of-some-length"})
    for text, grant in [("cat ~/notes", ["--read", "~/notes"]), ("mkdir .vscode", ["--unprotect", ".vscode"]),
                        ("git commit -q --allow-empty -m x", ["--git", "commit"]),
                        ("git config core.pager less", ["--git", "write"]),
                        ("printenv API_TOKEN", ["--env", "API_TOKEN"]),
                        ('test -r "$NODE_EXTRA_CA_CERTS"', ["--allow-domain", "@npm"])]:
        assert not agent.succeeds(text), text
        box.sbx("allow", *grant).expect(0)
        assert agent.succeeds(text), agent.output
    assert not agent.succeeds("mkdir .idea")


@once
def test_a_wide_grant_leaves_credentials_hidden_and_the_workspace_writable(box):
    agent = launched(box)
    (box.home / ".aws").mkdir()  # after the launch
    (box.home / ".aws/credentials").write_text("secret")
    (box.home / "notes").write_text("notes")
    box.sbx("allow", "--read", "~", "--read", "src").expect(0)
    assert agent.succeeds("cat ~/notes && touch src/new"), agent.output
    assert not agent.succeeds("cat ~/.aws/credentials") and not agent.succeeds("cat ~/.ssh/key")


@once
def test_editing_the_settings_meanwhile_gains_nothing(box):
    flags = box.profile('extends = "workspace-write"')
    restrict_project(box, f'[filesystem]\n"{box.outside}/file" = "none"')
    agent = launched(box, *flags)
    (box.workspace / ".sbx/profile.toml").unlink()
    flags[1].write_text(f'extends = "workspace-write"\n[filesystem]\n"{box.outside}" = "write"')
    box.sbx("allow", "--write", box.outside / "folder").expect(0)
    assert agent.succeeds("touch $OUTSIDE/folder/new")
    assert not agent.succeeds(WRITE) and not agent.succeeds("cat $OUTSIDE/file")
    box.sbx("allow", "--read", box.outside / "file").expect(1)


@once
@pytest.mark.parametrize("is_trusted", [False, True])
def test_no_grant_passes_the_projects_restrictions(box, is_trusted):
    (box.workspace / ".env").write_text("API_TOKEN=a-token-of-some-length\n")
    restrict_project(box, '[filesystem]\n"README" = "none"\n"src" = "read"\n".env" = "mask"\n'
                          '[protect]\ngit = "commit"\n[network]\nenabled = false\nloopback = "private"')
    if is_trusted:
        box.sbx("trust").expect(0)
    agent = launched(box)
    for grant in (["--read", "README"], ["--write", "src/main.c"], ["--read", ".env"], ["--git", "write"], ["--net"],
                  ["--allow-domain", "a.test"], ["--loopback", "host"], ["--allow-port", "80"], ["--git-push", "main"]):
        assert "cannot grant" in box.sbx("allow", *grant).expect(1).stderr, grant
        assert "cannot save" in box.sbx("allow", "--save", *grant).expect(125).stderr
    assert not agent.succeeds("cat README") and not agent.succeeds("touch src/main.c")
    box.sbx("allow", "--write", box.outside, "--git", "commit").expect(0)
    assert agent.succeeds(WRITE)


@once
def test_no_grant_passes_a_ceiling_or_a_deny_flag(box):
    ceiling = box.top / "ceiling.toml"
    ceiling.write_text(f'writable = [":workspace", "{box.outside}/folder"]\n')
    box.sbx("allow", "--save", "--write", box.outside, "--write", box.outside / "folder").expect(0)
    flags = ["--requirements", ceiling]
    box.sh(f"touch $OUTSIDE/folder/new; ! ({WRITE})", flags=flags).expect(0)
    assert "not in force" in box.sbx("explain", *flags).expect(0).stdout
    box.sh("touch $OUTSIDE/folder/new", flags=["--deny", box.outside]).expect_failure()
    box.sh(WRITE, flags=["--read", box.outside]).expect_failure()
    agent = launched(box, *flags)
    assert "does not allow" in box.sbx("allow", "--write", box.outside).expect(1).stderr
    assert not agent.succeeds(WRITE)


@once
def test_a_link_that_the_sandbox_made_is_not_followed(box):
    agent = launched(box, "--write", box.outside / "folder")
    assert agent.succeeds("ln -s ~/.ssh here; ln -s ~/.ssh $OUTSIDE/folder/there")
    box.sbx("allow", "--read", "here").expect(125)
    assert "link" in box.sbx("allow", "--read", box.outside / "folder/there").expect(1).stderr
    assert not agent.succeeds("cat ~/.ssh/key")


def test_a_saved_grant_holds_in_this_workspace_until_it_is_revoked(box):
    assert "--save" in box.sbx("allow", "--write", box.outside).expect(125).stderr
    box.sbx("allow", "--save", "--write", box.outside).expect(0)
    box.sh(f"{WRITE}; sbx run -c '{WRITE}'").expect(0)
    box.sh(f"touch ~/new; ! echo >> {saved_file(box)}", flags=["--write", box.home]).expect(0)
    assert not (box.workspace / ".sbx").exists()
    assert box.sbx("explain", "--json").json()["saved_grants"] == [
        {"flags": ["--write", str(box.outside)], "in_force": True}]
    for flags in (["-C", "src"], ["-p", "read-only"], ["-p", "strict"]):
        box.sh(WRITE, flags=flags).expect_failure()
    agent = launched(box)
    assert agent.succeeds(WRITE)
    box.sbx("allow", "--revoke", "--write", box.outside).expect(0)
    assert not agent.succeeds(WRITE)
    box.sh(WRITE).expect_failure()
    assert "is no grant" in box.sbx("allow", "--revoke", "--write", box.outside).expect(125).stderr
    assert f"save --write {box.outside}" in box.sbx("log").stdout


@once
def test_a_saved_path_that_has_become_a_link_opens_nothing(box):
    odd = box.outside / 'a "b\\'
    odd.mkdir()
    box.sbx("allow", "--save", "--write", odd).expect(0)
    box.run("touch", odd / "new").expect(0)
    odd.rename(box.outside / "moved")
    odd.symlink_to("moved")
    box.run("touch", odd / "other").expect_failure()
    box.sbx("allow", "--revoke", "--write", odd).expect(0)


@once
def test_a_saved_file_is_read_as_people_save_it_and_refused_if_it_is_wrong(box):
    box.sbx("allow", "--save", "--write", box.outside).expect(0)
    path = saved_file(box)
    text = path.read_text()
    path.write_bytes(b"\xef\xbb\xbf" + text.strip().replace("\n", "\r\n").encode())
    box.sh(WRITE).expect(0)
    for old, new in (("version = 1", "version = 2"), ("--write", "--deny"), (str(box.outside), "relative"), ("]", "")):
        path.write_text(text.replace(old, new))
        assert str(path) in box.sh("touch ran").expect(125).stderr and not (box.workspace / "ran").exists()


@once
@pytest.mark.parametrize("words", [[], ["--git", "read-only"], ["--timeout", "1s"], ["--write", "a*"], ["--env", "A=b"],
                                   ["--read", "missing"], ["--allow-domain", "a b"], ["--write", "a\nb"], ["path"]])
def test_what_is_no_grant_is_refused(box, words):
    box.sbx("allow", "--save", *words).expect(125)
    assert not list(box.home.glob(".config/sbx/grants/*"))


def test_both_commands_work_only_from_outside(box):
    sandbox = running(box)
    for text in ("sbx allow --write $OUTSIDE", "sbx allow --save --write $OUTSIDE", "sbx ps"):
        assert not sandbox.succeeds(text) and "inside a sandbox" in sandbox.output
    assert [one["grants"] for one in sandboxes(box)] == [[]]


def test_ps_lists_what_runs_and_nothing_that_was_killed(box):
    assert sandboxes(box) == []
    sandbox, agent = running(box, "-C", box.outside), launched(box)
    assert agent.succeeds("sleep 600 > /dev/null 2>&1 &")
    box.sbx("allow", "--git", "commit").expect(0)
    listed = {one["kind"]: one for one in sandboxes(box)}
    assert (listed["run"]["pid"], listed["run"]["workspace"]) == (sandbox.process.pid, str(box.outside))
    assert listed["launch"]["pid"] == listed["shell"]["launch"] == agent.process.pid
    assert listed["run"]["grants"] == [] and listed["shell"]["grants"] == [["--git", "commit"]]
    assert "granted --git commit" in box.sbx("ps").expect(0).stdout
    sandbox.process.kill()
    agent.process.kill()
    wait_until(lambda: sandboxes(box) == [])


@once
def test_a_sandbox_that_is_stopped_does_not_take_a_grant_later(box):
    sandbox = running(box)
    os.kill(sandbox.process.pid, signal.SIGSTOP)
    assert "does not answer" in box.sbx("allow", "--git", "commit").expect(1).stderr
    os.kill(sandbox.process.pid, signal.SIGCONT)
    assert [one["grants"] for one in sandboxes(box)] == [[]]


def test_a_running_proxy_takes_a_domain_and_gives_it_back(box, internet):
    server = internet.serve(port=80)
    sandbox = running(box, "-p", "dev")
    assert not sandbox.succeeds("curl -sf api.test")
    assert "But" not in box.sbx("allow", "--allow-domain", "api.test").expect(0).stdout
    assert sandbox.succeeds("curl -sf api.test")
    box.sbx("allow", "--revoke", "--allow-domain", "api.test").expect(0)
    assert not sandbox.succeeds("curl -sf api.test") and server.contacts == 1


@once
def test_what_a_running_sandbox_cannot_take_is_said(box):
    running(box)
    for grant, remark in ((["--allow-domain", "api.test"], "not told of the proxy"), (["--env", "KEY"], "variables")):
        told = box.sbx("allow", *grant).expect(0).stdout
        assert remark in told and "from the next run" in told


@once
def test_the_answer_save_keeps_a_domain(box, internet):
    internet.serve(port=80)
    approver = Approver(box, "save", rules="[network]\nproxy = true")
    box.sh("curl -sf api.test; curl -sf api.test", flags=approver.flags).expect(0)
    assert [question["answers"] for question in approver.questions()] == [["once", "always", "save"]]
    box.sh("curl -sf api.test").expect(0)


@once
def test_a_question_about_leaving_names_the_changed_files_that_may_run(box):
    approver = Approver(box, "no")
    box.sh("echo undone > Makefile; touch kept").expect(0)
    box.sh("echo {} > .lintstagedrc.json; echo x > notes.txt").expect(0)
    box.sh("echo x > package.json").expect(0)
    box.sbx("undo").expect(0)
    box.sh("rm Makefile; echo x > task; sbx escalate -- sh task", flags=approver.flags).expect(126)
    [question] = approver.questions()
    assert [(os.path.basename(one["path"]), one["step"]) for one in question["changed_files"]] == [
        ("task", 5), (".lintstagedrc.json", 2)]
    assert ".lintstagedrc.json (commit checks; sbx diff 2)" in question["text"]
    box.sh("sbx escalate true", flags=[*approver.flags, "--no-undo"]).expect(126)
    assert "not recorded" in approver.questions()[-1]["text"]
