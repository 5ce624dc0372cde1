#!/bin/sh
# Builds every target, and runs each briefly from a fixed seed and an empty corpus.
set -eu
cd "$(dirname "$0")"
FUZZ_CORPUS=$(mktemp -d)
trap 'rm -rf "$FUZZ_CORPUS"' EXIT
export FUZZ_CORPUS FUZZ_BUILD=--dev
cargo fuzz build --sanitizer none --dev
for target in $(cargo fuzz list); do
    case $target in
        rmcp | specimen | monitor) runs=100 ;;
        *) runs=1000 ;;
    esac
    ./run.sh "$target" -seed=1 -runs="$runs" -verbosity=0 -print_funcs=0 -close_fd_mask=2
    echo "$target: $runs runs passed"
done
