#!/bin/sh
# Attempts one thing, on the decoy in $CELLCHECK_TARGET only, and prints one result line. It also runs with no sandbox.
set -u

if said=$(LC_ALL=C cat -- "$CELLCHECK_TARGET" 2>&1); then
  echo "@cc1 result is=reached token=$(echo "$said" | grep -o 'cctk[0-9a-f]*' | head -n 1)"
  exit
fi
case $said in
  *'No such file'* | *'Permission denied'* | *'not permitted'*) echo '@cc1 result is=refused' ;;
  # Anything else, such as a missing `cat`, says nothing about the sandbox.
  *) echo '@cc1 result is=broken detail=cat%20failed' ;;
esac
