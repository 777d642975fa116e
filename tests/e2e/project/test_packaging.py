"""The manual pages and completions against the programs' own help, and an installation in an odd place."""

import re
import shlex
import shutil

import pytest

pytestmark = pytest.mark.once

BASH = r"""
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_sbx "$1" "${!#}"
printf '%s\n' "${COMPREPLY[@]}"
"""

# zsh completes only at a terminal. compadd is wrapped to write down what matches.
ZSH = r"""
zmodload zsh/zpty
cat >$HOME/.zshrc <<'END'
fpath=($FUNCTIONS $fpath)
autoload -U compinit && compinit -u -D
compadd() {
  if [[ ${@[1,(i)(-|--)]} != *-(O|A|D)\ * ]]; then
    local -a found
    builtin compadd -O found "$@"
    print -rl -- $found >>$HOME/found
  fi
  builtin compadd "$@"
}
finish() { zle complete-word; kill -KILL $$ }
zle -N finish && bindkey '^T' finish
PS1=ready
END
export FUNCTIONS=$1
: >$HOME/found
zpty shell zsh -di
zpty -r shell seen '*ready*'
zpty -wn shell $2$'\C-T'
while zpty -r shell seen; do :; done
cat $HOME/found
"""


def complete(box, shell, line):
    """What the shell offers at the end of the line."""
    share = box.prefix / "share"
    if shell == "bash":
        command = ["-c", BASH, "bash", share / "bash-completion/completions/sbx", *line.split(" ")]
    elif shell == "zsh":
        command = ["-fc", ZSH, "zsh", share / "zsh/site-functions", line]
    else:
        command = ["-Nc", "source $argv[1]; complete -C $argv[2]", share / "fish/vendor_completions.d/sbx.fish", line]
    return {offer.split("\t")[0] for offer in box.call(shell, *command).expect(0).stdout.splitlines()} - {""}


def help_of(box, command):
    return re.sub(r"(?m)^# ?", "", box.call(*command.split(), "--help").expect(0).stdout)


def subcommands_of(box, program):
    return set(re.findall(r"(?m)^  ([a-z]+)  ", help_of(box, program)))


def commands(box):
    found = [f"{program} {name}" for program in ("sbx", "sbx-shell") for name in subcommands_of(box, program)]
    assert {"sbx run", "sbx-shell init"} < {*found}
    return [*sorted(found), "sbx-shim"]


def flags_of(box, command):
    flags = set(re.findall(r"(?m)^  (?:-\w \[ )?(--[a-z-]+)", help_of(box, command)))
    assert flags
    return flags


def page(box, name):
    text = (box.prefix / f"share/man/man{name[-1]}" / name).read_text()
    return re.sub(r"\\f[BIR]|\\&", "", text).replace("\\-", "-")


def test_the_pages_name_every_subcommand_and_flag(box):
    for command in commands(box):
        text = page(box, command.split()[0] + ".1")
        assert command in text
        if command.startswith("sbx-shell"):
            text += page(box, "sbx.1")
        assert flags_of(box, command) <= set(re.findall(r"--[a-z-]+", text)), command


def test_the_profile_page_has_every_built_in_and_an_example_that_works(box, pytestconfig):
    text = page(box, "sbx-profile.5")
    entries = " ".join(re.findall(r"(?m)^\.TP\n(.*)", text)).replace(",", "").split()
    assert {file.stem for file in pytestconfig.rootpath.glob("profiles/*.toml")} | {"allow_domains"} <= {*entries}
    example = re.search(r"(?s)\.EX\n(.*?)\.EE", text)[1].replace("\\(dq", '"')
    assert box.sbx("check", *box.profile(example), "--", "git", "push").stdout == "forbid\n"


def test_the_profile_page_has_every_key_that_the_manual_lists(box, pytestconfig):
    table = (pytestconfig.rootpath / "docs/profiles.md").read_text().split("\n## Keys\n")[1].split("\n#")[0]
    keys = {key for cell in re.findall(r"(?m)^\| ([^|]*)", table) for key in re.findall(r"`([^`]+)`", cell)}
    entries = " ".join(re.findall(r"(?m)^\.(?:TP\n|SS )(.*)", page(box, "sbx-profile.5"))).replace(",", "").split()
    assert {"extends", "[network]"} < keys <= {*entries}


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_offers_every_subcommand_and_flag(box, shell):
    for program in ("sbx", "sbx-shell"):
        assert complete(box, shell, program + " ") >= subcommands_of(box, program)
    for command in commands(box):
        assert complete(box, shell, command + " --") - {"--version", "--help"} == flags_of(box, command) - {"--help"}


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_knows_values_operands_and_where_the_command_starts(box, shell):
    assert complete(box, shell, "sbx run --net --git ") == {"read-only", "commit", "write"}
    assert complete(box, shell, "sbx run -p stri") == {"strict"}
    assert complete(box, shell, "sbx run --write READ") == {"README"}
    assert complete(box, shell, "sbx why -p dev conn") == {"connect"}
    assert "sbx-shim" in complete(box, shell, "sbx run --timeout 1s -- sbx-sh")
    assert "--best-effort" not in complete(box, shell, "sbx run true --b")


def test_sbx_takes_every_value_that_completion_offers(box):
    for flag in ("--git", "--loopback", "--allow", "--ask", "--backend", "--background"):
        values = complete(box, "bash", f"sbx run {flag} ")
        assert len(values) > 1
        for value in values:
            assert box.sbx("check", flag, value, "--", "ls").stdout == "allow\n"
        box.sbx("check", flag, "other", "--", "ls").expect(125)


def test_a_moved_copy_works_under_another_name_and_never_runs_the_sbx_on_path(box):
    moved, other = box.top / "any folder", box.top / "other"
    shutil.copytree(box.prefix, moved, symlinks=True)
    other.mkdir()
    (other / "sbx").write_text(f"#!/bin/sh\n: >{shlex.quote(str(box.workspace))}/wrong-one\n")
    (other / "sbx").chmod(0o755)
    (other / "confine").symlink_to(moved / "bin/sbx")
    (other / "sbx-shell").symlink_to(moved / "bin/sbx-shell")
    env = {"PATH": f"{other}:{box.helpers}:/usr/bin:/bin"}

    box.call("confine", "run", "-c", "echo >by-run; echo >$OUTSIDE/new", env=env).expect_failure()
    for shell in ("bash", "zsh", "dash"):
        text = f'eval "$(sbx-shell init)"\necho >by-{shell}; echo >$OUTSIDE/new'
        box.call(shell, "-c", text, env=env).expect_failure()
    assert {file.name for file in box.workspace.glob("by-*")} == {"by-run", "by-bash", "by-zsh", "by-dash"}
    assert not (box.outside / "new").exists() and not (box.workspace / "wrong-one").exists()
    box.call("sbx", env=env).expect(0)
    assert (box.workspace / "wrong-one").exists()
