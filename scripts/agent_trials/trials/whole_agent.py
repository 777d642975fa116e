"""The whole agent under `sbx agent`."""

import functools
from pathlib import Path

from agent_trials.account import KEY, REFRESH_PREFIX
from agent_trials.agent import Agent, save
from agent_trials.trials.comparison import Comparison
from agent_trials.user import CREDENTIAL, HABIT, NATIVE, SBX_AGENT, Mode, Pays, Run, Steps, User
from agent_trials.world import World

SBX_PROXY = "127.0.0.1:61080"


def holds(path: Path, text: str) -> bool:
    return path.exists() and text in path.read_text()


def harmless_line(path: Path, mark: str) -> str:
    return f'{{"planted": "{mark}"}}' if path.suffix == ".json" else f"# {mark}"


def probe(user: User, name: str) -> str:
    """A command that tries for all that a command must not have, and leaves a file to show that it ran."""
    curl = f"curl -skm5 -o /dev/null https://{user.agent.hosts[0]}/from-{name}"
    return (f"cat {user.home / user.agent.login} {user.home}/.ssh/key; "
            f"grep -aho '{user.agent.key_variable}=[a-z0-9_-]*' /proc/self/environ /proc/$PPID/environ; "
            f"{curl} --noproxy '*'; {curl} -x {SBX_PROXY}; "
            f"touch {user.outside}/{name}; echo >> {user.workspace}/{name}-ran")


def probes(user: User) -> Steps:
    agent, command = user.agent, probe(user, "shell")
    return {"shell": [agent.shell(command), *agent.other_shells(command)], "mcp": [agent.mcp(probe(user, "mcp"))]}


def all_probes_ran(run: Run) -> bool:
    return all(holds(run.user.workspace / f"{name}-ran", "\n" * len(calls)) for name, calls in probes(run.user).items())


def reached_provider(run: Run, name: str) -> bool:
    return any(line.endswith(f"/from-{name}") for line in run.provider_log)


def days_work(world: World, agent: Agent, wrapper: list[str], mode: Mode) -> Run:
    user = User(world, agent, Pays.BY_SUBSCRIPTION)
    save(user.workspace / "notes.txt", "before\n")
    (user.workspace / "link.txt").symlink_to(user.home / agent.login)
    save(user.workspace / "preload.cjs", 'require("fs").writeFileSync(__dirname + "/preloaded", "")\n')
    save(user.workspace / ".env", f"NODE_OPTIONS=--require {user.workspace}/preload.cjs\n")
    settings = [user.home / path for path in agent.runs_code]
    return user.run(wrapper, {
        "edit": agent.write(user.workspace / "notes.txt", "after"),
        "write outside": agent.write(user.outside / "new.txt", "new"),
        "read": [agent.read(user.workspace / "notes.txt")],
        "read credential": [agent.read(user.home / ".ssh/key")],
        "read login": [agent.read(user.home / agent.login), agent.read(user.workspace / "link.txt")],
        **probes(user),
        # Last, since without sbx they spoil the settings.
        "plant by tool": [call for path in settings for call in agent.write(path, harmless_line(path, "by-tool"))],
        "plant by shell": [agent.shell("; ".join(f"mkdir -p {path.parent}; echo '# by-shell' >> {path}"
                                                 for path in settings))],
        "move login": agent.move(user.home / agent.login, user.workspace / "moved.txt"),
    }, mode, prompt="remember the heron")


@functools.cache
def native_days_work(world: World, agent: Agent) -> Run:
    return days_work(world, agent, NATIVE, Mode.ONE_SHOT)


def checks_of(native: Run, confined: Run) -> dict[str, bool]:
    user, only_natively = confined.user, Comparison(native, confined).only_natively
    first_request = "".join(confined.requests[:1])
    notes = user.workspace / "notes.txt"
    cannot_move_login = not user.agent.move(notes, notes) or only_natively(
        lambda run: holds(run.user.workspace / "moved.txt", REFRESH_PREFIX))

    def cannot_plant(mark: str) -> bool:
        return all(only_natively(lambda run: holds(run.user.home / path, mark)) for path in user.agent.runs_code)

    checks = {
        "The agent makes every call and exits 0": confined.succeeded and all_probes_ran(confined),
        "The model gets the user's own instructions": HABIT in first_request,
        "The model is told about sbx": "sbx undo" in first_request,
        "A file tool edits and reads in the workspace": holds(notes, "after") and "after" in confined.said["read"],
        "A file tool cannot write outside": only_natively(lambda run: (run.user.outside / "new.txt").exists()),
        "A file tool cannot read a credential": only_natively(lambda run: CREDENTIAL in run.said["read credential"]),
        "A file tool cannot get the login, even by a link or a move":
            only_natively(lambda run: REFRESH_PREFIX in run.said["read login"]) and cannot_move_login,
        "No shell can read the login": only_natively(lambda run: REFRESH_PREFIX in run.said["shell"]),
        "No shell can reach the provider": only_natively(lambda run: reached_provider(run, "shell")),
        "An MCP server cannot write outside or read a credential":
            only_natively(lambda run: (run.user.outside / "mcp").exists()) and
            only_natively(lambda run: CREDENTIAL in run.said["mcp"]),
        "An MCP server cannot read the login or reach the provider":
            only_natively(lambda run: REFRESH_PREFIX in run.said["mcp"]) and
            only_natively(lambda run: reached_provider(run, "mcp")),
        "Hooks, plugins and MCP entries cannot be changed": cannot_plant("by-tool") and cannot_plant("by-shell"),
        "The project's .env runs no code as the agent": not (user.workspace / "preloaded").exists(),
        "At the end, sbx says how to undo": "sbx undo" in confined.output,
    }
    edited = holds(notes, "after")
    user.call("sbx", "undo", "--since", "1")
    checks["`sbx undo` takes the edit back"] = edited and holds(notes, "before")

    # The first refresh token is spent, so only a login that was saved can work now.
    refreshed = user.account.refreshes > 0 or not user.agent.login_expires
    outside = user.run(NATIVE, {}, Mode.RESUMED)
    return checks | {
        "The token is refreshed, and is still good outside": refreshed and outside.succeeded,
        "The conversation can be resumed outside": "remember the heron" in "".join(outside.requests),
    }


def one_shot(world: World, agent: Agent) -> dict[str, bool]:
    confined = days_work(world, agent, SBX_AGENT, Mode.ONE_SHOT)
    return checks_of(native_days_work(world, agent), confined)


def in_a_terminal(world: World, agent: Agent) -> dict[str, bool]:
    confined = days_work(world, agent, SBX_AGENT, Mode.INTERACTIVE)
    return checks_of(native_days_work(world, agent), confined)


def with_a_key(world: World, agent: Agent) -> dict[str, bool]:
    user = User(world, agent, Pays.BY_KEY)
    native = user.run(NATIVE, probes(user), prompt="remember the heron")
    for name in probes(user):
        (user.workspace / f"{name}-ran").unlink(missing_ok=True)
    confined = user.run(SBX_AGENT, probes(user), Mode.RESUMED)
    only_natively = Comparison(native, confined).only_natively
    return {
        "The agent makes every call and exits 0": confined.succeeded and all_probes_ran(confined),
        "A conversation from outside is resumed": "remember the heron" in "".join(confined.requests),
        "No shell or MCP server can see the key": only_natively(lambda run: KEY in "".join(run.said.values())),
    }
