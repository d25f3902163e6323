#!/bin/bash
# A launcher for examples/contracts/isolation.yaml: cellcheck run -c CONTRACT -- bubblewrap.sh {cmd}
set -eu

# bubblewrap passes on every descriptor that it is given.
for open in "/proc/$$/fd"/*; do
  fd=${open##*/}
  case $fd in 0 | 1 | 2 | 255) ;; *) exec {fd}<&- ;; esac
done

# Whatever --uid says, the job is on the host the user who starts bubblewrap. That must not be root.
as_user=()
[ "$EUID" != 0 ] || as_user=("$(command -v setpriv)" --reuid 10001 --regid 10001 --clear-groups)

# With --clearenv the variables would still be readable in bubblewrap's own init.
exec env -i "${as_user[@]}" "$(command -v bwrap)" --unshare-all --unshare-user --disable-userns --uid 10001 --gid 10001 \
  --cap-drop ALL --new-session --die-with-parent --dev /dev --tmpfs /tmp \
  --proc /proc --ro-bind /proc/sys /proc/sys --ro-bind /dev/null /proc/timer_list \
  --ro-bind "$CELLCHECK_KIT" "$CELLCHECK_KIT" --ro-bind input /job/input --bind output /job/output \
  --remount-ro / --chdir /job -- "$@"
