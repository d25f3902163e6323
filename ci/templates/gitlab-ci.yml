# Include this file and extend its job. ci/templates/gate lists the GATE_ variables.
#
#   sandbox:
#     extends: .cellcheck
#     variables:
#       GATE_SOURCE: the git URL that you take cellcheck from; not needed if the image has it
#       GATE_LAUNCHER: ./my-sandbox {cmd}
#
# The stage needs namespaces and a fresh /proc, so use a shell runner or a privileged one.
.cellcheck:
  image: debian:12
  variables:
    GATE_REVISION: main
    GATE_CONTRACT: contract.yaml
    GATE_STRICT: "false"
    GATE_REPORTS: cellcheck-reports
  script:
    - |
      if ! command -v cellcheck; then
        command -v git || { apt-get update -qq && apt-get install -y -qq git ca-certificates; }
        tools=$(mktemp -d)
        git clone --quiet "${GATE_SOURCE:?set it to the git URL of cellcheck}" "$tools/source"
        git -C "$tools/source" checkout --quiet "$GATE_REVISION"
        "$tools/source/ci/templates/install" "$tools"
        export PATH="$tools/bin:$PATH"
      fi
    - '"$(dirname "$(realpath "$(command -v cellcheck)")")/../share/cellcheck/templates/gate"'
  artifacts:
    when: always
    paths: [$GATE_REPORTS]
    reports:
      junit: $GATE_REPORTS/cellcheck.xml
