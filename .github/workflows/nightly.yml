name: Nightly checks

on:
  schedule:
    - cron: "43 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  nightly:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CHROMIUM: google-chrome
    steps:
      # The install step clones this checkout, which a shallow one does not allow.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - name: Update Rust
        run: rustup update stable
      - name: Allow the user namespaces that isolate third-party servers
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/nightly
      - name: Keep the reports on the real servers
        uses: actions/upload-artifact@v4
        if: ${{ failure() }}
        with:
          name: real-servers
          path: target/tools/servers/out
