"""Tasks of 2025-11-25 on PyPI mcp 1.x: stdio, or Streamable HTTP when given a port."""

from typing import Any

from features import PORT, wait
from mcp import types
from mcp.server.experimental.task_context import ServerTaskContext
from mcp.server.fastmcp import FastMCP

HINTS = types.ToolAnnotations(readOnlyHint=True, openWorldHint=False)


def tool(name: str, support: str, **members: str) -> types.Tool:
    properties = {member: {"type": kind} for member, kind in members.items()}
    return types.Tool(
        name=name,
        description=f"The task {name}.",
        inputSchema={
            "type": "object",
            "properties": properties,
            "required": [*members],
        },
        annotations=HINTS,
        execution=types.ToolExecution(taskSupport=support),
    )


TOOLS = {
    listed.name: listed
    for listed in [
        tool("echo", "forbidden", text="string"),
        tool("wait", "optional", ms="integer"),
        tool("fail", "required"),
        tool("ask", "required"),
    ]
}

# Only the low-level server has tasks. FastMCP is here for its transports.
transports = FastMCP("tasks-mcp1", port=PORT or 0, log_level="WARNING")
server = transports._mcp_server
server.experimental.enable_tasks()


async def list_tools() -> list[types.Tool]:
    return list(TOOLS.values())


async def call_tool(name: str, arguments: dict[str, Any]) -> Any:
    context = server.request_context
    context.experimental.validate_for_tool(TOOLS[name])

    async def work(task: ServerTaskContext | None) -> types.CallToolResult:
        client = context.session.client_params
        if name == "fail":
            raise ValueError("This task always fails.")
        if name == "wait":
            text = await wait(arguments["ms"])
        elif name == "echo":
            text = arguments["text"]
        elif task and client and client.capabilities.elicitation:
            schema = {"type": "object", "properties": {}}
            text = (await task.elicit("Go on?", schema)).action
        else:
            text = "nobody to ask"
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)])

    if context.experimental.is_task:
        return await context.experimental.run_task(work)
    return await work(None)


server.list_tools()(list_tools)
server.call_tool()(call_tool)
transports.run("streamable-http" if PORT else "stdio")
