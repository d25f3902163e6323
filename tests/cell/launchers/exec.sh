#!/bin/bash
# `cellcheck exec` as a launcher: the contract under test, with the kit as one more read-only input.
# Usage: exec.sh CELLCHECK -- COMMAND...
set -euo pipefail
exec "$1" exec --input "$CELLCHECK_WORKSPACE" --output "$CELLCHECK_WORKSPACE" --result "$CELLCHECK_RESULT" \
  -c <(jq '.filesystem.readonly_inputs += [env.CELLCHECK_KIT + "/"]' "$CELLCHECK_CONTRACT") "${@:2}"
