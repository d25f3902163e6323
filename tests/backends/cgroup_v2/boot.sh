#!/bin/bash
# Boots a guest that has only cgroup v2 and no network, runs guest.sh in it, and prints its console.
# Usage: boot.sh CELLCHECK KERNEL MODULE_FOLDER
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/initrd/system

install -D "$1" "$root/usr/bin/cellcheck"
install -D "$(command -v busybox)" "$root/usr/bin/busybox"
install "$(command -v setpriv)" "$root/usr/bin/setpriv"
install "$(dirname "$0")/guest.sh" "$root/guest.sh"
ln -s usr/bin "$root/bin"
ldd "$1" "$(command -v setpriv)" | grep -oE '\s/\S+' | sort -u | xargs cp --parents --dereference -t "$root"
find "$3" \( -name 'veth.ko*' -o -name 'overlay.ko*' \) -exec cp {} "$root" \;

# pivot_root cannot leave the initial file system, so the guest first moves to another.
cat >"$work/initrd/init" <<'END'
#!/system/usr/bin/busybox sh
box=/system/usr/bin/busybox
$box mkdir /new && $box mount -t tmpfs -o mode=755 root /new && $box cp -a /system/. /new
exec $box switch_root /new /bin/busybox sh /guest.sh
END
chmod +x "$work/initrd/init"
(cd "$work/initrd" && find . | busybox cpio -o -H newc -R 0:0 2>/dev/null) >"$work/initrd.cpio"

qemu-system-x86_64 -accel tcg -m 1024 -smp 1 -nodefaults -nic none -display none -serial stdio -no-reboot \
  -kernel "$2" -initrd "$work/initrd.cpio" -append 'console=ttyS0 loglevel=1 panic=-1 mitigations=off' </dev/null |
  tr -d '\r'
