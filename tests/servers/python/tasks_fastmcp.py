"""The tasks extension on PyPI fastmcp-tasks: stdio, or Streamable HTTP when given a port."""

from fastmcp import FastMCP
from fastmcp.utilities.tasks import TaskConfig
from fastmcp_tasks import TasksExtension
from features import PORT, echo, wait

HINTS = {"readOnlyHint": True, "openWorldHint": False}


async def fail() -> str:
    """Always fails."""
    raise ValueError("This task always fails.")


server = FastMCP("tasks-fastmcp")
server.add_extension(TasksExtension())
server.tool(annotations=HINTS)(echo)
server.tool(annotations=HINTS, task=True)(wait)
server.tool(annotations=HINTS, task=TaskConfig(mode="required"))(fail)
# Printing the banner also asks PyPI for updates.
if PORT:
    server.run("http", port=PORT, show_banner=False, log_level="WARNING")
else:
    server.run(show_banner=False, log_level="WARNING")
