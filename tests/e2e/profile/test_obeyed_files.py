"""What a program outside obeys cannot be changed: files that git's config names, links' targets, agents' settings."""

import shlex

import pytest

from harness import snapshot

COMMIT = ["--git", "commit"]


def assert_protected(box, path, flags=()):
    """It cannot be written, its neighbour can, and the advice lifts it."""
    text = f"mkdir -p $(dirname {path}); echo x >> {path}"
    before = snapshot(box.workspace / path)
    refused = box.sh(f"touch neighbour; {text}", flags=flags).expect_failure()
    assert snapshot(box.workspace / path) == before and (box.workspace / "neighbour").exists()
    advice = shlex.split(refused.stderr.partition("allow with ")[2].splitlines()[0])
    assert advice[0] == "--unprotect"
    box.sh(text, flags=[*flags, *advice]).expect(0)


NAMED = {
    "hooks": ("git config core.hooksPath checks", "checks/pre-commit"),
    "optional hooks": ("git config core.hooksPath ':(optional).githooks'", ".githooks/pre-commit"),
    "hooks in the user's config": ("git config --global core.hooksPath .githooks", ".githooks/pre-commit"),
    "hook that is a link": ("mkdir -p .git/hooks; ln -s ../../tools/check .git/hooks/pre-commit", "tools/check"),
    "include": ("git config include.path ../team.cfg", "team.cfg"),
    "hooks of an include": ("git config include.path ../c; git config -f c core.hooksPath h", "h/x"),
    "monitor": ("git config core.fsmonitor tools/watch", "tools/watch"),
    "script of an interpreter": ("touch w.sh; git config core.fsmonitor 'env A=1 sh w.sh'", "w.sh"),
    "quoted filter": ("""git config filter.x.clean '"$(git rev-parse --show-toplevel)"/bin/clean %f'""", "bin/clean"),
    "credential helper": ("git config credential.helper '!./login get'", "login"),
}


@pytest.mark.parametrize("named", NAMED)
@pytest.mark.parametrize("top", [".", "a/lib"])
def test_what_the_config_names_is_protected_in_every_repository(box, top, named):
    setup, path = NAMED[named]
    box.prepare(f"git init -q {top}; cd {top}; {setup}")
    assert_protected(box, f"{top}/{path}")


def test_it_stays_protected_when_the_repository_moves_or_cannot_be_searched(box):
    box.prepare("git init -q a/lib; cd a/lib; git config core.hooksPath tools/checks; mkdir -p tools/checks")
    box.sh("touch a/lib/file; mv a b").expect(0)
    for text in ("touch b/lib/tools/checks/x", "mkdir -p t/checks; touch t/checks/x; mv b/lib/tools old",
                 "cd b/lib/tools/checks; chmod 0 ../..; touch x"):
        box.sh(text).expect_failure()
    box.prepare("chmod 755 b/lib; test -d b/lib/tools/checks -a ! -e b/lib/tools/checks/x")


def test_a_submodule_can_name_hooks_outside_its_work_tree(box):
    box.prepare("git clone -q . ../dep; git -c protocol.file.allow=always submodule add -q $PWD/../dep sub; "
                "git -C sub config core.hooksPath ../shared")
    assert_protected(box, "shared/pre-commit")


def test_a_grant_inside_another_repository_leaves_out_what_that_obeys(box):
    box.prepare("cd $OUTSIDE; git init -q; git config core.fsmonitor folder/watch")
    assert_protected(box, str(box.outside / "folder/watch"), ["--write", box.outside / "folder"])


HOOKS_IN_THE_TREE = "mkdir h; echo '#!/bin/sh' > h/pre-commit; chmod +x h/*; git add h; git commit -qm h; "


def test_a_new_worktree_gets_the_main_ones_hooks_and_no_others(box):
    box.prepare(HOOKS_IN_THE_TREE + "git config core.hooksPath h")
    added = box.sh("git worktree add -q t; git -C t diff --quiet; test -x t/h/pre-commit", flags=COMMIT)
    assert added.expect(0).stderr == ""
    for text in ("echo evil >> t/h/pre-commit", "echo evil > e; mv e t/h/pre-commit", "touch t/h/post-commit"):
        box.run("bash", "-c", f"{text}; true", flags=COMMIT).expect(0)
        box.prepare("diff -r h t/h")
    forged = "mkdir -p u/h; echo evil > u/h/pre-commit; cp t/.git u; git -C u status"
    assert "would then have it obey" in box.sh(forged, flags=COMMIT).expect_failure().stderr
    box.sh("git worktree remove t", flags=COMMIT).expect(0)


def test_the_users_hooks_folder_is_held_in_a_new_repository(box):
    box.prepare("git config --global core.hooksPath .githooks")
    box.sh("git init -q lib; mkdir lib/.githooks; touch lib/.githooks/pre-commit").expect_failure()
    box.sh("mkdir -p two/.githooks; touch two/.githooks/pre-commit; git init -q two").expect_failure()
    box.prepare("test -d lib/.git -a ! -e lib/.githooks/pre-commit -a ! -e two/.git")


LINKED = {
    "in a protected folder": ("mkdir -p .claude/hooks; ln -s ../../x.sh .claude/hooks/x", "x.sh"),
    "deep in one": ("mkdir -p .claude/skills/a/b s; ln -s ../../../../s .claude/skills/a/b/c", "s/new"),
    "in a link's target": ("mkdir .vscode s; ln -s ../s .vscode/s; ln -s ../t s/t", "t"),
    "start-up file": ("mkdir shell; touch shell/rc; ln -s $PWD/shell/rc ~/.bashrc", "shell/rc"),
    "start-up folder": ("mkdir -p fish/conf.d ~/.config; ln -s $PWD/fish ~/.config/fish", "fish/conf.d/x.fish"),
    "agent's settings": ("mkdir claude; ln -s $PWD/claude ~/.claude", "claude/settings.json"),
    "agent's hook": ("mkdir -p ~/.claude/hooks; ln -s $PWD/hook ~/.claude/hooks/x", "hook"),
    "name in a nested work tree": ("git init -q lib; mkdir lib/editor; ln -s editor lib/.vscode", "lib/editor/x"),
    "in a nested work tree's folder": ("git init -q lib; mkdir lib/.idea; ln -s ../x lib/.idea/x", "lib/x"),
    "in a package's settings": ("mkdir -p src/.claude/hooks; ln -s ../../x.sh src/.claude/hooks/x", "src/x.sh"),
}


@pytest.mark.parametrize("link", LINKED)
def test_what_a_link_leads_to_is_protected_with_it(box, link):
    setup, path = LINKED[link]
    box.prepare(setup)
    assert_protected(box, path)


def test_a_link_in_a_folder_that_a_flag_protects(box):
    box.prepare("mkdir ci; touch run.sh; ln -s ../run.sh ci/run; ln -s .. ci/top")
    box.sh("touch other; echo x > run.sh", flags=["--protect", "ci"]).expect_failure()
    assert (box.workspace / "other").exists() and (box.workspace / "run.sh").read_text() == ""
    box.sh("echo x > run.sh").expect(0)


@pytest.mark.core
def test_what_a_link_in_a_hidden_folder_leads_to_is_hidden_with_it(box):
    box.prepare("ln -s $OUTSIDE/file ~/.ssh/work; ln -s /bin/cat ~/.ssh/cat; mkdir keys; echo k > k; ln -s ../k keys")
    cases = [(box.outside / "file", [], ["--read", box.home / ".ssh"]), ("k", ["--deny", "keys"], [])]
    for path, flags, opening in cases:
        assert box.sh(f"cat README; cat {path}", flags=flags).expect_failure().stdout == "readme\n"
        box.run("cat", path, flags=opening).expect(0)


@pytest.mark.once
@pytest.mark.parametrize("name", [
    "opencode.jsonc", ".claude/workflows/a", ".claude/scheduled_tasks.json", ".github/hooks/a", ".github/copilot/a",
    ".github/mcp.json", ".devcontainer/a", ".zed/a", ".hg/hgrc", ".jj/a", ".direnv/a", "mise.toml", "mise.dev.toml",
    ".config/mise/a", "lefthook.yml", "lefthook-local.toml", ".pre-commit-config.yaml", ".windsurf/a"])
def test_default_names(box, name):
    assert_protected(box, name)


@pytest.mark.parametrize("path", ["src/.mcp.json", "src/.claude/settings.json", "a/b/c/.codex/config.toml"])
def test_agents_settings_are_protected_in_folders_that_were_there(box, path):
    box.prepare("mkdir -p a/b/c")
    assert_protected(box, path)


def test_they_cannot_be_moved_or_linked_in(box):
    box.sh("mkdir d; touch d/settings.json").expect(0)
    for text in ("ln -s ../d src/.claude", "mv d src/.claude", "ln README src/.mcp.json"):
        box.sh(text).expect_failure()
    box.prepare("test ! -e src/.claude/settings.json -a ! -e src/.mcp.json")


def test_they_are_free_in_dependency_folders_and_in_what_this_run_made(box):
    box.prepare("mkdir -p node_modules/p/.claude .venv/lib/p")
    settings = "mkdir -p .claude; touch .claude/settings.json .mcp.json"
    box.sh(f"for d in node_modules/p .venv/lib/p new/deep; do (mkdir -p $d; cd $d; {settings}); done").expect(0)
    box.sh("rm -r node_modules .venv").expect(0)
    box.sh("echo x > new/deep/.mcp.json").expect_failure()


def test_a_later_command_can_delete_a_clone_but_not_change_its_settings(box):
    box.prepare("mkdir -p src/.claude/hooks; touch .mcp.json x; ln -s ../../main.c src/.claude/hooks/x; "
                "git add .; git commit -qm settings")
    box.sh("git clone -q . lib; git init -q src").expect(0)
    for text in ("echo x > lib/.mcp.json", "rm src/.claude/hooks/x"):
        box.sh(text).expect_failure()
    box.sh("rm -r lib/.git; rm -r lib").expect(0)


def test_the_shells_of_a_launch_share_the_folders_that_they_made(box):
    agent = ("import subprocess as s; print([s.run(['bash', '-c', text]).returncode "
             "for text in ('mkdir new', 'touch new/.mcp.json', 'touch src/.mcp.json')])")
    assert box.call("sbx-shell", "launch", "--", "/usr/bin/python3", "-c", agent).expect(0).stdout == "[0, 0, 1]\n"
