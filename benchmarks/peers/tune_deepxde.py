"""Try DeepXDE's recipes on each compared problem, to the coarser accuracy that it is compared at."""

import argparse
import sys
import tempfile
from pathlib import Path

from ..rod_deepxde import Recipe
from . import cases
from .__main__ import percent, run_once

TRIED = [
    Recipe(32, 3, 2000, 100),
    Recipe(20, 3, 500, 100),
    Recipe(16, 2, 500, 30),
    Recipe(12, 4, 1000, 100),
    Recipe(20, 4, 1000, 500),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=list(cases.WANTED), default=list(cases.WANTED))
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has DeepXDE")
    parser.add_argument("--cap", type=float, default=30, metavar="S")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.problems:
            cases.write(name, file := Path(folder, f"{name}.npz"))
            wanted, cap = cases.WANTED[name][0], options.cap
            for recipe in TRIED:
                run = run_once(options.python, "deepxde", file, wanted, cap, *map(str, recipe)).until(wanted)
                print(name, recipe, run.ending, f"{run.seconds:.1f} s", percent(run.error), flush=True)
                cap = min(cap, run.seconds) if run.ending == "reached" else cap


if __name__ == "__main__":
    main()
