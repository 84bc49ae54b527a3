"""Time the rod beside DeepXDE, each until kappa and q are within 0.1%. Needs the `benchmark` extra."""

import argparse
import json
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from . import processes
from .cases import rod
from .summary import markdown

COMMAND = Path(sysconfig.get_path("scripts")) / "pdefit"
SECOND_TRUTH = {"kappa": 0.015, "q": 2.5}
TOLERANCE = 1e-3
DEEPXDE_SEEDS = 3
LEAST_SPEEDUP = {"first run ever": 30, "a later run": 30, "second data set in a process": 100}
MOST_MEGABYTES = 1000
MOST_HELP_SECONDS = 0.3


@dataclass(frozen=True)
class Timing:
    seconds: float
    error: float  # the larger relative error of the two unknowns
    megabytes: float

    @classmethod
    def of(
        cls, run: processes.Finished, truth: Mapping[str, float] = rod.TRUTH, *, inside: bool = False
    ) -> "Timing":
        """The whole process's time or, with `inside`, the time that it reports for its own fit."""
        found = {k: v["value"] if isinstance(v, dict) else v for k, v in run.answer["params"].items()}
        error = max(abs(found[name] / value - 1) for name, value in truth.items())
        return cls(run.answer["seconds"] if inside else run.seconds, error, run.megabytes)

    @classmethod
    def typical(cls, runs: Sequence["Timing"]) -> "Timing":
        """The median time, and the worst error and memory."""
        return cls(
            median(r.seconds for r in runs), max(r.error for r in runs), max(r.megabytes for r in runs)
        )

    def cells(self) -> list[str]:
        return [f"{self.seconds:.2f} s", f"{self.error:.3%}", f"{self.megabytes:.0f} MB"]


def time_pdefit(file: Path, repeats: int) -> dict[str, Timing]:
    second = rod.write_wide_file(file.with_name("second.csv"), **SECOND_TRUTH)
    fit = [COMMAND, "fit", file, "-e", rod.EQUATION, "-u", "kappa", "-u", "q", "--json"]
    rounds = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as cache:
            empty = {"XDG_CACHE_HOME": cache, "JAX_COMPILATION_CACHE_DIR": cache}
            cold, warm = (Timing.of(processes.run(fit, empty)) for _ in range(2))
        again = Timing.of(processes.run_module("rod_again", file, second), SECOND_TRUTH, inside=True)
        rounds.append((cold, warm, again))
    return dict(zip(LEAST_SPEEDUP, map(Timing.typical, zip(*rounds, strict=True)), strict=True))


def time_deepxde(file: Path, python: str) -> tuple[Timing, Timing]:
    """As a whole process, and its training alone."""
    arguments = file, json.dumps(rod.TRUTH), str(TOLERANCE)
    runs = [
        processes.run([python, "-m", "benchmarks.rod_deepxde", *arguments, str(seed)])
        for seed in range(DEEPXDE_SEEDS)
    ]
    return (
        Timing.typical([Timing.of(run) for run in runs]),
        Timing.typical([Timing.of(run, inside=True) for run in runs]),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="runs of each pdefit timing (default: 5)")
    parser.add_argument("--alone", action="store_true", help="time only pdefit, and give no ratios")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has DeepXDE")
    options = parser.parse_args()
    if not options.alone and options.python == sys.executable and not find_spec("deepxde"):
        parser.error("DeepXDE is not installed. Run pip install -e '.[benchmark]', or add --alone.")

    processes.compile_source()
    with tempfile.TemporaryDirectory() as folder:
        file = rod.write_wide_file(Path(folder) / "rod.csv")
        ours = time_pdefit(file, options.repeats)
        peer = None if options.alone else time_deepxde(file, options.python)
    help_seconds = median(processes.run([COMMAND, "--help"]).seconds for _ in range(options.repeats))

    rows, met = [], {"--help": help_seconds < MOST_HELP_SECONDS}
    speedups = dict.fromkeys(ours, "")
    if peer:
        process, training = peer
        rows += [
            ["DeepXDE, whole process", *process.cells(), ""],
            ["The same, training alone", *training.cells(), ""],
        ]
        met["DeepXDE's accuracy"] = process.error <= TOLERANCE
        for (name, least), theirs in zip(LEAST_SPEEDUP.items(), (process, process, training), strict=True):
            ratio = theirs.seconds / ours[name].seconds
            speedups[name], met[f"speed-up, {name}"] = f"{ratio:.0f}x (≥ {least}x)", ratio >= least
    for name, timing in ours.items():
        rows.append([f"pdefit, {name}", *timing.cells(), speedups[name]])
        met[f"accuracy, {name}"] = timing.error <= TOLERANCE
        met[f"memory, {name}"] = timing.megabytes < MOST_MEGABYTES
    rows.append(["`pdefit --help`", f"{help_seconds:.2f} s", "", "", ""])
    print(markdown(["Run", "Time", "Error", "Peak memory", "Speed-up"], rows))
    missed = [name for name, passed in met.items() if not passed]
    print(f"\nMissed: {'; '.join(missed)}" if missed else "\nAll targets met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
