#!/bin/bash
# Sends SIGINT, SIGTERM and SIGKILL to runs at random moments, and looks for what they leave behind.
# It runs inside `cellcheck stage`, which stands in for the machine and holds nothing else.
# LEFT_ELSEWHERE is a command that lists what a service or a cluster still has. That may take a moment to go.
# Usage: signals.sh CELLCHECK COUNT RUN-ARGUMENT...
set -euo pipefail
cellcheck=$1 count=$2
shift 2
RANDOM=1
out=$(mktemp -d)

machine() {
  grep -sl '^State:.[^Z]' /proc/[0-9]*/status | sed 's|/status||' | xargs -I{} readlink {}/exe | grep -vE '/(bash|grep|sed|xargs|readlink|sort)$' | sort
  cut -d ' ' -f 5 /proc/self/mountinfo
  [ -n "${LEFT_ELSEWHERE-}" ] || find /sys/fs/cgroup -type d
  find "$CELLCHECK_WORK_ROOT" /tmp /run /dev/shm "$HOME" -maxdepth 2 -name '*cellcheck*' -not -path '/dev/shm/.cellcheck-layers*'
  ls /sys/class/net
  eval "${LEFT_ELSEWHERE-}"
}

fail() {
  echo "run $run, SIG$signal after $delay ms, exit status $status: $*" >&2
  exit 1
}

before=$(machine)
began=$(date +%s%3N)
"$cellcheck" run "$@" >/dev/null || true
length=$(($(date +%s%3N) - began))

signals=(INT TERM KILL)
partial=0
for ((run = 0; run < count; run++)); do
  signal=${signals[run % 3]} delay=$(((RANDOM * 32768 + RANDOM) % length)) status=0
  # A background job would otherwise start with SIGINT ignored.
  env --default-signal=INT "$cellcheck" run --json "$out/report.json" --junit "$out/junit.xml" "$@" >/dev/null 2>&1 &
  sleep "${delay}e-3"
  kill "-$signal" $! 2>/dev/null || true
  wait $! 2>/dev/null || status=$?

  # After SIGKILL the janitor works on alone. After the others, all is gone by the exit.
  patience=$((SECONDS + (status > 128 ? 30 : 0)))
  [ -z "${LEFT_ELSEWHERE-}" ] || patience=$((SECONDS + 60))
  until [ "$(machine)" = "$before" ]; do
    [ $SECONDS -lt $patience ] || fail "left behind: $(diff <(echo "$before") <(machine))"
    sleep 0.05
  done

  [ -z "$(find "$out" -mindepth 1 -not -name report.json -not -name junit.xml)" ] || fail "a stray file beside the reports"
  [ ! -e "$out/junit.xml" ] || xmllint --noout "$out/junit.xml" || fail "a half-written JUnit report"
  if [ -e "$out/report.json" ]; then
    cut_short=$(jq '[.checks[] | select(.reason == "interrupted" and .verdict == "inconclusive")] | length' "$out/report.json") ||
      fail "a half-written report"
    [ "$cut_short" = 0 ] || [ "$status" != 0 ] || fail "a partial run exited 0"
    [ "$cut_short" = 0 ] || partial=$((partial + 1))
  elif [ "$status" -le 128 ]; then
    # A signal in the first moments, before anything has started, still ends the process itself.
    fail "no report"
  fi
  rm -f "$out"/*
done
echo "$count signals, $partial partial reports, nothing left behind"
