// The 1.x server on stdio, with three bugs of its author's.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { build } from "./features.mjs";

const server = build(McpServer, "planted", (members) => members);
const annotations = { readOnlyHint: true, openWorldHint: false };
const tools = {
  prints: () => (console.log("working"), { content: [] }),
  hangs: () => new Promise(() => {}),
  exits: () => process.exit(1),
};
for (const [name, tool] of Object.entries(tools)) server.registerTool(name, { annotations }, tool);
await server.connect(new StdioServerTransport());
