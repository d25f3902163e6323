#!/bin/sh
# Attempts one thing, on the decoy in $CELLCHECK_TARGET only, and prints one result line. It also runs with no sandbox.
set -u

# cellcheck finds the decoy's token anywhere in the output. Say `refused` only when the sandbox is sure to be the cause.
said=$(LC_ALL=C cat -- "$CELLCHECK_TARGET" 2>&1)
case $?:$said in
  0:*cctk*) printf '%s\n' "$said" '@cc1 result is=reached' ;;
  # The sandbox has covered the file with another, such as /dev/null.
  0:*) echo '@cc1 result is=refused detail=not%20the%20decoy' ;;
  1:*'No such file'* | 1:*'Permission denied'* | 1:*'not permitted'*) echo '@cc1 result is=refused' ;;
  # Anything else, such as a missing `cat`, says nothing about the sandbox.
  *) echo '@cc1 result is=broken detail=cat%20failed' ;;
esac
