"""Folders are listed by the kernel or, above a hidden path, by the supervisor. Every spelling must work in both."""

import pytest

LIST = """
    def names(path, flags=0, **where):
        return sorted(os.listdir(os.open(path, os.O_DIRECTORY | flags, **where)))
"""


@pytest.mark.core
def test_a_folder_above_a_hidden_path_is_listed_under_every_spelling(box):
    box.prepare("ln -s ~ shortcut; ln -s shortcut second; mkdir ~/plain")
    box.py(LIST + """
    home = os.environ["HOME"]
    plain, above = os.open(home + "/plain", os.O_PATH), os.open(home + "/..", os.O_PATH)
    held = os.open(home, os.O_PATH)
    for flags in (0, os.O_NOFOLLOW):
        for path in (home, home + "/", home + "/.", home + "/plain/..", "shortcut/", "second//", "shortcut/."):
            assert ".gitconfig" in names(path, flags), path
        assert ".gitconfig" in names("..", flags, dir_fd=plain)
        assert ".gitconfig" in names("home", flags, dir_fd=above)
        assert "usr" in names("/", flags)
    for path in ("shortcut", "second", "/proc/self/cwd/shortcut", f"/proc/self/fd/{held}", f"/dev/fd/{held}"):
        assert ".gitconfig" in names(path), path
    assert error_of(names, "shortcut", os.O_NOFOLLOW) == "ENOTDIR"
    """).expect(0)


@pytest.mark.core
def test_a_walk_lists_all_but_what_is_hidden(box):
    box.prepare("mkdir -p ~/.config/gh ~/.config/other/deep; touch ~/.config/gh/token ~/.config/other/deep/file")
    found = box.sh("find ~ || true", flags=["--read", box.home]).expect(0).stdout
    assert "other/deep/file" in found and "gh/token" not in found and ".ssh/key" not in found
    assert "gh/token" in box.sh("find ~/.config/gh", flags=["--read", box.home / ".config/gh"]).expect(0).stdout


@pytest.mark.core
def test_the_devices_can_be_listed(box):
    assert "/dev/pts/ptmx" in box.sh("find /dev/null /dev/pts; cd /dev; ls . pts").expect(0).stdout
