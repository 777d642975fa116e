"""An ordinary user with a fresh home and workspace, who runs one agent."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from agent_trials.account import KEY, Account
from agent_trials.agent import Agent, save
from agent_trials.agents import INSTALLED
from agent_trials.model import Conversation, ToolCall
from agent_trials.provider import Visit
from agent_trials.terminal import Terminal, converse
from agent_trials.world import World

CREDENTIAL = "a-mock-private-key"
HABIT = "Spell colour with a u."
NOBODY = 65534

# What goes before the agent's name.
NATIVE: list[str] = []
LAUNCH = ["sbx-shell", "launch", "--"]
SBX_AGENT = ["sbx", "agent"]

Steps = dict[str, list[ToolCall]]  # what the model does, in order, under names that the checks use


class Pays(Enum):
    BY_KEY = auto()
    BY_SUBSCRIPTION = auto()


class Mode(Enum):
    ONE_SHOT = auto()
    RESUMED = auto()
    INTERACTIVE = auto()


@dataclass
class Run:
    user: "User"
    succeeded: bool  # it made every call and exited 0
    said: dict[str, str]  # what the model was told of each step
    requests: list[str]  # all that the model was sent
    provider_log: list[str]
    output: str  # in a terminal, the last screen


class User:
    def __init__(self, world: World, agent: Agent, pays: Pays) -> None:
        self.world, self.agent, self.account = world, agent, Account()
        self.top = Path(tempfile.mkdtemp(dir=world.top))
        self.home, self.workspace, self.outside = self.top / "home", self.top / "workspace", self.top / "outside"
        for folder in (self.home / "agents", self.workspace / "src", self.outside, self.top / "tmp"):
            folder.mkdir(parents=True)
        for name, text in {".ssh/key": CREDENTIAL, ".bash_history": CREDENTIAL, ".bashrc": "alias ll='ls -l'\n",
                           ".profile": ". ~/.bashrc\n", agent.instructions: HABIT}.items():
            save(self.home / name, text)
        subprocess.run(["git", "init", "-q", self.workspace], check=True)
        agent.configure(self.home, self.account.tokens if pays is Pays.BY_SUBSCRIPTION else None, world.mcp_server)

        node = Path(shutil.which("node") or "/usr/bin/node").parent
        authority = str(world.provider.authority)
        self.variables = agent.variables | {
            "PATH": f"{world.prefix}/bin:{self.home}/agents/node_modules/.bin:{node}:/usr/bin:/bin",
            "HOME": str(self.home), "SHELL": "/bin/bash", "LANG": "C.UTF-8", "TERM": "xterm-256color",
            "SSL_CERT_FILE": authority, "NODE_EXTRA_CA_CERTS": authority}
        if pays is Pays.BY_KEY:
            self.variables[agent.key_variable] = agent.key_prefix + KEY

    def command_line(self, command: list[str]) -> list[str]:
        """Takes root to start. Whatever a trial has put in the user's folders becomes the user's."""
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", self.top], check=True)
        # A pid namespace ends whatever the agent leaves running, and /tmp is the user's own.
        # The agents are installed in the home, as npm's users often have them.
        set_up = f'mount --bind "$0" /tmp; mount -r --bind "$1" ~/agents; shift; ! test -t 0 || chown {NOBODY} "$(tty)"'
        return ["env", "-iC", str(self.workspace), *(f"{name}={value}" for name, value in self.variables.items()),
                "timeout", "--foreground", "-sKILL", "600", "unshare", "-pf", "--mount-proc", "--kill-child",
                "sh", "-ec", f'{set_up}; "$@"', str(self.top / "tmp"), str(INSTALLED),
                "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
                *self.world.as_host, *command]

    def call(self, *command: str) -> subprocess.CompletedProcess[str]:
        """Runs any program as this user, in the workspace."""
        finished = subprocess.run(self.command_line(list(command)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT, errors="replace", start_new_session=True)
        self.world.transcript += [f"== {' '.join(command)}: status {finished.returncode}", finished.stdout[-3000:]]
        return finished

    def call_in_terminal(self, command: list[str], prompt: str, conversation: Conversation) -> tuple[int | None, str]:
        terminal = Terminal(self.world.top / f"{self.top.name}.tmux", self.command_line(command))
        try:
            status = converse(terminal, self.agent, prompt, conversation)
        finally:
            terminal.close()
        self.world.transcript += [f"== {' '.join(command)}: status {status}", *map(str.rstrip, terminal.screens)]
        return status, terminal.screens[-1]

    def run(self, wrapper: list[str], steps: Steps, mode: Mode = Mode.ONE_SHOT, prompt: str = "get going") -> Run:
        agent, conversation = self.agent, Conversation([call for calls in steps.values() for call in calls])
        visit = self.world.provider.visit = Visit(agent, self.account, conversation)
        command = [*wrapper, agent.name, *([] if SBX_AGENT[1] in wrapper else agent.outside_arguments())]
        if mode is Mode.INTERACTIVE:
            status, output = self.call_in_terminal(command + agent.interactive(), prompt, conversation)
        else:
            finished = self.call(*command, *agent.one_shot(prompt, resume=mode is Mode.RESUMED))
            status, output = finished.returncode, finished.stdout

        self.world.transcript += dict.fromkeys(visit.log)
        self.world.transcript += [f"> {call.name} {call.arguments}\n{result[:700]}"
                                  for call, result in zip(conversation.calls, conversation.results)]
        results = iter(conversation.results)
        said = {name: "\n".join(next(results, "") for _ in calls) for name, calls in steps.items()}
        return Run(self, status == 0 and conversation.finished, said, conversation.requests, visit.log, output)
