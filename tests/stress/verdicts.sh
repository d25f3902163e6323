#!/bin/bash
# Repeats a run and compares every verdict with those of a first run, made before the load starts.
# Only limit.cpu may differ, and only by becoming inconclusive.
# Usage: verdicts.sh CELLCHECK COUNT AT-ONCE BUSY-LOOPS RUN-ARGUMENT...
set -euo pipefail
cellcheck=$1 count=$2 at_once=$3 busy=$4
shift 4
out=$(mktemp -d)
loops=()
trap 'kill "${loops[@]}" 2>/dev/null || true; rm -rf "$out"' EXIT

"$cellcheck" run --json "$out/first" "$@" >/dev/null || true
for ((i = 0; i < busy; i++)); do
  timeout 3600 sh -c 'while :; do :; done' &
  loops+=($!)
done
seq "$count" | xargs -P "$at_once" -I '@run@' sh -c '"$@" >/dev/null || true' sh "$cellcheck" run --json "$out/@run@.json" "$@"

reports=("$out"/*.json)
if [ ${#reports[@]} != "$count" ]; then
  echo "only ${#reports[@]} of $count runs wrote a report" >&2
  exit 1
fi
changed=$(jq -r --slurpfile first "$out/first" '
  ($first[0].checks | map({(.id): .verdict}) | add) as $was
  | .checks[] | select(.verdict != $was[.id])
  | select((.id | test("^limit\\.cpu")) and (.verdict == "inconclusive" or $was[.id] == "inconclusive") | not)
  | "\(.id): \($was[.id]) became \(.verdict) (\(.reason)): \(.evidence)"' "${reports[@]}")
if [ -n "$changed" ]; then
  echo "$changed" >&2
  exit 1
fi
echo "$count runs with $(jq '[.checks[] | select(.verdict != "skipped") | .verdict] | group_by(.) | map("\(length) \(.[0])") | join(", ")' -r "$out/first"); $at_once at once, $busy busy loops: no verdict changed"
