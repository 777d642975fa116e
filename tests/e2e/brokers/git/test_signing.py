"""Signatures made outside, by a key, a real ssh agent or GnuPG, and verified outside."""

import tempfile
from pathlib import Path

import pytest

from git_servers import logged
from harness import wait_for_file

DEV = ["-p", "dev"]
SIGN = "git commit -q -S --allow-empty -m 'Sign it'; git tag -s -m first v1"
VERIFY = "git verify-commit HEAD; git verify-tag v1"


def make_ssh_key(box, passphrase=""):
    box.prepare(f"""
        ssh-keygen -q -t ed25519 -N '{passphrase}' -f ~/.ssh/signing
        echo "test@example.org $(cat ~/.ssh/signing.pub)" > ~/signers
        git config --global gpg.format ssh; git config --global user.signingkey '~/.ssh/signing.pub'
        git config --global gpg.ssh.allowedSignersFile ~/signers""")


@pytest.fixture
def sockets():
    """A folder with a name that is short enough for a socket's."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def test_an_ssh_key_signs_and_stays_outside(box):
    make_ssh_key(box)
    assert box.sh(f"{SIGN}; ! cat ~/.ssh/signing 2>/dev/null", flags=DEV).expect(0).stdout == ""
    box.prepare(VERIFY)
    box.sh(VERIFY, flags=DEV).expect(0)
    assert [entry["details"] for entry in logged(box)] == [["commit: Sign it"], ["tag: v1"]]


@pytest.mark.once
def test_a_key_with_a_passphrase_works_through_the_agent_or_fails_with_a_line(box, sockets):
    make_ssh_key(box)
    box.env["SSH_AUTH_SOCK"] = agent = sockets / "agent"
    box.start("ssh-agent", "-D", "-a", agent)
    wait_for_file(agent)
    box.prepare("cp ~/.ssh/signing ../plain; ssh-keygen -q -p -a 1 -N passphrase -f ~/.ssh/signing")
    refused = box.sh(SIGN, flags=DEV).expect_failure()
    assert "sbx: no signature was made; a key that needs a passphrase" in refused.stderr

    box.prepare('ssh-add ../plain; git config user.signingkey "key::$(cat ~/.ssh/signing.pub)"')
    box.sh(f"{SIGN}; ! SSH_AUTH_SOCK={agent} ssh-add -l", flags=DEV).expect(0)
    box.prepare(VERIFY)


@pytest.mark.once
def test_gnupg_signs_and_exports_nothing(box):
    box.prepare("""gpg --batch --passphrase '' --quick-generate-key 'Test <test@example.org>' ed25519
                   gpgconf --kill gpg-agent""")
    assert box.sh(f"{SIGN}; gpg --batch --export-secret-keys --armor || :", flags=DEV).expect(0).stdout == ""
    assert "PRIVATE KEY" in box.prepare(f"{VERIFY}; gpg --batch --export-secret-keys --armor").stdout


@pytest.mark.once
def test_gnupg_asks_for_no_passphrase_at_the_sandboxs_terminal(box):
    box.prepare("""mkdir -m 700 ~/.gnupg; echo s2k-count 65536 > ~/.gnupg/gpg-agent.conf
                   gpg --batch --passphrase word --quick-generate-key 'Test <test@example.org>' ed25519
                   gpgconf --kill gpg-agent""")
    assert "a key that needs a passphrase" in box.sh(SIGN, flags=DEV).expect_failure().stderr


@pytest.mark.once
def test_only_a_commit_or_a_tag_is_signed(box):
    make_ssh_key(box)
    sign = '"$(git config gpg.ssh.program)" -Y sign -f ~/.ssh/signing.pub'
    box.sh(f"git cat-file commit HEAD > commit; {sign.replace('-f', '-n git -f')} commit", flags=DEV).expect(0)
    for namespace, file in (("git", "README"), ("file", "src/main.c")):
        box.sh(f"{sign.replace('-f', f'-n {namespace} -f')} {file}", flags=DEV).expect_failure()
    assert [path.name for path in box.workspace.rglob("*.sig")] == ["commit.sig"]


@pytest.mark.once
def test_no_other_key_of_the_users_signs_but_the_commands_own_does(box):
    make_ssh_key(box)
    box.prepare("ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/other; cp ~/.ssh/other own")
    commit = "git commit -q --allow-empty -m a"
    assert "only the key that" in box.sh(f"{commit} -S$HOME/.ssh/other", flags=DEV).expect_failure().stderr
    box.sh(f"{commit} -S$PWD/own; git cat-file commit HEAD | grep -q 'SSH SIGNATURE'", flags=DEV).expect(0)
    assert logged(box) == []


@pytest.mark.once
def test_a_profile_without_it_names_the_flag(box):
    make_ssh_key(box)
    box.prepare("git config --global commit.gpgSign true")
    assert "allow with --git-sign" in box.sh(SIGN, flags=["--git", "commit"]).expect_failure().stderr
    box.sh(SIGN, flags=["--git", "commit", "--git-sign"]).expect(0)
    box.prepare(VERIFY)
