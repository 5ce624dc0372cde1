name: mcp-lockstep
description: Check or fuzz an MCP server against the specification, or merge the shards of a run
branding:
  icon: check-square
  color: green

inputs:
  command:
    description: check, fuzz or merge
    default: check
  stdio:
    description: The command of a stdio server. With no target here, lockstep.toml names it.
  http:
    description: The URL of an HTTP server
  spawn:
    description: The command that starts the HTTP server
  token:
    description: A bearer token, from a secret
  baseline:
    description: The TOML file of accepted findings
  corpus:
    description: A folder of committed pins and repros, run as well as the corpus that lockstep.toml names. It is copied to `corpus` in `out`, where kept sequences go too.
  seed:
    description: For fuzz. All shards of a run need the same one.
  time:
    description: For fuzz, how long to search, such as 10m
  shard:
    description: For fuzz, this job's share of the work, as I/N
  shards:
    description: For merge, the folder whose subfolders are the shards' outputs
    default: lockstep-shards
  args:
    description: Further arguments, one to a line, such as --allow-tool=get_*
  out:
    description: The folder for reports and repros
    default: lockstep-out
  summary:
    description: Whether to add summary.md to the job summary
    default: "true"

outputs:
  exit-code:
    description: 0 the gate passed, 1 it failed, 2 bad usage, 3 the server could not be tested
    value: ${{ steps.run.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Download a release of mcp-lockstep
      id: release
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh" download'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
    - name: Reuse an earlier build
      id: cache
      if: steps.release.outputs.found != 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/mcp-lockstep
        key: mcp-lockstep-${{ runner.os }}-${{ runner.arch }}-${{ steps.release.outputs.key }}
    - name: Build mcp-lockstep
      id: build
      if: steps.release.outputs.found != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh" build'
    # actions/cache itself saves only at the end of a job that passed.
    - name: Keep the build, before the gate can fail
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/mcp-lockstep
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - name: Run mcp-lockstep
      id: run
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/run.sh"'
      # Inputs reach the script as variables, so that none is ever read as shell code.
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_STDIO: ${{ inputs.stdio }}
        INPUT_HTTP: ${{ inputs.http }}
        INPUT_SPAWN: ${{ inputs.spawn }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CORPUS: ${{ inputs.corpus }}
        INPUT_SEED: ${{ inputs.seed }}
        INPUT_TIME: ${{ inputs.time }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_SHARDS: ${{ inputs.shards }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_SUMMARY: ${{ inputs.summary }}
