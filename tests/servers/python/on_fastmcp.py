"""A server on PyPI fastmcp: stdio, or Streamable HTTP when given a port."""

from fastmcp import FastMCP
from features import PORT, offer

server = FastMCP("on-fastmcp")
offer(server)
# Printing the banner also asks PyPI for updates.
if PORT:
    server.run("http", port=PORT, show_banner=False, log_level="WARNING")
else:
    server.run(show_banner=False, log_level="WARNING")
