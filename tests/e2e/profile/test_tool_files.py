"""What a tool's file grants, hides and sets."""

import pytest

from harness import PYTHON

TOOLS_ONLY = """
    extends = "bare"
    filesystem = { ":system" = "read", ":tools" = "read", ":workspace" = "write", ":cache" = "write" }
"""

FORGE = """\
read = ["~/.forge"]
credentials = ["~/.forge/login"]
[env]
FORGE_CACHE = ":cache/forge"
"""


@pytest.fixture
def forge(box):
    """The file of a tool that is installed in the home."""
    box.prepare("cd; mkdir -p .config/sbx/tools .forge; echo kit > .forge/kit; echo private | tee .forge/login notes")
    file = box.home / ".config/sbx/tools/forge.toml"
    file.write_text(FORGE)
    return file


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_a_users_tool_is_granted_without_its_login(box, forge, saved):
    forge.write_bytes(saved(FORGE).encode())
    flags = box.profile(TOOLS_ONLY)
    script = "cat ~/.forge/kit; mkdir -p $FORGE_CACHE; cat ~/.forge/login ~/notes"
    assert box.sh(script, flags=flags).expect_failure().stdout == "kit\n"
    assert box.sh("cat ~/.forge/login", flags=[*flags, "--read", "~/.forge/login"]).expect(0).stdout == "private\n"
    assert box.sh("cat ~/notes ~/.forge/login", flags=["--read", "~"]).expect_failure().stdout == "private\n"


@pytest.mark.once
def test_a_bad_file_stops_the_run(box, forge):
    forge.write_text(FORGE.replace("credentials", "credential"))
    assert f"{forge}:2: unknown key 'credential'" in box.sh("touch ran").expect(125).stderr
    assert not (box.workspace / "ran").exists()


def test_a_command_cannot_change_a_tools_file(box, forge):
    box.sh("touch ~/new; echo > ~/.config/sbx/tools/forge.toml", flags=["--write", "~"]).expect_failure()
    assert (box.home / "new").exists() and forge.read_text() == FORGE


@pytest.mark.parametrize("wrapper", [["sbx", "run"], ["sbx-shell", "launch"]], ids=["nested", "launch"])
def test_tools_are_the_same_one_level_down(box, forge, wrapper):
    flags = box.profile(TOOLS_ONLY, name="workspace/profile.toml")
    inner = ["sbx", "run", *flags, "--"] if wrapper[0] == "sbx" else ["env"]
    script = 'cat ~/.forge/kit; basename "$FORGE_CACHE"; git config user.name; cat ~/.forge/login'
    result = box.call(*wrapper, *flags, "--", *inner, "bash", "-c", script).expect_failure()
    assert result.stdout == "kit\nforge\nTest\n"


def test_another_workspaces_cache_is_hidden(box):
    script = 'mkdir -p $XDG_CACHE_HOME; echo kept > $XDG_CACHE_HOME/state; echo -n $XDG_CACHE_HOME/state'
    own = box.sh(script).expect(0).stdout
    other = box.sh(script, flags=["-C", box.outside]).expect(0).stdout
    for profile in ("workspace-write", "read-only"):
        assert box.run("cat", own, other, flags=["-p", profile, "--read", "~"]).expect_failure().stdout == "kept\n"
    assert box.run("cat", other, flags=["--read", other]).expect(0).stdout == "kept\n"


@pytest.mark.parametrize("wrapper", [["sbx", "run"], ["sbx-shell", "launch"]], ids=["run", "launch"])
def test_a_known_error_message_gets_its_advice(box, wrapper):
    script = f"{PYTHON} -c 'import sys; sys.exit(sys.argv[1])' \"$0\""

    def errors(message):
        return box.call(*wrapper, "--", "env", "bash", "-c", script, message).expect(1).stderr
    assert "--no-sandbox" in errors("[2:2:ERROR:zygote_host_impl_linux.cc:130] No usable sandbox! If this is a Debian")
    assert "sbx:" not in errors("[2:2:ERROR:zygote_host_impl_linux.cc:130] Something else")
