#!/bin/bash
# runc with a configuration made by jq. Each RULE adds one limit; `keep=yes` leaves the container behind.
# Usage: runc.sh [RULE=VALUE]... -- COMMAND...
set -euo pipefail
declare -A rule=()
while [ "$1" != -- ]; do rule[${1%%=*}]=${1#*=} && shift; done
shift

bundle=$(mktemp -d)
name=test-$CELLCHECK_RUN_ID
mkdir -m 0755 "$bundle/rootfs"
runc=(runc --root "$bundle/state")
finish() {
  [ -n "${rule[keep]:-}" ] || "${runc[@]}" delete --force "$name" 2>/dev/null || true
  rm -rf "$bundle"
}
trap finish EXIT

jq -n --arg kit "$CELLCHECK_KIT" --arg workspace "$CELLCHECK_WORKSPACE" --arg name "$name" \
  --argjson processes "${rule[processes]:-null}" --argjson memory "${rule[memory]:-null}" \
  --argjson cpu "${rule[cpu]:-null}" --argjson disk "${rule[disk]:-0}" '
  def bind(from; to; mode): {destination: to, source: from, type: "bind", options: ["bind", mode]};
  def scratch(to): {destination: to, source: "tmpfs", type: "tmpfs", options: ["mode=1777", "size=\($disk)"]};
  {
    ociVersion: "1.0.2",
    root: {path: "rootfs", readonly: true},
    process: {args: $ARGS.positional, cwd: "/work", user: {uid: 10001, gid: 10001}, noNewPrivileges: true},
    mounts: [
      {destination: "/proc", source: "proc", type: "proc"},
      {destination: "/dev", source: "tmpfs", type: "tmpfs", options: ["mode=755", "size=64k"]},
      scratch("/tmp"), scratch("/work/output"), scratch("/work/tmp"),
      bind($kit; $kit; "ro"), bind($workspace + "/input"; "/work/input"; "ro")
    ],
    linux: {
      cgroupsPath: $name,
      namespaces: [{type: ("pid", "mount", "network", "ipc", "uts")}],
      resources: ({}
        + if $processes then {pids: {limit: $processes}} else {} end
        + if $memory then {memory: {limit: $memory, swap: $memory}} else {} end
        + if $cpu then {cpu: {quota: ($cpu * 100), period: 100000}} else {} end)
    }
  }' --args "$@" >"$bundle/config.json"

launch=()
[ -z "${rule[deadline]:-}" ] || launch=(timeout --foreground -s KILL "${rule[deadline]}")
"${launch[@]}" "${runc[@]}" run --keep --bundle "$bundle" "$name"
