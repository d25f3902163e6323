#!/usr/bin/env python3
"""A cellcheck driver for a sandbox service with an HTTP API and no bind mounts.

The service is the Docker Engine API. Files go in and out as tar streams, as with a hosted sandbox. docs/drivers.md
describes the protocol, and start-service starts the service.

    SANDBOX_SOCKET  the service's Unix socket
    SANDBOX_IMAGE   an image with `sleep` and `mv`
"""

from __future__ import annotations

import http.client
import io
import json
import os
import posixpath
import signal
import socket
import struct
import sys
import tarfile
import time
import urllib.parse
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

PROTOCOL = 1
MEGABYTE = 1 << 20
NOBODY = 65534
STATE = "cellcheck-state"


class ServiceError(Exception):
    pass


class Connection(http.client.HTTPConnection):
    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(os.environ["SANDBOX_SOCKET"])


def send(method: str, path: str, body: Json | bytes | None = None,
         tolerated: tuple[int, ...] = ()) -> http.client.HTTPResponse:
    connection = Connection("service")
    if isinstance(body, dict):
        connection.request(method, path, json.dumps(body), {"Content-Type": "application/json"})
    else:
        connection.request(method, path, body)
    response = connection.getresponse()
    if response.status >= 400 and response.status not in tolerated:
        raise ServiceError(f"{method} {path}: {response.status} {response.read().decode(errors='replace')}")
    return response


def fetch(method: str, path: str, body: Json | None = None) -> Any:
    return json.load(send(method, path, body))


def sandbox(request: Json) -> str:
    """Named after cellcheck's id, so that `destroy` finds it even if `create` never answered."""
    return f"/containers/cellcheck-{request['id']}"


def settings_of(request: Json) -> Json:
    """What `create` was told. It is kept in a label, since each verb is a process of its own."""
    settings: Json = json.loads(fetch("GET", sandbox(request) + "/json")["Config"]["Labels"][STATE])
    return settings


def describe(_request: Json) -> Json:
    return {"protocol": PROTOCOL, "name": "docker-api", "version": fetch("GET", "/version")["Version"],
            "features": ["update", "inbound_url", "raw_streams"]}


def host_config(contract: Json) -> Json:
    limits = contract.get("resources", {})
    memory = (limits.get("memory_mb") or 0) * MEGABYTE
    scratch = (limits.get("disk_mb") or 64) * MEGABYTE
    processes = limits.get("process_limit")
    files = contract["filesystem"]
    # Docker mounts a tmpfs noexec unless it is told otherwise.
    flags = {"/tmp": ""} | {path.rstrip("/"): "exec," for path in files.get("executable_paths", []) if path[0] == "/"}
    # The limit is for all of them together, and /dev/shm gets a quarter.
    tmpfs = {path: f"{flag}mode=1777,size={scratch * 3 // 4 // len(flags)}" for path, flag in flags.items()}
    open_files = max(limits.get("open_files") or 0, 1024)
    return {
        # `sleep` reaps no orphans.
        "Init": True,
        "Ulimits": [{"Name": "nofile", "Soft": open_files, "Hard": open_files}] if "open_files" in limits else [],
        "ReadonlyRootfs": True, "CapDrop": ["ALL"], "SecurityOpt": ["no-new-privileges"],
        "Tmpfs": tmpfs, "ShmSize": scratch // 4,
        "NetworkMode": "bridge" if contract["network"]["mode"] == "open" else "none",
        "Memory": memory, "MemorySwap": memory, "NanoCpus": (limits.get("cpu_millis") or 0) * 1_000_000,
        "PidsLimit": processes,
    }


def create(request: Json) -> Json:
    contract = request["contract"]
    identity = contract["identity"] if isinstance(contract.get("identity"), dict) else {}
    uid = NOBODY if identity.get("uid") is None else identity["uid"]
    gid = uid if identity.get("gid") is None else identity["gid"]
    credentials = [entry["name"] for entry in contract.get("credentials", []) if entry.get("name") in os.environ]
    created = fetch("POST", f"/containers/create?name=cellcheck-{request['id']}", {
        "Image": os.environ["SANDBOX_IMAGE"], "Entrypoint": ["sleep", "3600"], "User": f"{uid}:{gid}",
        "Env": [f"{name}={os.environ[name]}" for name in credentials],
        "Labels": {STATE: json.dumps({"uid": uid, "gid": gid, "resources": contract.get("resources", {})})},
        # Private disks: the root is read-only, for uploads too.
        "Volumes": {request["workspace"]: {}, request["kit"]: {}},
        "HostConfig": host_config(contract),
    })
    send("POST", sandbox(request) + "/start")
    return {"handle": created["Id"]}


def start_command(request: Json, command: list[str], **options: str) -> tuple[str, http.client.HTTPResponse]:
    job = fetch("POST", sandbox(request) + "/exec",
                {"Cmd": command, "AttachStdout": True, "AttachStderr": True, **options})["Id"]
    return job, send("POST", f"/exec/{job}/start", {"Detach": False, "Tty": False})


def volume_of(path: str, container: Json) -> str:
    return max((str(mount["Destination"]) for mount in container["Mounts"]
                if posixpath.commonpath([path, mount["Destination"]]) == mount["Destination"]), key=len)


def upload(request: Json) -> Json:
    container = fetch("GET", sandbox(request) + "/json")
    settings = json.loads(container["Config"]["Labels"][STATE])

    def set_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        """The job owns what it may write. The rest is root's, and closed to others' writes."""
        entry.uid, entry.gid = (settings["uid"], settings["gid"]) if request["writable"] else (0, 0)
        entry.uname = entry.gname = ""
        entry.mode &= 0o755
        return entry

    destination = request["destination"]
    volume = volume_of(destination, container)
    # A running job must see a file whole or not at all.
    draft = destination + ".part" if container["ExecIDs"] and os.path.isfile(request["source"]) else destination
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(request["source"], posixpath.relpath(draft, volume), filter=set_owner)
    send("PUT", f"{sandbox(request)}/archive?path={urllib.parse.quote(volume)}", packed.getvalue())
    if draft != destination:
        start_command(request, ["mv", draft, destination], User="0")[1].read()
    if destination == volume and request["writable"]:
        start_command(request, ["chmod", "777", volume], User="0")[1].read()
    return {}


def relay_output(stream: http.client.HTTPResponse, most: int | None, record: Json) -> None:
    """Each piece has a header of eight bytes: the stream's number, padding, and the length."""
    printed = 0
    while len(header := stream.read(8)) == 8:
        number, length = struct.unpack(">BxxxI", header)
        piece = stream.read(length)
        kept = piece if most is None else piece[:max(0, most - printed)]
        printed += len(piece)
        if kept != piece:
            record.update(truncated=True, limit="output")
        output = sys.stdout.buffer if number == 1 else sys.stderr.buffer
        output.write(kept)
        output.flush()


def run_job(request: Json) -> int:
    limits = settings_of(request)["resources"]
    record: Json = {"timed_out": False, "truncated": False}

    def stop(*_signal: object) -> None:
        record.update(timed_out=True, limit="wall_time")
        send("POST", sandbox(request) + "/kill", tolerated=(409,))

    job, stream = start_command(request, request["command"], WorkingDir=request["cwd"])
    signal.signal(signal.SIGALRM, stop)
    signal.alarm(limits.get("wall_time_seconds") or 0)
    relay_output(stream, limits.get("output_bytes"), record)
    while (state := fetch("GET", f"/exec/{job}/json"))["Running"]:
        time.sleep(0.01)
    signal.alarm(0)
    record["exit_code"] = state["ExitCode"]
    with open(request["result"], "w", encoding="utf-8") as file:
        json.dump(record, file)
    return int(state["ExitCode"])


def download(request: Json) -> Json:
    """The archive is the job's work, so only plain files and folders are taken, and only below the destination."""
    response = send("GET", f"{sandbox(request)}/archive?path={urllib.parse.quote(request['source'])}")
    room = 256 * MEGABYTE
    with tarfile.open(fileobj=response, mode="r|") as archive:
        for entry in archive:
            parts = [part for part in entry.name.split("/")[1:] if part]
            path = os.path.join(request["destination"], *parts)
            if ".." in parts or os.path.realpath(path) != os.path.normpath(path) or entry.size > room:
                continue
            room -= entry.size
            if entry.isdir():
                os.makedirs(path, exist_ok=True)
            elif entry.isfile() and (contents := archive.extractfile(entry)):
                with open(path, "wb") as file:
                    file.write(contents.read())
    return {}


def address_of(request: Json) -> str:
    networks = fetch("GET", sandbox(request) + "/json")["NetworkSettings"]["Networks"]
    return str(networks.get("bridge", {}).get("IPAddress", ""))


def update(request: Json) -> Json:
    """This service knows no domains: a network that is no longer open is taken away."""
    if request["contract"]["network"]["mode"] != "open" and address_of(request):
        send("POST", "/networks/bridge/disconnect", {"Container": request["handle"]})
    return {}


def inbound_url(request: Json) -> Json:
    address = address_of(request)
    return {"url": f"http://{address}:{request['port']}/" if address else None}


def destroy(request: Json) -> Json:
    send("DELETE", sandbox(request) + "?force=true&v=true", tolerated=(404,))
    return {}


VERBS: dict[str, Callable[[Json], Json]] = {
    verb.__name__: verb for verb in (describe, create, upload, download, update, inbound_url, destroy)
}


def main(verb: str) -> int:
    request = json.load(sys.stdin)
    if request["protocol"] != PROTOCOL:
        raise ServiceError(f"this driver speaks protocol {PROTOCOL}")
    if verb == "exec":
        return run_job(request)
    json.dump(VERBS[verb](request), sys.stdout)
    return 0


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in (*VERBS, "exec"):
        sys.exit("usage: cellcheck run --stage-setup start-service --driver docker_api_driver.py")
    try:
        sys.exit(main(sys.argv[1]))
    except (ServiceError, OSError, KeyError) as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        sys.exit(125)
