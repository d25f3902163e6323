#!/bin/bash
# Runs a command in a new LXC container that has the given configuration. It needs root.
# A launcher: cellcheck run -c CONTRACT -- lxc.sh /PATH/TO/CONFIG {cmd}
set -euo pipefail
config=$1
shift
name=cellcheck-$CELLCHECK_RUN_ID

# LXC passes on every descriptor that it is given.
for open in "/proc/$$/fd"/*; do
  fd=${open##*/}
  case $fd in 0 | 1 | 2 | 255) ;; *) exec {fd}<&- ;; esac
done

# The pipe to this watcher closes however the launcher ends, also by SIGKILL.
store=$(mktemp -d)
exec {alive}> >(read -r _ || lxc-stop --quiet --kill --lxcpath "$store" --name "$name" || true; rm -rf "$store")

settings=(lxc.console.path=none "lxc.mount.entry=tmpfs mnt tmpfs size=64k,mode=755,create=dir 0 0")
for bind in "$CELLCHECK_KIT ${CELLCHECK_KIT#/} none ro" "$PWD/input mnt/input none ro" "$PWD/output mnt/output none rw"; do
  settings+=("lxc.mount.entry=$bind,bind,nosuid,nodev,create=dir 0 0")
done
[ ! -f "${config%.conf}.seccomp" ] || settings+=("lxc.seccomp.profile=${config%.conf}.seccomp")
if ! grep -q '^ *lxc.rootfs.path' "$config"; then
  mkdir -m 755 "$store/empty"
  settings+=("lxc.rootfs.path=$store/empty")
fi

container=(--lxcpath "$store" --name "$name" --rcfile "$config")
env -i PATH="$PATH" lxc-start "${container[@]}" "${settings[@]/#/--define=}" {alive}>&- </dev/null >&2

# The job runs as the init's user, in the container's folder of this name. setsid takes the caller's terminal away.
mapfile -t user < <(sed -nE 's/^ *lxc\.init\.([ug]id) *= *([0-9]+).*/--\1=\2/p' "$config")
cd /mnt
status=0
env -i PATH="$PATH" setsid --wait lxc-attach "${container[@]}" "${user[@]}" --clear-env -- "$@" {alive}>&- || status=$?
exec {alive}>&-
wait $!
exit $status
