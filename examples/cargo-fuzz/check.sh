#!/bin/sh
# Does what docs/library.md tells a server's author to do, and checks each step: the fuzzer finds
# the planted bug, and its artifact becomes a script that `replay` and `shrink` take.
# usage: examples/cargo-fuzz/check.sh MCP-LOCKSTEP
set -eu
lockstep=$(realpath "${1:?usage: examples/cargo-fuzz/check.sh MCP-LOCKSTEP}")
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# expect STATUS TEXT COMMAND...
expect() {
    wanted=$1 text=$2 status=0
    shift 2
    "$@" >"$scratch/log" 2>&1 || status=$?
    if [ "$status" != "$wanted" ] || ! grep -q "$text" "$scratch/log"; then
        cat "$scratch/log"
        echo "error: expected exit status $wanted and '$text' from: $*" >&2
        exit 1
    fi
}

# With the same versions as fuzz/, the two share their compiled dependencies.
cp ../../fuzz/Cargo.lock .
cargo fuzz build --sanitizer none --dev
cargo build --quiet
server=$(realpath "${CARGO_TARGET_DIR:-target}/debug/text-server")

# Random bytes give scripts of some length from the start. These are the same in every run.
mkdir "$scratch/corpus"
for number in $(seq 30); do
    python3 -c 'import random, sys; sys.stdout.buffer.write(random.Random(sys.argv[1]).randbytes(500))' \
        "$number" >"$scratch/corpus/$number"
done
expect 1 'is not a char boundary' cargo fuzz run --sanitizer none --dev mcp "$scratch/corpus" -- \
    -seed=1 -runs=5000 -exact_artifact_path="$scratch/artifact"
expect 1 'jsonrpc.reply' env MCP_LOCKSTEP_SAVE_SCRIPT="$scratch/repro.jsonl" \
    cargo fuzz run --sanitizer none --dev mcp "$scratch/artifact"

cd "$scratch"
expect 1 'jsonrpc.reply' "$lockstep" replay repro.jsonl --hang-timeout 5s -- "$server"
expect 0 'Wrote' "$lockstep" shrink repro.jsonl -o shrunk.jsonl --hang-timeout 5s -- "$server"
grep '"name":"capitalize"' shrunk.jsonl
echo "the example's fuzz target found its bug"
