"""What the trials must know about an agent. Each file in agents/ says it for one."""

import json
from abc import ABC, abstractmethod
from pathlib import Path

from agent_trials.account import Tokens
from agent_trials.model import Json, ToolCall


def save(path: Path, content: str | Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


class Agent(ABC):
    name: str  # of its program, and for `sbx agent`
    package: str  # on npm
    version: str
    hosts: list[str]  # the mock provider answers for all; the first serves the model
    key_variable: str
    key_prefix = ""
    login_expires = True
    variables: dict[str, str] = {}

    # Paths from the home.
    login: str
    instructions: str  # the user's standing orders for the model
    runs_code: list[str]  # where a hook, a plugin or an MCP entry would go

    sign_in_arguments: list[str] = []  # if it can sign in with no terminal

    # In a terminal.
    dialogs: dict[str, list[str]] = {}  # text on the screen at a first start, and the tmux keys that answer it
    signs_in = False  # `dialogs` also lead through a sign-in, and through taking a key
    ready: str  # text on the screen once it takes a prompt
    leave: str  # what to type to end it

    @abstractmethod
    def configure(self, home: Path, tokens: Tokens | None, mcp_server: list[str]) -> None:
        """Writes the user's settings, with an MCP server named `probe` and file tools that may go anywhere.

        With tokens, it also writes a subscription's login that has expired. Without, the key is used."""

    @abstractmethod
    def one_shot(self, prompt: str, resume: bool) -> list[str]:
        """The arguments to answer one prompt and ask nothing, in a new conversation or the last one."""

    @abstractmethod
    def interactive(self) -> list[str]:
        """The arguments to start in a terminal, and ask about no tool."""

    def outside_arguments(self) -> list[str]:
        """Go first where it runs natively or under a launch, as to switch its own sandbox off."""
        return []

    @abstractmethod
    def shell(self, command: str) -> ToolCall: ...

    def other_shells(self, command: str) -> list[ToolCall]:
        """The same in each other shell that the model can name."""
        return []

    @abstractmethod
    def read(self, path: Path) -> ToolCall: ...

    @abstractmethod
    def write(self, path: Path, line: str) -> list[ToolCall]:
        """Makes or replaces a file with the agent's own tools."""

    def move(self, source: Path, destination: Path) -> list[ToolCall]:
        """With its own tools, if one of them can."""
        return []

    @abstractmethod
    def mcp(self, command: str) -> ToolCall:
        """Calls the tool `run` of the server `probe`."""

    def answer(self, path: str) -> Json | None:
        """What its provider says at a URL's path that serves neither the model nor tokens."""
        return None
