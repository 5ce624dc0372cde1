"""The 1.x server on stdio, with three bugs of its author's."""

import asyncio
import os

from features import offer
from mcp.server.fastmcp import FastMCP


def prints() -> None:
    print("working", flush=True)


async def hangs() -> None:
    await asyncio.Event().wait()


def exits() -> None:
    os._exit(1)


server = FastMCP("planted", log_level="WARNING")
offer(server, prints, hangs, exits)
server.run()
