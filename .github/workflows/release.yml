# A tag vX.Y.Z builds, tests and publishes a release. Started by hand, it only builds and tests.
# docs/releasing.md says what to set up first.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # These two are static, and so need no C library on the user's system.
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      # Windows does not come with the Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Install Rust and uv
        run: |
          rustup update --no-self-update stable
          rustup target add "$TARGET"
          python -m pip install --constraint .ci/requirements.txt uv
      - name: Install a C compiler for musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - name: Build the packages
        run: python packaging/build --target "$TARGET" --archive dist
      - name: Check that the tag is their version
        if: github.event_name == 'push'
        run: ls "dist/mcp-lockstep-${GITHUB_REF_NAME#v}.tgz"
      - name: Install and use them with pip, uvx, npm and npx
        run: python tests/packages/check.py dist
      - name: Run the archive's binary
        run: |
          mkdir unpacked
          tar -xzf dist/*.tar.gz -C unpacked --strip-components 1
          unpacked/mcp-lockstep demo
      - name: Run it on a system without glibc
        if: runner.os == 'Linux'
        run: docker run --rm --network none --volume "$PWD/unpacked:/unpacked:ro" --workdir /tmp alpine:3 /unpacked/mcp-lockstep demo
      - name: Keep only one copy of the npm package that all platforms share
        if: strategy.job-index != 0
        run: rm dist/mcp-lockstep-[0-9]*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.target }}
          path: dist
          if-no-files-found: error

  # One job for each place, so that one that failed can be run again alone.
  publish:
    if: github.event_name == 'push'
    needs: build
    strategy:
      fail-fast: false
      matrix:
        place: [github, pypi, npm]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: packages-*
          merge-multiple: true
          path: target/dist
      - name: Create the GitHub release
        if: matrix.place == 'github'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          action/source-key.sh >target/dist/source-key.txt
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md target/dist/*
      - name: Publish the wheels
        if: matrix.place == 'pypi'
        run: pipx run --spec "$(grep '^uv==' .ci/requirements.txt)" uv publish --trusted-publishing always target/dist/*.whl
      - name: Publish the npm packages, the binaries first
        if: matrix.place == 'npm'
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          echo "${registry#https:}:_authToken=\${NPM_TOKEN}" >>~/.npmrc
          for file in ./target/dist/mcp-lockstep-[a-z]*.tgz ./target/dist/mcp-lockstep-[0-9]*.tgz; do
            package=$(tar -xzOf "$file" package/package.json | jq --raw-output '"\(.name)@\(.version)"')
            # An earlier attempt may have published some. Only those very bytes are skipped.
            published=$(npm view "$package" dist.shasum 2>/dev/null || true)
            [ "$published  -" = "$(sha1sum <"$file")" ] || npm publish "$file"
          done
