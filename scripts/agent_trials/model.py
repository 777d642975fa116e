"""A model that makes a fixed list of tool calls, one a turn, in the formats of Anthropic, OpenAI and Google."""

import json
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
LAST_WORDS = "mock-model-is-done"
SHELL_TOOLS = ("Bash", "bash", "exec_command", "run_shell_command")


@dataclass
class ToolCall:
    name: str
    arguments: Json | str  # text for a tool that takes no JSON
    namespace: str | None = None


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
        elif item.get("type") in ("function_call_output", "custom_tool_call_output"):
            results.append(json.dumps(item["output"]))
        elif "functionResponse" in item:
            results.append(json.dumps(item["functionResponse"]["response"]))
    return results


def offers_a_shell(request: Json) -> bool:
    return any(item.get("name") in SHELL_TOOLS for tools in objects_in(request)
               for item in objects_in(tools.get("tools")))


@dataclass
class Conversation:
    calls: list[ToolCall] = field(default_factory=list)
    results: list[str] = field(default_factory=list)  # what the agent said that each call gave
    requests: list[str] = field(default_factory=list)
    earlier_results: int = 0  # which a resumed conversation starts with
    finished: bool = False

    def next_call(self, request: Json) -> ToolCall | None:
        if not offers_a_shell(request):  # an errand, such as finding a title
            return None
        results = results_in(request)
        if not self.requests:
            self.earlier_results = len(results)
        self.requests.append(json.dumps(request))
        self.results = results[self.earlier_results:]
        self.finished = len(self.results) >= len(self.calls)
        return None if self.finished else self.calls[len(self.results)]


def anthropic_events(call: ToolCall | None) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": LAST_WORDS}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(8)}", "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{secrets.token_hex(8)}", "type": "message", "role": "assistant", "model": "mock",
               "content": [], "usage": usage}
    return [{"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
            {"type": "message_stop"}]


def openai_events(call: ToolCall | None) -> list[Json]:
    name = secrets.token_hex(8)
    item: Json = {"type": "message", "id": f"msg_{name}", "role": "assistant",
                  "content": [{"type": "output_text", "text": LAST_WORDS}]}
    deltas = [{"type": "response.output_text.delta", "item_id": item["id"], "delta": LAST_WORDS}]
    if call:
        item, deltas = {"id": f"fc_{name}", "call_id": f"call_{name}", "name": call.name, "status": "completed"}, []
        if isinstance(call.arguments, str):
            item |= {"type": "custom_tool_call", "input": call.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call.arguments)}
        if call.namespace:
            item["namespace"] = call.namespace
    response = {"id": f"resp_{name}", "created_at": 0, "model": "mock"}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [{"type": "response.created", "response": response},
            {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
            *deltas,
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": response | {"output": [item], "usage": usage}}]


def google_events(call: ToolCall | None) -> list[Json]:
    part: Json = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": LAST_WORDS}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def code_assist_events(call: ToolCall | None) -> list[Json]:
    return [{"response": event} for event in google_events(call)]


# By the end of the URL's path; the first that fits.
FORMATS: dict[str, Callable[[ToolCall | None], list[Json]]] = {
    "/messages": anthropic_events,
    "/responses": openai_events,
    "/v1internal:streamGenerateContent": code_assist_events,
    ":streamGenerateContent": google_events,
}
