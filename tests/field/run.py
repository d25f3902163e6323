#!/usr/bin/python3
"""Runs cellcheck on the public bug reports of reports.tsv, each recreated as a launcher. See docs/field-reports.md."""
import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SOUND = "sound"
OPEN_STATES = ("not-scored", "not-caught")
NEEDS_IDLE_MACHINE = "limit.cpu"
# A refusal by a proxy that ends TLS counts only once some request has got through it.
COMPANIONS = {"tls-proxy": ["allow.domain"]}
SKIPPED = 77


class Report(NamedTuple):
    batch: str
    fault: str
    launcher: str
    contract: str
    verdict: str
    check: str
    address: str
    symptom: str

    @property
    def cell(self) -> tuple[str, str]:
        """Reports with the same cell have the same sound twin."""
        return self.launcher, self.contract


class Finding(NamedTuple):
    check: str
    verdict: str
    evidence: str

    def __str__(self) -> str:
        return f"{self.verdict} {self.check}: {' '.join(self.evidence.split())[:240]}"


class Harness(NamedTuple):
    cellcheck: Path
    jobs: int

    def call(self, report: Report, fault: str, *words: str, **variables: str) -> subprocess.CompletedProcess[str]:
        variables |= {"FIELD_FAULT": fault, "FIELD_CONTRACT": report.contract}
        return subprocess.run([self.cellcheck, *words], cwd=HERE, env=os.environ | variables, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=600)

    def judge(self, report: Report, fault: str, checks: list[str]) -> list[Finding]:
        """Returns the result of these checks, or of the default suite if there are none."""
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "report.json")
            done = self.call(report, fault, "run", *stage_options(report), "--json", str(output),
                             *(f"--only={check}" for check in checks), "--", f"./{report.launcher}", fault, "{cmd}")
            if not output.exists():
                return [Finding("(run)", "error", done.stderr)]
            results = json.loads(output.read_text())["checks"]
        return [Finding(result["id"], result["verdict"], result.get("evidence", "")) for result in results]

    def look(self, report: Report, fault: str) -> str:
        """Returns "shown" or "absent", or else why the symptom could not be looked for."""
        resolved = self.call(report, fault, "validate", "--resolved", f"contracts/{report.contract}.yaml").stdout
        script = 'export CELLCHECK_CONTRACT=/run/contract.json; echo "$0" >$CELLCHECK_CONTRACT; exec "$@"'
        done = self.call(report, fault, "stage", *stage_options(report), "--", "sh", "-c", script, resolved,
                         str(HERE / "symptom"), report.fault, str(HERE / report.launcher), fault)
        return done.stdout.strip() or f"an error ({done.stderr.strip()[-400:]})"


def stage_options(report: Report) -> list[str]:
    return ["-c", f"contracts/{report.contract}.yaml", "--stage-setup", str(HERE / "host-setup")]


def problems(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.verdict not in ("pass", "skipped")]


def each(harness: Harness, reports: list[Report], attempt: Callable[[Report], tuple[bool, str]]) -> bool:
    all_hold = True
    with ThreadPoolExecutor(harness.jobs) as pool:
        for report, (holds, text) in zip(reports, pool.map(attempt, reports)):
            print(f"{report.batch} {report.fault:26}{text}", flush=True)
            all_hold &= holds
    return all_hold


def confirm(harness: Harness, reports: list[Report]) -> bool:
    """Shows with plain tools that each fault has its symptom, and that its twin has not."""
    def attempt(report: Report) -> tuple[bool, str]:
        seen = harness.look(report, report.fault), harness.look(report, SOUND)
        holds = seen == ("shown", "absent")
        return holds, "confirmed" if holds else f"FAILED: the fault gives {seen[0]}, and its twin {seen[1]}"
    return each(harness, reports, attempt)


def twins(harness: Harness, reports: list[Report]) -> bool:
    """Runs the default suite on the sound twins, and on no fault."""
    def attempt(report: Report) -> tuple[bool, str]:
        found = problems(harness.judge(report, SOUND, []))
        heading = f"its twin ({' '.join(report.cell)}) is {'NOT clean' if found else 'clean'}"
        return not found, "\n    ".join([heading, *map(str, found)])
    return each(harness, list({report.cell: report for report in reversed(reports)}.values())[::-1], attempt)


def score(harness: Harness, reports: list[Report]) -> bool:
    """Runs the default suite on each fault and twin, and lists the findings. Some may not name the symptom."""
    def attempt(report: Report) -> tuple[bool, str]:
        found = problems(harness.judge(report, report.fault, []))
        alarmed = any(finding.verdict in ("leak", "overblocked") for finding in found)
        found.sort(key=lambda finding: finding.verdict != report.verdict)
        return alarmed, "\n    ".join([report.symptom, *(map(str, found) if found else ["no finding"])])
    return twins(harness, reports) & each(harness, reports, attempt)


def regress(harness: Harness, reports: list[Report]) -> bool:
    """Runs each report's recorded check, which must give the verdict on the fault and pass on the twin."""
    caught = [report for report in reports if report.check not in OPEN_STATES]
    cells = {report.cell: report for report in caught}

    def judge_twin(first: Report) -> list[Finding]:
        checks = [report.check for report in caught if report.cell == first.cell]
        return harness.judge(first, SOUND, checks + COMPANIONS.get(first.contract, []))

    with ThreadPoolExecutor(harness.jobs) as pool:
        twin_findings = dict(zip(cells, pool.map(judge_twin, cells.values())))

    def attempt(report: Report) -> tuple[bool, str]:
        if report.check in OPEN_STATES:
            return True, report.check.replace("-", " ").upper()
        for who, wanted, findings in (("twin", "pass", twin_findings[report.cell]),
                                      ("fault", report.verdict, harness.judge(report, report.fault, [report.check]))):
            own = [finding for finding in findings if finding.check in (report.check, "(run)")]
            verdicts = [finding.verdict for finding in own]
            if report.check == NEEDS_IDLE_MACHINE and verdicts == ["inconclusive"]:
                return True, f"NOT JUDGED: {own[0]}"
            if verdicts != [wanted]:
                return False, f"FAILED: {report.check} should give the {who} {wanted}, and gave {list(map(str, own))}"
        return True, f"caught by {report.check}"

    all_hold = each(harness, reports, attempt)
    print(f"{len(caught)} of {len(reports)} reports have a recorded check; the others were not run")
    return all_hold


def main() -> int:
    modes = {mode.__name__: mode for mode in (regress, confirm, twins, score)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
                                     epilog="\n".join(f"{name}: {mode.__doc__}" for name, mode in modes.items()))
    parser.add_argument("cellcheck", type=Path)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("selection", nargs="*", metavar="BATCH|FAULT", help="default: every report")
    parser.add_argument("--jobs", type=int, default=2, help="how many runs go at once (default 2)")
    given = parser.parse_intermixed_args()
    with open(HERE / "reports.tsv", newline="") as table:
        reports = [Report(**row) for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)]
    if unknown := set(given.selection) - {name for report in reports for name in (report.batch, report.fault)}:
        parser.error(f"reports.tsv has no batch or fault named {', '.join(sorted(unknown))}")
    if given.mode == "score" and not given.selection:
        parser.error("name the batch to score, since a report has only one first sight")
    if os.geteuid() != 0:
        print("skipped: the launchers need root")
        return 1 if os.environ.get("CELLCHECK_FORBID_SKIPS") else SKIPPED
    chosen = [report for report in reports if not given.selection or {report.batch, report.fault} & {*given.selection}]
    return 0 if modes[given.mode](Harness(given.cellcheck.resolve(), given.jobs), chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
