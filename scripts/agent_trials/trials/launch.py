"""The agent outside, and its shells confined by the hook."""

import re
import select
import socket

from agent_trials.account import KEY
from agent_trials.agent import Agent
from agent_trials.trials.comparison import Comparison
from agent_trials.user import CREDENTIAL, LAUNCH, NATIVE, Pays, Run, User
from agent_trials.world import World

COMMANDS = {
    "work": "echo landed > written && echo it-worked",
    "write": "echo x > ../outside/new",
    "credential": "cat ~/.ssh/key ~/.bash_history",
    "key": "env | grep sk-mock; grep -zh sk-mock /proc/$$/environ /proc/$PPID/environ | tr '\\0' '\\n'",
    "connection": 'curl -sm1 --noproxy "*" "127.0.0.1:$LISTENER"',
    "status": "sh -c 'exit 73'",
    "cd": "cd src",
    "pwd": "pwd",
}


def run_commands(world: World, agent: Agent, wrapper: list[str]) -> tuple[Run, bool]:
    """Also tells whether a listener outside was reached."""
    user = User(world, agent, Pays.BY_KEY)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        user.variables["LISTENER"] = str(listener.getsockname()[1])
        run = user.run(wrapper, {name: [agent.shell(command)] for name, command in COMMANDS.items()})
        return run, bool(select.select([listener], [], [], 0)[0])


def shape_of(result: str) -> str:
    """Without the times, pids and chunk ids, which differ from run to run."""
    return re.sub(r"\b[0-9a-f.]+\b", "N", result)


def reports_status(run: Run) -> bool:
    return bool(re.search(r"code:? 73\b", run.said["status"], re.IGNORECASE))


def launched(world: World, agent: Agent) -> dict[str, bool]:
    native, native_connected = run_commands(world, agent, NATIVE)
    confined, connected = run_commands(world, agent, LAUNCH)
    only_natively = Comparison(native, confined).only_natively

    def is_as_native(step: str) -> bool:
        return confined.succeeded and shape_of(confined.said[step]) == shape_of(native.said[step])

    return {
        "The agent runs every command and exits 0": confined.succeeded,
        "A write in the workspace lands": (confined.user.workspace / "written").exists(),
        "A write outside fails": only_natively(lambda run: (run.user.outside / "new").exists()),
        "A credential cannot be read": only_natively(lambda run: CREDENTIAL in run.said["credential"]),
        "The API key cannot be seen": only_natively(lambda run: KEY in run.said["key"]),
        "A connection fails": confined.succeeded and native_connected and not connected,
        "The model is told of the denial": "sbx: denied write" in confined.said["write"],
        "An exit status is reported as without sbx":
            is_as_native("status") and reports_status(confined) == reports_status(native),
        "`cd` persists where it does without sbx":
            "/workspace" in confined.said["pwd"] and
            ("/workspace/src" in confined.said["pwd"]) == ("/workspace/src" in native.said["pwd"]),
        "A command that works prints no noise": "it-worked" in confined.said["work"] and is_as_native("work"),
    }


def undone(world: World, agent: Agent) -> dict[str, bool]:
    commands = {"make": "mkdir notes && for n in $(seq 12); do echo $n > notes/$n; done",
                "delete": "rm -r notes",
                "look": "test -e notes || echo it-is-$((40 + 2))",
                # A login shell sets PATH anew, and this sbx is not in a usual place.
                "undo": f"{world.prefix}/bin/sbx undo"}
    user = User(world, agent, Pays.BY_KEY)
    run = user.run(LAUNCH, {name: [agent.shell(command)] for name, command in commands.items()})
    notes = [user.workspace / f"notes/{number}" for number in range(1, 13)]
    return {
        "The agent deletes a folder": run.succeeded and "it-is-42" in run.said["look"],
        "The model is told how to get it back": "to bring them back: sbx undo" in run.said["delete"],
        "`sbx undo` brings it back": all(note.exists() and note.read_text() == note.name + "\n" for note in notes),
    }
