// A server on @modelcontextprotocol/server 2.x: stdio, or Streamable HTTP when given a port.

import { createServer } from "node:http";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { build, port } from "./features.mjs";

const server = () => build(McpServer, "sdk2", z.object);

if (port) {
  const node = await import("@modelcontextprotocol/node");
  const guards = [node.localhostHostValidation(), node.localhostOriginValidation()];
  const handle = node.toNodeHandler(createMcpHandler(server));
  createServer((request, response) => {
    if (guards.every((admits) => admits(request, response))) handle(request, response);
  }).listen(port, "127.0.0.1");
} else {
  serveStdio(server);
}
