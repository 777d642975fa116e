"""A rule means what its author meant, or sbx says that it does not."""

import pytest


def test_home_at_the_start_of_a_path_is_the_home(box):
    (box.home / "key").write_text("key")
    (box.top / "ceiling.toml").write_text('deny = ["${HOME}/key"]')
    for flags in (["--deny", "$HOME/key"], box.profile('filesystem."${HOME}/key" = "none"'),
                  ["--requirements", box.top / "ceiling.toml"]):
        assert box.sh("echo ran; cat ~/key", flags=flags).expect_failure().stdout == "ran\n"
    box.sh("echo more >> ~/key", flags=["--write", "$HOME/key"]).expect(0)


@pytest.mark.once
@pytest.mark.parametrize("path, cause", [
    ("$PWD/a.env", "variable"), ("/home/${USER}/a", "variable"), ("$HOMES/a", "variable"), ("**/*.{env,pem}", "{a,b}"),
    ("{src/a,b}", "{a,b}"), ("**.env", "whole name"), ("a.env ", "space"), (" a.env", "space")])
def test_a_mistyped_restriction_is_refused(box, path, cause):
    (box.workspace / "a.env").write_text("key")
    (box.top / "ceiling.toml").write_text(f'deny = ["{path}"]')
    for flags in (["--deny", path], ["--protect", path], ["--read", path], box.profile(f'filesystem."{path}" = "none"'),
                  ["--requirements", box.top / "ceiling.toml"]):
        refused = box.run("cat", "a.env", flags=flags).expect(125)
        assert cause in refused.stderr and refused.stdout == ""


@pytest.mark.once
@pytest.mark.parametrize("rule, path", [
    ("$id.tsx", "$id.tsx"), ("**/$id.tsx", "src/routes/$id.tsx"), ("{a,b}/key", "{a,b}/key"), ("key ", "key "),
    ("$HOME/../workspace/$x/*.env", "$x/a.env"), ("./$HOME", "$HOME")])
def test_an_odd_name_that_exists_is_hidden(box, rule, path):
    (box.workspace / path).parent.mkdir(parents=True, exist_ok=True)
    (box.workspace / path).write_text("key")
    assert box.run("cat", path).expect(0).stdout == "key"
    assert box.run("cat", path, flags=["--deny", rule]).expect_failure().stdout == ""


@pytest.mark.once
def test_a_credential_may_start_with_a_variable(box):
    flags = box.profile('protect.credentials = ["${OUTSIDE}/file", "$UNSET/key"]')
    assert box.sh("echo ran; cat $OUTSIDE/file", flags=flags).expect_failure().stdout == "ran\n"
    box.run("true", flags=box.profile('protect.credentials = ["$OUTSIDE/{a,b}"]')).expect(125)


def test_a_flags_pattern_for_any_depth_covers_the_workspace_and_the_current_directory(box):
    box.prepare("echo top > a.env; echo out > $OUTSIDE/b.env")
    job = f"cat {box.workspace}/a.env $OUTSIDE/b.env; true"
    assert box.run("sh", "-c", job, flags=["--deny", "**/*.env"], cwd=box.workspace / "src").stdout == "out\n"
    assert box.run("sh", "-c", job, flags=["--deny", "./**/*.env"], cwd=box.workspace / "src").stdout == "top\nout\n"
    assert box.run("sh", "-c", job, flags=["--deny", "**/*.env", "-C", box.workspace], cwd=box.outside).expect(
        0).stdout == ""


@pytest.mark.once
@pytest.mark.parametrize("init, then", [
    ("", ""), ("", "git add -N later.env"), ("", "git update-index --index-version 4"),
    ("", "git update-index --split-index"), ("--object-format=sha256", ""),
    ("--object-format=sha256", "git update-index --index-version 4 --split-index")])
def test_a_hidden_file_that_git_tracks_is_named_at_the_start(box, init, then):
    box.prepare(f"rm -rf .git; git init -q {init}; touch src/a.env src/b.env; git add .; touch later.env; {then}")
    told = box.run("true", flags=["--deny", "**/*.env"]).expect(0).stderr
    assert told == "sbx: hidden, but tracked by git and so readable from its objects: src/a.env, src/b.env\n"
    for flags in [], ["--deny", "later.env"], ["--deny", "src", "--deny", ".git"], ["--deny", box.outside]:
        assert box.run("true", flags=flags).expect(0).stderr == ""


@pytest.mark.once
def test_tracked_files_are_found_in_worktrees_and_submodules_and_a_bad_index_stops_nothing(box):
    box.prepare("""
        git worktree add -q ../linked
        git -c protocol.file.allow=always submodule add -q "$PWD" lib
    """)
    assert "objects: README\n" in box.run("true", flags=["--deny", "README"], cwd=box.top / "linked").stderr
    assert "objects: lib/src/main.c\n" in box.run("true", flags=["--deny", "lib/src"]).stderr
    for damage in "truncate -s 40 .git/index", "rm .git/index; mkfifo .git/index":
        box.prepare(damage)
        assert "cannot read" in box.run("true", flags=["--deny", "README"]).expect(0).stderr
        assert box.run("true").expect(0).stderr == ""


@pytest.mark.parametrize("spelling", ["{home}", "{home}/", "{top}/link", "{home}/missing/..", "{top}", "/"])
def test_tmpdir_earns_no_grant_on_the_home_or_above_the_workspace(box, spelling):
    (box.top / "link").symlink_to(box.home)
    job = 'echo $TMPDIR; touch "$TMPDIR/new" new; ! touch ~/new 2> /dev/null; ! touch $OUTSIDE/new 2> /dev/null'
    result = box.sh(job, env={"TMPDIR": spelling.format(home=box.home, top=box.top)}).expect(0)
    assert result.stdout.startswith("/tmp/sbx-")
    assert not (box.home / "new").exists() and not (box.outside / "new").exists()


@pytest.mark.once
def test_a_temporary_folder_in_the_home_is_still_used(box):
    (box.home / "tmp").mkdir()
    box.sh('touch "$TMPDIR/new"', env={"TMPDIR": box.home / "tmp"}).expect(0)
    assert (box.home / "tmp/new").exists()


@pytest.mark.once
def test_a_link_in_place_of_the_cache_earns_no_grant_on_the_home(box):
    box.run("true").expect(0)
    cache, = (box.home / ".cache/sbx").glob("workspace-*")
    box.prepare(f"rm -r {cache}; ln -s ~ {cache}")
    box.sh("touch new; touch ~/new").expect_failure()
    assert (box.workspace / "new").exists() and not (box.home / "new").exists()


@pytest.mark.backend("namespace")
@pytest.mark.alone
def test_more_hidden_files_than_descriptors_keep_the_namespaces(box):
    box.prepare("touch $OUTSIDE/key{1..300}")
    flags = [word for number in range(1, 301) for word in ("--deny", box.outside / f"key{number}")]
    job = 'echo $SBX_SANDBOX; cat $OUTSIDE/file; ! cat $OUTSIDE/key1 && ! cat $OUTSIDE/key99'
    result = box.call("sh", "-c", 'ulimit -n 200; exec "$@"', "-", "sbx", "run", *flags, "-c", job).expect(0)
    assert result.stdout == "namespace\noutside\n"
