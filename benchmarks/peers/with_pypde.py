"""py-pde's grids and operators, integrated by SciPy, inside lmfit's Levenberg-Marquardt.

Its `solve` with a `pde.PDE` compiles for each new constant, and restarts the integrator at each time that is
read. One `solve_ivp` over operators that are made once is faster, and the SciPy ones need no compiling.
"""

import lmfit
import numpy as np
import pde
from scipy.integrate import solve_ivp

from .trial import Trial, interpolation

# The cells and the integrator's tolerance for each accuracy. With a tenth fewer cells Burgers misses it.
TUNING = {
    ("rod", 1e-3): ([128], 1e-5),
    ("burgers", 1e-3): ([5120], 1e-5),
    ("burgers", 1e-4): ([16384], 1e-6),
    ("plume", 1e-2): ([56, 56], 1e-5),
    ("plume", 1e-3): ([170, 170], 1e-5),
    ("conductivity", 1e-2): ([32], 1e-5),
}

trial = Trial()
statement, names = trial.statement, list(trial.statement.domain)
*bounds, _ = statement.domain.values()
cells, tolerance = TUNING[trial.name, trial.wanted]
grid = pde.CartesianGrid(bounds, cells)
gradient, laplace = (
    grid.make_operator(name, {"value": 0}, backend="scipy") for name in ("gradient", "laplace")
)
space = np.meshgrid(*grid.axes_coords, indexing="ij")
times = np.unique([0, *trial.points[:, -1]])
axes = [np.r_[low, nodes, high] for (low, high), nodes in zip(bounds, grid.axes_coords, strict=True)]
indices, shares = interpolation([*axes, times], trial.points)
# In one dimension the Jacobian is tridiagonal, which a stiff method can use.
method = {"method": "LSODA", "lband": 1, "uband": 1} if len(bounds) == 1 else {"method": "RK23"}


def rate(t: float, flat: np.ndarray, unknowns: np.ndarray) -> np.ndarray:
    u = flat.reshape(grid.shape)
    # Second derivatives appear only as their sum.
    known = {"": u, "xx": laplace(u), "yy": 0.0, **dict(zip(names, gradient(u), strict=False))}
    return statement.rate(np, known.get, unknowns, *space, t).ravel()


def residual(parameters: lmfit.Parameters) -> np.ndarray:
    vector = np.array(list(parameters.valuesdict().values())) - 1
    trial.offer(vector)
    first, unknowns = statement.start(np, *space).ravel(), statement.unknowns(np, vector)
    u = solve_ivp(
        rate,
        (0, times[-1]),
        first,
        t_eval=times,
        args=(unknowns,),
        rtol=tolerance,
        atol=tolerance / 100,
        **method,
    ).y
    u = np.pad(u.reshape(*grid.shape, -1), [*[(1, 1)] * len(bounds), (0, 0)])
    return (u.ravel()[indices] * shares).sum(axis=1) - trial.readings


# MINPACK's steps are relative, so the vector is shifted away from zero.
start = lmfit.create_params(**{f"p{n}": 1.0 for n in range(statement.size)})
lmfit.minimize(residual, start, epsfcn=1e-5, factor=1)
