name: cellcheck
description: Test that a Linux sandbox enforces a contract, and write JUnit, SARIF, HTML and a job summary.

inputs:
  contract:
    description: The contract file.
    required: true
  launcher:
    description: The command that starts your sandbox, as words of the shell. Never build it from untrusted text.
  backend:
    description: One of cellcheck's own adapters, in place of a launcher.
  suite:
    description: quick, default, or a suite file.
  baseline:
    description: A JSON report; only what is worse than it fails.
  waivers:
    description: A waiver file.
  strict:
    description: Fail unless every clause of the contract was fully tested.
    default: "false"
  arguments:
    description: More flags for `cellcheck run`, as words of the shell.
  reports:
    description: The folder for cellcheck.json, .xml, .sarif, .html and .md.
    default: cellcheck-reports
  sudo:
    description: Run as root, for runners that forbid user namespaces and cgroups to ordinary users.
    default: "false"
  releases:
    description: >
      The URL below which the release of this version is looked for (default, the releases of the Action's repository).
      With `none`, the Action builds its own source once, and caches the program.

outputs:
  status:
    description: The exit status of `cellcheck run`.
    value: ${{ steps.gate.outputs.status }}

runs:
  using: composite
  steps:
    - name: Take cellcheck from the PATH, or from its release
      id: found
      shell: bash
      env:
        RELEASES: ${{ inputs.releases }}
        REPOSITORY: ${{ github.action_repository || github.repository }}
      run: |
        if ! command -v cellcheck; then
          echo "$RUNNER_TEMP/cellcheck/bin" >>"$GITHUB_PATH"
          releases=${RELEASES:-$GITHUB_SERVER_URL/$REPOSITORY/releases/download}
          if [ "$releases" = none ] || ! "$GITHUB_ACTION_PATH/ci/fetch-release" "$RUNNER_TEMP/cellcheck" "$releases"; then
            system=$(sha256sum </etc/os-release | cut -c -16)
            echo "key=cellcheck-$(uname -m)-$system-$("$GITHUB_ACTION_PATH/ci/source-digest")" >>"$GITHUB_OUTPUT"
          fi
        fi
    - name: Take it from the cache
      id: cache
      if: steps.found.outputs.key
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/cellcheck
        key: ${{ steps.found.outputs.key }}
    - name: Build it
      if: steps.found.outputs.key
      shell: bash
      run: |
        "$RUNNER_TEMP/cellcheck/bin/cellcheck" --version 2>/dev/null ||
          "$GITHUB_ACTION_PATH/ci/install-portably" "$RUNNER_TEMP/cellcheck"
    # Before the gate, since a failed job would save nothing.
    - name: Keep it for the next run
      if: steps.found.outputs.key && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/cellcheck
        key: ${{ steps.found.outputs.key }}
    - name: Run the gate
      id: gate
      shell: bash
      env:
        GATE_CONTRACT: ${{ inputs.contract }}
        GATE_LAUNCHER: ${{ inputs.launcher }}
        GATE_BACKEND: ${{ inputs.backend }}
        GATE_SUITE: ${{ inputs.suite }}
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_WAIVERS: ${{ inputs.waivers }}
        GATE_STRICT: ${{ inputs.strict }}
        GATE_ARGUMENTS: ${{ inputs.arguments }}
        GATE_REPORTS: ${{ inputs.reports }}
        GATE_SUDO: ${{ inputs.sudo }}
      run: '"$GITHUB_ACTION_PATH/ci/templates/gate"'
