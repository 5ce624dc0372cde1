#!/usr/bin/env bash
# The action's set-up. `key` names the sources for the cache, and `build` puts the binary on PATH.
set -euo pipefail

root=$RUNNER_TEMP/mcp-lockstep
cd "$GITHUB_ACTION_PATH"

case $1 in
key)
  key=$(find Cargo.toml Cargo.lock src model spec templates corpus -type f -exec cksum {} + | sort | cksum)
  echo "key=${key// /-}" >>"$GITHUB_OUTPUT"
  ;;
build)
  if [[ ! -x $root/bin/mcp-lockstep ]]; then
    cargo install --locked --path . --root "$root"
  fi
  echo "$root/bin" >>"$GITHUB_PATH"
  ;;
*)
  echo "usage: install.sh key|build" >&2
  exit 2
  ;;
esac
