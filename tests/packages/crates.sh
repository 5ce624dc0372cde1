#!/usr/bin/env bash
# Builds the binary from what `cargo package` would publish, and from nothing else. So it fails if a
# crate embeds a file that its package lacks. The dependencies are those of `cargo install --debug`.
#
# usage: tests/packages/crates.sh TARGET_DIR
set -euo pipefail
target=$(realpath "$1")
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Cargo's own verification would compile the dependencies again for each crate.
cargo package --quiet --locked --workspace --no-verify --allow-dirty --target-dir "$scratch/target"
cd "$scratch"
patches=()
for crate in target/package/*.crate; do
    name=$(basename "${crate%-*}")
    mkdir "$name"
    # Cargo would take files with the package's old dates to be unchanged since an earlier run.
    tar --extract --touch --file "$crate" --directory "$name" --strip-components 1
    [ "$name" = mcp-lockstep ] || patches+=(--config "patch.crates-io.$name.path='$PWD/$name'")
done
cargo build --offline "${patches[@]}" --manifest-path mcp-lockstep/Cargo.toml --target-dir "$target"
"$target/debug/mcp-lockstep" demo | tail -n 3
