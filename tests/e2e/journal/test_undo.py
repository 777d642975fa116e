"""sbx undo, from outside."""

import json
import os

import pytest
from harness import python, snapshot, wait_for_file
from steps import history, journal, tree, undo_settings


def there_and_back(box, text, flags=()):
    before = tree(box.workspace)
    box.sh(text, flags=flags).expect()
    after = tree(box.workspace)
    assert after != before
    box.sbx("undo").expect()
    assert tree(box.workspace) == before
    box.sbx("undo", history(box)[-1]["step"]).expect()
    assert tree(box.workspace) == after


@pytest.mark.core
def test_every_kind_of_change_is_taken_back(box):
    box.prepare("echo draft > notes; chmod 750 notes; ln -s README link; mkdir empty; mkfifo pipe; echo 1 > .env")
    there_and_back(box, """echo 2 > .env; echo more >> README; mv src code; rm code/main.c link pipe; rmdir empty
                           chmod 600 notes; sed -i s/d/D/ notes; mkdir made; touch made/x $'odd\\t\\n\\\\name'""")


@pytest.mark.parametrize("text", [
    "mv README node_modules/; echo gone > node_modules/README",
    "mv src node_modules/; rm -r node_modules/src",
    "mv src __pycache__; rm __pycache__/main.c; rmdir __pycache__",
    "ln README node_modules/link; echo gone > node_modules/link",
    "ln README second; echo gone > second",
    "exec 3>> README; rm README; echo late >&3",
    "chmod 0 README; rm -f README; chmod 0 src",
    "rm -r src; ln -s $OUTSIDE src",
    "mv src other; mv README src; mv other README",
    "rm -r src; echo new > src; mv src other",
    "mv src other; rm -r other; ln -s README other; mv other third",
])
def test_no_trick_loses_a_file(box, text):
    (box.workspace / "node_modules").mkdir()
    before, outside = tree(box.workspace), snapshot(box.outside)
    box.sh(text).expect()
    box.sbx("undo").expect()
    box.prepare("rm -f node_modules/*")
    assert tree(box.workspace) == before and snapshot(box.outside) == outside


@pytest.mark.parametrize("flags, outcome", [("os.O_RDONLY", "None"), ("os.O_PATH", "ENOENT")])
def test_a_descriptor_does_not_lead_to_the_kept_file(box, flags, outcome):
    result = box.py(f"""
        held = os.open("README", {flags})
        os.unlink("README")
        print(error_of(lambda: open(f"/proc/self/fd/{{held}}", "w").write("gone")))
        """).expect()
    assert result.stdout == outcome + "\n"
    box.sbx("undo").expect()
    assert (box.workspace / "README").read_text() == "readme\n"


def test_a_writer_from_outside_does_not_change_the_kept_file(box):
    with open(box.workspace / "README", "a") as writer:
        box.run("rm", "README").expect()
        writer.write("late\n")
    box.sbx("undo").expect()
    assert (box.workspace / "README").read_text() == "readme\n"


@pytest.mark.once
def test_hard_links(box):
    readme, second = box.workspace / "README", box.workspace / "second"
    os.link(readme, second)
    for text in ("echo changed > second", "rm README second", "echo more >> README; rm README second"):
        box.sh(text).expect()
        box.sbx("undo").expect()
        assert readme.read_text() == "readme\n" and readme.samefile(second)
    box.run("rm", "README").expect()
    second.write_text("changed outside\n")
    box.sbx("undo").expect()
    assert readme.read_text() == "readme\n"


@pytest.mark.once
@pytest.mark.parametrize("later", [["echo more >> second"], ["echo more >> README"], ["chmod 600 second"],
                                   ["echo more >> second; mv second third"], ["echo more >> second", "rm second"]])
def test_a_change_through_a_name_that_an_earlier_step_linked_is_undone(box, later):
    before = tree(box.workspace)
    for text in ["ln README second", *later]:
        box.sh(text).expect()
    assert history(box)[0]["changes"] == {"made": 1, "changed": 0, "deleted": 0}
    assert "changed README" in box.sbx("diff", "--since", "1", "--stat").expect().stdout
    box.sbx("undo", "--since", "1").expect()
    assert tree(box.workspace) == before


@pytest.mark.once
def test_a_name_of_a_linked_file_does_not_get_the_content_of_its_successor(box):
    os.link(box.workspace / "README", box.workspace / "second")
    box.sh("rm second README; ln src/main.c README; echo more >> README").expect()
    box.sbx("undo").expect()
    assert (box.workspace / "README").read_text() == (box.workspace / "second").read_text() == "readme\n"
    assert "more" not in (box.workspace / "src/main.c").read_text()


@pytest.mark.once
def test_a_move_keeps_no_copy_and_is_moved_back(box):
    box.prepare("head -c 3000000 /dev/zero > src/large")
    inode = (box.workspace / "src/large").stat().st_ino
    assert box.run("mv", "src", "code", flags=undo_settings(box, 'max_file = "1KiB"')).expect().stderr == ""
    assert not any((journal(box) / "kept").iterdir())
    box.sbx("undo").expect()
    assert (box.workspace / "src/large").stat().st_ino == inode and not (box.workspace / "code").exists()


@pytest.mark.once
def test_a_file_moves_back_from_over_its_equal_and_after_a_touch(box):
    box.prepare("cp -p README copy")
    before = tree(box.workspace)
    box.sh("mv copy README; mv src/main.c moved").expect()
    box.prepare("touch moved")
    box.sbx("undo").expect()
    assert tree(box.workspace) == before


@pytest.mark.once
@pytest.mark.parametrize("last", ["mv b/1 c; mv b d", "rm -r b", "mv b c; sed -i s/absent// c/*"])
def test_a_moved_file_is_followed_past_a_rewrite_that_changed_nothing(box, last):
    (box.workspace / "a").mkdir()
    for number in range(2500 if last == "rm -r b" else 3):  # more than a step takes digests of, were they new
        (box.workspace / f"a/{number}").write_text(f"{number}\n")
    before = tree(box.workspace)
    for text in ("mv a b", "sed -i s/absent// b/*", last):
        box.sh(text).expect()
    assert len(history(box)) == 2
    assert "-2\n" in box.sbx("diff", "--since", "1", "--", "a/2").expect().stdout
    box.sbx("undo", "--since", "1").expect()
    assert tree(box.workspace) == before


@pytest.mark.once
def test_force_follows_a_moved_file_that_is_too_large_for_a_digest(box):
    box.prepare("seq 1000000 > a")
    before = tree(box.workspace)
    for text in ("mv a b", "sed -i s/absent// b", "mv b c"):
        box.sh(text).expect()
    box.sbx("undo", "--since", "1", "--force").expect()
    assert tree(box.workspace) == before


@pytest.mark.once
@pytest.mark.parametrize("original", ["echo original", "echo same-size", "seq 1000000"])
def test_force_does_not_take_another_file_for_a_moved_one(box, original):
    box.prepare(f"{original} > a")
    box.sh("mv a b").expect()
    box.prepare("mv b kept; echo unrelated > b")
    box.sh("mv b c").expect()
    before = tree(box.workspace)
    assert "a cannot be brought back" in box.sbx("undo", "1", "--force").expect(1).stderr
    assert tree(box.workspace) == before


@pytest.mark.once
@pytest.mark.parametrize("meanwhile", ["rm src/main.c", "echo other > src/main.c", "mv src old; mkdir src"])
def test_steps_that_overlap_are_undone_in_the_order_of_their_changes(box, meanwhile):
    before = tree(box.workspace)
    first = box.start("sbx", "run", "-c", "touch ready; read go; echo late > src/main.c", stdin=-1)
    wait_for_file(box.workspace / "ready")
    wait_for_file(journal(box) / "steps/1")
    box.sh(meanwhile).expect()
    box.finish(first, "\n").expect()
    box.sbx("undo", "--since", "1").expect()
    assert tree(box.workspace) == before


def start_step(box, first, last="true"):
    """Returns the run once it has done `first` and has its number. It does `last` when it is sent a line."""
    number = len(history(box)) + 1
    run = box.start("sbx", "run", "-c", f"{first}; touch ready{number}; read go; {last}", stdin=-1)
    wait_for_file(box.workspace / f"ready{number}")
    wait_for_file(journal(box) / f"steps/{number}")
    return run


@pytest.mark.once
@pytest.mark.parametrize("ends_first", [0, 1])
@pytest.mark.parametrize("first, meanwhile, last", [
    ("mv src e", "rm -r e", "true"),
    ("mv src e", "mv e g", "true"),
    ("mv src e", "echo B > e/main.c; touch e/new", "true"),
    ("mv src e", "touch e/new", "mv e g"),
    ("mv README e", "echo B > e", "true"),
    ("chmod 600 README", "echo B > README", "true"),
    ("echo A > new", "rm new", "true"),
    ("echo A > README", "echo readme > README", "true"),
    ("mv src e; mv e src", "echo B > src/main.c", "echo A > src/main.c"),
])
def test_a_step_is_not_credited_with_what_another_did_meanwhile(box, first, meanwhile, last, ends_first):
    before = tree(box.workspace)
    runs = [start_step(box, first, last), start_step(box, meanwhile)]
    for run in (runs[ends_first], runs[1 - ends_first]):
        box.finish(run, "\n").expect()
    box.sbx("undo", "--since", "1").expect()
    assert tree(box.workspace) == before


@pytest.mark.once
@pytest.mark.parametrize("last", ["rm -r e", "mv e g", "echo A > e/main.c", "mv e src"])
def test_force_undoes_steps_that_took_turns_in_a_moved_folder(box, last):
    before = tree(box.workspace)
    first = start_step(box, "mv src e", last)
    box.sh("echo B > e/main.c; touch e/new").expect()
    box.finish(first, "\n").expect()
    assert "e/main.c has changed" in box.sbx("undo", "--since", "1").expect(1).stderr
    box.sbx("undo", "--since", "1", "--force").expect()
    assert tree(box.workspace) == before


@pytest.mark.once
@pytest.mark.parametrize("meanwhile, last", [("rm -r e", "true"), ("mv e src", "mv src e")])
def test_a_moved_folder_that_a_step_lost_track_of_stops_it(box, meanwhile, last):
    run = start_step(box, "mv src e", last)
    box.prepare(meanwhile)
    box.finish(run, "\n").expect()
    left = tree(box.workspace)
    assert "src has changed" in box.sbx("undo").expect(1).stderr
    assert tree(box.workspace) == left
    assert "src cannot be brought back" in box.sbx("undo", "--force").expect(1).stderr


@pytest.mark.once
def test_a_moved_file_is_not_brought_back_with_what_an_earlier_step_then_wrote(box):
    runs = [start_step(box, "echo A > b", "echo B > b"), start_step(box, "mv README b")]
    for run in runs:
        box.finish(run, "\n").expect()
    assert "README cannot be brought back" in box.sbx("undo", "--since", "1").expect(1).stderr
    assert not (box.workspace / "README").exists() and (box.workspace / "b").read_text() == "B\n"


@pytest.mark.once
def test_a_write_in_a_folder_that_another_step_moved_back_is_not_taken_for_the_original(box):
    runs = [start_step(box, "mv src e", "echo A > src/main.c"), start_step(box, "mv e src")]
    for run in runs:
        box.finish(run, "\n").expect()
    assert "main.c" in box.sbx("undo", "--since", "1").expect(1).stderr
    assert (box.workspace / "src/main.c").read_text() == "A\n"


@pytest.mark.once
def test_a_folder_is_followed_through_three_steps_that_overlap(box):
    before = tree(box.workspace)
    runs = [start_step(box, "mv src e"), start_step(box, "mv e g")]
    box.sh("rm -r g").expect()
    for run in runs:
        box.finish(run, "\n").expect()
    box.sbx("undo", "--since", "1").expect()
    assert tree(box.workspace) == before


@pytest.mark.once
def test_a_moved_file_is_found_in_a_step_that_began_earlier(box):
    earlier = start_step(box, "true", "echo B > e")
    later = start_step(box, "mv README e")
    for run in (earlier, later):
        box.finish(run, "\n").expect()
    assert "e has changed" in box.sbx("undo", "2").expect(1).stderr
    box.sbx("undo", "2", "--force").expect()
    assert (box.workspace / "README").read_text() == "readme\n"


@pytest.mark.once
def test_a_persons_edit_stops_it_and_force_keeps_that_edit(box):
    box.sh("echo agent > README; rm src/main.c").expect()
    times = (box.workspace / "README").stat()
    (box.workspace / "README").write_text("human\n")
    os.utime(box.workspace / "README", ns=(times.st_atime_ns, times.st_mtime_ns))
    edited = tree(box.workspace)
    assert "README has changed since step 1" in box.sbx("undo").expect(1).stderr
    assert box.sbx("undo", "1", "--force", "--dry-run").expect().stdout == "revert  README\nrestore src/main.c\n"
    assert tree(box.workspace) == edited
    box.sbx("undo", "--force").expect()
    assert (box.workspace / "README").read_text() == "readme\n"
    box.sbx("undo", "2").expect()
    assert tree(box.workspace) == edited


@pytest.mark.once
def test_an_edit_between_two_steps_stops_since(box):
    box.sh("echo one > README").expect()
    box.prepare("echo human >> README")
    box.sh("echo two > README").expect()
    assert "README has changed" in box.sbx("undo", "--since", "1").expect(1).stderr
    box.sbx("undo").expect()
    assert (box.workspace / "README").read_text() == "one\nhuman\n"


@pytest.mark.once
@pytest.mark.parametrize("first", ["mv README b", "echo made > b"])
@pytest.mark.parametrize("edit", ["echo human > t; mv t b", "echo human > b"])
def test_an_edit_between_two_steps_stops_since_though_the_second_moved_it_away(box, first, edit):
    box.sh(first).expect()
    box.prepare(edit)
    box.sh("mv b c").expect()
    edited = tree(box.workspace)
    assert "b has changed" in box.sbx("undo", "--since", "1").expect(1).stderr
    assert tree(box.workspace) == edited


@pytest.mark.once
def test_what_took_the_place_of_a_file_that_cannot_move_back_stays(box):
    box.sh("mv README b").expect()
    box.prepare("echo human > t; mv t b")
    box.sh("mv b c").expect()
    assert "README cannot be brought back" in box.sbx("undo", "--since", "1", "--", "README", "c").expect(1).stderr
    assert (box.workspace / "c").read_text() == "human\n"


@pytest.mark.once
def test_a_new_time_is_no_change_and_reverted_content_gets_one(box):
    box.prepare("touch -d 2001-01-01 README src/main.c")
    box.sh("echo agent > README; rm src/main.c").expect()
    box.prepare("cp README copy; mv copy README")
    box.sbx("undo").expect()
    assert (box.workspace / "README").stat().st_mtime > 1e9 > (box.workspace / "src/main.c").stat().st_mtime


@pytest.mark.once
def test_paths_narrow_it_and_what_else_is_in_a_made_folder_stays(box):
    box.sh("rm -r src README; mkdir made; touch made/theirs").expect()
    box.prepare("touch made/mine")
    assert "kept nothing at those paths" in box.sbx("undo", "--", "other").expect(1).stderr
    box.sbx("undo", "--", "../src/main.c", cwd=box.workspace / "made").expect()
    assert (box.workspace / "src/main.c").exists() and not (box.workspace / "README").exists()
    assert "made stays" in box.sbx("undo").expect().stderr
    assert os.listdir(box.workspace / "made") == ["mine"] and (box.workspace / "README").exists()
    assert "nothing to undo" in box.sbx("undo").expect(1).stderr


def test_it_follows_no_planted_link(box):
    box.run("rm", "src/main.c").expect()
    box.sh("rmdir src; ln -s $OUTSIDE src").expect()
    outside = snapshot(box.outside)
    assert "src has changed" in box.sbx("undo", "1").expect(1).stderr
    box.sbx("undo", "1", "--force").expect()
    assert snapshot(box.outside) == outside and not (box.workspace / "src").is_symlink()
    assert (box.workspace / "src/main.c").exists()


def test_granted_paths_count_and_scratch_does_not(box):
    box.sh("f=$(mktemp); echo x > $f; rm $f; touch new; rm new; : >> README; cp README c; mv c README").expect()
    assert history(box) == []
    box.sh("echo x > $OUTSIDE/file; rmdir $OUTSIDE/folder", flags=["--write", box.outside]).expect()
    box.sh("echo y > $OUTSIDE/file", flags=["--write", box.outside / "file"]).expect()
    box.sbx("undo", "--since", "1").expect()
    assert (box.outside / "file").read_text() == "outside\n" and (box.outside / "folder").is_dir()


def test_a_hard_reset_is_undone_after_a_look_at_the_status(box):
    box.prepare("echo second >> README; git commit -qam second; echo uncommitted >> README")
    box.prepare("touch staged; git add staged")
    state = "git rev-parse HEAD; git status --short; git fsck --no-dangling"
    before = box.prepare(state).stdout
    box.sh("git reset -q --hard HEAD~; git clean -qfdx; git checkout -qb dist; git commit -q --allow-empty -m x",
           flags=["--git", "commit"]).expect()
    box.prepare("touch -d 2001-01-01 README; git status")
    box.sh("touch README; git status", flags=["--git", "commit"]).expect()
    box.sbx("undo").expect()
    assert box.prepare(state).stdout == before and box.prepare("git branch").stdout == "* main\n"


def test_the_report_and_the_line_about_many_deleted_files(box):
    box.prepare("touch src/f{1..9}")
    report = box.top / "report.json"
    assert box.run("mv", "src", "code").expect().stderr == ""
    result = box.sh("rm -r code; echo x > new; echo x > README", flags=["--report", report]).expect()
    assert result.stderr == "sbx: deleted 10 files; to bring them back: sbx undo 2\n"
    written = json.loads(report.read_text())
    assert written["step"] == 2 and written["changes"] == {"made": 1, "changed": 1, "deleted": 10}
    box.run("rm", "new", flags=["--report", report, "--no-undo"]).expect()
    assert json.loads(report.read_text())["step"] is None and len(history(box)) == 2


@pytest.mark.once
def test_a_build_folder_is_skipped_only_if_git_ignores_it(box):
    box.prepare("mkdir build src/build dist; touch {build,src/build,dist}/x; printf 'build/\\r\\n' > .gitignore")
    box.sh("rm -r build src/build dist").expect()
    assert "build stays as it is" in box.sbx("undo").expect().stderr
    assert [(box.workspace / name / "x").exists() for name in ("build", "src/build", "dist")] == [False, True, True]


@pytest.mark.once
def test_a_running_step_is_shown_and_not_undone(box):
    running = box.start("sbx", "run", "--", *python("os.unlink('README'); open('ready', 'w'); input()"), stdin=-1)
    wait_for_file(box.workspace / "ready")
    wait_for_file(journal(box) / "steps/1")
    assert [(step["state"], step["changes"]["deleted"]) for step in history(box)] == [("running", 1)]
    assert "-readme" in box.sbx("diff").expect().stdout
    assert "still running" in box.sbx("undo").expect(1).stderr
    box.finish(running, "\n").expect()
    box.sbx("undo").expect()
    assert (box.workspace / "README").exists()


@pytest.mark.once
@pytest.mark.parametrize("words, error", [
    (["undo", "README"], "not the number of a step"), (["undo", "7"], "no step 7"), (["diff", "1", "1"], "only one"),
    (["undo", "1", "--since", "1"], "not both"), (["undo", "--"], "no path"), (["undo", "--", ""], "empty")])
def test_bad_words_change_nothing(box, words, error):
    box.run("rm", "README").expect()
    assert error in box.sbx(*words).expect(125).stderr and not (box.workspace / "README").exists()


@pytest.mark.once
def test_settings_are_checked_and_a_project_cannot_turn_undo_off(box):
    assert "not a folder's name" in box.run("true", flags=undo_settings(box, 'skip = ["a/b"]')).expect(125).stderr
    unsupervised = [*box.profile('extends = "external"\n[undo]\nenabled = true'), "--net"]
    assert "undo" in box.run("true", flags=unsupervised).expect(125).stderr
    (box.workspace / ".sbx").mkdir()
    undo_settings(box, 'enabled = false\nskip = ["src"]')[1].rename(box.workspace / ".sbx/profile.toml")
    there_and_back(box, "rm -r src")
    assert "keep nothing for undo" in box.sbx("trust").expect().stdout
    steps = len(history(box))
    box.run("rm", "README").expect()
    assert len(history(box)) == steps
