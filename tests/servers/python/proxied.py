"""A server that reports progress: on stdio, or behind mcp-proxy when given a port."""

import os
import sys
from pathlib import Path

if len(sys.argv) > 1:
    proxy = Path(sys.executable).with_name("mcp-proxy")
    os.execv(proxy, [proxy, "--port", sys.argv[1], "--", sys.executable, __file__])

from mcp.server.fastmcp import Context, FastMCP

MOST_STEPS = 3
HINTS = {"readOnlyHint": True, "openWorldHint": False}


async def count(to: int, context: Context) -> str:
    """Counts, to three at most."""
    for step in range(min(to, MOST_STEPS)):
        await context.report_progress(step + 1, to)
    return "done"


def echo(text: str) -> str:
    """Returns the text."""
    return text


server = FastMCP("proxied", log_level="WARNING")
for tool in (count, echo):
    server.tool(annotations=HINTS)(tool)
server.run()
