"""The agents, and how they get here."""

import json
import os
import subprocess
from pathlib import Path

from agent_trials.agent import Agent
from agent_trials.agents.claude import Claude
from agent_trials.agents.codex import Codex
from agent_trials.agents.copilot import Copilot
from agent_trials.agents.gemini import Gemini
from agent_trials.agents.opencode import Opencode

INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sbx-dev/agents"

AGENTS = {agent.name: agent for agent in (Claude(), Codex(), Gemini(), Opencode(), Copilot())}


def is_installed(agent: Agent) -> bool:
    manifest = INSTALLED / "node_modules" / agent.package / "package.json"
    return manifest.exists() and json.loads(manifest.read_text())["version"] == agent.version


def install(agents: list[Agent]) -> None:
    if missing := [f"{agent.package}@{agent.version}" for agent in agents if not is_installed(agent)]:
        INSTALLED.mkdir(parents=True, exist_ok=True)
        subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--save-exact", "--prefix", INSTALLED, *missing],
                       check=True)
