"""The rod's file fitted with DeepXDE, until both unknowns are near their true values. Prints JSON.

The true values only stop the clock: they are in neither the loss nor the starting point. Stopping at the
first step that is close enough favours DeepXDE, since a user could not know when that is.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Recipe(NamedTuple):
    width: int
    depth: int
    points: int
    adam_steps: int  # before L-BFGS


# For each problem, the best of `python -m benchmarks.peers.tune_deepxde`.
RECIPES = {
    "rod": Recipe(16, 2, 500, 30),
    "burgers": Recipe(20, 3, 500, 100),
    "plume": Recipe(20, 3, 500, 100),
    "conductivity": Recipe(12, 4, 1000, 100),
}
LBFGS_STEPS = 20_000
# DeepXDE runs callbacks only between batches of L-BFGS steps, by default of 1,000, which would overshoot.
LBFGS_BATCH = 25


def read_wide_file(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The points (x, t) and their readings."""
    header, *lines = path.read_text().splitlines()
    x = [float(name.removeprefix("x=").removesuffix("m")) for name in header.split(",")[1:]]
    rows = np.loadtxt(lines, delimiter=",")
    return np.stack(np.meshgrid(x, rows[:, 0]), axis=-1).reshape(-1, 2), rows[:, 1:].reshape(-1, 1)


def backend() -> Any:
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde

    dde.config.set_default_float("float64")
    return dde


def train(
    equation: Callable[[Any, Any], Any],
    unknowns: list[Any],
    points: np.ndarray,
    readings: np.ndarray,
    extent: tuple[np.ndarray, np.ndarray],
    close_enough: Callable[[], bool],
    recipe: Recipe,
    constrained: Callable[[Any, Any], Any] | None = None,
    seed: int = 0,
) -> dict[str, float]:
    """Adam, then L-BFGS. Time is the last coordinate. `constrained` builds conditions into the output."""
    dde = backend()
    dde.config.set_random_seed(seed)
    import torch

    class Stop(dde.callbacks.Callback):
        def on_epoch_end(self) -> None:
            self.model.stop_training = close_enough()

    low, high = extent
    space = (
        dde.geometry.Interval(low[0], high[0])
        if len(low) == 2
        else dde.geometry.Rectangle(low[:-1], high[:-1])
    )
    region = dde.geometry.GeometryXTime(space, dde.geometry.TimeDomain(low[-1], high[-1]))
    data = dde.data.TimePDE(
        region, equation, [dde.icbc.PointSetBC(points, readings)], num_domain=recipe.points
    )
    network = dde.nn.FNN([len(low), *[recipe.width] * recipe.depth, 1], "tanh", "Glorot normal")
    middle, half = torch.tensor((high + low) / 2), torch.tensor((high - low) / 2)
    network.apply_feature_transform(lambda at: (at - middle) / half)
    network.apply_output_transform(constrained or (lambda at, u: readings.mean() + readings.std() * u))
    model = dde.Model(data, network)

    start = time.perf_counter()
    model.compile("adam", lr=2e-3, external_trainable_variables=unknowns)
    model.train(iterations=recipe.adam_steps, callbacks=[Stop()])
    if not close_enough():
        dde.optimizers.set_LBFGS_options(maxiter=LBFGS_STEPS)
        dde.optimizers.LBFGS_options.update(iter_per_step=LBFGS_BATCH, fun_per_step=2 * LBFGS_BATCH)
        model.compile("L-BFGS", external_trainable_variables=unknowns)
        model.train(callbacks=[Stop()])
    return {"seconds": time.perf_counter() - start, "steps": model.train_state.step}


def fit(path: Path, truth: dict[str, float], tolerance: float, seed: int) -> dict[str, Any]:
    dde = backend()
    log_kappa, q = dde.Variable(np.log(0.1)), dde.Variable(0.5)

    def estimates() -> dict[str, float]:
        return {"kappa": log_kappa.exp().item(), "q": q.item()}

    def close_enough() -> bool:
        return all(abs(value / truth[name] - 1) <= tolerance for name, value in estimates().items())

    def equation(at: Any, u: Any) -> Any:
        return dde.grad.jacobian(u, at, j=1) - log_kappa.exp() * dde.grad.hessian(u, at, i=0, j=0) - q

    points, readings = read_wide_file(path)
    extent = points.min(axis=0), points.max(axis=0)
    cost = train(equation, [log_kappa, q], points, readings, extent, close_enough, RECIPES["rod"], seed=seed)
    return {"params": estimates(), **cost}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("truth", type=json.loads, help='such as {"kappa": 0.01, "q": 1}')
    parser.add_argument("tolerance", type=float)
    parser.add_argument("seed", type=int)
    options = parser.parse_args()
    with redirect_stdout(sys.stderr):
        answer = fit(options.file, options.truth, options.tolerance, options.seed)
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
