"""The home is closed, but for the work tree, toolchains and settings, and a refused read explains itself."""

import json
import shlex
import subprocess

import pytest

SECRET = "s3cret-0123456789"


def hide(box, *paths):
    for path in paths:
        (box.home / path).parent.mkdir(parents=True, exist_ok=True)
        (box.home / path).write_text(SECRET)


def assert_closed(box, path, **keywords):
    """The command runs and cannot read it, and can once it is named."""
    done = box.sh(f"echo ran; cat {path}", **keywords).expect_failure()
    assert done.stdout == "ran\n" and "Permission denied" in done.stderr
    assert box.run("cat", path, **{**keywords, "flags": ["--read", path]}).expect(0).stdout == SECRET


def program(box, path, text="true"):
    box.prepare(f"mkdir -p $(dirname {path}); printf '#!/bin/sh\\n{text}\\n' > {path}; chmod +x {path}")


def on_path(box, *folders):
    return {"PATH": ":".join([*(str(box.home / folder) for folder in folders), box.env["PATH"]])}


@pytest.mark.core
@pytest.mark.parametrize("profile", ["read-only", "workspace-write", "dev"])
def test_only_the_names_in_the_home_can_be_read(box, profile):
    hide(box, "code/other/.env")
    assert_closed(box, box.home / "code/other/.env", flags=["-p", profile])
    assert box.sh("ls ~; ls ~/code", flags=["-p", profile]).expect_failure().stdout == "code\n"


def test_a_file_that_appears_during_the_run_is_closed_too(box):
    process = box.start("sbx", "run", "-c", "echo; read _; cat ~/later", stdin=subprocess.PIPE)
    process.stdout.readline()
    hide(box, "later")
    assert box.finish(process, "\n").expect_failure().stdout == ""


def test_the_runtime_folder_is_closed_but_an_allowed_socket_in_it_is_reached(box):
    (box.outside / "token").write_text(SECRET)
    env = {"XDG_RUNTIME_DIR": box.outside}
    assert_closed(box, box.outside / "token", env=env)
    box.sbx("why", "--allow-socket", box.outside / "s", "connect", box.outside / "s", env=env).expect(0)


def test_opening_the_home_leaves_credentials_hidden(box):
    hide(box, "notes", ".bash_history")
    assert box.sh("cat ~/notes; cat ~/.bash_history ~/.ssh/key", flags=["--read", box.home]).expect(1).stdout == SECRET


@pytest.mark.parametrize("profile", ["read-only", "workspace-write"])
def test_the_work_tree_around_the_workspace_is_open(box, profile):
    hide(box, "code/other/.env")
    box.prepare("git clone -q . ~/code/app; cd ~/code/app; git worktree add -q ../linked; "
                "git -c protocol.file.allow=always submodule add -q $OLDPWD sub; "
                "git clone -q --separate-git-dir ~/store . ../separate")
    for folder, flags in [("app/src", ["-C", "."]), ("linked/src", []), ("app/sub/src", []), ("separate/src", [])]:
        where = dict(cwd=box.home / "code" / folder, flags=["-p", profile, *flags])
        box.sh("cat ../README; git log -1; ls ~/code", **where).expect(0)
        assert_closed(box, box.home / "code/other/.env", **where)


def test_a_pointer_opens_no_other_projects_history(box):
    box.prepare("git clone -q . ~/other; mkdir ~/unpacked; echo gitdir: ../other/.git > ~/unpacked/.git")
    box.sh("cat .git; git log", cwd=box.home / "unpacked").expect(128)
    box.sh("git log", cwd=box.home / "unpacked", flags=["--read", box.home / "other"]).expect(0)


def test_starting_in_a_folder_opens_it_only_if_it_is_for_work(box):
    hide(box, "history", ".config/tool/login", "notes/today")
    assert_closed(box, box.home / "history", cwd=box.home)
    assert_closed(box, box.home / ".config/tool/login", cwd=box.home / ".config/tool")
    box.run("cat", "today", cwd=box.home / "notes").expect(0)


def test_a_home_inside_the_workspace_is_the_projects(box):
    box.prepare("mkdir home")
    box.sh("echo x > ~/file; cat ~/file", env={"HOME": box.workspace / "home"}).expect(0)


def test_an_installation_on_the_path_is_open(box):
    program(box, "~/.sdk/1/bin/tool", "cat ~/.sdk/1/lib/a ~/.sdk/1/data/b")
    hide(box, ".sdk/1/lib/a", ".sdk/1/data/b", ".sdk/login")
    env = on_path(box, ".sdk/1/bin")
    assert box.run("tool", env=env).expect(0).stdout == 2 * SECRET
    assert_closed(box, box.home / ".sdk/login", env=env)
    assert_closed(box, box.home / ".sdk/1/lib/a")
    assert box.sh("tool || echo refused", env=env, flags=["--deny", box.home / ".sdk"]).stdout == "refused\n"


@pytest.mark.parametrize("folder, beside, secret", [
    ("bin", "lib/x", "notes"), (".local/bin", ".local/lib/x", ".local/share/tool/login"),
    (".cloud/bin", ".cloud/cache", ".cloud/login"), ("app/bin", "app/lib/x", "app/.env")])
def test_a_folder_on_the_path_opens_nothing_else_that_lies_beside_it(box, folder, beside, secret):
    program(box, f"~/{folder}/tool")
    hide(box, beside, secret)
    box.run("tool", env=on_path(box, folder)).expect(0)
    assert_closed(box, box.home / secret, env=on_path(box, folder, "", ".local", ".local/share"))


def test_the_programs_that_links_on_the_path_lead_to_run(box):
    program(box, "~/apps/venv/bin/one", "cat ~/apps/venv/lib/x")
    program(box, "~/scripts/two")
    hide(box, "apps/venv/lib/x", "scripts/notes")
    box.prepare("mkdir ~/bin; ln -s ~/apps/venv/bin/one ~/scripts/two ~/scripts/notes ~/scripts ~/bin")
    box.sh("one; two", env=on_path(box, "bin")).expect(0)
    assert_closed(box, box.home / "scripts/notes", env=on_path(box, "bin"))


@pytest.mark.parametrize("project", ["workspace", "home/other", "home/.agent/worktree"])
def test_a_link_that_a_sandbox_could_have_made_opens_nothing(box, project):
    program(box, "~/private/bin/tool")
    hide(box, "private/lib/x")
    top = box.top / project
    box.prepare(f"git init -q {top}; cd {top}; mkdir tools; ln -s ~/private/bin/tool tools; ln -s ~/private venv")
    env = {"PATH": f"{top}/tools:{top}/venv/bin:{box.env['PATH']}", "VIRTUAL_ENV": top / "venv"}
    assert_closed(box, box.home / "private/lib/x", env=env)


def test_settings_follow_no_link_out_of_a_repository(box):
    hide(box, "other/.env")
    box.prepare("git init -q ~/dotfiles; ln -s ~/other/.env ~/dotfiles/ignore; ln -s dotfiles/ignore ~/.ignore; "
                "git config --global core.excludesFile '~/.ignore'")
    assert_closed(box, box.home / "other/.env")
    box.run("git", "status").expect(0)


def test_a_program_that_cannot_be_read_explains_itself(box):
    program(box, "~/apps/tool")
    box.prepare("git init -q ~/dotfiles; ln -s ~/apps/tool ~/dotfiles")
    done = box.run("tool", env=on_path(box, "dotfiles")).expect(126)
    assert f"allow with --read {box.home}/apps/tool" in done.stderr


def test_each_installed_version_loses_its_secrets(box):
    box.prepare(f"mkdir -p ~/.nvm/versions/node/v1/etc; cd ~/.nvm/versions/node/v1/etc; "
                f"printf 'fund=false\\n_authToken={SECRET}\\n' > npmrc")
    assert box.sh("cat ~/.nvm/versions/node/v1/etc/npmrc").expect(0).stdout == "fund=false\n"


def test_a_home_is_closed_whatever_it_is_called(box):
    box.prepare(f"mkdir ../robin; printf {SECRET} > ../robin/notes")
    assert_closed(box, box.top / "robin/notes", env={"HOME": box.top / "robin"})


def test_a_variable_that_names_the_home_does_not_open_it(box):
    hide(box, "notes", "jdk/release")
    assert_closed(box, box.home / "notes", env={"JAVA_HOME": box.home})
    box.run("cat", box.home / "jdk/release", env={"JAVA_HOME": box.home / "jdk"}).expect(0)


READERS = {
    "a message in pieces": "cat ~/'my notes'/a",
    "a relative path": "cd ~; cat my\\ notes/a",
    "an argument alone": "cat $(echo ~/link) 2> /dev/null || cat ~/link 2> /dev/null",
    "a traceback": """python3 -c 'import os; open(os.path.expanduser("~/my no" + "tes/a"))'""",
    "a message with no reason":
        """f=$(echo ~/my*)/a; test -r "$f" && (< "$f") 2> /dev/null || { echo "no '$f'" >&2; false; }""",
}


@pytest.mark.parametrize("reader", READERS)
def test_a_refused_read_explains_itself(box, reader):
    hide(box, "my notes/a")
    box.prepare("ln -s 'my notes/a' ~/link")
    lines = [line for line in box.sh(READERS[reader]).expect_failure().stderr.splitlines() if line.startswith("sbx:")]
    assert len(lines) == 1 and lines[0].startswith(f"sbx: denied read '{box.home}/my notes/a'")
    box.sh(READERS[reader], flags=shlex.split(lines[0].partition("allow with ")[2])).expect(0)


def test_a_mere_mention_is_no_denial(box):
    hide(box, "notes")
    report = box.top / "report.json"
    assert "sbx:" not in box.sh("echo see ~/notes >&2", flags=["--report", report]).expect(0).stderr
    assert json.loads(report.read_text())["denials"] == []
    assert "sbx:" not in box.sh("cat ~/absent").expect_failure().stderr


def test_a_hooked_shell_explains_it_at_once(box):
    hide(box, "notes")
    done = box.call("bash", "-c", 'eval "$(sbx-shell init)"; cat ~/notes; true').expect(0)
    assert f"sbx: denied read {box.home}/notes" in done.stderr and SECRET not in done.stdout


def test_tracing_finds_the_reads_that_nothing_names(box):
    hide(box, "a", "b", "folder/c")
    box.prepare("ln -s ~/b link")
    report = box.top / "report.json"
    code = """
        home = os.open(os.environ["HOME"], os.O_PATH)
        print(error_of(os.open, "a", os.O_NOFOLLOW, dir_fd=home), error_of(open, "link"),
              error_of(os.listdir, os.environ["HOME"] + "/folder"), error_of(open, "README"))
    """
    assert box.py(code, flags=["--trace", "--report", report]).expect(0).stdout == "EACCES EACCES EACCES None\n"
    targets = {denial["target"] for denial in json.loads(report.read_text())["denials"]}
    assert targets == {str(box.home / name) for name in ("a", "b", "folder")}


def test_settings_with_a_secret_are_served_without_it_at_their_own_path(box):
    box.prepare(f"mkdir ~/.m2 ~/dotfiles; ln -s ../dotfiles/maven ~/.m2/settings.xml; "
                f"echo '<settings><id>mirror</id><password>{SECRET}</password></settings>' > ~/dotfiles/maven")
    served = box.sh("cat ~/.m2/settings.xml ~/dotfiles/maven").expect(0).stdout
    assert served.count("<id>mirror</id>") == 2 and SECRET not in served
    box.sh("echo x >> ~/.m2/settings.xml").expect_failure()


@pytest.mark.once
def test_an_imported_profile_keeps_its_reach(box):
    hide(box, "notes")
    (box.top / "srt.json").write_text('{"filesystem": {"allowWrite": ["."]}}')
    (box.top / "codex.toml").write_text('sandbox_mode = "workspace-write"')
    for kind, file in [("srt", "srt.json"), ("codex", "codex.toml")]:
        flags = box.profile(box.sbx("import", kind, box.top / file).expect(0).stdout)
        assert box.sh("cat ~/notes; cat ~/.ssh/key", flags=flags).expect(1).stdout == SECRET
