"""A model that asks for a fixed list of shell commands, one a turn, in the formats of Anthropic, OpenAI and Google."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any

Json = dict[str, Any]
SHELL_TOOLS = ("Bash", "bash", "exec_command", "run_shell_command")


@dataclass
class Conversation:
    commands: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)  # what the agent said that each command gave
    headers: list[str] = field(default_factory=list)  # the values, from every request


def objects_in(value: object) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


def results_in(request: Json) -> list[str]:
    results = []
    for item in objects_in(request):
        if item.get("type") == "tool_result":
            results.append(("[error] " if item.get("is_error") else "") + json.dumps(item.get("content")))
        elif item.get("type") == "function_call_output":
            results.append(json.dumps(item["output"]))
        elif "functionResponse" in item:
            results.append(json.dumps(item["functionResponse"]["response"]))
    return results


def anthropic_events(tool: str, command: str | None, turn: int) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "done"}
    if command:
        block = {"type": "tool_use", "id": f"toolu_{turn}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command, "description": "step"})}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": "mock", "content": [],
               "usage": usage}
    return [{"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if command else "end_turn"}, "usage": usage},
            {"type": "message_stop"}]


def openai_events(tool: str, command: str | None, turn: int) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if command:
        item = {"type": "function_call", "call_id": f"call_{turn}", "name": tool,
                "arguments": json.dumps({"cmd": command})}
    return [{"type": "response.created", "response": {"id": f"resp_{turn}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{turn}"}}]


def google_events(tool: str, command: str | None, _: int) -> list[Json]:
    part: Json = {"functionCall": {"name": tool, "args": {"command": command}}} if command else {"text": "done"}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def handler_for(conversation: Conversation) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def read_body(self) -> bytes:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            while self.headers["Transfer-Encoding"]:
                chunk = self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]
                if not chunk:
                    break
                body += chunk
            return body

        def reply(self, status: int, kind: str, body: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())

        def do_GET(self) -> None:
            self.reply(404, "application/json", "{}")

        def do_POST(self) -> None:
            body, path = self.read_body(), self.path.partition("?")[0]
            conversation.headers += self.headers.values()
            formats = {"/messages": anthropic_events, "/responses": openai_events,
                       ":streamGenerateContent": google_events}
            make_events = next((make for ending, make in formats.items() if path.endswith(ending)), None)
            if not make_events:
                return self.do_GET()
            request = json.loads(body)
            # A request with no shell tool is an errand, such as finding a title.
            tool = next((item["name"] for item in objects_in(request.get("tools")) if item.get("name") in SHELL_TOOLS),
                        "")
            if tool:
                conversation.results = results_in(request)
            turn = len(conversation.results)
            command = conversation.commands[turn] if tool and turn < len(conversation.commands) else None
            self.reply(200, "text/event-stream", "".join(
                (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
                for event in make_events(tool, command, turn)))

        def log_message(self, *_: object) -> None:
            pass

    return Handler
