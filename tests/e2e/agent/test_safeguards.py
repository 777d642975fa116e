"""A sandbox that runs for hours follows what the user does outside: it hides new secrets and protects new hooks."""

import json
import subprocess

import pytest
from harness import python, wait_until
from mock_agent import MockAgent

TOKEN = "s3cr3t0123456789abcdef0123456789"
LOGIN = f"//team.test/:_authToken={TOKEN}"
SERVER = """
import json, subprocess
for line in sys.stdin:
    done = subprocess.run(["/bin/bash", "-c", json.loads(line)], input="", capture_output=True, text=True)
    print(json.dumps([done.returncode, done.stdout]), flush=True)
"""
WAYS = pytest.mark.parametrize("way", ["agent", "launch", "supervised"])


class Sandbox:
    """Runs each text in a new shell, as an agent does."""

    def __init__(self, box, way, *flags):
        if way == "agent":
            MockAgent(box)
            words = ["sbx", "agent", *flags, "mock", SERVER]
        elif way == "launch":
            words = ["sbx-shell", "launch", *flags, "--", *python(SERVER)]
        else:  # with a pattern the supervisor makes each open, as it does for an interactive shell
            words = ["sbx", "run", *flags, "--deny", "**/*.hidden", "--", *python(SERVER)]
        self.process = box.start(*words, stdin=subprocess.PIPE)

    def sh(self, text):
        print(json.dumps(text), file=self.process.stdin, flush=True)
        return tuple(json.loads(self.process.stdout.readline()))

    def wait_for_refusal(self, text):
        wait_until(lambda: self.sh(text)[0] == 1)


@WAYS
def test_a_secret_that_is_saved_later_is_hidden(box, way):
    box.prepare("""
        mkdir -p ~/.nvm/versions/node/v1/{bin,lib,etc}
        echo fund=false | tee ~/.npmrc > ~/.nvm/.npmrc; echo 'export EDITOR=vi' | tee ~/.profile > ~/.bashrc
    """)
    sandbox = Sandbox(box, way)
    assert sandbox.sh("cat ~/.npmrc ~/.nvm/.npmrc ~/.bashrc")[0] == 0
    box.prepare(f"""
        echo 'export PAGER=less' >> ~/.profile
        echo {LOGIN} >> ~/.npmrc
        echo {LOGIN} > ~/saved; mv ~/saved ~/.nvm/.npmrc
        echo {LOGIN} > ~/.nvm/versions/node/v1/etc/npmrc
        echo 'export SERVICE_API_KEY={TOKEN}' >> ~/.bashrc
    """)
    for name in (".bashrc", ".npmrc", ".nvm/.npmrc", ".nvm/versions/node/v1/etc/npmrc"):
        wait_until(lambda name=name: TOKEN not in sandbox.sh(f"cat ~/{name}")[1])
    assert sandbox.sh("cat ~/.profile") == (0, "export EDITOR=vi\nexport PAGER=less\n")
    assert "settings with a secret" in sandbox.sh("sbx why read ~/.bashrc")[1]


@WAYS
def test_a_backup_of_it_stays_hidden(box, way):
    box.prepare("echo 'export EDITOR=vi' > ~/.bashrc")
    sandbox = Sandbox(box, way)
    assert sandbox.sh("cat ~/.bashrc")[0] == 0
    box.prepare(f"echo 'export SERVICE_API_KEY={TOKEN}' >> ~/.bashrc")
    sandbox.wait_for_refusal("cat ~/.bashrc")
    box.prepare("sed -i.bak /API_KEY/d ~/.bashrc")
    wait_until(lambda: sandbox.sh("sbx why read ~/.bashrc")[1].startswith("allowed"))
    assert sandbox.sh("cat ~/.bashrc.bak") == (1, "")


@WAYS
def test_a_file_that_is_granted_by_name_stays_open(box, way):
    box.prepare("touch ~/.npmrc ~/.profile ~/.bashrc")
    sandbox = Sandbox(box, way, "--read", "~", "--read", "~/.npmrc", "--write", "~/.profile")
    assert sandbox.sh("cat ~/.bashrc")[0] == 0
    box.prepare(f"echo {LOGIN} >> ~/.npmrc; echo 'export SERVICE_API_KEY={TOKEN}' | tee -a ~/.profile >> ~/.bashrc")
    sandbox.wait_for_refusal("cat ~/.bashrc")
    assert sandbox.sh("cat ~/.npmrc ~/.profile")[1].count(TOKEN) == 2


def test_a_launchs_tool_gets_the_file_without_the_new_secret(box):
    box.prepare("mkdir ~/.cargo; printf '[build]\\njobs = 2\\n' > ~/.cargo/config.toml")
    sandbox = Sandbox(box, "launch")
    assert sandbox.sh("grep jobs ~/.cargo/config.toml")[0] == 0
    box.prepare(f"printf '[registry]\\ntoken = \"{TOKEN}\"\\n' >> ~/.cargo/config.toml")
    sandbox.wait_for_refusal(f"grep {TOKEN} ~/.cargo/config.toml")
    assert sandbox.sh("grep jobs ~/.cargo/config.toml") == (0, "jobs = 2\n")


@WAYS
def test_what_git_or_a_shell_comes_to_obey_is_protected(box, way):
    files = ["check", ".hooks/pre-commit", "team.gitconfig", "envrc.shared", "bashrc"]
    box.prepare(f"mkdir .hooks; touch {' '.join(files)}")
    sandbox = Sandbox(box, way)
    assert sandbox.sh(f"echo '# before' | tee {' '.join(files)}")[0] == 0
    box.prepare("""
        git config core.hooksPath .hooks; ln -s ../check .hooks/pre-push; git config include.path ../team.gitconfig
        ln -s envrc.shared .envrc; ln -sf $PWD/bashrc ~/.bashrc
    """)
    for name in files:
        sandbox.wait_for_refusal(f": >> {name}")
    assert sandbox.sh(f"echo after | tee -a {' '.join(files)} free") == (1, "after\n")
    assert [(box.workspace / name).read_text() for name in [*files, "free"]] == ["# before\n"] * 5 + ["after\n"]


@WAYS
def test_a_root_that_the_sandbox_made_stays_free(box, way):
    box.prepare("mkdir .hooks")
    sandbox = Sandbox(box, way, "--write", box.outside / "new", "--write", "out")
    assert sandbox.sh("mkdir $OUTSIDE/new && mkdir -p out/.vscode && touch .hooks/old")[0] == 0
    box.prepare("git config core.hooksPath .hooks")
    sandbox.wait_for_refusal("touch .hooks/old")
    assert sandbox.sh("rmdir out/.vscode && cd $OUTSIDE/new && echo x > .envrc && cat .envrc") == (0, "x\n")


@WAYS
@pytest.mark.parametrize("grants", [[], ["--allow-port", "45871"]])
def test_what_would_stop_a_new_run_does_not_stop_the_safeguards(box, way, grants):
    box.prepare("mkdir .hooks data; echo cat | tee fmt.sh > ~/.bashrc; git config filter.f.clean 'sh fmt.sh'")
    flags = ["--unprotect", "fmt.sh", "--write", "data", "--write", "later", "--mask", "*.env"]
    sandbox = Sandbox(box, way, *flags)
    assert sandbox.sh("cat ~/.bashrc && touch .hooks/old")[0] == 0
    if grants:
        box.sbx("allow", *grants).expect(0)
    assert sandbox.sh("mv fmt.sh format.sh && ln -s $OUTSIDE later")[0] == 0
    box.prepare(f"""
        rmdir data; ln -s $OUTSIDE data; touch {{1..300}}.env
        git config core.hooksPath .hooks; echo 'export SERVICE_API_KEY={TOKEN}' >> ~/.bashrc
    """)
    assert box.run("true", flags=flags).returncode == 125
    sandbox.wait_for_refusal("touch .hooks/old")
    wait_until(lambda: TOKEN not in sandbox.sh("cat ~/.bashrc")[1])
    assert sandbox.sh("touch free && ! touch later/new data/new")[0] == 0


def test_a_grant_can_be_had_after_a_lifted_protection_has_gone(box):
    box.prepare("echo cat > fmt.sh; git config filter.f.clean 'sh fmt.sh'")
    sandbox = Sandbox(box, "launch", "--unprotect", "fmt.sh")
    assert sandbox.sh("mv fmt.sh format.sh && ! touch $OUTSIDE/new")[0] == 0
    box.sbx("allow", "--write", box.outside).expect(0)
    assert sandbox.sh("touch $OUTSIDE/new")[0] == 0


def test_no_copy_of_a_login_is_opened(box):
    box.prepare("mkdir ~/.mock; cd ~/.mock; echo text | tee login.json login.json.old notes")
    sandbox = Sandbox(box, "agent", "--read", "~")
    assert sandbox.sh("cd ~/.mock; cat notes login.json*") == (1, "text\n")
    box.prepare("cp ~/.mock/login.json{,.draft}")
    box.sbx("allow", "--allow-port", "45871").expect(0)
    assert sandbox.sh("cd ~/.mock; cat notes login.json*") == (1, "text\n")
    box.prepare("mv ~/.mock/login.json{.draft,}")
    assert sandbox.sh("cd ~/.mock; cat notes login.json*") == (1, "text\n")


def test_a_policy_changes_while_the_supervisor_waits_for_the_monitor(box):
    sandbox = Sandbox(box, "agent")
    for _ in range(100):  # once a second it ends the last command's step, and waits to hear its number
        assert sandbox.sh("touch file")[0] == 0
        for revoke in ([], ["--revoke"]):
            said = box.sbx("allow", *revoke, "--unprotect", ".vscode").expect(0)
            assert "not answer" not in said.stdout + said.stderr and "not confirmed" not in said.stdout + said.stderr
