"""A user who has never run the agent, and signs in under `sbx agent`."""

import copy
import shutil

from agent_trials.account import REFRESH_PREFIX
from agent_trials.agent import Agent
from agent_trials.model import Conversation
from agent_trials.provider import Visit
from agent_trials.user import NATIVE, SBX_AGENT, Mode, Pays, User
from agent_trials.world import World


def start_twice(world: World, agent: Agent, pays: Pays) -> tuple[User, bool, bool]:
    user = User(world, agent, pays)
    for path in user.home.glob(f".{agent.name}*"):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    steps = {"work": [agent.shell("echo it-is-$((40 + 2))")]}
    first = user.run(SBX_AGENT, steps, Mode.INTERACTIVE)
    user.agent = copy.copy(agent)
    user.agent.dialogs = {}
    return user, first.succeeded and "it-is-42" in first.said["work"], (
        first.succeeded and user.run(SBX_AGENT, steps, Mode.INTERACTIVE).succeeded)


def by_command(world: World, agent: Agent) -> dict[str, bool]:
    if not agent.sign_in_arguments:
        return {}
    user = User(world, agent, Pays.BY_SUBSCRIPTION)
    (user.home / agent.login).unlink()
    world.provider.visit = Visit(agent, user.account, Conversation())
    signed_in = user.call(*SBX_AGENT, agent.name, *agent.sign_in_arguments).returncode == 0
    return {"The sign-in exits 0": signed_in, "The new login works outside": user.run(NATIVE, {}).succeeded}


def new_user(world: World, agent: Agent) -> dict[str, bool]:
    if not agent.signs_in:
        return {}
    user, signed_in, asked_nothing = start_twice(world, agent, Pays.BY_SUBSCRIPTION)
    with_token = user.call("grep", "-rl", REFRESH_PREFIX,
                           *(str(path) for path in user.home.glob(".*"))).stdout.split()
    _, took_key, kept_key = start_twice(world, agent, Pays.BY_KEY)
    return {
        "A sign-in works with no state folder": signed_in,
        "The next start asks nothing": asked_nothing,
        "The token is in the agent's own file, and nowhere else": with_token == [str(user.home / agent.login)],
        "The new login works outside": user.run(NATIVE, {}).succeeded,
        "A key is asked about once": took_key and kept_key,
    }
