#!/bin/sh
# The guest's init. Each case prints "WHO CASE: RESULT", as root and as a user with a delegated cgroup.
/bin/busybox --install -s /usr/bin
export PATH=/usr/bin
mkdir -p /proc /sys /dev /etc /run /root /home/user /var
mkdir -m 1777 /tmp /var/tmp
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir -m 1777 /dev/shm
mount -t cgroup2 -o nsdelegate cgroup /sys/fs/cgroup
for module in /*.ko*; do insmod "$module"; done
echo '+cpu +memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
chown 1000:1000 /home/user
echo 'resources: {cpu_millis: 200}' >/etc/cpu.yaml
echo 'resources: {memory_mb: 24, process_limit: 16}' >/etc/limits.yaml

# In a fresh group that is the user's own, as `systemd-run --scope -p Delegate=yes` makes.
in_scope() {
  scope=/sys/fs/cgroup/scope
  mkdir $scope
  chown "$id:$id" $scope $scope/cgroup.procs $scope/cgroup.subtree_control $scope/cgroup.threads
  (echo 0 >$scope/cgroup.procs && exec /usr/bin/setpriv --reuid "$id" --regid "$id" --clear-groups cellcheck "$@")
  status=$?
  rmdir $scope || echo "$who left a cgroup behind"
  return $status
}

exec_case() {
  rm -f result.json
  in_scope exec -c "/etc/$2.yaml" --result result.json -- sh -c "$3"
  echo "$who exec $1: $(sed -n 's/.*"limit": "\(.*\)".*/\1/p' result.json)"
}

for who in root user; do
  id=0 HOME=/root
  [ $who = root ] || id=1000 HOME=/home/user
  export HOME
  cd "$HOME" || exit
  exec_case memory limits 'dd if=/dev/zero of=/dev/null bs=48M count=1'
  exec_case processes limits 'seq 24 | while read -r _; do sleep 60 & done'
  exec_case cpu cpu 'seq 100000 >/dev/null'
  in_scope run -c /etc/limits.yaml --only limit.memory --only limit.processes --skip 'limit.*.*'
  echo "$who run: $?"
  in_scope run -c /etc/cpu.yaml --only limit.cpu
  echo "$who run cpu: $?"
  in_scope run -c /etc/limits.yaml --backend none --only limit.processes --skip 'limit.*.*' >/dev/null
  echo "$who run none: $?"
done

# Debian's kernel has files that this machine's may lack, so their checks meet their mutant here.
id=0 who=root HOME=/root
cd "$HOME" && in_scope selftest --only priv-nothing-masked
poweroff -f
