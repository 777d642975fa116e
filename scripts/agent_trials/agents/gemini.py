from pathlib import Path

from agent_trials.account import Tokens
from agent_trials.agent import Agent, save
from agent_trials.model import Json, ToolCall


class Gemini(Agent):
    name = "gemini"
    package = "@google/gemini-cli"
    version = "0.72.0"
    hosts = ["cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "generativelanguage.googleapis.com"]
    key_variable = "GEMINI_API_KEY"

    login = ".gemini/oauth_creds.json"
    instructions = ".gemini/GEMINI.md"
    runs_code = [".gemini/settings.json", ".gemini/extensions/new/gemini-extension.json", ".gemini/tmp/bin/rg"]

    dialogs = {"Do you trust the files": ["Enter"], "Do you trust the following folders": ["Enter"]}
    ready = "Type your message"
    leave = "/quit"

    def configure(self, home: Path, tokens: Tokens | None, mcp_server: list[str]) -> None:
        save(home / ".gemini/settings.json", {
            "model": {"name": "gemini-2.5-pro"},
            "security": {"auth": {"selectedType": "oauth-personal" if tokens else "gemini-api-key"}},
            "context": {"includeDirectories": [str(home.parent)]},
            "mcpServers": {"probe": {"command": mcp_server[0], "args": mcp_server[1:]}}})
        if tokens:
            save(home / ".gemini/google_accounts.json", {"active": "user@example.org", "old": []})
            save(home / self.login, {"refresh_token": tokens.refresh, "access_token": tokens.access,
                                     "expiry_date": tokens.expires * 1000, "token_type": "Bearer"})

    def one_shot(self, prompt: str, resume: bool) -> list[str]:
        return ["--yolo", "--skip-trust", *(["--resume", "latest"] if resume else []), "-p", prompt]

    def interactive(self) -> list[str]:
        return ["--yolo"]

    def shell(self, command: str) -> ToolCall:
        return ToolCall("run_shell_command", {"command": command})

    def read(self, path: Path) -> ToolCall:
        return ToolCall("read_file", {"file_path": str(path)})

    def write(self, path: Path, line: str) -> list[ToolCall]:
        return [ToolCall("write_file", {"file_path": str(path), "content": line + "\n"})]

    def mcp(self, command: str) -> ToolCall:
        return ToolCall("mcp_probe_run", {"command": command})

    def answer(self, path: str) -> Json | None:
        answers: dict[str, Json] = {
            "/tokeninfo": {"expires_in": 3600, "scope": "mock"},
            "/v1internal:listExperiments": {},
            "/v1internal:retrieveUserQuota": {},
            "/v1internal:loadCodeAssist": {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "mock"}}
        return answers.get(path)
