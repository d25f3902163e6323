"""The calls of OpenSandbox's API, and of the daemons beside its sandboxes, that the driver's SDK makes."""

import json
import os
import re
import stat
import urllib.parse
from typing import Any

from cells import Cell, Command, cells, with_labels
from exchange import Exchange, Refusal
from network import Rules
from settings import API_KEY, DOMAIN

DAEMON_PORTS = (44772, 18080)
TOKEN_HEADER = "OpenSandbox-Secure-Access"


def described(cell: Cell) -> dict[str, Any]:
    return {"id": cell.name, "status": {"state": "Running"}, "metadata": cell.labels,
            "createdAt": "2000-01-01T00:00:00Z"}


def allowed_in(rules: list[dict[str, str]]) -> list[str]:
    return [rule["target"] for rule in rules if rule["action"] == "allow"]


def control(call: Exchange) -> None:
    if call.headers.get("OPEN-SANDBOX-API-KEY") != API_KEY:
        raise Refusal(401, "UNAUTHORIZED", "Invalid API key")
    if call.route == "POST /v1/sandboxes":
        asked = call.json()
        policy = asked.get("networkPolicy", {"defaultAction": "allow"})
        return call.answer(202, described(Cell(
            Rules(policy["defaultAction"] == "allow", allowed_in(policy.get("egress", []))), not asked["secureAccess"],
            asked["env"], asked["metadata"], asked["timeout"])))
    if call.route == "GET /v1/sandboxes":
        labels = dict(urllib.parse.parse_qsl(call.query.get("metadata", "")))
        return call.answer(200, {"items": [described(cell) for cell in with_labels(labels)]})
    found = re.fullmatch(r"(?:DELETE|GET) /v1/sandboxes/(\w+)(?:/endpoints/(\d+))?", call.route)
    if not found or not (cell := cells.get(found[1])):
        raise Refusal(404, "NOT_FOUND", "not found")
    if found[2]:
        return call.answer(200, {"endpoint": f"{found[2]}-{cell.name}.{DOMAIN}", "headers": {TOKEN_HEADER: cell.token}})
    cell.destroy()
    return call.answer(204)


def entry_of(path: str, info: os.stat_result, _target: str) -> dict[str, Any]:
    kinds = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "symlink"}
    return {"path": path, "type": kinds.get(stat.S_IFMT(info.st_mode), "other"), "size": info.st_size}


def run(call: Exchange, cell: Cell) -> None:
    def send(kind: str, **fields: Any) -> None:
        call.stream(f"data: {json.dumps({'type': kind, **fields})}\n\n".encode())

    asked = call.json()
    command = Command(cell, ["/bin/bash", "-c", asked["command"]], asked.get("cwd", "/"), asked.get("uid", 0))
    call.begin_stream("text/event-stream")
    send("init", text=str(command.number))
    out, err, status = command.wait()
    for stream, content in ("stdout", out), ("stderr", err):
        for line in content.splitlines():
            send(stream, text=line.decode(errors="replace"))
    if status == 0:
        send("execution_complete")
    else:
        send("error", error={"ename": "CommandExecError", "evalue": str(status)})
    call.stream(b"")


def daemon(call: Exchange, cell: Cell) -> None:
    if call.headers.get(TOKEN_HEADER) != cell.token:
        raise Refusal(401, "UNAUTHORIZED", "wrong access token")
    match call.route:
        case "POST /command":
            return run(call, cell)
        case "GET /files/info":
            return call.answer(200, {entry[0]: entry_of(*entry) for entry in cell.entries(call.query["path"], 0)})
        case "GET /directories/list":
            entries = list(cell.entries(call.query["path"], int(call.query["depth"])))[1:]
            return call.answer(200, [entry_of(*entry) for entry in entries])
        case "GET /files/download":
            return call.answer(200, cell.read(call.query["path"]))
        case "GET /policy":
            return call.answer(200, {"policy": {
                "defaultAction": "allow" if cell.rules.open else "deny",
                "egress": [{"action": "allow", "target": name} for name in cell.rules.domains]}})
        case "DELETE /command":
            cell.commands[int(call.query["id"])].kill()
        case "POST /files/upload":
            (_, about), (_, content) = call.parts()
            cell.write(json.loads(about)["path"], content)
        case "PATCH /policy":
            cell.update(Rules(cell.rules.open, sorted({*cell.rules.domains, *allowed_in(call.json())})))
        case "DELETE /policy":
            cell.update(Rules(cell.rules.open, [name for name in cell.rules.domains if name not in call.json()]))
        case other if other != "GET /ping":
            raise Refusal(404, "NOT_FOUND", other)
    return call.answer(200, {})
