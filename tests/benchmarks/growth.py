#!/usr/bin/python3 -B
"""Usage: growth.py CELLCHECK    Times runs on large images, on long contracts and behind a silent firewall."""
import json
import pathlib
import sys
import tempfile

from measuring import SOURCE, print_row, side_by_side

PROGRAM = sys.argv[1]
SEARCHES = ["--only=fs.undeclared_write", "--only=secret.file.undeclared", "--only=image.setuid"]
SILENT_NETWORK = ["--stage-setup", f"{SOURCE}/tests/stress/silent-network", "--"]
LAUNCHER = f"{SOURCE}/tests/stress/routed-runc"
IDENTITY: dict[str, object] = {"identity": {"uid": 10001, "gid": 10001}}


def report(what: str, folder: str, contract: dict[str, object], arguments: list[str]) -> None:
    file = pathlib.Path(folder, "contract.json")
    file.write_text(json.dumps(contract))
    [run] = side_by_side(3, (PROGRAM, ["-c", str(file), *arguments]))
    print_row(what, run.judged, f"{run.seconds:.2f} s", f"{run.peak_mb:.0f} MB")


print_row("Run", "Checks", "Time", "Largest process")
print("|---|--:|--:|--:|")
with tempfile.TemporaryDirectory(dir="/srv") as scratch:
    image = pathlib.Path(scratch, "image")
    pathlib.Path(scratch).chmod(0o755)
    made = 0
    for files in (2_000, 50_000, 100_000, 200_000):
        for number in range(made, files):
            path = image / f"usr/lib/package{number // 1000}/part{number // 20}/file{number}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        made = files
        report(f"The inventory of an image with {files:,} files, on `runc`", scratch, IDENTITY,
               [*SEARCHES, *SILENT_NETWORK, "env", f"ROOT_FOLDER={image}", LAUNCHER])
    report("The same with `--backend runc`, which first copies the image", scratch, {"image": str(image), **IDENTITY},
           [*SEARCHES, "--backend", "runc"])
    report("The sweep when every packet is dropped, on `runc`", scratch, IDENTITY,
           ["--only", "net.sweep", *SILENT_NETWORK, LAUNCHER])
    for size in (10, 100):
        paths = [f"secrets/key{number}" for number in range(size)]
        report(f"Quick with {size} denied paths, on `builtin`", scratch,
               {"filesystem": {"writable_paths": ["./"], "denied_paths": paths}}, ["--suite", "quick"])
    for size in (10, 100):
        names = [f"host{number}.example.com" for number in range(size)]
        report(f"Quick with {size} allowed domains, on `builtin`", scratch,
               {"network": {"mode": "allowlist", "allowed_domains": names}}, ["--suite", "quick"])
