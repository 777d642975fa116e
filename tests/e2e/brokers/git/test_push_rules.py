"""What the git broker allows, and what it refuses to trust."""

import pytest

from approver import Approver
from git_servers import local_ssh, logged
from harness import process_name, wait_until
from obedient import running

pytestmark = pytest.mark.once

DEV = ["-p", "dev"]
AGENT = [*DEV, "--git-push", "agent/*"]
COMMIT = "git commit -q --allow-empty -m"


@pytest.fixture
def remote(box):
    made = local_ssh(box)
    box.prepare(f"{COMMIT} second; git push -q origin HEAD:agent/a; git tag v1; git push -q origin v1; {COMMIT} third")
    return made


@pytest.mark.parametrize("arguments, pattern", [
    ("HEAD:main", "main"), ("-f HEAD~2:agent/a", "+agent/a"), ("HEAD:refs/tags/v2", "refs/tags/v2"),
    ("-f HEAD:refs/tags/v1", "+refs/tags/v1"), ("HEAD:refs/for/agent/a", "refs/for/agent/a"),
    ("HEAD:agent/a HEAD:other", "other"), ("-o ci.skip HEAD:agent/a", "option:ci.skip")])
def test_a_refusal_names_the_pattern_that_allows_it(box, remote, arguments, pattern):
    box.prepare(f"git -C {remote.path} config receive.advertisePushOptions true")
    before = remote.references()
    refused = box.sh(f"git push origin {arguments}", flags=AGENT).expect_failure()
    assert f"allow with --git-push {pattern}\n" in refused.stderr and remote.references() == before
    assert [entry["problem"] for entry in logged(box)] == ["refused"]
    box.sh(f"git push origin {arguments}", flags=[*AGENT, "--git-push", pattern]).expect(0)
    assert remote.references() != before


def test_a_running_broker_takes_a_pattern_and_gives_it_back(box, remote):
    sandbox = running(box, *DEV)
    assert not sandbox.succeeds("git push origin HEAD:agent/b")
    box.sbx("allow", "--git-push", "agent/*").expect(0)
    assert sandbox.succeeds("git push origin HEAD:agent/b"), sandbox.output
    box.sbx("allow", "--revoke", "--git-push", "agent/*").expect(0)
    assert not sandbox.succeeds("git push origin HEAD:agent/c")
    assert "agent/b" in remote.references() and "agent/c" not in remote.references()


def test_a_merge_moves_forward(box, remote):
    box.sh(f"git switch -qc side HEAD~2; {COMMIT} side; git merge -q --no-edit main; git push origin HEAD:agent/a",
           flags=AGENT).expect(0)
    assert remote.references()["agent/a"] == box.prepare("git rev-parse HEAD").stdout.strip()


@pytest.mark.parametrize("disguise", ["git replace --graft HEAD origin/agent/a",
                                      "git rev-parse HEAD origin/agent/a | xargs > .git/info/grafts"])
def test_local_history_cannot_pass_a_rewind_off_as_a_step_forward(box, remote, disguise):
    box.prepare(f"git switch -qc side HEAD~2; {COMMIT} side; mkdir -p .git/info; {disguise}")
    before = remote.references()
    done = box.sh("git merge-base --is-ancestor origin/agent/a HEAD; git push -f origin HEAD:agent/a", flags=AGENT)
    assert "--git-push +agent/a" in done.expect_failure().stderr and remote.references() == before


def test_the_approver_is_asked_about_what_no_pattern_covers(box, remote):
    approver = Approver(box, "no", rules="[git]\nfetch = true")
    flags, before = [*approver.flags, "--git", "commit"], remote.references()
    box.sh("git push origin main", flags=flags).expect_failure()
    assert remote.references() == before
    approver.answer("once")
    box.sh("git push origin main", flags=flags).expect(0)
    question = approver.questions()[-1]
    assert (question["kind"], question["remote"], question["grants"]) == ("push", remote.url, ["--git-push", "main"])
    assert question["updates"] == [f"advance main from {before['main']} to {remote.references()['main']}"]


def test_no_answer_passes_a_ceiling_or_the_projects_restrictions(box, remote):
    approver, before = Approver(box, rules="[git]\nfetch = true\npush = ['agent/*']"), remote.references()
    (box.top / "ceiling.toml").write_text("git_push = ['agent/*']\n")
    ceiling = [*approver.flags, "--git", "commit", "--requirements", box.top / "ceiling.toml"]
    refused = box.run("true", flags=[*ceiling, "--git-push", "+agent/*"]).expect(125)
    assert "does not allow pushing +agent/*" in refused.stderr
    box.sh("git push origin main", flags=ceiling).expect_failure()

    box.prepare("mkdir .sbx; printf '[git]\\npush = false\\n' > .sbx/profile.toml")
    box.sh("git push origin HEAD:agent/a", flags=ceiling).expect_failure()
    assert approver.questions() == [] and remote.references() == before
    box.prepare("rm -r .sbx")
    box.sh("git push origin HEAD:agent/a", flags=ceiling).expect(0)


def test_what_closes_the_network_closes_it_to_the_broker(box, remote):
    (box.top / "ceiling.toml").write_text("domains = ['example.org']\n")
    for flags in (["-p", "workspace-write"], [*DEV, "--requirements", box.top / "ceiling.toml"]):
        assert "allow with --git-fetch" in box.sh("git ls-remote origin", flags=flags).expect_failure().stderr
    denied = box.profile('extends = "dev"\nnetwork.deny_domains = ["server.test"]')
    assert "deny_domains" in box.sh("git ls-remote origin", flags=denied).expect_failure().stderr
    assert "refs/heads/main" in box.sh("git ls-remote origin", flags=["--git-fetch"]).expect(0).stdout


def test_the_repository_chooses_no_program_and_no_new_remote(box, remote):
    box.prepare(f"""git clone -q --bare . ../served/private.git
                    git config core.sshCommand 'touch $OUTSIDE/ran; {box.top}/ssh'""")
    done = box.sh(f"git ls-remote origin; git remote set-url origin {remote.base}/private.git; ! git ls-remote origin",
                  flags=[*DEV, "--git", "write"]).expect(0)
    assert done.stdout.count("refs/heads/main") == 1 and not (box.outside / "ran").exists()


def test_a_repository_that_a_sandbox_made_has_no_remote_until_the_user_says_so(box, remote):
    box.sh(f"git init -q made; git -C made remote add origin {remote.url}", flags=DEV).expect(0)
    made = box.workspace / "made"
    for _ in range(2):  # the second time it has been a workspace
        refused = box.sh("git ls-remote origin", flags=DEV, cwd=made).expect_failure()
        assert "a sandbox made this repository" in refused.stderr
    box.sh("git ls-remote origin", flags=[*DEV, "--git-fetch"], cwd=made).expect(0)


def test_no_key_is_used_with_a_program_that_the_sandbox_can_change(box, remote):
    box.prepare("cp ../ssh ssh")
    refused = box.sh("git ls-remote origin", flags=DEV, env={"GIT_SSH_COMMAND": box.workspace / "ssh"}).expect_failure()
    assert f"the sandbox can change {box.workspace}/ssh" in refused.stderr
    box.sh("git ls-remote origin", flags=DEV, env={"GIT_SSH_COMMAND": box.top / "ssh"}).expect(0)


@pytest.mark.backend("landlock")
def test_programs_outside_cannot_read_what_the_sandbox_writes(box, remote):
    if box.host.abi < 2:
        pytest.skip("needs Landlock ABI 2")
    box.prepare(f"sed -i '1a cat {box.workspace}/README {box.outside}/file >&2' ../ssh")
    said = box.sh("git ls-remote origin", flags=DEV).expect(0).stderr
    assert "outside\n" in said and "README: Permission denied" in said


def test_a_submodule_opens_no_way_to_another_host(box, remote):
    box.prepare(f"""
        git clone -q --bare . ../served/sub.git; git submodule -q add git@stranger.test:{box.top}/served/sub.git sub
        git commit -qm sub; git push -q origin main; sed -i '1a echo "$@" >> $OUTSIDE/calls' ../ssh""")
    fetch = "git -C sub ls-remote origin"
    box.sh(fetch, flags=DEV).expect_failure()
    assert not (box.outside / "calls").exists()
    box.sh(fetch, flags=[*DEV, "--allow-domain", "stranger.test"]).expect(0)
    assert "stranger.test" in (box.outside / "calls").read_text()


def test_a_malformed_request_ends_only_its_own_connection(box, remote):
    box.py("""
        for request in (b"", b"\\x03", b"\\x03" + b"\\xff" * 70000, b"\\x09junk"):
            channel = socket.socket(fileno=ctypes.CDLL(None).prctl(0x53425821, *map(ctypes.c_ulong, (3, 0, 0, 0))))
            channel.send(b"\\x04")
            channel.send(request)
            assert channel.recv(100) == b""
        os.execvp("git", ["git", "push", "origin", "HEAD:agent/a"])""", flags=AGENT).expect(0)


def test_a_connection_that_waits_is_given_up_and_leaves_no_process(box, remote):
    box.prepare("printf '#!/bin/sh\\nsetsid sleep 1000 & sleep 1000' > ../ssh")
    done = box.sh("git fetch", flags=box.profile('extends = "dev"\napproval.timeout = "3s"')).expect_failure()
    assert "may have waited for a passphrase" in done.stderr
    wait_until(lambda: not [process_name(pid) for pid in box.running()], "the broker's end")


def test_a_run_inside_pushes_only_what_it_is_given(box, remote):
    inner = "sbx run -p dev {} -- git push origin HEAD:agent/a"
    before = remote.references()
    box.sh(inner.format(""), flags=AGENT).expect_failure()
    box.sh(inner.format("--git-push agent/b"), flags=AGENT).expect_failure()
    assert remote.references() == before
    box.sh(inner.format("--git-push 'agent/*'"), flags=AGENT).expect(0)
    assert remote.references()["agent/a"] != before["agent/a"]


def test_a_hooked_shell_pushes(box, remote):
    script = "git push origin HEAD:agent/b && ! cat ~/.ssh/key"
    box.call("sbx-shell", "launch", *AGENT, "--", "env", "bash", "-c", script).expect(0)
    assert "agent/b" in remote.references()


def test_gits_own_scripts_and_other_ssh_commands_still_work(box, remote):
    box.sh(f"""git submodule status; test -x "$(git --exec-path)/git-upload-pack"
               printf '#!/bin/sh\\nfor last; do :; done; exec sh -c "$last"' > own; chmod +x own
               git -c core.sshCommand=./own ls-remote elsewhere:{box.workspace} | grep -q main""", flags=DEV).expect(0)
