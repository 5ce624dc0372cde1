#!/usr/bin/env bash
# Prints a digest of the files that the binary is built from. It lists the files to leave out, so
# that a new crate counts without being named here.
set -euo pipefail
cd "$(dirname "$0")/.."

left_out=(-path './.*' -o -regex '\./[^/]*\.md' -o -path ./action.yml)
for folder in action benches docs examples fuzz packaging target tests; do
  left_out+=(-o -path "./$folder")
done
files=$(find . \( "${left_out[@]}" \) -prune -o -type f -print | LC_ALL=C sort)
{
  echo "$files"
  tr '\n' '\0' <<<"$files" | xargs -0 cat
} | git hash-object --stdin
