"""ODIL on JAX in float64, as in its example that infers constants: Crank-Nicolson, multigrid and L-BFGS-B."""

import argparse
import os
from contextlib import suppress
from typing import Any

os.environ.update(ODIL_BACKEND="jax", ODIL_DTYPE="float64", ODIL_MT="1")

import jax.numpy as jnp
import numpy as np
import odil

from .trial import Trial, interpolation

# Cells along each coordinate, and the weight of the readings.
TUNING = {
    "rod": ((64, 32), 10),
    "burgers": ((1024, 64), 100),
    "plume": ((32, 32, 32), 30),
    "conductivity": ((64, 32), 1),
}

trial = Trial()
statement, names = trial.statement, list(trial.statement.domain)
cells, weight = TUNING[trial.name]
axes = [np.linspace(*ends, count + 1) for ends, count in zip(statement.domain.values(), cells, strict=True)]
indices, shares = interpolation(axes, trial.points)
*space, _ = np.meshgrid(*axes, indexing="ij", sparse=True)
inner = (slice(1, -1),) * len(space)
free = np.zeros([len(axis) for axis in axes], bool)
free[(*inner, slice(1, None))] = True
known = np.zeros(free.shape)
known[..., :1] = statement.start(np, *space)
centres = np.meshgrid(
    *(a[1:-1] for a in axes[:-1]), (axes[-1][1:] + axes[-1][:-1]) / 2, indexing="ij", sparse=True
)
steps = [axis[1] - axis[0] for axis in axes]


def operator(context: Any) -> list[Any]:
    u = jnp.where(free, context.field("u"), known)
    middle = (u[..., 1:] + u[..., :-1]) / 2

    def derivative(by: str) -> Any:
        if not by:
            return middle[inner]
        n = names.index(by[0])
        ahead, behind = (jnp.roll(middle, shift, n)[inner] for shift in (-1, 1))
        if len(by) == 1:
            return (ahead - behind) / (2 * steps[n])
        return (ahead - 2 * middle[inner] + behind) / steps[n] ** 2

    rate = statement.rate(jnp, derivative, statement.unknowns(jnp, context.field("vector")), *centres)
    misfit = (u.ravel()[indices] * shares).sum(axis=1) - trial.readings
    return [jnp.diff(u)[inner] / steps[-1] - rate, weight * misfit]


parser = argparse.ArgumentParser()
odil.util.add_arguments(parser)
odil.linsolver.add_arguments(parser)
options = parser.parse_args(["--epochs", "1000000"])
domain = odil.Domain(cells, names, *statement.extent, multigrid=True, mg_interp=options.mg_interp)
fields = {"vector": odil.Array([0.0] * statement.size), "u": odil.Field(None, loc="n" * len(names))}
with suppress(odil.EarlyStopError):
    odil.optimize(
        options,
        "lbfgsb",
        odil.Problem(operator, domain),
        domain.init_state(odil.State(fields)),
        lambda state, epoch, details: trial.offer(domain.field(state, "vector")),
    )
