"""A server on PyPI mcp 2.x: stdio, or Streamable HTTP when given a port."""

from features import PORT, offer
from mcp.server.mcpserver import MCPServer

server = MCPServer("mcp2", log_level="WARNING")
offer(server)
if PORT:
    server.run("streamable-http", port=PORT)
else:
    server.run()
