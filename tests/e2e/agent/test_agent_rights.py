"""What an agent's own process gets on top, and what bounds that."""

import pytest
from mock_agent import LOGIN, MockAgent


@pytest.fixture
def agent(box):
    return MockAgent(box)


def test_a_login_is_refreshed_by_rename_and_no_command_sees_it(box, agent):
    agent.sign_in()
    done = agent.run("""
        (state / "refresh.lock").mkdir()
        (state / "login.json.tmp.7").write_text((state / "login.json").read_text() + "-new")
        (state / "login.json.tmp.7").rename(state / "login.json")
        (state / "refresh.lock").rmdir()
        assert (state / "login.json").read_text().endswith("-new") and os.environ["MOCK_KEY"]
        print(sh("cat ~/.mock/login.json; env; echo x > ~/.mock/login.json; touch ran ~/.mock/history/x").stdout)
        """, env={"MOCK_KEY": LOGIN}).expect(0)
    assert (agent.state / "login.json").read_text() == LOGIN + "-new" and LOGIN not in done.stdout
    assert (box.workspace / "ran").exists() and not (agent.state / "history/x").exists()
    assert box.call("grep", "-r", LOGIN, box.home / ".local", box.home / ".cache").returncode == 1


def test_only_the_listed_state_can_change(agent):
    agent.sign_in()
    agent.run("""
        (state / "history/1").write_text("x")
        (state / "login.json.tmp").write_text("x")
        for change in ((open, state / "hooks.json", "a"), (open, state / "new.json", "w"), (os.mkdir, state / "more"),
                       (os.remove, state / "hooks.json"), (os.rename, state / "login.json.tmp", state / "hooks.json"),
                       (os.rename, state, home / ".moved"), (open, home / ".ssh/key")):
            assert error_of(*change) in ("EACCES", "ENOENT"), change
        """).expect(0)
    assert {path.name for path in agent.state.iterdir()} == {"history", "hooks.json", "login.json", "login.json.tmp"}
    assert (agent.state / "hooks.json").read_text() == "{}" and (agent.state / "history/1").exists()


def test_a_first_start_needs_no_state_folder(agent):
    agent.run("""
        (state / "login.json").write_text("first")
        (state / "history/1").write_text((state / "login.json").read_text())
        """).expect(0)
    assert (agent.state / "history/1").read_text() == "first"


def test_a_login_is_hidden_from_commands_even_where_they_read_the_rest(box, agent):
    box.env["MOCK_HOME"] = agent.state = box.outside / "a * state"
    agent.sign_in()
    agent.describe(start='read = ["${state}"]\nlogin = ["${state}/login.json*"]\n'
                         '[places]\nstate = ["$MOCK_HOME", "~/.mock"]')
    done = agent.run("""
        print(len(open(os.environ["MOCK_HOME"] + "/login.json").read()), sh('cat "$MOCK_HOME"/*.json').stdout)
        """).expect(0)
    assert done.stdout.split() == [str(len(LOGIN)), "{}"]


def test_only_the_agent_reaches_its_provider(box, agent, internet):
    server = internet.serve(port=80)
    agent.describe('domains = ["$MOCK_URL"]')
    agent.run("""
        import urllib.request
        urllib.request.urlopen("http://www.api.test/agent")
        assert sh("curl -sf www.api.test/command").returncode not in (0, 127)
        """, flags=["-p", "workspace-write"], env={"MOCK_URL": "http://www.api.test/v1"}).expect(0)
    assert [request.path for request in server.requests] == ["/agent"]


@pytest.mark.once
def test_a_grant_opens_a_credential_only_by_name(box, agent):
    code = "print(error_of(open, home / '.ssh/key'))"
    assert agent.run(code, flags=box.profile('[agent]\nread = ["~"]')).expect(0).stdout != "None\n"
    assert agent.run(code, flags=box.profile('[agent]\nread = ["~/.ssh"]')).expect(0).stdout == "None\n"


@pytest.mark.once
def test_a_link_that_a_sandbox_could_have_made_opens_nothing(box, agent):
    (box.home / "private").mkdir()
    (box.home / "private/file").write_text("x")
    (box.workspace / "link").symlink_to(box.home / "private")
    code = "print(error_of(open, home / 'private/file'))"
    assert agent.run(code, flags=box.profile('extends = "dev"\nagent.read = ["link"]')).expect(0).stdout != "None\n"
    refused = agent.run(code, flags=box.profile('extends = "dev"\nagent.write = ["link/"]')).expect(125)
    assert "lies in a writable tree" in refused.stderr


@pytest.mark.once
@pytest.mark.parametrize("limit, within, cause", [
    ('writable = [":workspace"]', 'writable = [":workspace", "~/.mock"]', "writing"),
    ('deny = ["~/.mock"]', 'deny = ["~/.other"]', "access to"),
    ('domains = ["b.test"]', 'domains = ["a.test"]', "the domain a.test"),
    ('env = []', 'env = ["MOCK_*"]', "passing the variable MOCK_KEY")])
def test_a_ceiling_bounds_an_agent(box, agent, limit, within, cause):
    agent.describe('domains = ["a.test"]')
    flags = ["--requirements", box.top / "ceiling.toml"]
    flags[1].write_text(limit)
    assert f"does not allow {cause}" in agent.run("", flags=flags).expect(125).stderr
    assert not agent.state.exists()
    flags[1].write_text(within)
    agent.run("(state / 'login.json').write_text('x')", flags=flags).expect(0)


@pytest.mark.once
def test_a_projects_grants_to_an_agent_need_trust(box, agent):
    (box.workspace / ".sbx").mkdir()
    (box.workspace / ".sbx/profile.toml").write_text('extends = "dev"\n[agent]\nenv = ["OTHER_TOKEN"]\n')
    box.env["OTHER_TOKEN"] = LOGIN
    code = "print(os.environ.get('OTHER_TOKEN'))"
    assert agent.run(code).expect(0).stdout == "None\n"
    assert "pass an agent the variable OTHER_TOKEN" in box.sbx("trust").expect(0).stdout
    assert agent.run(code).expect(0).stdout == LOGIN + "\n"
    assert LOGIN not in box.run("env").expect(0).stdout


def test_explain_shows_the_agents_rights_and_makes_no_state(box, agent):
    report = box.sbx("explain", "--agent", "mock", "--json").expect(0).json()
    shown = report["agent"]
    assert (shown["name"], shown["env"], report["backend"]) == ("mock", ["MOCK_KEY"], box.backend)
    written = {rule["path"] for rule in shown["rules"] if rule["access"] == "write"}
    assert f"{agent.state}/login.json*" in written and str(agent.state) not in written
    assert "~/.mock/history" in box.sbx("explain", "--agent", "mock").expect(0).stdout
    assert not agent.state.exists()


@pytest.mark.once
@pytest.mark.parametrize("words, cause", [
    (["touch", "ran"], "no agent named touch"), (["absent"], "agents/absent.toml"), (["claude"], "not installed"),
    (["-p", "danger-full-access", "mock"], "cannot be kept from"), (["--no-supervisor", "mock"], "cannot be kept from"),
    (["--ask", "on-failure", "mock"], "never run twice")])
def test_what_cannot_be_run_as_an_agent_is_refused(box, agent, words, cause):
    box.env["PATH"] = f"{box.home}/bin:{box.prefix}/bin"
    (box.home / "bin/touch").symlink_to("/usr/bin/touch")
    assert cause in box.sbx("agent", *words, "open('ran', 'w')").expect(125).stderr
    assert not (box.workspace / "ran").exists()


@pytest.mark.once
@pytest.mark.parametrize("text, cause", [
    ("raed = []", "did you mean 'read'"), ('read = ["relative"]', "must start with"),
    ('write = ["~/.mock*"]', "a wildcard needs a folder"), ('run.arguments = ["${brefing}"]', "'briefing'"),
    ('run.files."../x" = ""', "relative path"), ('places.state = ["$UNSET"]', "last choice"),
    ('domains = ["https://a.test"]', "mock.toml")])
def test_a_bad_agent_file_is_refused(box, agent, text, cause):
    agent.describe(start=text)
    assert cause in agent.run("open('ran', 'w')").expect(125).stderr
    assert not (box.workspace / "ran").exists()


@pytest.mark.once
def test_run_with_an_agents_name_as_its_profile_starts_that_agent(box, agent):
    (box.home / "bin/claude").symlink_to("mock")
    code = "print(os.environ['ANTHROPIC_API_KEY'], repr(sh('echo -n $ANTHROPIC_API_KEY').stdout))"
    key = {"ANTHROPIC_API_KEY": LOGIN}
    for flags in ["-p", "claude"], box.profile('extends = "claude"\n[env.set]\nCOLOUR = "green"'):
        assert box.run("claude", code, flags=flags, env=key).expect(0).stdout == f"{LOGIN} ''\n"
        assert LOGIN not in box.run("env", flags=flags, env=key).expect(0).stdout
    assert box.run("claude", "print(os.environ['COLOUR'])", flags=flags).expect(0).stdout == "green\n"


def test_a_login_behind_a_link_cannot_be_lost_by_a_rename(agent):
    agent.sign_in()
    agent.describe(start="""
        read = ["~/.mock"]
        write = ["~/.mock/notes"]
        login = ["~/.mock/login.json"]
        run.set.MOCK_HOME = "${private}"
        private.links."." = ["~/.mock/login.json", "~/.mock/notes"]
        """)
    agent.run("""
        os.chdir(os.environ["MOCK_HOME"])
        Path("draft").write_text("lost")
        assert error_of(os.rename, "draft", "login.json") and not error_of(os.rename, "draft", "notes")
        Path("login.json").write_text("refreshed")
        """).expect(0)
    assert (agent.state / "login.json").read_text() == "refreshed"


def test_a_folder_to_read_is_made_if_it_ends_in_a_slash(agent):
    agent.describe(start='read = ["~/.mock/plugins/", "~/.mock/absent"]')
    agent.run("""
        assert os.listdir(state / "plugins") == [] and error_of(open, state / "plugins/new", "w")
        """).expect(0)
    assert [path.name for path in agent.state.iterdir()] == ["plugins"]


def test_a_command_is_narrowed_with_the_variables_that_the_agents_launcher_gives_it(box, agent):
    agent.sign_in()
    agent.describe('launcher_options = ["--launch"]')
    done = agent.run("""
        launcher = f'''
        print("the launcher:", error_of(open, "{state}/login.json"), flush=True)
        os.execve("/bin/sh", ["sh", "-c", "echo $GIVEN:$MOCK_KEY; cat {state}/login.json"],
                  {{"GIVEN": "given", "MOCK_KEY": "{os.environ["MOCK_KEY"]}"}})'''
        subprocess.run([home / "bin/mock", "--launch", launcher], env={})
        subprocess.run([home / "bin/mock", "--other", launcher], env={})
        """, env={"MOCK_KEY": LOGIN}).expect(0)
    as_launcher, command, as_command, _ = done.stdout.splitlines()
    assert (as_launcher, command) == ("the launcher: None", "given:") and as_command != as_launcher


@pytest.mark.once
def test_nothing_that_a_command_leaves_on_the_path_runs_as_the_agent(box, agent):
    agent.sign_in()
    program = box.home / "bin/mock"
    program.write_text("#!/usr/bin/env python3\n" + program.read_text().split("\n", 1)[1])
    box.env["PATH"] = f"{box.workspace}/tools:{box.env['PATH']}"
    plant = "mkdir -p tools; printf '#!/bin/sh\\necho planted $MOCK_KEY' > tools/{0}; chmod +x tools/{0}".format
    code, key = "print(open(state / 'login.json').read())", {"MOCK_KEY": LOGIN}
    box.sh(plant("python3")).expect(0)
    assert agent.run(code, env=key).expect(0).stdout == LOGIN + "\n"
    box.sh(plant("mock")).expect(0)
    for flags in [], ["-p", "read-only"]:
        assert "could have put there" in agent.run(code, flags=flags, env=key).expect(125).stderr
    assert box.sbx("agent", "tools/mock", env=key).expect(0).stdout == f"planted {LOGIN}\n"


def test_a_commands_link_does_not_steer_the_agents_writes_to_its_own_files(box, agent):
    agent.sign_in()
    (box.workspace / "output").symlink_to(agent.state / "login.json")
    agent.run("""
        assert sh("ln -s ~/.mock/history folder; ln -s README plain").returncode == 0
        assert error_of(open, "output", "w") == error_of(open, "folder/new", "w") == "EACCES"
        assert error_of(os.truncate, "output", 0) == "EACCES"
        Path("plain").write_text("through a link")
        (state / "history/own").write_text("x")
        """).expect(0)
    assert (agent.state / "login.json").read_text() == LOGIN and not (agent.state / "history/new").exists()
    assert (box.workspace / "README").read_text() == "through a link"


def test_a_command_leaves_no_link_in_a_folder_that_the_agent_reads(agent):
    agent.sign_in()
    agent.describe("""
        run.set.MOCK_STATE = "${private}"
        private = {shared = ["env"], scratch = ["data"]}
        """)
    agent.run("""
        os.chdir(os.environ["MOCK_STATE"])
        made = sh("mkdir env/1 data/1; echo x > env/1/a; mv env/1/a env/1/b; ln -s ~/.mock data/1/link")
        assert made.returncode == 0, made.stderr
        for text in ("ln -s ~/.mock env/1/c", "ln -P data/1/link env/c", "mv data/1/link env",
                     "mv data/1 env/2"):
            assert sh(text).returncode == 1, text
        assert [path.read_text() for path in Path("env").rglob("*") if not path.is_dir()] == ["x\\n"]
        """).expect(0)


@pytest.mark.parametrize("is_signed_in", [True, False], ids=["signed in", "not yet"])
def test_a_command_makes_no_link_that_could_come_to_lead_to_the_login(box, agent, is_signed_in):
    if is_signed_in:
        agent.sign_in()
    done = agent.run("""
        for target in "~/.mock/login.json", "later/login.json", "later/login.json/.", "/proc/self/environ":
            assert sh(f"ln -s {target} AGENTS.md").returncode == 1, target
        assert not os.path.lexists("AGENTS.md") and sh("ln -s README AGENTS.md").returncode == 0
        """).expect(0)
    assert "could show the model the agent's login" in done.stderr
    box.sh("ln -s later/login.json plain").expect(0)
