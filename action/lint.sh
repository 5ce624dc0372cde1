#!/usr/bin/env bash
# Checks the nightly workflow and the action as they would sit in a user's repository.
# Needs actionlint and shellcheck on PATH.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT

mkdir -p "$project/.github/workflows" "$project/.mcp-lockstep"
cp "$root/action/nightly.yml" "$project/.github/workflows/"
cp "$root/action.yml" "$project/.mcp-lockstep/"
git init --quiet "$project"

(cd "$project" && actionlint)
shellcheck "$root"/action/*.sh
