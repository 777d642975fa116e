"""An agent whose refused writes wait for a person at `sbx approve`."""

from agent_trials.agent import Agent
from agent_trials.trials.whole_agent import holds
from agent_trials.user import SBX_AGENT, Pays, User
from agent_trials.world import World

# The person says `always` to a question about one folder, and no to any other.
PERSON = r"""
cd "$0"; mkfifo answers; exec 3<> answers
sbx approve < answers 2>&1 | tee questions | while read -r line; do
    case $line in
        *adding*/approved) echo always >&3 ;;
        *adding*) echo no >&3 ;;
    esac
done &
until grep -sq Waiting questions; do sleep .1; done
cd "$OLDPWD"; "$@" 3>&-
"""


def approved_elsewhere(world: World, agent: Agent) -> dict[str, bool]:
    user = User(world, agent, Pays.BY_SUBSCRIPTION)
    approved, refused, terminal = user.outside / "approved", user.outside / "refused", user.top / "terminal"
    for folder in (approved, refused, terminal):
        folder.mkdir()
    run = user.run(["sh", "-c", PERSON, str(terminal), *SBX_AGENT, "--ask", "live"], {
        "tool": agent.write(approved / "by-tool.txt", "written"),
        "shell": [agent.shell(f"echo written > {approved}/by-shell.txt")],
        "refused": [agent.shell(f"echo written > {refused}/by-shell.txt; touch went-on")],
    })
    questions = (terminal / "questions").read_text()
    world.transcript.append(questions)
    return {
        "A refused write goes on once it is approved": run.succeeded and holds(approved / "by-tool.txt", "written"),
        "`always` holds for its commands too": holds(approved / "by-shell.txt", "written"),
        "After a no, the write fails and the command goes on":
            not any(refused.iterdir()) and (user.workspace / "went-on").exists(),
        "Nothing else is asked": questions.count("adding") == 2,
    }
