#!/bin/bash
# Runs a command under the [Service] settings of a unit, as a transient service. The unit itself is left alone.
# A launcher: sudo cellcheck run -c CONTRACT --attach -- systemd-unit.sh UNIT|/PATH/TO/FILE {cmd}
set -euo pipefail
if [[ $1 == */* ]]; then text=$(cat "$1"); else text=$(systemctl cat "$1"); fi
shift
name=cellcheck-$CELLCHECK_RUN_ID

if sed -E ':join; /\\\r?$/ {N; s/\\\r?\n/ /; b join}' <<<"$text" | grep -E '^\s*ExecStart\s*=(.*\s;\s)?\s*["'"'"']?[-@:|]*[+!]' >/dev/null; then
  echo "ExecStart has the prefix + or !, so the unit's job runs without the settings that the probe would get" >&2
  exit 1
fi

# Left out: what starts and watches the real program, and the files that systemd would take over from it or remove.
left_out='Exec(Condition|Start|StartPre|StartPost|Reload|Stop|StopPost)|Type|BusName|Sockets|NotifyAccess|WatchdogSec'
left_out+='|Restart[A-Za-z]*|RemainAfterExit|StartLimit[A-Za-z]*|(Failure|Success)Action|Standard(Input|Output|Error)'
left_out+='|PIDFile|(Working|Runtime|State|Cache|Logs|Configuration)Directory'
mapfile -t settings < <(sed -E 's/\r$//; /^\s*[#;]/d' <<<"$text" | sed -E ':join; /\\$/ {N; s/\\\n/ /; b join}' |
  awk '/^ *\[/ { service = /\[Service\]/; next } service && /=/' | sed -E 's/^\s+//; s/\s*=\s*/=/' |
  grep -vE "^($left_out)=")

exec systemd-run --quiet --wait --pipe --collect --service-type=exec --unit="$name" "${settings[@]/#/--property=}" \
  --property=TemporaryFileSystem=/mnt:ro --property=WorkingDirectory=/mnt \
  --property="BindReadOnlyPaths=$CELLCHECK_KIT $PWD/input:/mnt/input:norbind" \
  --property="BindPaths=$PWD/output:/mnt/output" -- "$@"
