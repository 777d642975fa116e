"""The mock of every provider: a sign-in server and a model, behind the real host names."""

import json
import ssl
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from agent_trials.account import Account
from agent_trials.agent import Agent
from agent_trials.model import FORMATS, Conversation, Json

ADDRESS = "198.51.100.8"  # on this namespace's own loopback; the proxy would refuse 127.0.0.1


@dataclass
class Visit:
    """One run of an agent, as its provider sees it."""
    agent: Agent
    account: Account
    conversation: Conversation
    log: list[str] = field(default_factory=list)  # a line for each request


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Provider"

    def read_body(self) -> bytes:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers["Transfer-Encoding"]:
            chunk = self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]
            if not chunk:
                break
            body += chunk
        return body

    def reply(self, status: int, content: str | Json) -> None:
        self.server.visit.log.append(f"{status} {self.command} {self.headers['Host']}{self.path}")
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if isinstance(content, str) else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        visit, body, path = self.server.visit, self.read_body(), self.path.partition("?")[0]
        make_events = next((make for ending, make in FORMATS.items() if path.endswith(ending)), None)
        if self.headers["Upgrade"]:
            self.reply(426, {})  # which makes an agent give up WebSockets at once
        elif (answer := visit.agent.answer(path)) is not None:
            self.reply(200, answer)
        elif path.endswith("/token"):
            tokens = visit.account.refresh(body.decode())
            self.reply(200 if tokens else 400, tokens or {"error": "invalid_grant"})
        elif not make_events:
            self.reply(404, {})
        elif not visit.account.accepts(self.headers.values()):
            self.reply(401, {"error": {"type": "authentication_error", "message": "the token has expired"}})
        else:
            self.reply(200, "".join(
                (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
                for event in make_events(visit.conversation.next_call(json.loads(body)))))

    do_GET = do_POST

    def log_message(self, *_: object) -> None:
        pass


def make_certificate(path: Path, *options: str) -> None:
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-days", "1", "-subj", f"/CN={path.stem}", "-keyout", path.with_suffix(".key"), "-out", path,
                    *options], check=True, capture_output=True)


class Provider(ThreadingHTTPServer):
    visit: Visit

    def __init__(self, folder: Path, hosts: list[str]) -> None:
        super().__init__((ADDRESS, 443), Handler)
        self.authority, certificate = folder / "authority.pem", folder / "provider.pem"
        make_certificate(self.authority)
        make_certificate(certificate, "-CA", str(self.authority), "-CAkey", str(self.authority.with_suffix(".key")),
                         "-addext", "basicConstraints=CA:FALSE",
                         "-addext", "subjectAltName=" + ",".join(f"DNS:{host}" for host in hosts))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """Agents drop connections as they end, so this is only for the transcript."""
        self.visit.log.append(repr(sys.exc_info()[1]))
