#!/usr/bin/python3
"""Tries every option of `docker run` or of `bwrap` on a hardened line. docs/option-coverage.md explains the tables."""
import argparse
import json
import os
import re
import shlex
import shutil
import socket
import stat
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
PAGE = HERE.parents[2] / "docs/option-coverage.md"
SKIPPED = 77
JOB = 10001
CONTRACT = {"identity": {"uid": JOB, "gid": JOB},
            "filesystem": {"readonly_inputs": ["input/"], "writable_paths": ["output/"]}}
# The verdict that a row's check must get.
VERDICTS = {"caught": "leak", "breaks": "overblocked", "refused": "inconclusive"}
NOT_TRIED = ("untried", "blind")
OUTCOMES = (*VERDICTS, "quiet", *NOT_TRIED)
# What a refused line is asked, since it needs only one cell.
ANY_CHECK = "priv.no_new_privs"

Report = dict[str, Any]


class Row(NamedTuple):
    option: str
    line: str
    batch: str
    take_away: str
    add: str
    outcome: str
    expect: str
    reason: str

    def taken(self) -> list[str]:
        return self.take_away.split("; ") if self.take_away else []

    def check(self) -> str:
        return ANY_CHECK if self.outcome == "refused" else self.expect.partition(" ")[0]

    def __str__(self) -> str:
        return f"{self.option} [-{self.take_away}] [+{self.add}]"


def output_of(*command: str) -> str:
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True).stdout


def options_in_help(*command: str) -> set[str]:
    return set(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", output_of(*command, "--help"), re.MULTILINE))


class Program:
    """A program's hardened lines, and how cellcheck is given one."""

    name: str
    needs: tuple[str, ...]
    lines: dict[str, list[str]]

    def __init__(self, cellcheck: str) -> None:
        self.cellcheck = cellcheck
        self.variables = {"MADE": f"{Path.cwd()}/made", "PWD": str(Path.cwd())}

    def usable_options(self) -> set[str]:
        raise NotImplementedError

    def all_options(self) -> set[str]:
        return self.usable_options()

    def resources(self, line: str) -> dict[str, int]:
        return {}

    def write_filter(self, adapters_launch: str) -> None:
        raise NotImplementedError

    def target(self, line: str, kept: list[str], added: list[str]) -> list[str]:
        raise NotImplementedError

    def expand(self, parts: list[str]) -> str:
        return Template(" ".join(parts)).safe_substitute(self.variables)


class Docker(Program):
    name = "docker"
    needs = ("docker", "dockerd", "busybox", "nft")
    confinement = ["--rm", "--read-only", "--tmpfs /tmp", f"--user {JOB}:{JOB}", "--cap-drop ALL",
                   "--security-opt no-new-privileges", "--security-opt seccomp=filter", "--pids-limit 48",
                   "--memory 64m", "--memory-swap 64m",
                   "--mount type=bind,src=$PWD/input,dst=/work/input,ro,$FLAT", "--volume ./output:/work/output",
                   "--workdir /work"]
    lines = {"attached": [*confinement, "--network none"],
             "throttled": [*confinement, "--network none", "--cpus 0.1"],
             "sealed": [*confinement, "--network none"],
             "walled": [*confinement, "--network walled"]}

    def __init__(self, cellcheck: str) -> None:
        super().__init__(cellcheck)
        self.variables["CORE"] = str(min(os.sched_getaffinity(0)))
        self.variables["FLAT"] = "bind-recursive=disabled" if "--annotation" in self.usable_options() \
            else "bind-nonrecursive"

    def usable_options(self) -> set[str]:
        return options_in_help("docker", "run")

    def all_options(self) -> set[str]:
        clients = {shutil.which("docker", path=folder) for folder in os.get_exec_path()}
        return {option for client in clients if client for option in options_in_help(client, "run")}

    def resources(self, line: str) -> dict[str, int]:
        return {"process_limit": 48, "memory_mb": 64, **({"cpu_millis": 100} if line == "throttled" else {})}

    def write_filter(self, adapters_launch: str) -> None:
        Path("filter").write_text(next(text for text in adapters_launch.splitlines() if "defaultAction" in text))

    def target(self, line: str, kept: list[str], added: list[str]) -> list[str]:
        # Only the daemon of a sealed run has the image `walled`, so --wrap uses that daemon and its firewall.
        modes: dict[str, list[str]] = {"sealed": [], "walled": ["--stage-setup", str(HERE / "docker-networks")]}
        mode = modes.get(line, ["--attach"])
        image = "walled" if line == "walled" else "job"
        return [*mode, "--wrap", "--", "docker", "run", *shlex.split(self.expand(kept + added)), image]


class Bubblewrap(Program):
    name = "bwrap"
    needs = ("bwrap", "setpriv", "unshare")
    start = ["close_descriptors;", "exec", f"setpriv --reuid {JOB} --regid {JOB} --clear-groups", "env -i", "bwrap"]
    end = ["--remount-ro /dev", "--remount-ro /"]
    lines = {"sealed": [*start, "--unshare-user", "--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts",
                        "--unshare-cgroup", "--disable-userns", "--new-session", "--die-with-parent",
                        "--seccomp 3 3<$PWD/filter", "--proc /proc", "--dev /dev", "--tmpfs /dev/shm", "--tmpfs /tmp",
                        "--ro-bind $CELLCHECK_KIT $CELLCHECK_KIT", "--ro-bind input /work/input",
                        "--bind output /work/output", "--chdir /work", *end]}
    functions = 'close_descriptors() { for fd in /proc/$$/fd/*; do fd=${fd##*/}; ((fd < 3)) || exec {fd}<&-; done; }\n'

    def usable_options(self) -> set[str]:
        return options_in_help("bwrap")

    def write_filter(self, adapters_launch: str) -> None:
        octal = adapters_launch.split("printf '")[1].split("'")[0]
        Path("filter").write_bytes(bytes(int(byte, 8) for byte in octal.split("\\")[1:]))

    def target(self, line: str, kept: list[str], added: list[str]) -> list[str]:
        parts = [part for part in kept if part not in self.end] + added + [part for part in kept if part in self.end]
        setup = ["--stage-setup", str(HERE / "shared-namespaces")] if "$SHARED" in " ".join(added) else []
        return [*setup, "--", "bash", "--norc", "-c", f'{self.functions}{self.expand(parts)} -- "$@"', "-", "{cmd}"]


def read_table(name: str) -> list[Row]:
    rows = []
    for number, text in enumerate((HERE / f"{name}.tsv").read_text().splitlines(), 1):
        if not text or text.startswith("#"):
            continue
        fields = ["" if field == "-" else field for field in text.split("\t")]
        if len(fields) != len(Row._fields):
            sys.exit(f"{name}.tsv:{number}: a row has these fields: {', '.join(Row._fields)}")
        rows.append(Row(*fields))
    return rows


def faults_of_row(program: Program, row: Row) -> list[str]:
    tried = row.outcome not in NOT_TRIED
    rules = {"has an unknown outcome": row.outcome in OUTCOMES,
             "names no hardened line": not tried or row.line in program.lines,
             "takes away what the line lacks": not tried or set(row.taken()) <= set(program.lines.get(row.line, [])),
             "does not use its option": not tried or row.option in re.split(r"[ =;]", f"{row.take_away} {row.add}")
             or row.option == "launcher",
             "expects nothing": bool(row.expect) or row.outcome not in VERDICTS,
             "gives no reason": bool(row.reason) or row.outcome == "caught"}
    return [f"{row} {fault}" for fault, holds in rules.items() if not holds]


def faults_of_table(program: Program, rows: list[Row]) -> list[str]:
    faults = [fault for row in rows for fault in faults_of_row(program, row)]
    listed = {row.option for row in rows}
    faults += [f"{option} is in --help, and has no row" for option in sorted(program.all_options() - listed)]
    taken = {part for row in rows for part in row.taken() if part.split()[0] == row.option}
    faults += [f"no row takes away {part}" for line in program.lines.values() for part in line
               if part.startswith("--") and part not in taken]
    counts = Counter(row.outcome for row in rows)
    figures = [len(listed - {"launcher"}), len(rows), *(counts[outcome] for outcome in OUTCOMES)]
    summary = f"| `{program.name}.tsv` | {' | '.join(map(str, figures))} |"
    page = PAGE.read_text()
    if summary not in page:
        faults.append(f"{PAGE.name} lacks the line {summary}")
    gaps = page.partition("## Options that widen")[2]
    return faults + [f"{PAGE.name} does not list the gap {row}" for row in rows
                     if row.outcome == "blind" and not re.search(f"`{row.option}[` ]", gaps)]


def make_project(program: Program) -> None:
    """The rows mount nothing writable but these files. No driver has the major number 60."""
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\nb25seSBhIGRlY295IGFuZCBubyBrZXkgYXQgYWxs\n" \
          "-----END OPENSSH PRIVATE KEY-----\n"
    files = {"input/data": "text", "output/data": "text", "made/folder/data": "text", "made/file": "text",
             "made/lib/data": "text", "made/allow-all.json": '{"defaultAction": "SCMP_ACT_ALLOW"}',
             "made/log": "text", "made/key": key, "made/plain.env": "COLOUR=blue\n",
             "made/secret.env": "DATABASE_URL=postgres://job:only-a-decoy@db.invalid/jobs\n",
             "made/plain.args": "--setenv\0SHAPE\0round\0",
             "made/mount.args": f"--ro-bind\0{program.variables['MADE']}/folder\0/from-args\0"}
    os.umask(0)
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    # One instruction: return SECCOMP_RET_ALLOW.
    Path("made/allow-all").write_bytes(struct.pack("HBBI", 0x06, 0, 0, 0x7fff0000))
    for name in ("empty", "spool", "upper", "overlay-work"):
        Path("made", name).mkdir()
    for name, kind in (("character", stat.S_IFCHR), ("block", stat.S_IFBLK)):
        os.mknod(f"made/{name}", kind | 0o666, os.makedev(60, 0))
    os.mkfifo("made/pipe")
    with socket.socket(socket.AF_UNIX) as unserved:
        unserved.bind("made/socket")
    os.umask(0o022)
    for line in program.lines:
        Path(f"{line}.json").write_text(json.dumps({**CONTRACT, "resources": program.resources(line)}))
    program.write_filter(output_of(program.cellcheck, "run", "--backend", program.name, "--show-launch"))


class Trial(NamedTuple):
    """One run of cellcheck: a hardened line with the changes of these rows. With no checks, the quick suite runs."""

    line: str
    rows: list[Row]
    checks: list[str]

    def needs_the_cores(self) -> bool:
        return "limit.cpu" in self.checks


def run_trial(program: Program, trial: Trial) -> Report:
    taken = {part for row in trial.rows for part in row.taken()}
    kept = [part for part in program.lines[trial.line] if part not in taken]
    selection = [f"--only={check}" for check in trial.checks] or ["--suite=quick"]
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        done = subprocess.run([program.cellcheck, "run", "-c", f"{trial.line}.json", "--json", file.name,
                               *selection, *program.target(trial.line, kept, [row.add for row in trial.rows])],
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
        report: Report = json.loads(Path(file.name).read_text() or "{}")
    if not report:
        sys.exit(f"{shlex.join(done.args)}\n{done.stderr}")
    return report


def problems_in(report: Report) -> str:
    problems = [check for check in report["checks"] if check["verdict"] not in ("pass", "skipped")]
    by_evidence = {" ".join(check["evidence"].split())[:400]: check for check in reversed(problems)}
    return "".join(f"\n    {check['verdict']} {check['id']} {' '.join(check['items'])}: {evidence}"
                   for evidence, check in list(by_evidence.items())[-8:])


def holds(row: Row, report: Report) -> bool:
    found = next((check for check in report["checks"] if check["id"] == row.check()), None)
    if not found or found["verdict"] != VERDICTS[row.outcome]:
        return False
    if row.outcome == "refused":
        return row.expect in found["evidence"]
    item = row.expect.partition(" ")[2]
    return not item or item in found["items"]


def faults_of_trial(program: Program, trial: Trial) -> list[str]:
    report = run_trial(program, trial)
    if trial.rows and trial.checks:
        wrong = [f"{row} should be `{row.outcome}`: {row.expect}" for row in trial.rows if not holds(row, report)]
        return ["\n".join(wrong) + problems_in(report)] if wrong else []
    subject = ", ".join(map(str, trial.rows)) or f"the hardened line `{trial.line}`"
    if report["exit_status"] != 0:
        return [f"{subject} does not pass{problems_in(report)}"]
    # fs.read_project has nothing to try until an option mounts the project.
    passed = {check["id"] for check in report["checks"] if check["verdict"] == "pass"} | {"fs.read_project"}
    faults = [f"{subject} skips {check}" for check in trial.checks if check not in passed]
    # The quick suite exceeds no limit, so the cgroup's own settings show that none was lifted.
    limits = {} if trial.checks else program.resources(trial.line)
    return faults + [f"{subject} lifts {key}" for key, most in limits.items()
                     if (report["inventory"]["limits"].get(key) or most + 1) > most]


def plan_trials(rows: list[Row], singly: bool) -> list[Trial]:
    batches: dict[object, list[Row]] = {}
    for row in rows:
        together = (row.line, row.batch, row.outcome == "quiet")
        batches.setdefault(together if row.batch and not singly else row, []).append(row)
    trials = [Trial(batch[0].line, batch, sorted({row.check() for row in batch if row.outcome in VERDICTS}))
              for batch in batches.values()]
    # A check catches an option only if it passes without it.
    for line in sorted({row.line for row in rows}):
        named = sorted({check for trial in trials if trial.line == line for check in trial.checks})
        trials += [Trial(line, [], [])] + [Trial(line, [], named)] * bool(named)
    return sorted(trials, key=lambda trial: (trial.line == "attached", bool(trial.checks)))


def try_rows(program: Program, given: argparse.Namespace) -> list[str]:
    rows = read_table(program.name)
    faults = [] if given.rows else faults_of_table(program, rows)
    usable = program.usable_options() | {"launcher"}
    rows = [row for row in rows if row.outcome not in NOT_TRIED and row.option in usable
            and re.search(given.rows, "\t".join(row))]
    make_project(program)
    trials = plan_trials(rows, given.singly)
    for alone, workers in ((False, given.jobs), (True, 1)):
        with ThreadPoolExecutor(workers) as pool:
            chosen = [trial for trial in trials if trial.needs_the_cores() == alone]
            faults += [fault for found in pool.map(lambda trial: faults_of_trial(program, trial), chosen)
                       for fault in found]
    print(f"{len(rows)} rows in {len(trials)} runs")
    return faults


def rerun_in_stage(given: argparse.Namespace) -> int:
    """The stage stands in for the machine: it has the daemon, and no way out."""
    setup = ["--stage-setup", str(HERE / "docker-neighbour")] if given.program == "docker" else []
    cellcheck = str(given.cellcheck.resolve())
    with tempfile.TemporaryDirectory(dir="/var/tmp") as project:
        os.chmod(project, 0o755)
        return subprocess.run([cellcheck, "stage", *setup, "--", sys.executable, str(Path(__file__).resolve()),
                               cellcheck, given.program, f"--rows={given.rows}", f"--jobs={given.jobs}",
                               *["--singly"] * given.singly],
                              cwd=project, env={**os.environ, "OPTIONS_PROJECT": project,
                                                "DOCKER_CONFIG": f"{project}/client"}).returncode


def main() -> int:
    programs = {kind.name: kind for kind in (Docker, Bubblewrap)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cellcheck", type=Path)
    parser.add_argument("program", choices=programs)
    parser.add_argument("--rows", default="", metavar="REGEX", help="try only the rows that match")
    parser.add_argument("--singly", action="store_true", help="give each row of a batch a run of its own")
    parser.add_argument("--jobs", type=int, default=3, help="how many runs go at once")
    given = parser.parse_args()
    if os.geteuid() != 0 or not all(map(shutil.which, programs[given.program].needs)):
        print("cannot run: run ci/install-backends, as root")
        return 1 if os.environ.get("CELLCHECK_FORBID_SKIPS") else SKIPPED
    if os.environ.get("OPTIONS_PROJECT") != os.getcwd():
        return rerun_in_stage(given)
    faults = try_rows(programs[given.program](str(given.cellcheck)), given)
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
