// A short session from the official TypeScript SDK's client.
// usage: node client.mjs SDK_FOLDER (URL | COMMAND ARGUMENT...)
import { createRequire } from "node:module";

const [folder, target, ...args] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const sdk = (module) => require(`@modelcontextprotocol/sdk/${module}.js`);

const transport = target.startsWith("http://")
  ? new (sdk("client/streamableHttp").StreamableHTTPClientTransport)(new URL(target), {
      requestInit: { headers: { authorization: "Bearer s3cret-token" } },
    })
  : new (sdk("client/stdio").StdioClientTransport)({ command: target, args });

const client = new (sdk("client/index").Client)({ name: "sdk-client", version: "1" }, { capabilities: { roots: {} } });
client.setRequestHandler(sdk("types").ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///project" }] }));
await client.connect(transport);

await client.setLoggingLevel("info");
let cursor;
do ({ nextCursor: cursor } = await client.listTools({ cursor }));
while (cursor);
await client.subscribeResource({ uri: "specimen://files/readme" });
await Promise.all(["a", "b"].map((text) => client.callTool({ name: "echo", arguments: { text } })));
await client.callTool({ name: "ask", arguments: { what: "roots" } });
await client.getPrompt({ name: "greeting" });
await client.ping();

await transport.terminateSession?.();
await client.close();
