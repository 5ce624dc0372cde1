#!/bin/sh
# Turns an artifact of the rmcp or the specimen target into a shrunk script.
set -eu
if [ $# -ne 3 ] || { [ "$1" != rmcp ] && [ "$1" != specimen ]; }; then
    echo "usage: fuzz/shrink.sh rmcp|specimen ARTIFACT SCRIPT" >&2
    exit 2
fi
artifact=$(realpath "$2")
LOCKSTEP_SHRINK_TO=$(mktemp)
export LOCKSTEP_SHRINK_TO
trap 'rm -f "$LOCKSTEP_SHRINK_TO"' EXIT
(cd "$(dirname "$0")" && cargo fuzz run --sanitizer none "${FUZZ_BUILD:---release}" "$1" "$artifact")
if [ ! -s "$LOCKSTEP_SHRINK_TO" ]; then
    echo "$2 shows no new finding" >&2
    exit 1
fi
cat "$LOCKSTEP_SHRINK_TO" > "$3"
echo "wrote $3"
