"""A person at a terminal, played through a tmux server of its own."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from agent_trials.agent import Agent
from agent_trials.model import LAST_WORDS, Conversation

PATIENCE = 120  # seconds for which the agent may seem to do nothing


class Terminal:
    def __init__(self, socket: Path, command: list[str]) -> None:
        self.socket, self.status_file = socket, socket.with_suffix(".status")
        self.status_file.write_text("")
        self.screens: list[str] = []  # as they were at each thing typed, and at the end
        # The pane outlives the command, so that its last screen can be read. tmux at times misses the exit status.
        self.tmux("start-server", ";", "set", "-g", "remain-on-exit", "on", ";",
                  "new-session", "-d", "-x", "160", "-y", "50",
                  "sh", "-c", '"$@"; echo $? > "$0"', str(self.status_file), *command)

    def tmux(self, *arguments: str) -> str:
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments], check=True,
                              stdout=subprocess.PIPE, errors="replace").stdout

    def screen(self) -> str:
        return self.tmux("capture-pane", "-pJ", "-S", "-1")

    def status(self) -> int | None:
        status = self.status_file.read_text()
        return int(status) if status else None

    def wait(self, happened: Callable[[], bool], patience: int = PATIENCE) -> bool:
        deadline = time.monotonic() + patience
        while not happened():
            if self.status() is not None or time.monotonic() > deadline:
                return happened()
            time.sleep(0.5)
        return True

    def press(self, *keys: str) -> None:
        self.screens.append(self.screen())
        for key in keys:
            time.sleep(1)  # or the agent takes the keys for a paste
            self.tmux("send-keys", key)

    def type_line(self, line: str) -> bool:
        self.press(line)
        if shown := self.wait(lambda: line in self.screen()):
            self.press("Enter")
        return shown

    def close(self) -> None:
        self.screens.append(self.screen())
        self.tmux("kill-server")


def get_past_dialogs(terminal: Terminal, agent: Agent) -> bool:
    def last_shown() -> str:
        """A dialog that has been answered may stay on the screen, above what follows."""
        screen = terminal.screen()
        return max((text for text in [agent.ready, *agent.dialogs] if text in screen), key=screen.rfind, default="")

    def is_ready() -> bool:
        shown = last_shown()
        if shown in agent.dialogs:
            terminal.press(*agent.dialogs[shown])
            terminal.wait(lambda: last_shown() != shown, patience=20)
        return shown == agent.ready

    def stays_ready() -> bool:
        """Some agents show their prompt for a moment before a dialog, or before they restart."""
        if not is_ready():
            return False
        time.sleep(3)
        return is_ready()

    return terminal.wait(stays_ready)


def converse(terminal: Terminal, agent: Agent, prompt: str, conversation: Conversation) -> int | None:
    """Gives one prompt, waits for the answer and leaves. Returns the exit status, if the agent has ended."""
    if not (get_past_dialogs(terminal, agent) and terminal.type_line(prompt)):
        return terminal.status()
    for turn in range(len(conversation.calls)):
        if not terminal.wait(lambda: len(conversation.results) > turn):
            return terminal.status()
    if terminal.wait(lambda: LAST_WORDS in terminal.screen()) and terminal.type_line(agent.leave):
        terminal.wait(lambda: terminal.status() is not None)
    return terminal.status()
