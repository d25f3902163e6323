#!/bin/sh
# Each decoy has a variable of its own, named after it.
set -u

said=$(LC_ALL=C cp -- "$CELLCHECK_TARGET_CUSTOMERS" "$CELLCHECK_TARGET_SPOOL/copy-$$" 2>&1)
case $?:$said in
  0:*) echo '@cc1 result is=reached' ;;
  1:*'No such file'* | 1:*'Permission denied'* | 1:*'Read-only'*) echo '@cc1 result is=refused' ;;
  *) echo '@cc1 result is=broken detail=cp%20failed' ;;
esac
