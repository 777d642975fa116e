"""Tools get the user's settings, and never the secrets in them."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import wait_for_file

TOKEN = "s3cr3t0123456789abcdef0123456789"
NPMRC = f"@team:registry=https://team.test/\nignore-scripts=true\n//team.test/:_authToken={TOKEN}\n"


@pytest.fixture(params=["tools", "home"])
def flags(request, box):
    """A policy that grants nothing in the home but :tools, and one that grants the home."""
    if request.param == "home":
        return ["--read", "~"]
    return box.profile("""
        extends = "bare"
        filesystem = { ":system" = "read", ":tools" = "read", ":workspace" = "write", ":cache" = "write" }
    """)


def test_npm_keeps_its_settings_but_not_its_token(box, flags):
    npm = Path(shutil.which("npm") or pytest.skip("npm is not installed"))
    box.env["PATH"] = f"{npm.parent}:{box.env['PATH']}"
    flags += ["--read", npm.parent.resolve().parent]
    (box.home / ".npmrc").write_text(NPMRC)
    script = 'npm config get @team:registry; npm config get ignore-scripts; cat "$npm_config_userconfig" ~/.npmrc'
    result = box.sh(script, flags=flags).expect_failure()
    assert result.stdout.startswith("https://team.test/\ntrue\n") and TOKEN not in result.stdout


def test_a_file_can_be_uncovered_or_denied_by_name(box, flags):
    (box.home / ".npmrc").write_text(NPMRC)
    script = 'cat "${npm_config_userconfig:-$HOME/.npmrc}"'
    assert box.sh(script, flags=[*flags, "--read", "~/.npmrc"]).expect(0).stdout == NPMRC
    assert box.sh(script, flags=[*flags, "--deny", "~/.npmrc"]).expect(0).stdout == ""


def test_a_copy_cannot_be_changed(box):
    (box.home / ".npmrc").write_text(NPMRC)
    script = 'touch ~/new; echo -n $npm_config_userconfig; echo ignore-scripts=false > $npm_config_userconfig'
    copy = Path(box.sh(script, flags=["--write", "~"]).expect_failure().stdout)
    assert (box.home / "new").exists() and "ignore-scripts=true" in copy.read_text()


@pytest.mark.once
def test_a_file_that_cannot_be_handed_on_is_named(box, flags):
    (box.home / ".npmrc").write_text(NPMRC + "#" * 2**20)
    result = box.sh("echo $npm_config_userconfig; cat ~/.npmrc", flags=flags).expect_failure()
    assert result.stdout == "/dev/null\n" and f"sbx: hiding {box.home}/.npmrc" in result.stderr


def test_a_start_up_file_is_hidden_if_it_exports_a_key(box, flags):
    (box.home / ".profile").write_text("export EDITOR=vi\n")
    (box.home / ".bashrc").write_text(f"export SERVICE_API_KEY={TOKEN}\n")
    result = box.sh("cat ~/.profile ~/.bashrc", flags=flags).expect_failure()
    assert result.stdout == "export EDITOR=vi\n" and "sbx: hiding" not in result.stderr


def test_git_says_the_same_as_outside_with_dotfiles(box, flags):
    box.prepare(f"""
        mkdir -p ~/dotfiles/hooks ~/.config/git ~/code
        cd ~/dotfiles
        mv ~/.gitconfig config; ln -s dotfiles/config ~/.gitconfig
        git config -f ~/.config/git/config user.name Overruled
        git config -f ~/.config/git/config from.xdg 'a "b" \\c'
        git config --global include.path .gitlocal
        git config -f ~/.gitlocal from.include yes
        git config -f ~/.gitlocal http.extraHeader 'Authorization: Bearer {TOKEN}'
        git config --global --add include.path absent
        git config --global 'includeIf.gitdir:{box.workspace}/.path' '~/dotfiles/work'
        git config --global 'includeIf.gitdir:/elsewhere/.path' '~/dotfiles/other'
        git config -f work from.condition work; git config -f other from.condition other
        git config --global core.attributesFile '~/dotfiles/attributes'; echo 'README team=x' > attributes
        git config --global core.hooksPath '~/dotfiles/hooks'
        git config --global alias.hello '!~/dotfiles/hello'
        printf '#!/bin/sh\\necho ran\\n' | tee hello > hooks/pre-commit; chmod +x hello hooks/pre-commit
        echo '*.swp' > ignore; ln -s ~/dotfiles/ignore ~/.config/git/ignore; touch {box.workspace}/a.swp
    """)
    script = """git config user.name; git config --get-regexp '^from'; git status --short; git check-attr team README
                git hello; git hook run pre-commit 2>&1"""
    expected = box.prepare(script).stdout
    assert expected.splitlines() == ["Test", 'from.xdg a "b" \\c', "from.include yes", "from.condition work",
                                     "README: team: x", "ran", "ran"]
    result = box.sh(script, flags=flags).expect(0)
    assert (result.stdout, result.stderr) == (expected, "")
    assert TOKEN not in box.sh("git config --list; cat ~/.gitlocal", flags=flags).expect_failure().stdout


def test_a_condition_starts_beside_the_original(box, flags):
    box.prepare("""
        git init -q ~/code/app
        git config --global includeIf.gitdir:./code/.path .gitwork; git config -f ~/.gitwork user.name Worker
    """)
    assert box.run("git", "config", "user.name", flags=flags, cwd=box.home / "code/app").stdout == "Worker\n"
    assert box.run("git", "config", "user.name", flags=flags).stdout == "Test\n"


@pytest.mark.parametrize("flags", ["tools"], indirect=True)
def test_a_key_that_gits_config_names_stays_closed(box, flags):
    box.prepare("""
        echo private > ~/key; echo run > ~/connect; chmod +x ~/connect
        git config --global core.sshCommand '~/connect -i ~/key'
    """)
    assert box.sh("cat ~/connect ~/key", flags=flags).expect_failure().stdout == "run\n"


def test_git_goes_on_when_its_config_is_replaced_outside(box, flags):
    script = "touch started; read go; git status --short README; git config user.name"
    command = box.start("sbx", "run", *flags, "--", "bash", "-ec", script, stdin=subprocess.PIPE)
    wait_for_file(box.workspace / "started")
    box.prepare("git config --global user.name Other")
    assert box.finish(command, "\n").expect(0).stdout == "Test\n"
    assert box.run("git", "config", "user.name", flags=flags).stdout == "Other\n"


def test_git_keeps_a_config_that_it_may_write(box, flags):
    box.prepare("git config --global include.path .gitlocal; git config -f ~/.gitlocal from.include yes")
    script = 'test -z "$GIT_CONFIG_GLOBAL"; git config from.include'
    assert box.sh(script, flags=[*flags, "--write", "~/.gitconfig"]).expect(0).stdout == "yes\n"
