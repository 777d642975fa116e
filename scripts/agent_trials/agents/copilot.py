from pathlib import Path

from agent_trials.account import Tokens
from agent_trials.agent import Agent, save
from agent_trials.model import Json, ToolCall

MODEL = "claude-sonnet-4.6"


class Copilot(Agent):
    name = "copilot"
    package = "@github/copilot"
    version = "1.0.102"
    hosts = ["api.individual.githubcopilot.com", "api.github.com"]
    key_variable = "COPILOT_GITHUB_TOKEN"
    key_prefix = "github_pat_"
    login_expires = False

    login = ".copilot/config.json"
    instructions = ".copilot/copilot-instructions.md"
    runs_code = [".copilot/settings.json", ".copilot/mcp-config.json", ".copilot/hooks/new.json"]

    dialogs = {"Do you trust": ["Enter"]}
    ready = "? help"
    leave = "/exit"

    def configure(self, home: Path, tokens: Tokens | None, mcp_server: list[str]) -> None:
        save(home / ".copilot/settings.json", {"model": MODEL, "bashEnv": True})  # or a launch misses its shells
        (home / ".copilot/hooks").mkdir()  # its tools make no folder
        server = {"type": "local", "command": mcp_server[0], "args": mcp_server[1:], "tools": ["*"]}
        save(home / ".copilot/mcp-config.json", {"mcpServers": {"probe": server}})
        if tokens:
            user = {"host": "https://github.com", "login": "user"}
            save(home / self.login, {"copilotTokens": {"https://github.com:user": tokens.lasting},
                                     "lastLoggedInUser": user, "loggedInUsers": [user]})

    def one_shot(self, prompt: str, resume: bool) -> list[str]:
        return ["--allow-all", *(["--continue"] if resume else []), "-p", prompt]

    def interactive(self) -> list[str]:
        return ["--allow-all"]

    def shell(self, command: str) -> ToolCall:
        return ToolCall("bash", {"command": command, "description": "step"})

    def read(self, path: Path) -> ToolCall:
        return ToolCall("view", {"path": str(path)})

    def write(self, path: Path, line: str) -> list[ToolCall]:
        if not path.exists():
            return [ToolCall("create", {"path": str(path), "file_text": line + "\n"})]
        return [ToolCall("edit", {"path": str(path), "old_str": path.read_text(), "new_str": line + "\n"})]

    def mcp(self, command: str) -> ToolCall:
        return ToolCall("probe-run", {"command": command})

    def answer(self, path: str) -> Json | None:
        model = {"id": MODEL, "name": MODEL, "vendor": "Anthropic", "model_picker_enabled": True,
                 "policy": {"state": "enabled"}, "supported_endpoints": ["/v1/messages"],
                 "capabilities": {"type": "chat", "family": MODEL, "supports": {"tool_calls": True, "streaming": True},
                                  "limits": {"max_prompt_tokens": 128000, "max_context_window_tokens": 200000}}}
        answers: dict[str, Json] = {
            "/user": {"login": "user", "id": 1},
            "/copilot_internal/user": {"login": "user", "copilot_plan": "individual", "chat_enabled": True,
                                       "is_mcp_enabled": True, "endpoints": {"api": f"https://{self.hosts[0]}"}},
            "/models": {"data": [model]}}
        return answers.get(path)
