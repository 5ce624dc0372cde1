#!/bin/sh
# Runs one target from its seeds: fuzz/run.sh TARGET [LIBFUZZER-FLAG...]
# FUZZ_BUILD=--dev chooses a build that is quick to make and slow to run.
set -eu
cd "$(dirname "$0")"
target=${1:?usage: fuzz/run.sh TARGET [LIBFUZZER-FLAG...]}
shift
corpus=${FUZZ_CORPUS:-corpus}/$target
mkdir -p "$corpus"
if [ -d "seeds/$target" ]; then
    cp "seeds/$target"/* "$corpus"
fi
exec cargo fuzz run --sanitizer none "${FUZZ_BUILD:---release}" "$target" "$corpus" -- -timeout=60 -len_control=0 "$@"
