#!/usr/bin/env bash
# The action's main step: turns its inputs (INPUT_*) into one mcp-lockstep command.
set -euo pipefail

out=$INPUT_OUT
words=("$INPUT_COMMAND" "--out=$out")

flag() {
  if [[ -n $2 ]]; then words+=("--$1=$2"); fi
}

if [[ $INPUT_COMMAND == merge ]]; then
  words+=("$INPUT_SHARDS"/*/)
else
  flag stdio "$INPUT_STDIO"
  flag http "$INPUT_HTTP"
  flag spawn "$INPUT_SPAWN"
  flag baseline "$INPUT_BASELINE"
  flag seed "$INPUT_SEED"
  flag time "$INPUT_TIME"
  flag shard "$INPUT_SHARD"
  # The working corpus lives in the output, so that one artifact carries a shard's whole result.
  # It adds to the corpus that lockstep.toml names, which --corpus would replace.
  if [[ $INPUT_COMMAND == fuzz || -n $INPUT_CORPUS ]]; then
    mkdir -p "$out/corpus"
    flag working-corpus "$out/corpus"
  fi
  if [[ -n $INPUT_CORPUS ]]; then cp -R "$INPUT_CORPUS/." "$out/corpus"; fi
  if [[ -n $INPUT_TOKEN ]]; then export MCP_LOCKSTEP_TOKEN=$INPUT_TOKEN; fi
fi

while IFS= read -r word; do
  if [[ -n $word ]]; then words+=("$word"); fi
done <<<"$INPUT_ARGS"

code=0
mcp-lockstep "${words[@]}" || code=$?

echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [[ $INPUT_SUMMARY == true && -f $out/summary.md ]]; then
  cat "$out/summary.md" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$code"
