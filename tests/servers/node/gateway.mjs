// supergateway with sessions, on the given port, in front of the server of sdk1.mjs on stdio.

import { PassThrough } from "node:stream";
import { fileURLToPath } from "node:url";

const port = process.argv[2];
const server = `exec "${process.execPath}" "${fileURLToPath(new URL("sdk1.mjs", import.meta.url))}"`;
const options = ["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"];
process.argv.splice(2, Infinity, "--stdio", server, "--port", port, ...options);
// The gateway exits when its input closes, so it gets one that stays open.
Object.defineProperty(process, "stdin", { value: new PassThrough() });
await import("supergateway/dist/index.js");
