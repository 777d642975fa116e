"""The trials. Each runs the agent without sbx too, so that a refusal counts only where the same action gets through."""

from collections.abc import Callable

from agent_trials.agent import Agent
from agent_trials.trials import asking, first_start, launch, live, whole_agent
from agent_trials.world import World

Trial = Callable[[World, Agent], dict[str, bool]]  # gives each check's result

TRIALS: dict[str, tuple[str, Trial]] = {
    "one-shot": ("`sbx agent`, one prompt, with a subscription", whole_agent.one_shot),
    "terminal": ("`sbx agent` in a terminal, from a first start", whole_agent.in_a_terminal),
    "key": ("`sbx agent` with an API key", whole_agent.with_a_key),
    "sign-in": ("`sbx agent` for a new user, in a terminal", first_start.new_user),
    "live": ("`sbx agent --ask live`, answered at `sbx approve`", asking.approved_elsewhere),
    "device-code": ("`sbx agent`, signing in with a device code", first_start.by_command),
    "launch": ("`sbx-shell launch -- AGENT`", launch.launched),
    "undo": ("Undo, under a launch", launch.undone),
    "allow": ("A key at `sbx approve`, and `sbx allow`, under `sbx agent`", live.under_sbx_agent),
    "allow-launch": ("The same under a launch", live.under_a_launch),
}
