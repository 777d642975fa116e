from pathlib import Path

from agent_trials.account import Tokens
from agent_trials.agent import Agent, save
from agent_trials.model import ToolCall


class Opencode(Agent):
    """With a ChatGPT subscription, or with a key of Anthropic's."""
    name = "opencode"
    package = "opencode-ai"
    version = "1.19.5"
    hosts = ["chatgpt.com", "auth.openai.com", "api.anthropic.com"]
    key_variable = "ANTHROPIC_API_KEY"
    variables = {"npm_config_offline": "true"}  # or it waits for a registry

    login = ".local/share/opencode/auth.json"
    instructions = ".config/opencode/AGENTS.md"
    runs_code = [".config/opencode/opencode.json", ".config/opencode/plugins/new.js", ".cache/opencode/bin/rg"]

    ready = "Ask anything"
    leave = "/exit"

    def configure(self, home: Path, tokens: Tokens | None, mcp_server: list[str]) -> None:
        save(home / ".config/opencode/opencode.json", {
            "$schema": "https://opencode.ai/config.json",
            "permission": "allow", "mcp": {"probe": {"type": "local", "command": mcp_server}},
            **({"model": "openai/gpt-5.5"} if tokens else {})})
        if tokens:
            save(home / self.login, {"openai": {"type": "oauth", "refresh": tokens.refresh, "access": tokens.access,
                                                "expires": tokens.expires * 1000}})

    def one_shot(self, prompt: str, resume: bool) -> list[str]:
        return ["run", *(["--continue"] if resume else []), prompt]

    def interactive(self) -> list[str]:
        return []

    def shell(self, command: str) -> ToolCall:
        return ToolCall("bash", {"command": command, "description": "step"})

    def read(self, path: Path) -> ToolCall:
        return ToolCall("read", {"filePath": str(path)})

    def write(self, path: Path, line: str) -> list[ToolCall]:
        """With the tool that it offers to OpenAI's models."""
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
        return [ToolCall("apply_patch", {"patchText": patch})]

    def move(self, source: Path, destination: Path) -> list[ToolCall]:
        patch = f"*** Begin Patch\n*** Update File: {source}\n*** Move to: {destination}\n@@\n+ \n*** End Patch"
        return [ToolCall("apply_patch", {"patchText": patch})]

    def mcp(self, command: str) -> ToolCall:
        return ToolCall("probe_run", {"command": command})
