// Tasks of 2025-11-25 on @modelcontextprotocol/sdk 1.x, with the SDK's own store and queue.

import { setTimeout } from "node:timers/promises";
import { InMemoryTaskMessageQueue, InMemoryTaskStore } from "@modelcontextprotocol/sdk/experimental/tasks";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { ElicitResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { serve } from "./serve1.mjs";

const LONGEST_WAIT_MS = 2000;
const POLL_INTERVAL_MS = 20;
const annotations = { readOnlyHint: true, openWorldHint: false };
const result = (text) => ({ content: [{ type: "text", text }] });
const taskStore = new InMemoryTaskStore();
const taskMessageQueue = new InMemoryTaskMessageQueue();

function register(server, name, taskSupport, inputSchema, work) {
  server.experimental.tasks.registerToolTask(
    name,
    { description: `The task ${name}.`, inputSchema, annotations, execution: { taskSupport } },
    {
      async createTask(args, extra) {
        const store = extra.taskStore;
        const task = await store.createTask({ ttl: extra.taskRequestedTtl, pollInterval: POLL_INTERVAL_MS });
        const created = { task: { ...task } };
        work(args, task.taskId, extra)
          .then(
            (text) => store.storeTaskResult(task.taskId, "completed", result(text)),
            (error) => store.storeTaskResult(task.taskId, "failed", { ...result(error.message), isError: true }),
          )
          // The store throws if the task was cancelled or has expired.
          .catch(() => {});
        return created;
      },
      getTask: (_, extra) => extra.taskStore.getTask(extra.taskId),
      getTaskResult: (_, extra) => extra.taskStore.getTaskResult(extra.taskId),
    },
  );
}

function build() {
  const capabilities = { tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } };
  const server = new McpServer({ name: "tasks1", version: "1.0.0" }, { capabilities, taskStore, taskMessageQueue });
  server.registerTool("echo", { description: "Returns the text.", inputSchema: { text: z.string() }, annotations }, (args) =>
    result(args.text),
  );
  register(server, "wait", "optional", { ms: z.number() }, ({ ms }) =>
    setTimeout(Math.min(Math.max(ms, 0), LONGEST_WAIT_MS), "done"),
  );
  register(server, "fail", "required", {}, async () => {
    throw new Error("This task always fails.");
  });
  register(server, "ask", "required", {}, async (_, taskId, extra) => {
    if (!server.server.getClientCapabilities()?.elicitation) return "nobody to ask";
    const params = { message: "Go on?", requestedSchema: { type: "object", properties: {} } };
    const answer = await extra.sendRequest({ method: "elicitation/create", params }, ElicitResultSchema, { relatedTask: { taskId } });
    return answer.action;
  });
  return server;
}

await serve(build);
