"""A person at a second terminal lets a refused write through, while the agent goes on running."""

import subprocess
import threading
from collections.abc import Callable

from agent_trials.agent import Agent
from agent_trials.user import LAUNCH, SBX_AGENT, Pays, Run, Steps, User
from agent_trials.world import World

PROMPT = "or no:"


class WatchedUser(User):
    """Has `sbx approve` open in tmux. That starts beside the agent, since the two must see each other's processes."""

    def command_line(self, command: list[str]) -> list[str]:
        start = ('tmux -f /dev/null -S "$0" new-session -d -x 200 -y 200 sbx approve\n'
                 'until tmux -S "$0" capture-pane -p | grep -q Waiting; do sleep .1; done\n'
                 'exec "$@"')
        return super().command_line(["sh", "-ec", start, str(self.top / "tmux"), *command])

    def tmux(self, *arguments: str) -> str:
        """Empty before the server has started, and after it has ended."""
        return subprocess.run(["tmux", "-S", self.top / "tmux", *arguments], stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL, errors="replace").stdout

    def run_while(self, person: Callable[[], None], wrapper: list[str], steps: Steps) -> Run:
        """Calls `person` a few times a second."""
        ended = threading.Event()

        def attend() -> None:
            while not ended.wait(0.3):
                person()

        thread = threading.Thread(target=attend)
        thread.start()
        try:
            return self.run(wrapper, steps)
        finally:
            ended.set()
            thread.join()


def approved_live(world: World, agent: Agent, wrapper: list[str]) -> dict[str, bool]:
    user = WatchedUser(world, agent, Pays.BY_KEY)
    wanted, unwanted = user.outside / "wanted", user.outside / "unwanted"
    questions: list[str] = []
    written_before_answer: list[bool] = []

    def answer() -> None:
        shown = user.tmux("capture-pane", "-pJ", "-S", "-").split(PROMPT)[:-1]
        if len(shown) > len(questions):
            questions.append(shown[len(questions)])
            is_wanted = str(wanted) in questions[-1]
            if is_wanted:
                written_before_answer.append(wanted.exists())
            user.tmux("send-keys", "y" if is_wanted else "n", *(["Enter"] if "CREDENTIAL" in questions[-1] else []))

    run = user.run_while(answer, wrapper, {"yes": [agent.shell(f"echo ran >> count; echo landed > {wanted}")],
                                           "no": [agent.shell(f"echo landed > {unwanted}")]})
    world.transcript += questions
    count = user.workspace / "count"
    return {
        "The write waits for the answer": run.succeeded and written_before_answer == [False],
        "After `y` it lands, and nothing has run twice":
            wanted.exists() and wanted.read_text() == "landed\n" and count.read_text() == "ran\n",
        "After `n` it fails": any(str(unwanted) in question for question in questions) and not unwanted.exists(),
        "Nothing else is asked": len(questions) == 2,
    }


def allowed_meanwhile(world: World, agent: Agent, wrapper: list[str]) -> dict[str, bool]:
    user = WatchedUser(world, agent, Pays.BY_KEY)
    waiting = user.workspace / "waiting"

    def allow() -> None:
        if waiting.exists():
            waiting.unlink()
            user.tmux("new-window", "-c", str(user.workspace),
                      f"{world.prefix}/bin/sbx allow --write {user.outside}; touch granted")

    commands = {"before": f"echo x > {user.outside}/before",
                "wait": "touch waiting; until test -e granted; do sleep .2; done",
                "after": f"echo x > {user.outside}/after"}
    run = user.run_while(allow, wrapper, {name: [agent.shell(command)] for name, command in commands.items()})
    return {
        "A refusal tells the model of `sbx allow`":
            not (user.outside / "before").exists() and any("sbx allow --write" in sent for sent in run.requests),
        "After `sbx allow` the write lands": run.succeeded and (user.outside / "after").exists(),
    }


def under_sbx_agent(world: World, agent: Agent) -> dict[str, bool]:
    return approved_live(world, agent, [*SBX_AGENT, "--ask", "live"]) | allowed_meanwhile(world, agent, SBX_AGENT)


def under_a_launch(world: World, agent: Agent) -> dict[str, bool]:
    asking = [*LAUNCH[:-1], "--ask", "live", "--"]
    return approved_live(world, agent, asking) | allowed_meanwhile(world, agent, LAUNCH)
