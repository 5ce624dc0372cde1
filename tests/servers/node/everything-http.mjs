// server-everything on Streamable HTTP, which takes its port from the environment.

process.env.PORT = process.argv[2];
await import("@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js");
