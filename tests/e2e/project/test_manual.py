"""The README's and the tutorial's commands do what those pages show, and the manual's links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
END = "\x1e"


def commands_of(page):
    """Each command with the output that the page shows for it. In a `sh` block that is None, and it must succeed."""
    for language, text in BLOCK.findall((ROOT / page).read_text()):
        if language == "sh":
            yield from ((line, None) for line in text.splitlines())
        elif language == "console":
            for part in re.split(r"(?m)^\$ ", text)[1:]:
                yield tuple(part.split("\n", 1))


def follow(box, page, last="true"):
    """Runs a page's commands in one shell, as the user /home/me. `…` stands for any text. Returns `last`'s output."""
    commands = []
    for command, shown in commands_of(page):
        if command.startswith("./dev "):  # they build and install, which `./dev clean-root` tries
            assert (ROOT / "scripts" / command.split()[1]).is_file(), command
        else:
            commands.append((command, shown))
    script = "exec 2>&1\n" + "".join(f"{command}\necho {END}$?{END}\n" for command, _ in commands) + last
    (box.top / "script").write_text(script)
    *results, rest = box.call("bash", box.top / "script", cwd=box.home).stdout.split(END)
    assert len(results) == 2 * len(commands), results
    for (command, shown), output, status in zip(commands, results[::2], results[1::2]):
        output = output.removeprefix("\n").replace(str(box.home), "/home/me")
        if shown is None:
            assert status == "0", f"{command}\n{output}"
        else:
            pattern = re.escape(shown).replace(re.escape("…\n"), "(?:.*\n)?").replace("…", "[^\n]*")
            assert re.fullmatch(pattern, output, re.S), f"{command}\n{output}"
    return rest


@pytest.fixture
def agent(box):
    """A program in the place of Claude Code. It succeeds only if it is confined."""
    program = box.home / "bin/claude"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nsbx status\n')
    program.chmod(0o755)
    box.env["PATH"] = f"{program.parent}:{box.env['PATH']}"


@pytest.mark.usefixtures("agent")
def test_the_tutorial_works_for_a_new_user(box):
    (box.home / ".gitconfig").unlink()
    # In the place of ssh: it needs the user's key, and then runs the server's side here.
    ssh = box.top / "ssh"
    ssh.write_text(f'#!/bin/sh -e\ngrep -q private ~/.ssh/key\ncd {box.outside}\nfor last; do :; done\nsh -c "$last"\n')
    ssh.chmod(0o755)
    box.prepare(f"git config --global core.sshCommand {ssh}; git init -q --bare $OUTSIDE/me/sbx-demo.git")
    follow(box, "docs/tutorial.md")
    pushed = box.prepare("git -C $OUTSIDE/me/sbx-demo.git for-each-ref --format='%(refname:short) %(subject)'")
    assert pushed.stdout == "agent/greeting Greet the world\n"


@pytest.mark.usefixtures("agent")
def test_the_readme_works(box):
    box.prepare("git init -q ~/code/app; mkdir ~/code/app/src; touch ~/code/app/src/{1..24}.c")
    follow(box, "README.md", last="touch inside ~/outside")
    assert len([*box.home.glob("code/app/src/*")]) == 24
    assert (box.home / "code/app/inside").exists() and not (box.home / "outside").exists()


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text()))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and the anchor of each link that stays in the project."""
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(page, *link) for page in PAGES for link in links_of(page)]
    assert any(anchor for _, _, anchor in links)
    assert [f"{page.name}: {target.name}#{anchor}" for page, target, anchor in links
            if not target.exists() or (anchor and anchor not in anchors_of(target))] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert {*ROOT.glob("docs/*.md")} - {target for target, _ in links_of(index)} == {index}
