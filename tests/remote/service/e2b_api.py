"""The calls of E2B's API, and of the daemon in its sandboxes, that the driver's SDK makes."""

import base64
import json
import os
import re
import stat
import struct
import time
import urllib.parse
from typing import Any

from cells import Cell, Command, cells, with_labels
from exchange import Exchange, Refusal
from network import Rules
from settings import API_KEY, DOMAIN

DAEMON_PORT = 49983


def rules_in(network: dict[str, Any], internet: bool) -> Rules:
    """An allow rule beats a deny rule, and a field that is left out is empty."""
    closed = not internet or "0.0.0.0/0" in network.get("denyOut", [])
    return Rules(not closed, [entry for entry in network.get("allowOut", []) if "/" not in entry])


def described(cell: Cell) -> dict[str, Any]:
    return {"sandboxID": cell.name, "templateID": "base", "clientID": "test", "domain": DOMAIN, "envdVersion": "0.5.0",
            "envdAccessToken": cell.token, "metadata": cell.labels, "state": "paused" if cell.paused else "running",
            "startedAt": "2000-01-01T00:00:00Z", "endAt": "2000-01-01T00:00:00Z", "cpuCount": 1, "memoryMB": 128}


def control(call: Exchange) -> None:
    if call.headers.get("X-API-Key") != API_KEY:
        raise Refusal(401, 401, "Invalid API key")
    asked = call.json()
    if call.route == "POST /v2/sandboxes":
        network = asked.get("network", {})
        return call.answer(201, described(Cell(
            rules_in(network, asked.get("allow_internet_access", True)), network.get("allowPublicTraffic", True),
            asked.get("envVars", {}), asked.get("metadata", {}), asked.get("timeout", 15))))
    if call.route == "GET /v2/sandboxes":
        labels = dict(urllib.parse.parse_qsl(call.query.get("metadata", "")))
        return call.answer(200, [described(cell) for cell in with_labels(labels)])
    found = re.fullmatch(r"(\w+) (?:/v2)?/sandboxes/(\w+)(.*)", call.route)
    if not found or not (cell := cells.get(found[2])):
        raise Refusal(404, 404, "not found")
    match found[1] + found[3]:
        case "POST/connect":
            if cell.paused:
                cell.resume()
            cell.ends_at = max(cell.ends_at, time.monotonic() + asked.get("timeout", 300))
            return call.answer(200, described(cell))
        case "POST/fork":
            return call.answer(201, [{"sandbox": described(cell.fork(asked.get("timeout", 15)))}])
        case "POST/pause":
            cell.pause()
        case "PUT/network":
            cell.update(rules_in(asked, asked.get("allow_internet_access", True)))
        case "DELETE":
            cell.destroy()
        case _:
            raise Refusal(404, 404, "not found")
    return call.answer(204)


def entry_of(path: str, info: os.stat_result, target: str) -> dict[str, Any]:
    kind = "FILE_TYPE_DIRECTORY" if stat.S_ISDIR(info.st_mode) else "FILE_TYPE_FILE"
    entry = {"name": os.path.basename(path), "path": path, "type": kind, "size": str(info.st_size),
             "mode": info.st_mode & 0o777, "permissions": stat.filemode(info.st_mode)}
    return entry | ({"symlinkTarget": target} if target else {})


def run(call: Exchange, cell: Cell) -> None:
    def send(message: dict[str, Any], flags: int = 0) -> None:
        text = json.dumps(message).encode()
        call.stream(struct.pack(">BI", flags, len(text)) + text)

    asked = json.loads(call.body[5:])["process"]
    root = base64.b64decode(call.headers.get("Authorization", "Basic ")[6:]) == b"root:"
    command = Command(cell, [asked["cmd"], *asked["args"]], asked.get("cwd", "/"), 0 if root else 1000)
    call.begin_stream("application/connect+json")
    send({"event": {"start": {"pid": command.number}}})
    out, err, status = command.wait()
    for stream, content in ("stdout", out), ("stderr", err):
        for start in range(0, len(content), 32767):
            send({"event": {"data": {stream: base64.b64encode(content[start:start + 32767]).decode()}}})
    send({"event": {"end": {"exitCode": status, "exited": True, "status": f"exit status {status}"}}})
    send({}, 2)
    call.stream(b"")


def daemon(call: Exchange, cell: Cell) -> None:
    if call.headers.get("X-Access-Token") != cell.token:
        raise Refusal(401, "unauthenticated", "wrong access token")
    match call.route:
        case "POST /process.Process/Start":
            run(call, cell)
        case "POST /process.Process/SendSignal":
            cell.commands[call.json()["process"]["pid"]].kill()
            call.answer(200, {})
        case "POST /filesystem.Filesystem/Stat":
            for entry in cell.entries(call.json()["path"], 0):
                return call.answer(200, {"entry": entry_of(*entry)})
            raise Refusal(404, "not_found", "no such file")
        case "POST /filesystem.Filesystem/ListDir":
            entries = list(cell.entries(call.json()["path"], call.json()["depth"]))[1:]
            call.answer(200, {"entries": [entry_of(*entry) for entry in entries]})
        case "GET /files":
            call.answer(200, cell.read(call.query["path"]))
        case "POST /files":
            if cell.busy():
                raise Refusal(409, 409, "a command is running")
            files = [(call.query.get("path", name), content) for name, content in call.parts()]
            for path, content in files:
                cell.write(path, content)
            call.answer(200, [{"path": path, "name": os.path.basename(path), "type": "file"} for path, _ in files])
        case _:
            raise Refusal(404, "unimplemented", call.route)
