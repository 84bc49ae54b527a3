"""Time to equal accuracy beside DeepXDE, jinns, ODIL, py-pde with lmfit, and solvers written in SciPy.

Each run is a whole process with nothing compiled. The truth only stops a peer's clock. A peer that is not
there by the cap is stopped, and the table gives the least error that it had passed through.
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

from ..processes import ROOT
from ..summary import markdown
from . import cases

PEERS = {"deepxde": "DeepXDE", "jinns": "jinns", "odil": "ODIL", "pypde": "py-pde, lmfit"}
FLOOR = {"scipy": "SciPy, written for the problem"}
LEAST_SPEEDUP = 2


@dataclass(frozen=True)
class Run:
    seconds: float
    imports: float | None  # None if it got no further
    error: float  # the least, and infinite if there was no estimate
    ending: str  # "reached", "capped", "converged", or "failed: " and why


def run(python: str, peer: str, problem: str, file: Path, cap: float | None) -> Run:
    print(problem, peer, file=sys.stderr, flush=True)
    log = file.with_suffix(f".{peer}")
    log.write_text("")
    command = [python, "-m", f"benchmarks.peers.with_{peer}", problem, file, log]
    cold = {**os.environ, "JAX_ENABLE_COMPILATION_CACHE": "false"}
    start = time.time()
    try:
        done = subprocess.run(command, cwd=ROOT, env=cold, capture_output=True, text=True, timeout=cap)
        reason = done.stderr.strip().rpartition("\n")[2][:100]
        ending = f"failed: {reason}" if done.returncode else "converged"
    except subprocess.TimeoutExpired:
        ending = "capped"
    end = time.time()
    marks = [json.loads(line) for line in log.read_text().split("\n")[:-1]]
    error = marks[-1]["error"] if marks else math.inf
    if error <= cases.WANTED[problem]:
        ending, end = "reached", marks[-1]["time"]
    return Run(end - start, marks[0]["time"] - start if marks else None, error, ending)


def cells(theirs: Run, ours: Run) -> list[str]:
    if theirs.ending.startswith("failed"):
        return [theirs.ending, "", "", ""]
    ratio = theirs.seconds / ours.seconds
    seconds, compared = {
        "reached": (f"{theirs.seconds:.1f} s", f"{ratio:.2g}x"),
        "capped": (f"not by {theirs.seconds:.1f} s", f"over {math.floor(10 * ratio) / 10}x"),
        "converged": (f"ended short of it at {theirs.seconds:.1f} s", ""),
    }[theirs.ending]
    imports = "" if theirs.imports is None else f"{theirs.imports:.1f} s"
    error = f"{100 * theirs.error:.2g}%" if theirs.error < 1 else f"{theirs.error:.0%}"
    comparable = ours.ending == "reached" and theirs is not ours
    return [seconds, imports, error if theirs.error < math.inf else "no estimate yet", compared * comparable]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=list(cases.WANTED), default=list(cases.WANTED))
    parser.add_argument("--peers", nargs="*", choices=list(PEERS | FLOOR), default=list(PEERS | FLOOR))
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has the peers")
    parser.add_argument("--cap", type=float, default=4, help="a peer's time over pdefit's (default: 4)")
    parser.add_argument(
        "--most-seconds",
        type=float,
        default=12,
        metavar="S",
        help="shorten a cap to this, though not below twice pdefit's time (default: 12; inf for whole caps)",
    )
    options = parser.parse_args()

    rows, missed = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name in options.problems:
            cases.write(name, file := Path(folder, f"{name}.npz"))
            own = run(sys.executable, "pdefit", name, file, None)
            cap = min(options.cap * own.seconds, max(options.most_seconds, LEAST_SPEEDUP * own.seconds))
            rows.append([f"{name}, to {cases.WANTED[name]:.1%}", "pdefit", *cells(own, own)])
            missed += [f"{name}: our accuracy"] * (own.ending != "reached")
            for peer in options.peers:
                python = options.python if peer in PEERS else sys.executable
                theirs = run(python, peer, name, file, cap)
                rows.append(["", (PEERS | FLOOR)[peer], *cells(theirs, own)])
                close = theirs.ending != "converged" and theirs.seconds < LEAST_SPEEDUP * own.seconds
                if peer in PEERS and (close or theirs.ending.startswith("failed")):
                    missed.append(f"{name}: {PEERS[peer]}")
    print(markdown(["Problem", "Package", "Time", "Of that, imports", "Error", "Time over pdefit's"], rows))
    print(f"\nNot shown to be {LEAST_SPEEDUP}x: {'; '.join(missed)}" if missed else "\nAll targets met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
