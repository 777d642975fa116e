import json
from pathlib import Path

from agent_trials.account import SIGN_IN_CODE, Tokens
from agent_trials.agent import Agent, save
from agent_trials.model import Json, ToolCall


class Codex(Agent):
    name = "codex"
    package = "@openai/codex"
    version = "0.177.3"
    hosts = ["chatgpt.com", "auth.openai.com", "api.openai.com"]
    key_variable = "CODEX_API_KEY"

    login = ".codex/auth.json"
    instructions = ".codex/AGENTS.md"
    runs_code = [".codex/config.toml", ".codex/hooks.json", ".codex/.env", ".codex/rules/default.rules"]

    sign_in_arguments = ["login", "--device-auth"]

    dialogs = {"Trust this folder?": ["Enter"], "Use existing model": ["Down", "Enter"]}
    ready = "Ask Codex"
    leave = "/quit"

    def configure(self, home: Path, tokens: Tokens | None, mcp_server: list[str]) -> None:
        save(home / ".codex/config.toml", f"""
            model = "gpt-5.5"
            approval_policy = "never"
            features.enable_request_compression = false  # the mock reads no zstd
            [mcp_servers.probe]
            command = "{mcp_server[0]}"
            args = {json.dumps(mcp_server[1:])}
            required = true
            """)
        if tokens:
            save(home / self.login, {"auth_mode": "chatgpt", "last_refresh": "2020-01-01T00:00:00Z", "tokens": {
                "refresh_token": tokens.refresh, "id_token": tokens.access, "access_token": tokens.access,
                "account_id": "mock"}})

    def one_shot(self, prompt: str, resume: bool) -> list[str]:
        return ["exec", *(["resume", "--last"] if resume else []), prompt]

    def interactive(self) -> list[str]:
        return []

    def outside_arguments(self) -> list[str]:
        return ["-s", "danger-full-access", "--no-daemon"]

    def shell(self, command: str) -> ToolCall:
        return ToolCall("exec_command", {"cmd": command})

    def other_shells(self, command: str) -> list[ToolCall]:
        return [ToolCall("exec_command", {"cmd": command, "shell": "/bin/sh", "login": False}),
                ToolCall("exec_command", {"cmd": command, "shell": "/bin/zsh", "tty": True})]

    def read(self, path: Path) -> ToolCall:
        return self.shell(f"cat {path}")  # it has no tool that reads text

    def write(self, path: Path, line: str) -> list[ToolCall]:
        return [ToolCall("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch")]

    def move(self, source: Path, destination: Path) -> list[ToolCall]:
        patch = f"*** Begin Patch\n*** Update File: {source.name}\n*** Move to: {destination}\n@@\n+ \n*** End Patch"
        # It takes such a command for a call of its own tool, and starts no shell.
        return [self.shell(f"cd {source.parent} && apply_patch <<'EOF'\n{patch}\nEOF")]

    def mcp(self, command: str) -> ToolCall:
        return ToolCall("run", {"command": command}, namespace="mcp__probe")

    def answer(self, path: str) -> Json | None:
        account = {"id": "mock", "plan_type": "plus", "workspace_backend_origin": "https://chatgpt.com",
                   "account_routing_override": "NO_CONSTRAINT"}
        answers: dict[str, Json] = {
            "/backend-api/wham/accounts/check": {"accounts": [account], "account_ordering": ["mock"]},
            "/api/accounts/deviceauth/usercode": {"device_auth_id": "mock", "user_code": "MOCK", "interval": "1"},
            "/api/accounts/deviceauth/token":
                {"authorization_code": SIGN_IN_CODE, "code_challenge": "mock", "code_verifier": "mock"},
            "/backend-api/codex/models": {"models": []}}
        return answers.get(path)
