"""Times whole runs of cellcheck."""
import dataclasses
import json
import os
import pathlib
import statistics
import subprocess
import tempfile
import time

SOURCE = pathlib.Path(__file__).resolve().parents[2]
CONVERT = str(SOURCE / "examples/contracts/convert.yaml")


@dataclasses.dataclass
class Measure:
    seconds: float
    peak_mb: float
    cells: int
    judged: int


def measure(program: str, arguments: list[str]) -> Measure:
    with tempfile.TemporaryDirectory() as folder:
        report_file = pathlib.Path(folder, "report.json")
        began = time.monotonic()
        run = subprocess.Popen([program, "run", "--json", str(report_file), *arguments], stdout=subprocess.DEVNULL)
        usage = os.wait4(run.pid, 0)[2]
        seconds = time.monotonic() - began
        report = json.loads(report_file.read_text())
    # A run that gave up early would look fast.
    for check in report["checks"]:
        if check["verdict"] == "inconclusive" and check["id"] != "limit.cpu":
            raise SystemExit(f"{program} {' '.join(arguments)}: {check['id']} is inconclusive: {check['evidence']}")
    judged = sum(check["verdict"] != "skipped" for check in report["checks"])
    return Measure(seconds, usage.ru_maxrss / 1024, report["cells_launched"], judged)


def side_by_side(rounds: int, *runs: tuple[str, list[str]]) -> list[Measure]:
    """The median of each run. They take turns, so that a slow spell of the machine touches all alike."""
    table = [[measure(*run) for run in runs] for _ in range(rounds)]
    return [Measure(statistics.median(each.seconds for each in column), max(each.peak_mb for each in column),
                    max(each.cells for each in column), column[0].judged) for column in zip(*table)]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
