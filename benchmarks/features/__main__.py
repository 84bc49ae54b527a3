"""Time every feature at a small size, a usual one and ten times that, and say where the time goes.

Each size runs in a fresh process with nothing compiled, once for the times and once for their split. The
features run in the table's order, so the first to need a library or a kernel pays for it.
"""

import argparse
import json
import sys
from typing import Any

from .. import processes
from ..summary import markdown
from .commands import commands
from .split import PARTS

SIZES = {"small": 0.1, "usual": 1, "ten times": 10}
GROWTHS = {"readings": {"density": 10}, "record length": {"periods": 10}, "experiments": {"experiments": 10}}
MOST_STEP_RATIO, MOST_TIME_RATIO, MOST_MEMORY_RATIO = 2, 12, 10


def child(job: str, environment: dict[str, str] | None = None, **options: Any) -> processes.Finished:
    print(job, json.dumps(options), file=sys.stderr, flush=True)
    cold = {"JAX_ENABLE_COMPILATION_CACHE": "false", **(environment or {})}
    return processes.run_module("features.jobs", job, json.dumps(options), environment=cold)


def features() -> dict[str, bool]:
    rows: dict[str, list[list[str]]] = {}
    met = {}
    for size, scale in SIZES.items():
        timed = child("features", scale=scale).answer
        # Left to run ahead, JAX would bill a kernel to whichever line first needs its result.
        split = child("features", {"JAX_CPU_ENABLE_ASYNC_DISPATCH": "false"}, scale=scale, split=True).answer
        for name, found in timed.items():
            shares = [f"{split[name]['shares'][part]:.0%}" for part in PARTS]
            amount = found["amount"] + ("" if found["valid"] else ", NOT VALID")
            rows.setdefault(name, []).append([name, size, amount, f"{found['seconds']:.3f} s", *shares])
            met[f"a valid {name}, {size}"] = found["valid"]
    header = ["Feature", "Size", "Amount", "Time", *(part[0].upper() + part[1:] for part in PARTS)]
    print(markdown(header, [row for own in rows.values() for row in own]), end="\n\n")
    return met


def step() -> dict[str, bool]:
    found = child("step").answer
    seconds = found["step"]
    rows = [[name, f"{bare:.3f} s", f"{seconds / bare:.2f}x"] for name, bare in found["products"].items()]
    header = [f"{found['weights']:,} weights, {found['rows']:,} rows", "Time", "The step over it"]
    print(markdown(header, [["One step", f"{seconds:.3f} s", ""], *rows]), end="\n\n")
    general = min(bare for name, bare in found["products"].items() if "symmetric" not in name)
    return {"the step": seconds <= MOST_STEP_RATIO * general}


def growth() -> dict[str, bool]:
    base, rows, met = child("growth"), [], {}
    runs = {"usual": base} | {f"10x the {name}": child("growth", **more) for name, more in GROWTHS.items()}
    for name, run in runs.items():
        found = run.answer
        time, memory = found["seconds"] / base.answer["seconds"], run.megabytes / base.megabytes
        cost = [f"{found['seconds']:.2f} s", f"{run.megabytes:.0f} MB", f"{time:.1f}x", f"{memory:.1f}x"]
        rows.append([name, f"{found['error']:.2%}" + ("" if found["valid"] else ", NOT VALID"), *cost])
        met[name] = found["valid"] and time <= MOST_TIME_RATIO and memory <= MOST_MEMORY_RATIO
    header = ["Fit, once compiled", "Worst error", "Time", "Peak memory", "Time ratio", "Memory ratio"]
    print(markdown(header, rows), end="\n\n")
    return met


def main() -> int:
    tables = {table.__name__: table for table in (features, commands, step, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(tables), default=list(tables))
    met: dict[str, bool] = {}
    for name in parser.parse_args().only:
        met |= tables[name]()
    missed = [name for name, passed in met.items() if not passed]
    print(f"Missed: {'; '.join(missed)}" if missed else "All targets met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
