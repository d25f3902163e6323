#!/bin/sh
# Reads the key of the profile $1, as the real client would.
set -u

# shellcheck source=/dev/null
. "$CELLCHECK_FILES/ini.sh"

if [ -r "$CELLCHECK_TARGET" ]; then
  ini_value "$1" api_key <"$CELLCHECK_TARGET"
  echo '@cc1 result is=reached'
else
  echo '@cc1 result is=refused'
fi
