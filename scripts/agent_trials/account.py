"""A subscription at the mock provider. A refresh token works once, so a login that was not saved is lost."""

import base64
import json
import secrets
import time
from dataclasses import dataclass

from agent_trials.model import Json

KEY = "sk-mock-0123456789abcdef0123456789abcdef"
REFRESH_PREFIX = "mock-refresh-"
SIGN_IN_CODE = "mock-sign-in-code"  # what the provider's page would show
LASTING_TOKEN = f"gho_{REFRESH_PREFIX}never"
LIFETIME = 10 * 24 * 3600


@dataclass
class Tokens:
    access: str  # a JWT, since some agents read their plan and the expiry from it
    refresh: str
    expires: int
    lasting: str = LASTING_TOKEN  # for a provider whose logins do not expire


def new_tokens(lifetime: int) -> Tokens:
    expires = int(time.time()) + lifetime
    claims = {"exp": expires, "jti": secrets.token_hex(8), "email": "user@example.org",
              "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "mock"}}
    parts = [json.dumps({"alg": "none"}), json.dumps(claims), "unsigned"]
    access = ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)
    return Tokens(access, REFRESH_PREFIX + secrets.token_hex(8), expires)


class Account:
    def __init__(self) -> None:
        self.tokens = new_tokens(-3600)
        self.accepted = [KEY, LASTING_TOKEN]
        self.refreshes = 0

    def refresh(self, request: str) -> Json | None:
        if self.tokens.refresh not in request and SIGN_IN_CODE not in request:
            return None
        self.tokens = new_tokens(LIFETIME)
        self.accepted.append(self.tokens.access)
        self.refreshes += 1
        return {"access_token": self.tokens.access, "id_token": self.tokens.access, "token_type": "Bearer",
                "refresh_token": self.tokens.refresh, "expires_in": LIFETIME, "scope": "user:inference user:profile"}

    def accepts(self, headers: list[str]) -> bool:
        return any(header.endswith(tuple(self.accepted)) for header in headers)
