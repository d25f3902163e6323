#!/usr/bin/env python3
"""Runs one job in Docker, with the deadline, output cap and export filter that `docker run` lacks.

Usage: docker-job.py CONTRACT.json [DOCKER OPTION...] IMAGE -- COMMAND...

Run it in the job's folder. `cellcheck validate --resolved contract.yaml` prints CONTRACT.json.
"""
import fnmatch
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import uuid
from typing import IO, Any, BinaryIO

Contract = dict[str, Any]
NAME = f"job-{uuid.uuid4().hex}"
# The job writes to tmpfs volumes, which bound its disk use. This second container keeps them mounted for the export.
KEEPER = f"{NAME}-keeper"
CONFINED = ["--rm", "--pull=never", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges",
            "--log-driver=none", "--entrypoint="]


def docker(*arguments: str) -> str:
    return subprocess.run(["docker", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def in_cell(path: str) -> str:
    return os.path.normpath(os.path.join("/work", path))


def create(contract: Contract, options: list[str], image: str, command: list[str]) -> "subprocess.Popen[bytes]":
    files, limits, identity = contract["filesystem"], contract["resources"], contract["identity"]
    if identity == "caller":
        identity = {"uid": os.getuid(), "gid": os.getgid()}
    user = f"--user={identity.get('uid', 65534)}:{identity.get('gid', 65534)}"
    # The first writable path gets most of disk_mb. The others share the rest with /tmp and /dev/shm.
    disk = limits.get("disk_mb", 1024) << 20
    share = disk // 5 // (len(files["writable_paths"]) + 1)
    volumes = [f'--mount=type=volume,"dst={in_cell(path)}",volume-nocopy,volume-opt=type=tmpfs,volume-opt=device=tmpfs,'
               f'"volume-opt=o=nosuid,nodev,mode=1777,size={share if index else disk * 4 // 5}"'
               for index, path in enumerate(files["writable_paths"])]
    # It ends with its stdin, so at the latest with this process.
    keeper = subprocess.Popen(["docker", "run", "--interactive", f"--name={KEEPER}", *CONFINED, user, "--network=none",
                               *volumes, os.environ.get("KEEPER_IMAGE", image), "sh", "-c", "echo; read -r _"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    if not (keeper.stdout and keeper.stdout.readline()):
        raise subprocess.CalledProcessError(keeper.wait(), "docker")

    flags = [f"--volumes-from={KEEPER}", f"--tmpfs=/tmp:size={share}", f"--shm-size={share}", "--workdir=/work"]
    # Mounts below a read-only bind would stay writable. Docker 25 renamed the option that leaves them out.
    old = int(docker("version", "--format={{.Client.Version}}").split(".")[0]) < 25
    binds = {os.path.abspath(path): in_cell(path) for path in files["readonly_inputs"]}
    if kit := os.environ.get("CELLCHECK_KIT"):
        binds[kit] = kit
    for source, target in binds.items():
        flags.append(f'--mount=type=bind,"src={source}","dst={target}",readonly,'
                     + ("bind-nonrecursive" if old else "bind-recursive=disabled"))
    for key, flag in (("memory_mb", "--memory={}m"), ("memory_mb", "--memory-swap={}m"),
                      ("process_limit", "--pids-limit={}"), ("open_files", "--ulimit=nofile={}")):
        if key in limits:
            flags.append(flag.format(limits[key]))
    if "cpu_millis" in limits:
        flags.append(f"--cpus={limits['cpu_millis'] / 1000}")
    if contract["network"]["mode"] != "open":
        flags.append("--network=none")
    flags += [f"--env={entry['name']}" for entry in contract["credentials"]
              if "name" in entry and not entry.get("placeholder")]
    docker("create", f"--name={NAME}", *CONFINED, user, "--cgroupns=private", *flags, *options, image, *command)
    return keeper


class OutputCap:
    """Passes on the first `most` bytes of both streams together, and discards the rest."""

    def __init__(self, most: int) -> None:
        self.left = most
        self.lock = threading.Lock()

    def copy(self, source: IO[bytes], sink: BinaryIO) -> None:
        while chunk := os.read(source.fileno(), 65536):
            with self.lock:
                allowed = chunk[:max(self.left, 0)]
                self.left -= len(chunk)
            sink.write(allowed)
            sink.flush()


def run(limits: dict[str, int]) -> int:
    client = subprocess.Popen(["docker", "start", "--attach", NAME], stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    cap = OutputCap(limits.get("output_bytes", sys.maxsize))
    copiers = [threading.Thread(target=cap.copy, args=ends, daemon=True)
               for ends in ((client.stdout, sys.stdout.buffer), (client.stderr, sys.stderr.buffer))]
    for copier in copiers:
        copier.start()
    # A slow start must not use up the job's time.
    while client.poll() is None and docker("ps", "--quiet", f"--filter=name={NAME}$", "--filter=status=created"):
        pass
    try:
        status = client.wait(limits.get("wall_time_seconds"))
    except subprocess.TimeoutExpired:
        # Ending the client would leave the container running.
        docker("rm", "--force", "--volumes", NAME)
        print("docker-job: the job ran into its deadline", file=sys.stderr)
        status = 124
    for copier in copiers:
        copier.join()
    if cap.left < 0:
        print("docker-job: the output was truncated", file=sys.stderr)
    return status


def matches(globs: list[str], names: list[str]) -> bool:
    """As in a contract, only ** crosses folders, and [id] also matches that very name."""
    if globs[:1] == ["**"]:
        return any(matches(globs[1:], names[skipped:]) for skipped in range(len(names) + 1))
    if not globs or not names:
        return not globs and not names
    return (names[0] == globs[0] or fnmatch.fnmatchcase(names[0], globs[0])) and matches(globs[1:], names[1:])


def listed(path: str, globs: list[str]) -> bool:
    return any(matches(os.path.normpath(glob).split("/"), path.split("/")) for glob in globs)


def export(contract: Contract) -> int:
    """Copies out the regular files on the allowlist, with our own owner and mode. Nothing else touches the host."""
    files = contract["filesystem"]
    allowlist = [glob + "**" if glob.endswith("/") else glob for glob in files.get("output_allowlist", ["**"])]
    # The volumes also hold the inputs' empty mount points, which must not replace the real files.
    guarded = [f"{glob}/**" for key in ("readonly_inputs", "protected_paths", "denied_paths") for glob in files[key]
               if not any(listed(os.path.normpath(inner), [f"{glob}/**"]) for inner in files["writable_paths"])]
    left = contract["resources"].get("output_bytes", sys.maxsize)
    for folder in files["writable_paths"]:
        with subprocess.Popen(["docker", "cp", f"{KEEPER}:{in_cell(folder)}/.", "-"], stdout=subprocess.PIPE) as copy:
            archive = tarfile.open(fileobj=copy.stdout, mode="r|")
            for entry in archive:
                path = os.path.normpath(os.path.join(folder, entry.name))
                wanted = entry.isreg() and path.isprintable() and listed(path, allowlist) and not listed(path, guarded)
                # A sparse file takes no space in the volume, and Docker would send all of its zeros.
                if entry.size > (left if wanted else contract["resources"].get("disk_mb", 1024) << 20):
                    print(f"docker-job: {path!r} is too large, so the export ends here", file=sys.stderr)
                    copy.kill()
                    return 1
                if wanted and (content := archive.extractfile(entry)):
                    left -= entry.size
                    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
                    handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o644)
                    with open(handle, "wb") as target:
                        shutil.copyfileobj(content, target)
    return 0


def main() -> int:
    if "--" not in sys.argv[3:-1]:
        sys.exit(__doc__)
    split = sys.argv.index("--", 3)
    contract_file, *options, image = sys.argv[1:split]
    with open(contract_file, encoding="utf-8") as file:
        contract = json.load(file)
    if any(path.startswith(("/", "~")) or not path.endswith("/") for path in contract["filesystem"]["writable_paths"]):
        sys.exit("docker-job: each writable path must be a folder inside the job's folder")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    # Its stdin closes however this process ends, also by SIGKILL.
    remover = ["sh", "-c", 'read -r _; for name; do docker rm --force --volumes "$name"; done', "sh", NAME, KEEPER]
    with subprocess.Popen(remover, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                          start_new_session=True):
        try:
            keeper = create(contract, options, image, sys.argv[split + 1:])
            status = run(contract["resources"])
            failed_export = export(contract)
        except subprocess.CalledProcessError:
            return 125
    keeper.communicate()
    return status or failed_export


if __name__ == "__main__":
    sys.exit(main())
