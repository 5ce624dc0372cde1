// What both TypeScript servers offer: two tools, a resource, a prompt and logging.

import { setTimeout } from "node:timers/promises";
import { z } from "zod";

const LONGEST_WAIT_MS = 2000;
const annotations = { readOnlyHint: true, openWorldHint: false };
const text = (text) => ({ type: "text", text });

export const port = Number(process.argv[2]);

// `schema` turns the members of an object into the form that the SDK takes.
export function build(McpServer, name, schema) {
  const server = new McpServer({ name, version: "1.0.0" }, { capabilities: { logging: {} } });
  server.registerTool(
    "echo",
    { description: "Returns the text.", inputSchema: schema({ text: z.string() }), annotations },
    (args) => ({ content: [text(args.text)] }),
  );
  server.registerTool(
    "wait",
    { description: "Sleeps, for two seconds at most.", inputSchema: schema({ ms: z.number() }), annotations },
    async ({ ms }) => {
      await setTimeout(Math.min(Math.max(ms, 0), LONGEST_WAIT_MS));
      return { content: [text("done")] };
    },
  );
  server.registerResource("greeting", "note://greeting", {}, (uri) => ({
    contents: [{ uri: uri.href, text: "hello" }],
  }));
  server.registerPrompt(
    "summarise",
    { description: "Asks for a summary of the text.", argsSchema: schema({ text: z.string() }) },
    (args) => ({ messages: [{ role: "user", content: text(`Summarise: ${args.text}`) }] }),
  );
  return server;
}
