// A server on @modelcontextprotocol/sdk 1.x.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { build } from "./features.mjs";
import { serve } from "./serve1.mjs";

await serve(() => build(McpServer, "sdk1", (members) => members));
