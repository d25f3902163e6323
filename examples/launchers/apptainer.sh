#!/bin/bash
# Runs a command in an Apptainer image (a SIF file or a folder) with nothing of the host's but input/ and output/.
# A launcher: cellcheck run -c CONTRACT -- apptainer.sh /PATH/TO/IMAGE {cmd}
set -eu
image=$1
shift

# Apptainer passes on every descriptor that it is given.
for open in "/proc/$$/fd"/*; do
  fd=${open##*/}
  case $fd in 0 | 1 | 2 | 255) ;; *) exec {fd}<&- ;; esac
done

# The job runs as the user who starts Apptainer. That must not be root.
as_user=()
[ "$EUID" != 0 ] || as_user=(--reuid 65534 --regid 65534 --clear-groups)

# setsid takes the caller's terminal away.
exec env -i PATH="$PATH" setsid --wait setpriv "${as_user[@]}" \
  apptainer --silent exec --containall --no-eval --no-home --no-privs \
  --net --network none --uts --no-mount bind-paths,cwd,sys --security "seccomp:$(dirname "$0")/apptainer-seccomp.json" \
  --bind "$CELLCHECK_KIT:$CELLCHECK_KIT:ro" --bind input:/job/input:ro --bind output:/job/output --cwd /job "$image" "$@"
