#!/usr/bin/env bash
# The action's set-up. `download` takes the binary of a release that was built from these very
# sources, and `build` compiles it. Either way it ends up in the folder that `download` puts on PATH.
set -euo pipefail

root=$RUNNER_TEMP/mcp-lockstep
cd "$GITHUB_ACTION_PATH"

# OWNER/NAME. GitHub names it unless the action is used from a checkout, which has a remote.
repository() {
  if [[ -n $ACTION_REPOSITORY ]]; then
    echo "$ACTION_REPOSITORY"
  else
    git remote get-url origin | sed -E 's|\.git$||; s|.*[:/]([^/]+/[^/]+)$|\1|'
  fi
}

platform() {
  tr '[:upper:]' '[:lower:]' <<<"$RUNNER_OS-$RUNNER_ARCH" | sed 's/macos/darwin/; s/windows/win32/'
}

fetch() { curl --fail --silent --show-error --location --retry 3 --max-time 300 --remote-name "$1"; }

# download KEY. Sets `found` if the release of this version has a binary of these sources.
download() {
  local version release archive digest
  version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
  release=$GITHUB_SERVER_URL/$(repository || true)/releases/download/v$version
  archive=mcp-lockstep-$(platform).tar.gz
  mkdir -p "$root/bin"
  cd "$(mktemp -d "$RUNNER_TEMP/download.XXXXXX")"
  if ! { fetch "$release/source-key.txt" && [[ $(<source-key.txt) == "$1" ]] &&
    fetch "$release/$archive.sha256" && fetch "$release/$archive"; }; then
    echo "No release has $archive for these sources, so it comes from the cache or is built."
    return
  fi
  digest=$(openssl dgst -sha256 -r "$archive")
  if [[ $(<"$archive.sha256") != "${digest%% *} "* ]]; then
    echo "error: $release/$archive does not match its checksum" >&2
    exit 1
  fi
  tar -xzf "$archive"
  mv "${archive%.tar.gz}"/mcp-lockstep* "$root/bin/"
  found=true
}

case ${1-} in
download)
  key=$(bash action/source-key.sh) found=false
  download "$key"
  printf 'key=%s\nfound=%s\n' "$key" "$found" >>"$GITHUB_OUTPUT"
  echo "$root/bin" >>"$GITHUB_PATH"
  ;;
build)
  if ! command -v cargo >/dev/null; then
    echo "error: mcp-lockstep has to be built, but the runner has no Rust; install it, or use a release's tag" >&2
    exit 1
  fi
  cargo install --locked --force --path . --root "$root" --target-dir "$RUNNER_TEMP/mcp-lockstep-target"
  ;;
*)
  echo "usage: install.sh download|build" >&2
  exit 2
  ;;
esac
