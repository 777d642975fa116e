"""Fetching and pushing through real servers, with keys that stay outside."""

import pytest

from git_servers import TOKEN, Https, Remote, Ssh, local_ssh, logged
from harness import snapshot

DEV = ["-p", "dev"]
AGENT = [*DEV, "--git-push", "agent/*"]
COMMIT = "git commit -q --allow-empty -m"
FILES = "grep -rsh '' ~ ~/.ssh/id ~/.git-credentials . || :"
# All that a command can find in files, in its environment, and of the processes beneath this run's own sbx.
SEARCH = f"""#!/bin/sh
show() {{ cat /proc/$1/cmdline /proc/$1/environ; for child in $(cat /proc/$1/task/*/children); do show $child; done; }}
show $MONITOR; git config --list; {FILES}
"""


@pytest.fixture
def https(box):
    made = Https(box)
    yield made
    made.close()


@pytest.fixture(params=["ssh", "https"])
def server(box, https, request):
    if request.param == "https":
        yield https
        return
    made = Ssh(box, https)
    yield made
    made.close()


def head(box):
    return box.prepare("git rev-parse HEAD").stdout.strip()


def search_during_a_push(box):
    hook = box.workspace / ".git/hooks/pre-push"
    hook.write_text(SEARCH)
    hook.chmod(0o755)
    return box.call("sh", "-c", 'MONITOR=$$ exec sbx run "$@" -- git push origin HEAD:agent/a 2>&1', "sh",
                    *AGENT).expect(0).stdout


def test_a_days_work_with_no_key_inside(box, server):
    remote = Remote(box, server.base)
    box.prepare(f"git clone {remote.path} ../mate; cd ../mate; echo new > NEWS; git add .; {COMMIT} news; git push")
    keys = snapshot(box.home / ".git-credentials"), snapshot(box.home / ".ssh")

    done = box.sh(f"""
        git pull -q origin main; git switch -qc agent/a
        head -c 3000000 /dev/urandom > large; git add large; {COMMIT} one; git push -qu origin agent/a
        git rm -q large; {COMMIT} two; {COMMIT} three; git push -q; git push -q
        git clone -q --depth 1 -b agent/a {remote.url} copy; test $(git -C copy rev-list --count HEAD) = 1
        test $(git remote get-url origin) = {remote.url}""", flags=AGENT).expect(0)

    assert done.stderr == "" and (box.workspace / "copy/NEWS").read_text() == "new\n"
    assert remote.references()["agent/a"] == head(box)
    assert (snapshot(box.home / ".git-credentials"), snapshot(box.home / ".ssh")) == keys
    assert [(entry["action"], entry["subject"], [line.split()[:2] for line in entry["details"]])
            for entry in logged(box)] == [("fetch", remote.url, []), ("push", remote.url, [["create", "agent/a"]]),
                                          ("push", remote.url, [["advance", "agent/a"]]), ("fetch", remote.url, [])]
    assert list((box.home / ".local/state/sbx/git").iterdir()) == []


@pytest.mark.backend("landlock")  # which shows other processes
def test_nothing_inside_finds_the_key_during_a_push(box, server):
    remote = Remote(box, server.base)
    found = search_during_a_push(box)
    assert "agent/a" in remote.references() and "sbx-git-broker" in found and server.secret not in found
    assert server.secret in box.prepare(FILES).stdout


@pytest.mark.once
def test_refused_pushes_change_nothing(box, server):
    remote = Remote(box, server.base)
    box.sh(f"{COMMIT} a; git push -q origin HEAD:agent/a", flags=AGENT).expect(0)
    before = remote.references()
    for refspec, line in (("HEAD:main", "denied push main: no push pattern covers it; allow with --git-push main"),
                          (":agent/a", "allow with --git-push +agent/a")):
        assert line in box.sh(f"git -C . push origin {refspec}", flags=AGENT).expect_failure().stderr
    assert remote.references() == before
    box.sh("git push origin :agent/a", flags=[*DEV, "--git-push", "+agent/*"]).expect(0)
    assert "agent/a" not in remote.references()


@pytest.mark.once
def test_lfs_objects_go_up_and_come_down(box, server, https):
    remote = Remote(box, server.base)
    box.prepare("""git lfs install; git lfs track '*.bin'; head -c 200000 /dev/urandom > a.bin
                   git add .; git commit -m a""")
    content = (box.workspace / "a.bin").read_bytes()

    refused = box.sh("git push origin HEAD:agent/a", flags=DEV).expect_failure()
    assert "--git-push" in refused.stdout + refused.stderr and https.server.lfs_objects == {}
    box.sh("git push origin HEAD:agent/a", flags=AGENT).expect(0)
    assert list(https.server.lfs_objects.values()) == [content] and "agent/a" in remote.references()

    box.prepare("rm -r a.bin .git/lfs/objects")
    assert "sbx:" not in box.sh("git checkout a.bin", flags=DEV).expect(0).stderr
    assert (box.workspace / "a.bin").read_bytes() == content


@pytest.mark.once
def test_submodules_are_those_of_the_remotes_default_branch(box, server):
    def link(name, url):
        return f"""git config -f .gitmodules submodule.{name}.path {name}
                   git config -f .gitmodules submodule.{name}.url {url}
                   commit=$(git -C {box.top}/served/{name}.git rev-parse HEAD)
                   git update-index --add --cacheinfo 160000,$commit,{name}
                   git add .gitmodules; {COMMIT} a"""

    box.prepare(f"""
        for name in inner private; do git clone -q --bare . ../served/$name.git; done
        git clone -q . ../outer
        (cd ../outer; {link("inner", "../inner.git")}; git clone -q --bare . ../served/outer.git)
        {link("outer", f"{server.base}/outer.git")}""")
    Remote(box, server.base)
    flags = [*DEV, "--git", "write"]
    box.sh("git submodule update --init --recursive; git -C outer/inner fetch", flags=flags).expect(0)
    assert (box.workspace / "outer/inner/README").exists()

    box.prepare(link("private", "../private.git"))
    refused = box.sh("git submodule update --init private", flags=flags).expect_failure()
    assert "no remote names this submodule" in refused.stderr and not (box.workspace / "private/README").exists()


@pytest.mark.once
@pytest.mark.parametrize("afterwards", ["true", "git submodule -q deinit -f lib; git submodule -q update --init -N"])
def test_the_remotes_of_a_submodule_that_a_sandbox_set_up_do_not_get_the_keys(box, afterwards):
    remote = local_ssh(box)
    box.prepare("""git config --global protocol.file.allow always; git clone -q --bare . ../outside/lib.git
                   git submodule -q add $OUTSIDE/lib.git lib; git commit -qm lib
                   git submodule -q deinit -f lib; rm -rf .git/modules""")
    box.sh(f"git submodule -q update --init; git -C lib remote add chosen {remote.url}",
           flags=[*DEV, "--read", box.outside]).expect(0)
    box.prepare(afterwards)
    refused = box.sh("git ls-remote chosen", flags=DEV, cwd=box.workspace / "lib").expect_failure()
    assert "a sandbox made this repository" in refused.stderr and not refused.stdout
    allowed = box.sh("git ls-remote chosen", flags=[*DEV, "--git-fetch"], cwd=box.workspace / "lib").expect(0)
    assert "refs/heads/main" in allowed.stdout


@pytest.mark.once
def test_another_repository_on_the_same_server_is_out_of_reach(box, server):
    Remote(box, server.base)
    box.prepare(f"git clone -q --bare . ../served/origin.git-private; git ls-remote {server.base}/origin.git-private")
    done = box.sh(f"git ls-remote origin; ! git ls-remote {server.base}/origin.git-private",
                  flags=DEV, env={"GIT_TERMINAL_PROMPT": 0}).expect(0)
    assert done.stdout.count("refs/heads/main") == 1


@pytest.mark.backend("landlock")
def test_a_token_in_a_rewritten_url_stays_outside(box, https):
    remote = Remote(box, https.base)
    box.prepare(f"""rm ~/.git-credentials
                    git config --global url.https://user:{TOKEN}@{https.host}/.insteadOf https://{https.host}/""")
    found = search_during_a_push(box)
    assert "agent/a" in remote.references() and "git-remote-https\0origin" in found and TOKEN not in found


@pytest.mark.once
def test_a_login_that_would_need_a_person_fails_with_a_line(box, server):
    Remote(box, server.base)
    box.prepare("rm ~/.git-credentials; test ! -e ~/.ssh/id || ssh-keygen -q -p -N passphrase -f ~/.ssh/id")
    done = box.sh("git fetch", flags=DEV).expect_failure()
    assert "sbx: the connection has failed; a key that needs a passphrase must be in your ssh agent" in done.stderr
    assert [bool(entry["problem"]) for entry in logged(box)] == [True]


@pytest.mark.once
def test_a_host_that_the_sandbox_reaches_by_itself_still_works_with_its_own_login(box, https):
    remote = Remote(box, f"https://user:{TOKEN}@{https.host}{box.top}/served")
    https.server.knows_version_2 = False
    box.prepare("git config --global --unset credential.helper")
    box.sh(f"""{COMMIT} a; git push -q origin HEAD:main
               git clone -q --depth 1 {remote.url} copy; test $(git -C copy rev-list --count HEAD) = 1""",
           flags=[*DEV, "--allow-domain", https.host]).expect(0)
    assert remote.references()["main"] == head(box)
    assert "version 2" in box.sh("git fetch", flags=DEV).expect_failure().stderr
