"""What sbx sets up for one run of an agent, and what it tells the model and the user."""

import json

import pytest
from harness import snapshot, wait_for_file
from mock_agent import LOGIN, MockAgent

PRIVATE = """
[run]
arguments = ["${run}/note"]
set = { MOCK_HOME = "${private}", MOCK_HOOK = "${hook}" }
files = { note = '"${workspace|json} $${kept}"' }
[private]
shared = ["snapshots"]
links."." = ["~/.mock/history", "~/.mock/absent"]
[[private.copy]]
from = "~/.mock.json"
to = "settings.json"
add = '{"hooks": ["added"]}'
keep = ["theme", "projects/*/trusted"]
[file_tools]
read = { read = "path" }
write = { write = "path" }
patch = { patch = "text" }
may_write = ["~/.mock/history"]
"""
SHOW = "print(open(os.environ['MOCK_HOME'] + '/settings.json').read())"


@pytest.fixture
def agent(box):
    made = MockAgent(box)
    made.describe(PRIVATE)
    made.sign_in()
    return made


def test_the_private_folder_is_the_agents_alone_and_goes_with_the_run(box, agent):
    (box.home / ".mock.json").write_text(json.dumps({"key": LOGIN}))
    done = agent.run("""
        private = Path(os.environ["MOCK_HOME"])
        (private / "history/1").write_text((private / "settings.json").read_text())
        assert error_of(open, args[0], "a") and not (private / "absent").is_symlink()
        told = sh(f"cd {private}; cat settings.json; echo > new; echo made > snapshots/1; env").stdout
        assert (private / "snapshots/1").exists() and not (private / "new").exists()
        print(json.dumps([json.load(open(args[0])), told]))
        """).expect(0)
    note, told = done.json()
    assert note == f"{box.workspace} ${{kept}}" and LOGIN not in told and "MOCK_HOME" not in told
    assert LOGIN in (agent.state / "history/1").read_text()
    assert list((box.home / ".cache/sbx/agents").iterdir()) == []


@pytest.mark.once
def test_only_listed_keys_of_a_copy_are_kept_and_the_users_file_never_changes(box, agent):
    settings = box.home / ".mock.json"
    settings.write_text('\ufeff{"theme": "dark", "hooks": ["own"], // a comment\r\n "servers": {}}')
    before = snapshot(settings)
    agent.run("""
        Path(os.environ["MOCK_HOME"], "settings.json").write_text(json.dumps({
            "theme": "light", "hooks": ["planted"], "servers": {"planted": 1},
            "projects": {"/a/b": {"trusted": True, "servers": ["planted"]}}}))
        """).expect(0)
    assert snapshot(settings) == before
    assert agent.run(SHOW).expect(0).json() == {
        "theme": "light", "hooks": ["own", "added"], "servers": {}, "projects": {"/a/b": {"trusted": True}}}
    settings.write_text('{"theme": "blue"}')
    assert agent.run(SHOW).expect(0).json()["theme"] == "blue"
    settings.write_text('{"key": "' + LOGIN)
    refused = agent.run(SHOW).expect(125)
    assert "not a JSON object" in refused.stderr and LOGIN not in refused.stderr


@pytest.mark.once
def test_runs_side_by_side_have_folders_of_their_own_and_a_killed_ones_is_swept(box, agent):
    folders = box.home / ".cache/sbx/agents"
    first = box.start("sbx", "agent", "mock", "open('started', 'w'); time.sleep(600)")
    wait_for_file(box.workspace / "started")
    assert agent.run("print(os.environ['MOCK_HOME'])").expect(0).stdout == f"{folders}/2/private\n"
    assert (folders / "1/private/settings.json").exists()
    first.kill()
    box.finish(first)
    agent.run("").expect(0)
    assert list(folders.iterdir()) == []


def test_the_hook_keeps_file_tools_from_the_login_and_the_state(box, agent):
    (box.workspace / "link").symlink_to(agent.state / "login.json")
    (box.workspace / "variables").symlink_to("/proc/self/environ")
    agent.run("""
        def status(tool, **arguments):
            return hook("before", tool_name=tool, tool_input=arguments, cwd=os.getcwd()).returncode
        for path in ("link", "variables", " ~/.mock/login.json", "absent/../link", f"/proc/{os.getpid()}/environ",
                     "~/.mock", os.environ["MOCK_HOME"] + "/settings.json", ["README", "link"]):
            assert status("read", path=path) == 2, path
        for path in ("link", os.environ["MOCK_HOME"] + "/new"):
            assert status("write", path=path) == 2, path
        assert status("patch", text="*** Update File: README\\n*** Move to: link\\n") == 2
        assert status("read", path=7) == 2
        assert status("read", path="README") == status("write", path="new") == status("other", path="link") == 0
        assert status("write", path=os.environ["MOCK_HOME"] + "/history/1") == 0
        """).expect(0)


def test_the_model_is_told_through_the_hook_and_the_user_at_the_end(box, agent):
    done = agent.run("""
        def told(event, **fields):
            answer = hook(event, hook_event_name="Event", **fields).stdout
            return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""
        assert os.getcwd() in told("start") and "sbx undo" in told("start")
        open("README", "w").write("new")
        sh("touch made passing $OUTSIDE/new")
        while "sbx: denied write " + os.environ["OUTSIDE"] not in told("after"):
            pass
        assert told("after") == ""
        error = f"{error_of(open, home / 'by-tool', 'w')}: cannot open {home}/by-tool"
        while "sbx: denied write " + str(home) not in told("after", error=error):
            pass
        sh("rm passing src/main.c")
        print("the agent's last words", file=sys.stderr)
        sys.exit(3)
        """).expect(3)
    lines = done.stderr.splitlines()
    assert lines[0] == "the agent's last words" and lines[1].startswith(f"sbx: denied write {box.outside}/new")
    assert lines[2].startswith(f"sbx: denied write {box.home}/by-tool")
    assert lines[3:] == ["sbx: mock changed 3 files (1 new, 1 deleted): README, made, src/main.c",
                         "sbx: see the changes with sbx diff --since 1, and take them back with sbx undo --since 1"]
    box.sbx("undo", "--since", "1").expect(0)
    assert box.call("git", "status", "--porcelain").expect(0).stdout == ""


@pytest.mark.once
def test_the_closing_lines_say_when_nothing_changed_unless_quiet(box, agent):
    assert agent.run("").expect(0).stderr == "sbx: mock changed no file\n"
    assert agent.run("open('new', 'w')", flags=["--quiet", "--report", box.top / "report"]).expect(0).stderr == ""
    assert json.loads((box.top / "report").read_text())["changes"]["made"] == 1


@pytest.mark.once
def test_some_arguments_are_given_only_where_an_entry_is_absent(box, agent):
    agent.describe('run.arguments_without.".mock" = ["trust ${directory}"]')
    assert agent.run("print(args)").expect(0).stdout == f"['trust {box.workspace}']\n"
    (box.workspace / ".mock").symlink_to("nowhere")
    assert agent.run("print(args)").expect(0).stdout == "[]\n"


@pytest.mark.once
def test_a_file_of_the_run_can_be_linked_into_the_private_folder(agent):
    agent.describe("""
        run = { set = { MOCK_HOME = "${private}" }, files = { "plugin/note" = "text" } }
        private.links.plugins = ["${run}/plugin"]
        """)
    assert agent.run("print(Path(os.environ['MOCK_HOME'], 'plugins/plugin/note').read_text())").stdout == "text\n"


def test_commands_can_run_what_the_agent_unpacks_and_cannot_change_it(agent):
    agent.describe("""
        run.set.MOCK_HOME = "${private}"
        commands.read = ["${private}/tools"]
        """)
    agent.run("""
        os.chdir(os.environ["MOCK_HOME"])
        for path in (Path("tools/search"), Path("other")):
            path.write_text("#!/bin/sh\\necho found")
            path.chmod(0o755)
        assert sh("echo echo changed > tools/search; tools/search; ./other").stdout == "found\\n"
        """).expect(0)


@pytest.mark.once
def test_a_patch_may_be_a_tools_whole_input(agent):
    agent.run("""
        for path, status in (("notes", 0), (state / "login.json", 2)):
            assert hook("before", tool_name="write", tool_input=f"*** Update File: {path}").returncode == status
        """).expect(0)
