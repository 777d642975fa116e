"""pnpm and uv hard-link a project's dependencies to the user's store. A write inside must not reach that store."""

import os

import pytest

FILE = "node_modules/pad/index.js"
REOPEN = f"exec 3<{FILE}; "


@pytest.fixture
def store(box):
    """The store's name for the file."""
    (box.workspace / FILE).parent.mkdir(parents=True)
    os.link(box.outside / "file", box.workspace / FILE)
    return box.outside / "file"


@pytest.mark.core
@pytest.mark.parametrize("text, name, content", [
    (f"echo more >> {FILE}", FILE, "outside\nmore\n"),
    (f"echo new > {FILE}", FILE, "new\n"),
    (f"perl -e 'truncate \"{FILE}\", 3 or die'", FILE, "out"),
    (f"ln -s {FILE} alias; echo new > alias", FILE, "new\n"),
    (f"mv {FILE} moved; echo new > moved", "moved", "new\n"),
    ("mv node_modules moved; echo new > moved/pad/index.js", "moved/pad/index.js", "new\n"),
    ("mv node_modules/pad node_modules/.pad; echo new > node_modules/.pad/index.js", "node_modules/.pad/index.js",
     "new\n"),
])
def test_a_write_lands_in_the_project_alone(box, store, text, name, content):
    store.chmod(0o750)
    assert box.sh(text).expect(0).stderr == ""
    changed = box.workspace / name
    assert (changed.read_text(), changed.stat().st_mode & 0o777) == (content, 0o750)
    assert store.read_text() == "outside\n" and not [*box.workspace.rglob(".sbx-draft-*")]


@pytest.mark.parametrize("text", [f"ln {FILE} alias", REOPEN + "echo new > /dev/fd/3",
                                  REOPEN + f"rm {FILE}; echo new > /dev/fd/3"])
def test_no_other_name_leads_to_the_store(box, store, text):
    box.sh(text.replace(FILE, "README")).expect(0)
    (box.workspace / "alias").unlink(missing_ok=True)
    box.sh(text).expect_failure()
    assert store.read_text() == "outside\n" and not (box.workspace / "alias").exists()


def test_other_hard_links_and_moves_work_as_usual(box):
    box.sh("ln README second; echo more >> second; mkdir -p node_modules/a; touch node_modules/a/f").expect(0)
    box.py("os.rename('node_modules/a', 'a')").expect(0)
    assert (box.workspace / "README").read_text() == "readme\nmore\n" and (box.workspace / "a/f").exists()


@pytest.mark.parametrize("text", ["echo new > vendor/a", "cd vendor; mv a b; echo new > b; echo more >> b"])
def test_such_a_write_can_be_undone(box, text):
    box.prepare("mkdir vendor; ln $OUTSIDE/file vendor/a")
    box.sh(text).expect(0)
    assert (box.outside / "file").read_text() == "outside\n"
    box.sbx("undo").expect(0)
    assert {file.name: file.read_text() for file in (box.workspace / "vendor").iterdir()} == {"a": "outside\n"}
