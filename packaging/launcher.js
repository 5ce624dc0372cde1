#!/usr/bin/env node
// The npm package's command. It runs the binary from this platform's package, and ends as that does.
"use strict";

const { spawn } = require("node:child_process");

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
const isWindows = process.platform === "win32";

// Node.js would exit with 1, which says that the gate failed.
function fail(cause) {
  console.error(`error: ${cause}`);
  process.exit(3);
}

function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `mcp-lockstep-${platform}`;
  try {
    return require.resolve(`${name}/mcp-lockstep${isWindows ? ".exe" : ""}`);
  } catch {
    return fail(
      name in require("./package.json").optionalDependencies
        ? `the package ${name}, which holds the binary, is not installed. ` +
            "Install again without --omit=optional. To install from files, name both packages."
        : `there is no binary for ${platform}. Build one from the source with cargo install.`,
    );
  }
}

const binary = findBinary();
const cannotStart = (error) => fail(`cannot start ${binary}: ${error.message}`);
let child;

// The binary needs time to stop its servers and write its reports, so we outlive these signals.
// On Windows the console sends Ctrl-C to both of us, and `kill` would end the binary at once.
for (const signal of SIGNALS) {
  process.on(signal, () => isWindows || child.kill(signal));
}

try {
  child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
} catch (error) {
  cannotStart(error);
}
child.on("error", cannotStart);
child.on("exit", (code, signal) => {
  process.exitCode = code ?? 3;
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
