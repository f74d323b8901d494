#!/usr/bin/env python3
"""An MCP server on stdio with one tool, for tests."""

import json
import sys

TOOL = {
    "name": "ping",
    "description": "Answers with a pong.",
    "inputSchema": {"type": "object", "properties": {}},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    results = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "table", "version": "1"},
        },
        "ping": {},
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": "pong from the server"}]},
    }
    reply: dict[str, object] = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] in results:
        reply["result"] = results[request["method"]]
    else:
        reply["error"] = {"code": -32601, "message": "Method not found"}
    print(json.dumps(reply), flush=True)
