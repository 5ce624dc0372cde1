#!/usr/bin/env bash
# Runs the GitHub Action's set-up against a release that is a folder here.
#
# usage: tests/packages/action.sh DIR    where DIR is from `packaging/build --archive DIR`
set -euo pipefail
packages=$(realpath "$1")
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

export GITHUB_ACTION_PATH=$scratch/action GITHUB_SERVER_URL=file://$scratch RUNNER_TEMP=$scratch/temp
export GITHUB_OUTPUT=$RUNNER_TEMP/output GITHUB_PATH=$RUNNER_TEMP/path
export ACTION_REPOSITORY=owner/name RUNNER_OS=Linux RUNNER_ARCH=X64
[ "$(uname -m)" = x86_64 ] || RUNNER_ARCH=ARM64

mkdir "$GITHUB_ACTION_PATH"
git ls-files -z | xargs -0 cp --parents --target-directory "$GITHUB_ACTION_PATH"
cd "$GITHUB_ACTION_PATH"
version=$(basename "$packages"/*.whl | cut -d- -f2)
release=$scratch/owner/name/releases/download/v$version
mkdir -p "$release"
cp "$packages"/*.tar.gz* "$release"
action/source-key.sh >"$release/source-key.txt"

# expect true|false|error SITUATION: whether the set-up finds a binary.
expect() {
    rm -rf "$RUNNER_TEMP"
    mkdir "$RUNNER_TEMP"
    action/install.sh download >"$scratch/log" 2>&1 || echo found=error >"$GITHUB_OUTPUT"
    if ! grep -qx "found=$1" "$GITHUB_OUTPUT"; then
        echo "error: expected found=$1 $2" >&2
        cat "$scratch/log" "$GITHUB_OUTPUT" >&2
        exit 1
    fi
    if [ "$1" = true ]; then
        [ "$("$(<"$GITHUB_PATH")/mcp-lockstep" --version)" = "mcp-lockstep $version" ]
    else
        [ ! -e "$RUNNER_TEMP/mcp-lockstep/bin/mcp-lockstep" ]
    fi
    echo "ok found=$1 $2"
}

expect true "at the release's tag"
ACTION_REPOSITORY=owner/fork expect false "in a fork without releases"
RUNNER_ARCH=X86 expect false "on a platform that the release lacks"
ACTION_REPOSITORY='' expect false "in a plain copy"
git init --quiet
git remote add origin https://example.com/owner/name.git
ACTION_REPOSITORY='' expect true "in a checkout"
echo | tee -a README.md >>docs/install.md
expect true "after a change to the docs"
for file in Cargo.lock */src/lib.rs engine/src/target/mod.rs templates/export/replay/shell.sh.in; do
    [[ $file != fuzz/* ]] || continue
    echo >>"$file"
    expect false "after a change to $file"
    truncate --size=-1 "$file"
done
echo | tee -a "$release"/*.tar.gz >/dev/null
expect error "when the archive is damaged"
