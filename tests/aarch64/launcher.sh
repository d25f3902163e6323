#!/bin/bash
# Usage: launcher.sh none|bwrap COMMAND...    The cell also sees the emulator and the emulated probe.
set -eu
sandbox=$1
shift
[ "$sandbox" = bwrap ] || exec "$@"
exec env -i "$(command -v bwrap)" --unshare-all --die-with-parent --new-session --proc /proc --dev /dev --tmpfs /tmp \
  --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
  --ro-bind "$CELLCHECK_HERE/build-aarch64" "$CELLCHECK_HERE/build-aarch64" --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" \
  --ro-bind input /work/input --bind output /work/output --remount-ro / --chdir /work "$@"
