// The transports of @modelcontextprotocol/sdk 1.x: stdio, or Streamable HTTP with sessions when given a port.

import { randomUUID } from "node:crypto";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { port } from "./features.mjs";

async function serveHttp(server) {
  const { createMcpExpressApp } = await import("@modelcontextprotocol/sdk/server/express.js");
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const sessions = new Map();

  // The SDK leaves routing by session to its user. A transport with no session refuses all but initialize.
  async function unopened() {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await server().connect(transport);
    return transport;
  }

  const app = createMcpExpressApp();
  app.all("/mcp", async (request, response) => {
    const id = request.headers["mcp-session-id"];
    const transport = id === undefined ? await unopened() : sessions.get(id);
    if (transport) await transport.handleRequest(request, response, request.body);
    else response.status(404).json({ jsonrpc: "2.0", id: null, error: { code: -32001, message: "Session not found" } });
  });
  app.listen(port, "127.0.0.1");
}

// `server` makes the server of one connection or session.
export const serve = (server) => (port ? serveHttp(server) : server().connect(new StdioServerTransport()));
