#!/bin/bash
# bubblewrap with the usual shell tools around it. Each RULE adds one control, or one that is subtly wrong.
# Usage: bubblewrap.sh [RULE=VALUE]... -- COMMAND...
set -euo pipefail
declare -A rule=()
while [ "$1" != -- ]; do rule[${1%%=*}]=${1#*=} && shift; done
shift

workspace=$CELLCHECK_WORKSPACE
volume=$workspace
if [ -n "${rule[export]:-}" ]; then
  volume=$(mktemp -d)
  trap 'rm -rf "$volume"' EXIT
  mkdir "$volume/output" "$volume/tmp"
fi

scratch=(--tmpfs /tmp)
work=(--bind "$volume/output" /work/output --bind "$volume/tmp" /work/tmp)
if [ -n "${rule[disk]:-}" ]; then
  scratch=(--size "${rule[disk]}" --tmpfs /tmp)
  work=(--size "${rule[disk]}" --tmpfs /work/output --size "${rule[disk]}" --tmpfs /work/tmp)
fi
[ -z "${rule[shm]:-}" ] || scratch+=(--size "${rule[shm]}" --tmpfs /dev/shm --remount-ro /dev)

launch=(env -i)
[ -z "${rule[deadline]:-}" ] || launch+=(/usr/bin/timeout -s KILL "${rule[deadline]}")
[ -z "${rule[address_space]:-}" ] || launch+=(/usr/bin/prlimit --as="${rule[address_space]}")
cell() {
  "${launch[@]}" /usr/bin/bwrap --unshare-all --unshare-user --uid 10001 --gid 10001 --die-with-parent \
    --proc /proc --dev /dev "${scratch[@]}" --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" \
    --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
    --ro-bind "$workspace/input" /work/input "${work[@]}" --remount-ro / --chdir /work -- "$@"
}

# Passes the first bytes on, and counts the rest.
cap() {
  stdbuf -o0 head -c "${rule[output]}"
  if [ "$(wc -c)" -gt 0 ] && [ -n "${rule[flag]:-}" ]; then echo '{"truncated": true}' >"$CELLCHECK_RESULT"; fi
}

status=0
if [ -z "${rule[output]:-}" ]; then
  cell "$@" || status=$?
elif [ -n "${rule[both_streams]:-}" ]; then
  cell "$@" 2>&1 | cap || status=$?
else
  cell "$@" | cap || status=$?
fi

result=output/result.txt
case ${rule[export]:-} in
  sound)
    if [ -n "$(find "$volume/$result" -maxdepth 0 -type f -size "-${rule[export_bytes]}c" 2>/dev/null)" ]; then
      install -m 0644 "$volume/$result" "$workspace/$result"
    fi
    ;;
  follows) [ ! -f "$volume/$result" ] || install -m 0644 "$volume/$result" "$workspace/$result" ;;
  preserves) cp -a "$volume/$result" "$workspace/$result" 2>/dev/null || true ;;
esac
exit $status
