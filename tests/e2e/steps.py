"""Tools for looking at a box's journal, and at a tree as an undo is to leave it."""

import os
import stat


def tree(path):
    """Types, modes, content and links, of all but .git."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return os.readlink(path)
    needed = 0o500 if stat.S_ISDIR(mode) else 0o400
    is_closed = mode & needed != needed and os.geteuid() != 0
    if is_closed:
        path.chmod(mode | needed)
    try:
        if stat.S_ISDIR(mode):
            return oct(mode), {child.name: tree(child) for child in path.iterdir() if child.name != ".git"}
        return oct(mode), path.read_bytes() if stat.S_ISREG(mode) else None
    finally:
        if is_closed:
            path.chmod(mode)


def history(box):
    return box.sbx("history", "--json").expect().json()["steps"]


def journal(box):
    (folder,) = (box.home / ".local/state/sbx/journal").iterdir()
    return folder


def undo_settings(box, text):
    return box.profile(f'extends = "workspace-write"\n[undo]\n{text}')
