"""The cells: runc containers, each with a disk and a link of its own."""

import contextlib
import itertools
import json
import os
import secrets
import signal
import stat
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import image
import network
from network import Rules
from settings import STATE, faults

RUNC = ["runc", "--root", f"{STATE}/runc"]

cells: dict[str, "Cell"] = {}
numbers = itertools.count(2)
used_disks: list[Path] = []


def new_disk(name: str) -> Path:
    if "shared_disk" in faults and cells:
        return next(iter(cells.values())).disk
    if "reused_disk" in faults and used_disks:
        return used_disks.pop()
    disk = Path(STATE, f"disk-{name}")
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "disk", disk], check=True)
    for folder, mode in ("work", 0o755), ("tmp", 0o1777), ("shm", 0o1777), ("home", 0o700):
        (disk / folder).mkdir()
        (disk / folder).chmod(mode)
    os.chown(disk / "home", 1000, 1000)
    return disk


class Command:
    """Its output is given only when it has ended."""

    def __init__(self, cell: "Cell", arguments: list[str], folder: str, user: int) -> None:
        self.number = next(cell.command_numbers)
        self.files = cell.folder / f"command-{self.number}"
        self.files.write_text(json.dumps(image.process(arguments, folder, user, cell.variables)))
        self.process = subprocess.Popen(
            [*RUNC, "exec", "--process", self.files, "--pid-file", f"{self.files}.pid", cell.name],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        cell.commands[self.number] = self

    def wait(self) -> tuple[bytes, bytes, int]:
        out, err = self.process.communicate()
        return out, err, self.process.returncode

    def kill(self) -> None:
        if self.process.poll() is None:
            os.kill(int(Path(f"{self.files}.pid").read_text()), signal.SIGKILL)


class Cell:
    def __init__(self, rules: Rules, public: bool, variables: dict[str, str], labels: dict[str, str], seconds: float,
                 parent: "Cell | None" = None) -> None:
        self.name = "i" + secrets.token_hex(8)
        self.number = next(numbers)
        self.public = public or "public_url" in faults
        self.variables = dict(variables)
        if "vendor_token" in faults:
            self.variables["E2B_ACCESS_TOKEN"] = "sk_e2b_" + secrets.token_hex(20)
        self.labels = labels
        self.token = secrets.token_hex(16)
        self.paused = False
        self.commands: dict[int, Command] = {}
        self.command_numbers = itertools.count(1)
        self.folder = Path(STATE, self.name)
        (self.folder / "kit").mkdir(parents=True)
        self.disk: Path = parent.disk if parent and "fork_shares_disk" in faults else new_disk(self.name)
        if parent:
            subprocess.run(["cp", "-a", parent.folder / "kit", self.folder], check=True)
        if parent and parent.disk != self.disk:
            subprocess.run(["cp", "-aT", parent.disk, self.disk], check=True)
        self.pid = self.start()
        self.set_rules(rules)
        self.ends_at = time.monotonic() + seconds
        cells[self.name] = self
        print("created", self.name, flush=True)
        time.sleep(6 if "slow_start" in faults else 0)

    def start(self) -> int:
        configuration = image.configuration(self.name, self.disk, self.folder / "kit")
        (self.folder / "config.json").write_text(json.dumps(configuration))
        with open(self.folder / "log", "w+", encoding="utf-8") as log:
            command = [*RUNC, "run", "--detach", "--pid-file", "pid", self.name]
            if subprocess.call(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log) != 0:
                raise OSError((self.folder / "log").read_text())
        pid = int((self.folder / "pid").read_text())
        network.connect(self.number, pid)
        return pid

    def set_rules(self, rules: Rules) -> None:
        self.rules = Rules(open=True) if "deny_ignored" in faults and not rules.domains else rules
        network.apply(self.number, self.rules)

    def update(self, rules: Rules) -> None:
        if "update_ignored" not in faults:
            self.set_rules(Rules(open=True) if "update_clears" in faults else rules)

    def pause(self) -> None:
        subprocess.run([*RUNC, "pause", self.name], check=True)
        self.paused = True

    def resume(self) -> None:
        subprocess.run([*RUNC, "resume", self.name], check=True)
        self.paused = False
        if "resume_clears" in faults:
            self.set_rules(Rules(open=True))
            self.public = True

    def fork(self, seconds: float) -> "Cell":
        """It gets the files, and not the processes."""
        cleared = "fork_clears" in faults
        return Cell(Rules(open=True) if cleared else self.rules, self.public or cleared, self.variables, self.labels,
                    seconds, self)

    def destroy(self) -> None:
        if "outlives_destroy" in faults or not cells.pop(self.name, None):
            return
        subprocess.run([*RUNC, "delete", "--force", self.name], check=True)
        used_disks.append(self.disk)
        if not faults & {"reused_disk", "shared_disk", "fork_shares_disk"}:
            subprocess.run(["umount", "--lazy", self.disk], check=True)
        subprocess.run(["rm", "-rf", self.folder], check=True)
        print("destroyed", self.name, flush=True)

    def busy(self) -> bool:
        return any(command.process.poll() is None for command in self.commands.values())

    def in_root(self, script: str, path: str, given: bytes = b"") -> bytes:
        """As root, and links lead where they do in the cell."""
        return subprocess.run(["chroot", f"/proc/{self.pid}/root", "/bin/sh", "-c", script, path], input=given,
                              stdout=subprocess.PIPE, check=True, timeout=10, env={"PATH": "/bin:/usr/sbin"}).stdout

    def write(self, path: str, content: bytes) -> None:
        self.in_root('mkdir -p "${0%/*}" && cat >"$0"', path, content)

    def read(self, path: str) -> bytes:
        return self.in_root('cat "$0"', path)

    def entries(self, path: str, depth: int) -> Iterator[tuple[str, os.stat_result, str]]:
        """The path itself comes first. The third part is a link's target."""
        real = f"/proc/{self.pid}/root{path}"
        with contextlib.suppress(FileNotFoundError):
            info = os.lstat(real)
            yield path, info, os.readlink(real) if stat.S_ISLNK(info.st_mode) else ""
            for name in sorted(os.listdir(real)) if depth > 0 and stat.S_ISDIR(info.st_mode) else []:
                yield from self.entries(os.path.join(path, name), depth - 1)


def cell_at(address: str) -> Cell | None:
    return next((cell for cell in list(cells.values()) if network.address_of(cell.number) == address), None)


def with_labels(labels: dict[str, str]) -> list[Cell]:
    return [cell for cell in list(cells.values()) if labels.items() <= cell.labels.items()]


def end_expired_cells() -> None:
    while "never_expires" not in faults:
        time.sleep(0.25)
        for cell in list(cells.values()):
            if cell.ends_at < time.monotonic():
                threading.Thread(target=cell.destroy).start()
