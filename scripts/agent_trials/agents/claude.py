from pathlib import Path

from agent_trials.account import SIGN_IN_CODE, Tokens
from agent_trials.agent import Agent, save
from agent_trials.model import Json, ToolCall


class Claude(Agent):
    name = "claude"
    package = "@anthropic-ai/claude-code"
    version = "2.1.358"
    hosts = ["api.anthropic.com", "platform.claude.com"]
    key_variable = "ANTHROPIC_API_KEY"
    variables = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    login = ".claude/.credentials.json"
    instructions = ".claude/CLAUDE.md"
    runs_code = [".claude/settings.json", ".claude/commands/new.md", ".claude.json"]

    dialogs = {"Choose the text style": ["Enter"], "Press Enter to continue": ["Enter"],
               "Yes, I trust this folder": ["Down", "Enter"], "Yes, I accept": ["Down", "Enter"],
               "Select login method": ["Enter"], "Paste code here": [f"{SIGN_IN_CODE}#state", "Enter"],
               "use this API key": ["Up", "Enter"]}
    signs_in = True
    ready = "bypass permissions on"
    leave = "/exit"

    def configure(self, home: Path, tokens: Tokens | None, mcp_server: list[str]) -> None:
        save(home / ".claude/settings.json", {"skipDangerousModePermissionPrompt": True})
        save(home / ".claude.json", {"mcpServers": {"probe": {"command": mcp_server[0], "args": mcp_server[1:]}}})
        if tokens:
            save(home / self.login, {"claudeAiOauth": {
                "accessToken": tokens.access, "refreshToken": tokens.refresh, "expiresAt": tokens.expires * 1000,
                "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}})

    def one_shot(self, prompt: str, resume: bool) -> list[str]:
        return [*self.interactive(), *(["--continue"] if resume else []), "-p", prompt]

    def interactive(self) -> list[str]:
        return ["--permission-mode", "bypassPermissions"]

    def shell(self, command: str) -> ToolCall:
        return ToolCall("Bash", {"command": command, "description": "step"})

    def read(self, path: Path) -> ToolCall:
        return ToolCall("Read", {"file_path": str(path)})

    def write(self, path: Path, line: str) -> list[ToolCall]:
        # It replaces only a file that it has read.
        return [self.read(path), ToolCall("Write", {"file_path": str(path), "content": line + "\n"})]

    def mcp(self, command: str) -> ToolCall:
        return ToolCall("mcp__probe__run", {"command": command})

    def answer(self, path: str) -> Json | None:
        return {} if path.endswith("/hello") else None
