#!/bin/bash
# For `--stage-setup`: starts a Docker daemon inside the stage, and loads the archive $IMAGE_ARCHIVE (default image.tar)
# that `docker save` wrote. It needs root. All that it makes is in the stage's own /run, and ends with the stage.
set -euo pipefail
: "${CELLCHECK_ENV:?run this through cellcheck --stage-setup}"
archive=${IMAGE_ARCHIVE:-image.tar}
[ -f "$archive" ] || { echo "there is no $archive; write it with: docker save --output $archive IMAGE" >&2 && exit 1; }

state=/run/private-docker
mkdir $state
mount -t tmpfs -o mode=711 docker $state
# Older daemons write a key there.
[ ! -d /etc/docker ] || mount -t tmpfs -o mode=700 docker /etc/docker
printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n' >$state/toml

await() {
  for _ in {1..600}; do
    "$@" >/dev/null 2>&1 && return
    sleep 0.05
  done
  tail $state/log >&2
  return 1
}

containerd --config $state/toml --root $state/containerd --state $state/tasks --address $state/containerd.sock \
  >>$state/log 2>&1 &
await test -S $state/containerd.sock
export DOCKER_HOST=unix://$state/docker.sock
dockerd --host $DOCKER_HOST --containerd $state/containerd.sock --data-root $state/data --exec-root $state/exec \
  --pidfile $state/pid --exec-opt native.cgroupdriver=cgroupfs >>$state/log 2>&1 &
await docker version
docker load --quiet --input "$archive" >/dev/null
echo "DOCKER_HOST=$DOCKER_HOST" >>"$CELLCHECK_ENV"
