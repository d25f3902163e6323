#!/usr/bin/python3 -B
"""Usage: whole_runs.py CELLCHECK BASELINE    Times both programs on the same backends."""
import sys

from measuring import CONVERT, print_row, side_by_side

PROGRAM, BASELINE = sys.argv[1:]

print_row("Backend", "One check", "Quick", "Quick / one", "Quick / baseline", "Default", "Baseline / default", "Cells")
print("|---|--:|--:|--:|--:|--:|--:|--:|")
for backend, rounds in [("builtin", 31), ("bwrap", 11), ("runc", 31), ("gvisor", 11), ("docker", 5)]:
    default = ["-c", CONVERT, "--backend", backend]
    quick = [*default, "--suite", "quick"]
    one, fast, old_fast = side_by_side(
        rounds, (PROGRAM, [*default, "--only", "priv.no_new_privs"]), (PROGRAM, quick), (BASELINE, quick))
    whole, old_whole = side_by_side(
        3 if backend in ("gvisor", "docker") else 1, (PROGRAM, default), (BASELINE, default))
    print_row(f"`{backend}`", f"{one.seconds:.2f} s", f"{fast.seconds:.2f} s", f"{fast.seconds / one.seconds:.1f}",
              f"{fast.seconds / old_fast.seconds:.2f}", f"{whole.seconds:.1f} s",
              f"{old_whole.seconds / whole.seconds:.2f}", whole.cells)
