"""The measurements, each for a process of its own: `jobs NAME OPTIONS` prints JSON."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import pdefit

from . import column
from .split import sampled

_MOST_SECONDS = 25  # of one fit or solve, which is then reported as not valid
_REPEATS, _STEPS = 7, 20


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def features(scale: float, split: bool = False) -> dict[str, Any]:
    found = {}

    def measure(name: str, amount: str, work: Callable[[], Any]) -> Any:
        with sampled() if split else nullcontext() as shares:
            seconds, answer = timed(work)
        valid = getattr(answer, "valid", True)
        found[name] = {"seconds": seconds, "amount": amount, "shares": shares, "valid": valid}
        return answer

    def read(file: Path) -> Any:
        from pdefit._readings.experiments import read

        return read(column.inverse(file))

    table = column.readings(density=scale)
    at = dict(zip("xt", np.random.default_rng(0).random((2, round(10_000 * scale))), strict=True))
    readings = f"{len(table['c']):,} readings"
    points = f"{len(at['x']):,} points"
    periods = f"t up to {scale:g}"
    with tempfile.TemporaryDirectory() as folder:
        file, saved = Path(folder, "column.csv"), Path(folder, "fit")
        np.savetxt(file, np.column_stack(list(table.values())), "%.8g", ",", header="x,t,c", comments="")
        measure("reading", readings, lambda: read(file))
        for name in ("fit", "fit again"):
            result = measure(
                name, readings, lambda: pdefit.fit(column.inverse(file), max_seconds=_MOST_SECONDS)
            )
        measure("solution", points, lambda: result.solution(**at))
        measure("bands", points, lambda: result.solution.band(**at))
        measure("predict", points, lambda: result.predict(at))
        measure("report", readings, result.report)
        measure("save", readings, lambda: result.save(saved))
        measure("load", readings, lambda: pdefit.load(saved))
    measure(
        "solve",
        periods,
        lambda: pdefit.solve(column.forward(scale), solver="network", max_seconds=_MOST_SECONDS),
    )
    measure("simulate", periods, lambda: pdefit.simulate(column.forward(scale)))

    data = column.pulsed(scale)
    problem, derived = column.stated(data), {"peclet": "v/D", "mass": "mean(c(t=1), x)"}
    result = measure(
        "fit with conditions", readings, lambda: pdefit.fit(column.stated(data, derived=derived))
    )
    measure("classical fit", readings, lambda: pdefit.fit(problem, solver="classical"))
    curve = column.stated(data, unknowns={"v": {}, "D": {"of": ["x"]}})
    measure("unknown function", readings, lambda: pdefit.fit(curve))
    measure("compare", readings, lambda: pdefit.compare(column.candidates(data)))
    measure("forecast", points, lambda: result.predict(at | {"t": 2 * at["t"]}))
    measure("scenario", points, lambda: result.predict(at, changes={"conditions": ["c(x=0) = t^2"]}))
    planned = column.stated((), simulate=column.sampling(1, scale))
    measure("design", readings, lambda: pdefit.design(planned, column.TRUTH, noise=0.01, add=2))
    return found


def growth(experiments: int = 1, **size: float) -> dict[str, Any]:
    pdefit.fit(column.inverse(column.readings(density=0.1)))
    data = [pdefit.Data(column.readings(seed=n, **size), experiment=f"run{n}") for n in range(experiments)]
    seconds, result = timed(lambda: pdefit.fit(column.inverse(data), max_seconds=_MOST_SECONDS))
    error = max(abs(result.params[name].value / value - 1) for name, value in column.TRUTH.items())
    return {"seconds": seconds, "error": error, "valid": result.valid}


def step() -> dict[str, Any]:
    """A whole Levenberg-Marquardt step, and the product J Jᵀ that none can do without."""
    import jax

    from pdefit._forward import Observations
    from pdefit._network.numerics import engine_numerics
    from pdefit._optimize import levenberg_marquardt
    from pdefit._readings.experiments import read
    from pdefit._training.finish import starting_state
    from pdefit._training.rows import collocation, data_rows, objective_of, physics_rows, pooled

    def usual(work: Callable[[], Any]) -> float:
        work()
        return median(timed(work)[0] for _ in range(_REPEATS))

    rng, settings = np.random.default_rng(0), pdefit.Settings(layers=[26] * 3, points=5200, windows=1)
    with engine_numerics(settings):
        state = starting_state(Observations(read(column.inverse(column.readings())).runs), settings)
        physics = collocation(state, pooled(physics_rows(state, rng), state.point), rng)
        objective = objective_of(state, data_rows(state), physics, 0.1)
        rows = sum(map(len, objective.residuals(state.point)))
        # The mean, since later steps take more corrections and some need a second factor.
        steps = levenberg_marquardt(objective, state.point, 1e-2)
        next(steps)
        seconds, taken = timed(lambda: sum(1 for _ in islice(steps, _STEPS)))
    matrix, other = rng.standard_normal((2, state.space.network.size, rows))
    with jax.enable_x64(True):
        product, there = jax.jit(lambda a: a @ a.T), jax.device_put(matrix)
        products = {"XLA's product": usual(lambda: product(there).block_until_ready())}
    products["NumPy's product"] = usual(lambda: matrix @ other.T)
    products["NumPy's symmetric product, half the work"] = usual(lambda: matrix @ matrix.T)
    return {"weights": state.space.network.size, "rows": rows, "step": seconds / taken, "products": products}


if __name__ == "__main__":
    job = {job.__name__: job for job in (features, growth, step)}[sys.argv[1]]
    print(json.dumps(job(**json.loads(sys.argv[2]))))
