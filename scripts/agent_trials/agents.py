"""The agents: where they come from, and how each is pointed at a model."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sbx-dev/agents"

Call = tuple[list[str], dict[str, str]]  # arguments and variables


@dataclass
class Agent:
    name: str
    package: str
    version: str
    key_variable: str
    host: str  # of its provider, as its built-in profile names it
    call: Callable[[str, Path], Call]  # takes the model's URL and the home


def codex(url: str, _: Path) -> Call:
    provider = f'{{name = "mock", base_url = "{url}/v1", env_key = "CODEX_API_KEY", wire_api = "responses"}}'
    return ["exec", "-s", "danger-full-access", "-c", f"model_providers.mock={provider}", "-c", "model_provider=mock",
            "-m", "mock", "go"], {}


def claude(url: str, _: Path) -> Call:
    return (["-p", "go", "--permission-mode", "bypassPermissions"],
            {"ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"})


def gemini(url: str, home: Path) -> Call:
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    # Under its profile it has a home of its own and no settings, so it must be left its usual URL.
    elsewhere = {} if url.startswith("https:") else {"GOOGLE_GEMINI_BASE_URL": url}
    return ["-m", "gemini-2.5-pro", "--yolo", "-p", "go"], {"GEMINI_CLI_TRUST_WORKSPACE": "true", **elsewhere}


def opencode(url: str, _: Path) -> Call:
    settings = {"provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}, "permission": "allow"}
    return (["run", "go"], {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "OPENCODE_DISABLE_MODELS_FETCH": "1",
                            "OPENCODE_DISABLE_AUTOUPDATE": "1", "npm_config_offline": "true"})


AGENTS = {agent.name: agent for agent in (
    Agent("codex", "@openai/codex", "0.177.3", "CODEX_API_KEY", "api.openai.com", codex),
    Agent("claude", "@anthropic-ai/claude-code", "2.1.358", "ANTHROPIC_API_KEY", "api.anthropic.com", claude),
    Agent("gemini", "@google/gemini-cli", "0.72.0", "GEMINI_API_KEY", "generativelanguage.googleapis.com", gemini),
    Agent("opencode", "opencode-ai", "1.19.5", "ANTHROPIC_API_KEY", "api.anthropic.com", opencode),
)}


def is_installed(agent: Agent) -> bool:
    manifest = INSTALLED / "node_modules" / agent.package / "package.json"
    return manifest.exists() and json.loads(manifest.read_text())["version"] == agent.version


def install(agents: list[Agent]) -> None:
    if missing := [f"{agent.package}@{agent.version}" for agent in agents if not is_installed(agent)]:
        INSTALLED.mkdir(parents=True, exist_ok=True)
        subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--save-exact", "--prefix", INSTALLED, *missing],
                       check=True)
