"""Time to equal accuracy beside DeepXDE, jinns, ODIL, py-pde with lmfit, and solvers written in SciPy.

Each run is a whole process, and those on JAX find their compilations cached. The truth stops a peer's clock
at its first estimate that is close enough. pdefit is asked for that tolerance, and runs to its own end.
A peer that is not there by the cap is stopped, and the table gives the least error that it passed through.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from ..processes import ROOT, compile_source
from ..summary import markdown
from . import cases

PEERS = {"deepxde": "DeepXDE", "jinns": "jinns", "odil": "ODIL", "pypde": "py-pde, lmfit"}
FLOOR = {"scipy": "SciPy, written for the problem"}
ON_JAX = ("jinns", "odil")
TUNED_BY_LEVEL = ("pypde",)  # one run of any other serves every level
LEAST_SPEEDUP = 2
QUICK = 0.8  # seconds: a peer that takes less need only be beaten
_COMPILING = 15  # seconds of a run that only fills the cache
_REPEATS, _SHORT = 5, 4  # a run of under so many seconds is repeated, and the median taken


@dataclass(frozen=True)
class Run:
    seconds: float
    errors: list[tuple[float, float]]  # each time that the least error fell, and that error
    ending: str  # "capped", "ended", or "failed: " and why

    @property
    def error(self) -> float:
        return self.errors[-1][1] if self.errors else math.inf

    def until(self, wanted: float) -> "Run":
        for n, (seconds, error) in enumerate(self.errors):
            if error <= wanted:
                return Run(seconds, self.errors[: n + 1], "reached")
        return self


def run_once(python: str, peer: str, file: Path, wanted: float, cap: float | None, *more: str) -> Run:
    print(file.stem, peer, wanted, file=sys.stderr, flush=True)
    log = file.with_suffix(f".{peer}")
    log.write_text("")
    command = [python, "-m", f"benchmarks.peers.with_{peer}", file.stem, file, log, str(wanted), *more]
    cached = os.environ | {
        "JAX_COMPILATION_CACHE_DIR": str(file.with_suffix(f".{peer}-cache")),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    start = time.time()
    try:
        done = subprocess.run(command, cwd=ROOT, env=cached, capture_output=True, text=True, timeout=cap)
        reason = done.stderr.strip().rpartition("\n")[2][:100]
        ending = f"failed: {reason}" if done.returncode else "ended"
    except subprocess.TimeoutExpired:
        ending = "capped"
    seconds = time.time() - start
    marks = [json.loads(line) for line in log.read_text().split("\n")[:-1]]
    return Run(seconds, [(mark["time"] - start, mark["error"]) for mark in marks], ending)


def run(python: str, peer: str, file: Path, wanted: float, cap: float | None = None) -> Run:
    runs = [run_once(python, peer, file, wanted, cap)]
    while len(runs) < _REPEATS and runs[0].seconds < _SHORT:
        runs.append(run_once(python, peer, file, wanted, cap))
    return sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]


def percent(error: float) -> str:
    return "no estimate yet" if error == math.inf else f"{100 * error:.2g}%" if error < 1 else f"{error:.0%}"


def cells(theirs: Run, ours: Run) -> list[str]:
    """The time and error, then the time over pdefit's."""
    if theirs.ending.startswith("failed"):
        return [theirs.ending, "", ""]
    time, ratio = {
        "reached": ("{:.1f} s", "{:.1f}x"),
        "capped": ("not by {:.0f} s", "over {:.1f}x"),
        "ended": ("ended short of it at {:.1f} s", ""),
    }[theirs.ending]
    times = math.floor(10 * theirs.seconds / ours.seconds) / 10
    return [time.format(theirs.seconds), percent(theirs.error), ratio.format(times)]


def compare(file: Path, options: argparse.Namespace) -> tuple[list[list[str]], list[str]]:
    """The table's rows for one problem, and what was missed."""
    levels, python = cases.WANTED[file.stem], sys.executable
    ours = {wanted: run(python, "pdefit", file, wanted) for wanted in levels}
    cap = max(options.least_cap, 1.1 * LEAST_SPEEDUP * max(own.seconds for own in ours.values()))
    rows, missed, lasting = [], [], {}
    for wanted, own in ours.items():
        name = f"{file.stem} to {percent(wanted)}"
        rows.append([name, "pdefit", f"{own.seconds:.1f} s", percent(own.error), ""])
        missed += [f"{name}: our accuracy"] * (own.ending != "ended" or own.error > wanted)
        for peer in options.peers:
            interpreter = options.python if peer in PEERS else python
            if peer in TUNED_BY_LEVEL:
                lasting[peer] = run(interpreter, peer, file, wanted, cap)
            elif peer not in lasting:
                if peer in ON_JAX:
                    run_once(interpreter, peer, file, levels[-1], _COMPILING)
                lasting[peer] = run(interpreter, peer, file, levels[-1], cap)
            theirs = lasting[peer].until(wanted)
            rows.append(["", (PEERS | FLOOR)[peer], *cells(theirs, own)])
            least = LEAST_SPEEDUP if theirs.seconds > QUICK else 1
            close = theirs.ending != "ended" and theirs.seconds < least * own.seconds
            if peer in PEERS and (close or theirs.ending.startswith("failed")):
                missed.append(f"{name}: {PEERS[peer]}")
    return rows, missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=list(cases.WANTED), default=list(cases.WANTED))
    parser.add_argument("--peers", nargs="*", choices=list(PEERS | FLOOR), default=list(PEERS | FLOOR))
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has the peers")
    parser.add_argument(
        "--least-cap",
        type=float,
        default=20,
        metavar="S",
        help="a peer gets this long, or over twice pdefit's time to its own end (default: 20)",
    )
    options = parser.parse_args()

    compile_source()
    rows, missed = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name in options.problems:
            cases.write(name, file := Path(folder, f"{name}.npz"))
            own_rows, own_missed = compare(file, options)
            rows, missed = rows + own_rows, missed + own_missed
    header = ["Problem", "Package", "Time", "Error", "Over pdefit's"]
    print(markdown(header, rows))
    print(f"\nNot shown to be {LEAST_SPEEDUP}x: {'; '.join(missed)}" if missed else "\nAll targets met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
