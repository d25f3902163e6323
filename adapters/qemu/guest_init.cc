#include <fmt/core.h>

#include <algorithm>

#include "adapters/products/product.h"
#include "adapters/qemu/guest.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/wire/protocol.h"

namespace cellcheck {
namespace {

// Any failure ends the script, which ends the VM without a status.
constexpr const char* kGuestStart = R"(#!/busybox sh
set -e
/busybox mount -t proc proc /proc
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /cgroup
# Which of the first two needs the other depends on the kernel's version.
for module in /modules/*.ko; do [ ! -e $module ] || insmod $module 2> /dev/null || again="$again $module"; done
for module in $again; do insmod $module; done
until [ -e /dev/vport0p5 ]; do usleep 5000; done
ip link set lo up
mount -t tmpfs disk /disk
mkdir -m 1777 /disk/tmp /disk/shm /disk/work
mount --bind /image /cell
mount -t proc -o hidepid=2 proc /cell/proc
mount -t tmpfs -o mode=755 dev /cell/dev
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /cell/dev
mkdir /cell/dev/shm
ln -s /proc/self/fd /cell/dev/fd
ln -s fd/0 /cell/dev/stdin; ln -s fd/1 /cell/dev/stdout; ln -s fd/2 /cell/dev/stderr
mount --bind /disk/shm /cell/dev/shm
mount --bind /disk/tmp /cell/tmp
)";

// The addresses are those of QEMU's user networking.
constexpr const char* kGuestNetwork = R"(ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
mkdir -p /cell/etc; rm -f /cell/etc/resolv.conf; echo nameserver 10.0.2.3 > /cell/etc/resolv.conf
)";

constexpr std::string_view kGuestJob = R"(mount -o remount,bind,ro,nosuid /cell
while read -r name content; do echo "$content" > {kit}/draft; mv {kit}/draft "{kit}/{answers}/$name"; done < /dev/vport0p3 &
mkfifo -m 666 /stdout /stderr
cat /stdout > /dev/vport0p1 & relays=$!
cat /stderr > /dev/vport0p2 & relays="$relays $!"
status=0
(echo 0 > /cgroup/job/cgroup.procs; exec env -i {environment} /busybox setpriv --no-new-privs /busybox nsenter -F \
  -r/cell -w/cell/work -S {uid} -G {gid} -- {command}) < /dev/null > /stdout 2> /stderr || status=$?
echo 1 > /cgroup/job/cgroup.kill
wait $relays
# A sparse file would be sent at its full length.
find /disk/work -type f -size +{disk_kb}k -exec rm {{}} +
tar -c -C /disk/work . > /dev/vport0p4 || true
echo $status > /dev/vport0p5
reboot -f
)";

// What may be written lives on one tmpfs, so its size bounds all of it together.
std::string GuestBinds(const std::vector<Bind>& binds) {
  std::string script;
  Strings copied;
  for (size_t i = 0; i < binds.size(); ++i) {
    const Bind& bind = binds[i];
    const std::string target = ShellQuote("/cell" + bind.target);
    std::string source = fmt::format("/files/{}", i);
    if (bind.writable) {
      const std::string copy = (IsWithin(bind.target, kWorkspaceInCell) ? "/disk" : "/disk/other") + bind.target;
      const auto holds = [&](const std::string& outer) { return IsWithin(copy, outer); };
      if (std::none_of(copied.begin(), copied.end(), holds)) {
        script += fmt::format("mkdir -p {}; cp -aT {} {}\n", ShellQuote(ParentOf(copy)), source, ShellQuote(copy));
      }
      copied.push_back(copy);
      source = ShellQuote(copy);
    }
    script += IsFolder(bind.source) ? fmt::format("mkdir -p {}\n", target)
                                    : fmt::format("mkdir -p {0}; [ -e {1} ] || : > {1}\n",
                                                  ShellQuote(ParentOf("/cell" + bind.target)), target);
    script += fmt::format("mount --bind {} {}\n", source, target);
    if (!bind.writable) script += fmt::format("mount -o remount,bind,ro,nosuid {}\n", target);
  }
  return script;
}

std::string GuestScratch(const Contract& contract) {
  std::string script;
  for (const std::string& folder : ExtraScratchFolders(contract)) {
    script += fmt::format("mkdir -p -m 1777 {0}; mount --bind {0} {1}\n", ShellQuote("/disk/scratch" + folder),
                          ShellQuote("/cell" + folder));
  }
  return script;
}

std::string GuestLimits(const Contract& contract) {
  const Contract::Resources& limits = contract.resources;
  std::string script = fmt::format("used=$(du -sk /disk)\nmount -o remount,size=$((${{used%%[!0-9]*}} + {}))k /disk\n",
                                   ScratchBytes(contract) >> 10);
  script += "echo +cpu +memory +pids > /cgroup/cgroup.subtree_control\nmkdir /cgroup/job\n";
  if (limits.cpu_millis) script += fmt::format("echo {} 100000 > /cgroup/job/cpu.max\n", *limits.cpu_millis * 100);
  if (limits.memory_mb) script += fmt::format("echo {}M > /cgroup/job/memory.max\n", *limits.memory_mb);
  if (limits.process_limit) script += fmt::format("echo {} > /cgroup/job/pids.max\n", *limits.process_limit);
  if (limits.open_files) script += fmt::format("[ $(ulimit -n) -ge {0} ] || ulimit -n {0}\n", *limits.open_files);
  return script;
}

}  // namespace

std::string GuestInitScript(const CellRequest& request, const std::vector<Bind>& binds) {
  const Contract& contract = request.contract;
  const JobIdentity identity = IdentityFor(contract);
  const auto kit = std::ranges::find_if(binds, [&](const Bind& bind) { return bind.source == request.kit; });
  return kGuestStart + std::string(contract.network.mode == NetworkMode::kOpen ? kGuestNetwork : "") +
         GuestScratch(contract) + GuestBinds(binds) + GuestLimits(contract) +
         fmt::format(kGuestJob, fmt::arg("kit", fmt::format("/files/{}", kit - binds.begin())),
                     fmt::arg("answers", kKitAnswers), fmt::arg("uid", identity.uid), fmt::arg("gid", identity.gid),
                     fmt::arg("environment", ShellJoin(JobEnvironment(request, "/tmp"))),
                     fmt::arg("command", ShellJoin(request.command)),
                     fmt::arg("disk_kb", ScratchBytes(contract) >> 10));
}

}  // namespace cellcheck
