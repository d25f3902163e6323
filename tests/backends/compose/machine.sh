# shellcheck shell=bash
# Sourced in an EngineMachine. It installs Compose both ways, and
# imports two images: runner:1, with the user `agent`, iptables and a `sudo`, and gateway:1, with tinyproxy.
compose=/usr/local/share/cellcheck/current/bin/docker-compose
mkdir -p ~/bin ~/.docker/cli-plugins
ln -sf $compose ~/.docker/cli-plugins/
ln -s $compose ~/bin/
PATH=$PATH:~/bin

# add_programs ROOT FILE...: with their libraries.
add_programs() {
  local root=$1
  shift
  { printf '%s\n' "$@" && ldd "$@" | grep -oP '(?<=\s)/\S+'; } | sort -u | xargs cp --parents --dereference -t "$root"
}

make_root() {
  mkdir -p "$1"/{bin,etc,tmp,home/agent}
  chmod 1777 "$1/tmp"
  chown 1000:1000 "$1/home/agent"
  cp "$(command -v busybox)" "$1/bin/"
  for program in base64 cat chmod cut date env grep id mkdir readlink rm sed sh sleep touch uname; do
    ln -s busybox "$1/bin/$program"
  done
  printf 'root:x:0:0::/root:/bin/sh\nagent:x:1000:1000::/home/agent:/bin/sh\n' >"$1/etc/passwd"
  printf 'root:x:0:\nagent:x:1000:\n' >"$1/etc/group"
}

import_runner() {
  local root=/tmp/runner
  make_root $root
  add_programs $root /usr/sbin/iptables /usr/bin/setpriv /usr/lib/*/xtables/libxt_{standard,tcp}.so
  chmod u+s $root/usr/bin/setpriv
  printf '#!/bin/sh\nPATH=/usr/sbin:/bin exec /usr/bin/setpriv --reuid=0 --regid=0 --clear-groups "$@"\n' >$root/bin/sudo
  chmod +x $root/bin/sudo
  tar -C $root -c . | docker import - runner:1 >/dev/null
}

# Its proxy allows everything, unless a service mounts other settings.
import_gateway() {
  local root=/tmp/gateway
  make_root $root
  add_programs $root "$(command -v tinyproxy)"
  printf 'Port 8888\nMaxClients 400\nLogLevel Critical\n' >$root/etc/tinyproxy.conf
  tar -C $root -c . | docker import -c 'CMD ["tinyproxy", "-d", "-c", "/etc/tinyproxy.conf"]' - gateway:1 >/dev/null
}

# All that the daemon has, and when each container started.
engine_state() {
  docker ps --all --quiet | xargs -r docker inspect --format '{{.Name}} {{.State.StartedAt}} {{.State.Status}}' | sort
  docker images --all --format '{{.Repository}} {{.ID}}' | sort
  docker volume ls --quiet
  docker network ls --format '{{.Name}} {{.ID}}'
}
