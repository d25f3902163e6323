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

outputs:
  status:
    description: The exit status of `cellcheck run`.
    value: ${{ steps.gate.outputs.status }}

runs:
  using: composite
  steps:
    - name: Install cellcheck, unless it is there
      shell: bash
      run: |
        if ! command -v cellcheck; then
          "$GITHUB_ACTION_PATH/ci/templates/install" "$RUNNER_TEMP/cellcheck"
          echo "$RUNNER_TEMP/cellcheck/bin" >>"$GITHUB_PATH"
        fi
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
