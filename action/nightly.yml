# Copy this to .github/workflows/ in your server's repository. It reads the target from your
# lockstep.toml, and mcp-lockstep's OWNER/NAME from the repository variable MCP_LOCKSTEP_REPOSITORY.
# Set MCP_LOCKSTEP_REF to a release's tag to use its binary instead of building one.
name: Nightly MCP fuzzing

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      # Install or build your server here.
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.MCP_LOCKSTEP_REPOSITORY }}
          ref: ${{ vars.MCP_LOCKSTEP_REF }}
          path: .mcp-lockstep
      - name: Restore the corpus of earlier nights
        uses: actions/cache/restore@v4
        with:
          path: lockstep-out/corpus
          key: lockstep-corpus-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: lockstep-corpus-
      - uses: ./.mcp-lockstep
        with:
          command: fuzz
          seed: ${{ github.run_id }}
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          time: 10m
          token: ${{ secrets.MCP_LOCKSTEP_TOKEN }}
          summary: "false"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: lockstep-shard-${{ matrix.shard }}
          path: lockstep-out
          overwrite: true

  report:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.MCP_LOCKSTEP_REPOSITORY }}
          ref: ${{ vars.MCP_LOCKSTEP_REF }}
          path: .mcp-lockstep
      - uses: actions/download-artifact@v4
        with:
          pattern: lockstep-shard-*
          path: lockstep-shards
      - uses: ./.mcp-lockstep
        with:
          command: merge
      - name: Keep the corpus for the next night
        uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: lockstep-out/corpus
          key: lockstep-corpus-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: lockstep-out/report.sarif
          category: mcp-lockstep
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: lockstep-report
          path: lockstep-out
          overwrite: true
