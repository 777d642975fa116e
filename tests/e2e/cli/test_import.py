"""`sbx import` of Claude Code's settings, from the file's place to what a command can do."""

import json

import pytest

pytestmark = pytest.mark.once


def imported(box, folder, settings, *flags):
    (folder / ".claude").mkdir(parents=True, exist_ok=True)
    (folder / ".claude/settings.json").write_text(json.dumps(settings))
    return box.sbx("import", *flags, "srt", folder / ".claude/settings.json")


@pytest.mark.parametrize("place, flags, opens", [("workspace", [], False), ("home", [], True),
                                                 ("workspace", ["--scope", "user"], True)])
def test_only_the_users_settings_disable_the_file_rules(box, place, flags, opens):
    profile = imported(box, getattr(box, place), {"sandbox": {"filesystem": {"disabled": True}}}, *flags).expect(0)
    box.run("sh", "-c", "touch ran $OUTSIDE/new", flags=box.profile(profile.stdout))
    assert (box.workspace / "ran").exists() and (box.outside / "new").exists() == opens


def test_a_wrong_scope_is_refused(box):
    assert "did you mean 'user'" in imported(box, box.home, {}, "--scope", "users").expect(125).stderr


def test_the_read_block_leaves_the_workspace_open(box):
    (box.home / "notes").write_text("private\n")
    profile = imported(box, box.home, {"permissions": {"blockReadsOutsideWorkingDirectories": True}}).expect(0)
    result = box.run("sh", "-c", "touch ran; cat ~/notes $OUTSIDE/file", flags=box.profile(profile.stdout))
    assert result.expect(1).stdout == "outside\n" and (box.workspace / "ran").exists()


def test_globs_that_sbx_would_refuse_are_translated(box):
    globs = ["**/*.{env,pem}", "**.key", "$HOME/notes", "./$id.txt", "spaced ", "${NAME}/f"]
    names = ["src/a.pem", "src/a.key", "$id.txt", "spaced", "spaced "]
    hidden = [box.home / "notes", *(box.workspace / name for name in names)]
    profile = imported(box, box.workspace, {"sandbox": {"filesystem": {"denyRead": globs}}}).expect(0)
    for path in hidden:
        path.write_text("private\n")
    result = box.run("cat", *hidden, box.outside / "file", flags=box.profile(profile.stdout))
    assert result.expect(1).stdout == "outside\n"


def test_settings_of_a_subfolder_say_that_the_workspace_is_wider(box):
    assert "WIDER" not in imported(box, box.workspace, {"sandbox": {}}).expect(0).stdout
    result = imported(box, box.workspace / "src", {"sandbox": {}}).expect(0)
    assert "# WIDER: these settings are for" in result.stdout and "WIDER" in result.stderr
