"""The laboratory jobs beside a SciPy loop started 2x off, and the kinetic models beside pyPESTO."""

import argparse
import json
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from . import processes
from .cases import jobs, kinetics, make
from .draws import draw_apart
from .summary import markdown


class OutOfTime(Exception):
    pass


def scipy_loop(job: jobs.Job, cap: float) -> str:
    """Around the model that made the readings, from twice each true value or half of a share."""
    from scipy.optimize import least_squares

    truth, readings, began = {**job.truth, **(job.starts or {})}, job.readings(0), time.perf_counter()

    def rows(logs: np.ndarray) -> np.ndarray:
        if time.perf_counter() - began > cap:
            raise OutOfTime
        return (
            job.clean(**{n: v * np.exp(s) for (n, v), s in zip(truth.items(), logs, strict=True)}) - readings
        ).ravel()

    start = np.log([0.5 if name == "beta" else 2.0 if name in job.truth else 1.0 for name in truth])
    try:
        with warnings.catch_warnings(action="ignore"):
            # Offset from zero, so that the relative step of the differences outlasts the model's own error.
            found = least_squares(lambda own: rows(own - 1) / job.noise, start + 1, diff_step=1e-5)
    except OutOfTime:
        return f"over {cap:.0f} s"
    except (ValueError, RuntimeError):
        return "fails"
    seconds = time.perf_counter() - began
    reached = 2 * found.cost <= np.sum((rows(0 * start) / job.noise) ** 2)
    return f"{seconds:.2f} s" if reached else "a false optimum"


def ours(name: str, data: Path | None) -> tuple[list[Sequence[float]], str]:
    """The figures and the time of a whole process, once its kernels are compiled."""
    if data is None:
        draw_apart(name, 0)
    found = draw_apart(name, 0, data)
    if found.crash:
        raise RuntimeError(f"{name}: {found.crash}")
    met = all(score.passed is not False for score in make(name, 0, data).score(found.values))
    return list(found.values), f"{found.seconds:.1f} s{'' if met else ', **missed**'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(jobs.JOBS), metavar="NAME")
    parser.add_argument("--data", type=Path, metavar="DIR", help="the public data, for the kinetic models")
    parser.add_argument("--python", metavar="PATH", help="an interpreter that has pyPESTO and AMICI")
    parser.add_argument("--cap", type=float, default=60.0, metavar="S", help="for a peer's search")
    options = parser.parse_args()
    if names := [name for name in options.names if name in jobs.JOBS]:
        print(markdown(["Job", "pdefit, no guess", "SciPy loop, 2x off"], []))
    for name in names:
        print(
            f"| `{name}` | {ours(name, None)[1]} | {scipy_loop(jobs.JOBS[name](0), options.cap)} |",
            flush=True,
        )
    if names := [name for name in options.names if name in kinetics.OPTIMA]:
        print(
            markdown(
                ["Model", "Best known χ²", "pdefit", "χ²", "pyPESTO: build", "Search", "Starts", "χ²"], []
            )
        )
    for name in names:
        ((misfit,), _), seconds = ours(name, options.data)
        folder, target = options.data.resolve() / "petab" / name / "original", kinetics.OPTIMA[name] + 3.84
        script = Path(__file__).with_name("with_pypesto.py")
        finished = processes.run([options.python, "-I", script, folder, str(target), str(options.cap), "0"])
        peer = json.loads(finished.output.splitlines()[-1])
        cells = f"{peer['build']:.0f} s | {peer['search']:.0f} s | {peer['starts']} | {peer['best']:.2f}"
        print(f"| `{name}` | {kinetics.OPTIMA[name]} | {seconds} | {misfit:.2f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
