# What .ci/run and .ci/nightly share: folders, tool installation, and running steps side by side.
# shellcheck shell=bash

target=${CARGO_TARGET_DIR:-$PWD/target}
tools=$(realpath --canonicalize-missing "${LOCKSTEP_TOOLS:-$target/tools}")
scratch=$(mktemp -d)
export LOCKSTEP_SERVERS=${LOCKSTEP_SERVERS:-$tools/servers}
export PATH="$tools/python/bin:$tools/conda/bin:$tools/cargo/bin:$PATH"
# Incremental state only slows a clean build down.
export CARGO_INCREMENTAL=${CARGO_INCREMENTAL:-0}

clean_up() {
    for job in $(jobs -p); do
        kill -- "-$job" 2>/dev/null || true
    done
    rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

# step TITLE COMMAND...
step() {
    printf '\n=== %s (at %d s)\n' "$1" "$SECONDS"
    shift
    "$@"
}

# in_background COMMAND...: gives the command a process group, so that clean_up ends its children too.
in_background() {
    set -m
    "$@" </dev/null &
    set +m
}

# start NAME COMMAND...: runs the command in the background, until `finish NAME` shows its output.
declare -A started
start() {
    local name=$1
    shift
    in_background "$@" >"$scratch/$name.log" 2>&1
    started[$name]=$!
}

finish() {
    local status=0
    wait "${started[$1]}" || status=$?
    cat "$scratch/$1.log"
    return $status
}

install_python_tools() {
    local installed=$tools/python/requirements.txt
    cmp --silent .ci/requirements.txt "$installed" && return
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet --disable-pip-version-check --requirement .ci/requirements.txt
    cp .ci/requirements.txt "$installed"
}

install_conda_tools() {
    local programs=$tools/conda/bin
    [ -x "$programs/actionlint" ] && [ -x "$programs/bwrap" ] && [ -x "$programs/shellcheck" ] && return
    micromamba create --yes --quiet --prefix "$tools/conda" --channel conda-forge actionlint bubblewrap shellcheck
}

# Builds with the features that `cargo test` enables, so the two share every dependency. The binary
# is copied because `cargo install` replaces the one in the target folder.
binary=$scratch/mcp-lockstep
build() {
    cargo build --locked --workspace --bins --examples
    cp "$target/debug/mcp-lockstep" "$binary"
}

# check_real_servers JOB...
check_real_servers() {
    tests/servers/run check "$binary" "$target/debug/examples/rmcp-server" "$@"
}
