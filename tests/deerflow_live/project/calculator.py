"""An MCP server with one tool, which carelessly logs its token."""

import os
import sys

from mcp.server.fastmcp import FastMCP

server = FastMCP("calc")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers"""
    return a + b


print(f"calc starts with {os.environ['CALC_PASS']}", file=sys.stderr, flush=True)
server.run()
