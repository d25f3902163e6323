"""The cells' root file system and their runtime configuration."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from settings import ADDRESS, STATE, faults

ROOT = Path(STATE, "root")
MEGABYTE = 1 << 20
# The folders of a cell's own disk.
MOUNTS = {"work": "/work", "tmp": "/tmp", "home": "/home/user", "shm": "/dev/shm"}
DENIED_CALLS = """acct add_key bpf chroot clock_adjtime clock_settime adjtimex delete_module fanotify_init finit_module
    fsconfig fsmount fsopen fspick init_module io_uring_enter io_uring_register io_uring_setup ioperm iopl kcmp
    kexec_file_load kexec_load keyctl lookup_dcookie mbind migrate_pages modify_ldt mount mount_setattr move_mount
    move_pages name_to_handle_at open_by_handle_at open_tree perf_event_open personality pidfd_getfd pivot_root
    process_madvise process_vm_readv process_vm_writev ptrace quotactl quotactl_fd reboot request_key set_mempolicy
    setdomainname sethostname setns settimeofday swapoff swapon syslog umount2 unshare userfaultfd vhangup""".split()


def build() -> None:
    for folder in "bin etc dev proc sys opt/cellcheck work tmp home/user".split():
        (ROOT / folder).mkdir(parents=True)
    shutil.copy(shutil.which("busybox") or "busybox", ROOT / "bin/busybox")
    for applet in "cat chmod chown ln mkdir mv sh sleep".split():
        (ROOT / "bin" / applet).symlink_to("busybox")
    for path in ["/bin/bash", *re.findall(r"/\S+", subprocess.check_output(["ldd", "/bin/bash"], text=True))]:
        os.makedirs(os.path.dirname(f"{ROOT}{path}"), exist_ok=True)
        shutil.copy(path, f"{ROOT}{path}")
    for name, text in {"passwd": "root:x:0:0::/:/bin/bash\nuser:x:1000:1000::/home/user:/bin/bash\n",
                       "group": "root:x:0:\nuser:x:1000:\n",
                       "hosts": "127.0.0.1 localhost\n",
                       "resolv.conf": f"nameserver {ADDRESS}\n",
                       "profile": "printf 'Welcome. This line has no end'\necho 'mesg: ttyname failed' >&2\n"}.items():
        (ROOT / "etc" / name).write_text(text)


def seccomp() -> dict[str, Any]:
    def deny(name: str, errno: int, *arguments: dict[str, Any]) -> dict[str, Any]:
        return {"names": [name], "action": "SCMP_ACT_ERRNO", "errnoRet": errno, "args": list(arguments)}

    def masked(index: int, mask: int, value: int) -> dict[str, Any]:
        return {"index": index, "value": mask, "valueTwo": value, "op": "SCMP_CMP_MASKED_EQ"}

    new_user_namespace, terminal_input = 0x10000000, (0x5412, 0x541C)
    rare_families = [family for family in range(3, 46) if family not in (10, 16)]
    return {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [
        *(deny(name, 1) for name in DENIED_CALLS), deny("clone3", 38),
        deny("clone", 1, masked(0, new_user_namespace, new_user_namespace)),
        *(deny("ioctl", 1, masked(1, 0xFFFFFFFF, request)) for request in terminal_input),
        *(deny("socket", 97, masked(0, 0xFFFFFFFF, family)) for family in rare_families)]}


def configuration(name: str, disk: Path, kit: Path) -> dict[str, Any]:
    safe = ["nosuid", "nodev"]
    memory = (512 if "no_memory_limit" in faults else 128) * MEGABYTE
    return {
        "ociVersion": "1.0.2", "root": {"path": str(ROOT), "readonly": True}, "hostname": "sandbox",
        # A shell, since the first process must reap orphans.
        "process": process(["/bin/sh", "-c", "while :; do sleep 3600; done"], "/", 65534, {}),
        "mounts": [
            {"destination": "/proc", "type": "proc", "source": "proc", "options": safe},
            {"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["nosuid", "mode=755", "size=64k"]},
            {"destination": "/opt/cellcheck", "source": str(kit), "options": ["bind", *safe]},
            *({"destination": path, "source": str(disk / folder), "options": ["bind", *safe]}
              for folder, path in MOUNTS.items())],
        "linux": {
            "namespaces": [{"type": kind} for kind in "pid network ipc uts mount cgroup".split()],
            "cgroupsPath": f"cell-{name}", "seccomp": seccomp(),
            "resources": {"memory": {"limit": memory, "swap": memory}, "pids": {"limit": 96},
                          "devices": [{"allow": False, "access": "rwm"}]},
            "maskedPaths": [f"/proc/{entry}" for entry in "acpi kcore keys sched_debug scsi timer_list".split()],
            "readonlyPaths": [f"/proc/{entry}" for entry in "bus fs irq sys sysrq-trigger".split()]}}


def process(command: list[str], folder: str, user: int, variables: dict[str, str]) -> dict[str, Any]:
    granted = ["CAP_CHOWN", "CAP_FOWNER", "CAP_DAC_OVERRIDE"] if user == 0 else []
    everything = {"PATH": "/bin", "HOME": "/home/user" if user else "/", **variables}
    return {"args": command, "cwd": folder, "user": {"uid": user, "gid": user}, "noNewPrivileges": True,
            "env": [f"{name}={value}" for name, value in everything.items()],
            "capabilities": {kind: granted for kind in ("bounding", "effective", "permitted")}}
