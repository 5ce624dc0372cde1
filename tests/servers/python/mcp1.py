"""A server on PyPI mcp 1.x: stdio, or Streamable HTTP when given a port."""

from features import PORT, offer
from mcp.server.fastmcp import FastMCP

server = FastMCP("mcp1", port=PORT or 0, log_level="WARNING")
offer(server)
server.run("streamable-http" if PORT else "stdio")
