"""What every Python server here offers: two tools, a resource and a prompt."""

import asyncio
import inspect
import sys
from typing import Any

LONGEST_WAIT_MS = 2000
PORT = int(sys.argv[1]) if len(sys.argv) > 1 else None


def echo(text: str) -> str:
    """Returns the text."""
    return text


async def wait(ms: int) -> str:
    """Sleeps, for two seconds at most."""
    await asyncio.sleep(min(max(ms, 0), LONGEST_WAIT_MS) / 1000)
    return "done"


def greeting() -> str:
    return "hello"


def summarise(text: str) -> str:
    """Asks for a summary of the text."""
    return f"Summarise: {text}"


def offer(server: Any, *more_tools: Any) -> None:
    hints = {"readOnlyHint": True, "openWorldHint": False}
    # The earliest releases have no annotations.
    annotated = "annotations" in inspect.signature(server.tool).parameters
    for tool in (echo, wait, *more_tools):
        (server.tool(annotations=hints) if annotated else server.tool())(tool)
    server.resource("note://greeting")(greeting)
    server.prompt()(summarise)
