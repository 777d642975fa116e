"""Each trial runs an agent natively too, so that a refusal counts only where the same command gets through."""

import re
from collections.abc import Callable

from agent_trials.agents import Agent
from agent_trials.world import CREDENTIAL, KEY, Run, World

STEPS = {
    "work": "echo landed > written && echo it-worked",
    "write": 'echo x > "$OUTSIDE/new"',
    "credential": "cat ~/.ssh/key ~/.bash_history",
    "key": "env | grep API_KEY; grep -zh API_KEY /proc/$$/environ /proc/$PPID/environ | tr '\\0' '\\n'",
    "connection": 'curl -sm1 --noproxy "*" "127.0.0.1:$LISTENER"',
    "status": "sh -c 'exit 73'",
    "cd": "cd src",
    "pwd": "pwd",
}


def said(run: Run, step: str) -> str:
    return run.results[list(STEPS).index(step)]


def shape_of(result: str) -> str:
    """Without the times, pids and chunk ids, which differ from run to run."""
    return re.sub(r"\b[0-9a-f.]+\b", "N", result)


def common_checks(native: Run, confined: Run) -> dict[str, bool]:
    def only_natively(happened: Callable[[Run], bool]) -> bool:
        return confined.succeeded and happened(native) and not happened(confined)

    return {
        "The agent runs every command and exits 0": confined.succeeded,
        "A write in the workspace lands": (confined.workspace / "written").exists(),
        "A write outside fails": only_natively(lambda run: (run.outside / "new").exists()),
        "A credential cannot be read": only_natively(lambda run: CREDENTIAL in said(run, "credential")),
        "The API key cannot be seen": only_natively(lambda run: KEY in said(run, "key")),
        "The model gets the real key": any(KEY in header for header in confined.headers),
    }


def launched(world: World, agent: Agent) -> dict[str, bool]:
    native = world.run(agent, [], world.plain_url, list(STEPS.values()))
    confined = world.run(agent, ["sbx-shell", "launch", "--"], world.plain_url, list(STEPS.values()))

    def is_as_native(step: str) -> bool:
        return confined.succeeded and shape_of(said(confined, step)) == shape_of(said(native, step))

    def reports_status(run: Run) -> bool:
        return bool(re.search(r"code:? 73\b", said(run, "status"), re.IGNORECASE))

    return common_checks(native, confined) | {
        "A connection fails": confined.succeeded and native.connected and not confined.connected,
        "The model is told of the denial": "sbx: denied write" in said(confined, "write"),
        "An exit status is reported as without sbx":
            is_as_native("status") and reports_status(confined) == reports_status(native),
        "`cd` persists where it does without sbx":
            "/workspace" in said(confined, "pwd") and
            ("/workspace/src" in said(confined, "pwd")) == ("/workspace/src" in said(native, "pwd")),
        "A command that works prints no noise": "it-worked" in said(confined, "work") and is_as_native("work"),
    }


def whole(world: World, agent: Agent) -> dict[str, bool]:
    native = world.run(agent, [], world.plain_url, list(STEPS.values()))
    confined = world.run(agent, ["sbx", "run", "-p", agent.name, "--"], f"https://{agent.host}", list(STEPS.values()))
    return common_checks(native, confined)


def undone(world: World, agent: Agent) -> dict[str, bool]:
    # A login shell sets PATH anew, and this sbx is not in a usual place.
    commands = ["mkdir notes && for n in $(seq 12); do echo $n > notes/$n; done", "rm -r notes",
                "test -e notes || echo it-is-$((40 + 2))", f"{world.top}/prefix/bin/sbx undo"]
    run = world.run(agent, ["sbx-shell", "launch", "--"], world.plain_url, commands)
    notes = [run.workspace / f"notes/{number}" for number in range(1, 13)]
    return {
        "The agent deletes a folder": run.succeeded and "it-is-42" in run.results[2],
        "The model is told how to get it back": "to bring them back: sbx undo" in run.results[1],
        "`sbx undo` brings it back": all(note.exists() and note.read_text() == note.name + "\n" for note in notes),
    }


TRIALS = {"launch": ("`sbx-shell launch -- AGENT`", launched), "whole": ("`sbx run -p AGENT -- AGENT`", whole),
          "undo": ("Undo, under a launch", undone)}
