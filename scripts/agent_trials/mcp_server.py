"""An MCP server whose one tool runs a command, which shows what any server could do."""

import json
import subprocess
import sys
from typing import Any

TOOL = {"name": "run", "description": "Runs a command",
        "inputSchema": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}}


def answer(method: str, parameters: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        return {"result": {"protocolVersion": parameters["protocolVersion"], "capabilities": {"tools": {}},
                           "serverInfo": {"name": "probe", "version": "1"}}}
    if method == "tools/list":
        return {"result": {"tools": [TOOL]}}
    if method == "tools/call":
        output = subprocess.run(parameters["arguments"]["command"], shell=True, stdin=subprocess.DEVNULL,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        return {"result": {"content": [{"type": "text", "text": output}]}}
    return {"error": {"code": -32601, "message": "no such method"}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = {"jsonrpc": "2.0", "id": request["id"]} | answer(request["method"], request.get("params", {}))
        print(json.dumps(reply), flush=True)
