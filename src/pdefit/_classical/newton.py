"""Newton's method for what does not march: steady problems, and the values at the start."""

from collections.abc import Callable
from functools import partial as bound
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from .._notation import Coordinate, Expr, State, find, partial
from .._records import Array
from .plan import Plan, Unsolved
from .system import System

_ITERATIONS = 60
# At a start, the root that is wanted is the nearest. A long step in a soil's suction lands on a false one.
_STRIDE = 0.1


def initial_values(plan: Plan, x: Array) -> dict[State, Array]:
    """The states and rates that the conditions at the start fix: [point, variant of the unknowns]."""
    leaves = list({state: None for expr in plan.initial for state in find(expr, State)})
    slopes = [partial(expr, leaf) for expr in plan.initial for leaf in leaves]
    linear = not any(find(slope, State) for slope in slopes)
    values = np.full((len(x), plan.values.shape[1], len(leaves)), 0.0 if linear else 1.0)

    def table(exprs: Any) -> Array:
        known: dict[Expr, Any] = {Coordinate(plan.space): x[:, None], Coordinate(plan.time): plan.period[0]}
        known.update(zip(leaves, np.moveaxis(values, -1, 0), strict=True))
        found = np.empty((*values.shape[:2], len(exprs)))
        for n, expr in enumerate(exprs):
            found[..., n] = plan.value(expr, known)
        return found

    for _ in range(_ITERATIONS if leaves else 0):
        try:
            jacobian = table(slopes).reshape(*values.shape, len(leaves))
            change = np.linalg.solve(jacobian, table(plan.initial)[..., None])[..., 0]
        except np.linalg.LinAlgError:
            break
        values = values - change
        if (np.abs(change) <= (1 if linear else 1e-13) * np.abs(values).max(axis=0)).all():
            return dict(zip(leaves, np.moveaxis(values, -1, 0), strict=True))
    if leaves:
        raise Unsolved("the conditions at the start do not give a finite value of each state everywhere")
    return {}


class Algebraic:
    """The algebraic equations g(x, z) = 0, to be solved for z at a fixed x."""

    def __init__(self, system: System, x: Array, q: Array) -> None:
        self.system, self.q, self._x = system, q, x

    def residual(self, v: Array, q: Array) -> Array:
        return self.system.residual(v, q)[len(self._x) :]

    def factor(self, v: Array) -> tuple[Callable[[Array], Array], Array]:
        """A solver for changes of z, and the rounding error of each row."""
        # SciPy's slicing and scaling of sparse matrices would take ten times as long as the rest.
        whole, skipped, size = self.system.jacobian(v, self.q), len(self._x), len(v) - len(self._x)
        kept = whole.indices >= skipped
        rows, entries = whole.indices[kept] - skipped, whole.data[kept]
        columns = np.repeat(np.arange(len(v)), np.diff(whole.indptr))[kept]
        own = columns >= skipped
        scale = np.bincount(rows[own], np.abs(entries[own]), size)
        if not (np.isfinite(scale) & (scale > 0)).all():
            raise np.linalg.LinAlgError
        starts = np.searchsorted(columns[own], np.arange(skipped, len(v) + 1))
        try:
            factors = splu(
                sparse.csc_array((entries[own] / scale[rows[own]], rows[own], starts), (size, size))
            )
        except RuntimeError:
            raise np.linalg.LinAlgError from None
        # Rounding errors have no common sign; any fixed irregular pattern stands for them.
        rounding = np.bincount(rows, np.abs(entries * v[columns]), size) * np.sin(np.arange(size) ** 2 + 1.0)
        rounding *= np.finfo(float).eps
        return lambda right: factors.solve((right.T / scale).T), rounding

    def solved(self, z: Array, tolerance: float) -> Array | None:
        """The variables (x, z) by damped Newton steps from this z, or None if they find no single root.

        A step is shortened until the next correction shrinks: the natural monotonicity test, which is
        independent of the units.
        """
        damping = 1.0
        for _ in range(_ITERATIONS):
            v = np.append(self._x, z)
            try:
                solve, rounding = self.factor(v)
            except np.linalg.LinAlgError:
                return None
            step = solve(self.residual(v, self.q))
            size, noise = np.abs(step).max(), 100 * np.abs(solve(rounding)).max()
            scale = max(np.abs(v).max(), np.abs(z - step).max())
            if size <= 1e-3 * tolerance * scale + noise:
                # Where rounding alone moves the answer this much, the problem has no single solution.
                return np.append(self._x, z - step) if noise <= 1e-2 * scale else None
            contraction = bound(self._contraction, solve, z, step)
            damping = min(1.0, 4 * damping)
            stride = (
                _STRIDE * max(np.abs(self._x + self.system.levels).max(), 1.0) if len(self._x) else np.inf
            )
            if size > stride and not contraction(1.0) < _STRIDE:
                damping = min(damping, stride / size)
            while not contraction(damping) < 1 - damping / 4:
                damping /= 2
                if damping < 1e-6:
                    return None
            z = z - damping * step
        return None

    def _contraction(self, solve: Callable[[Array], Array], z: Array, step: Array, share: float) -> float:
        """The next correction after a share of the step, over the step."""
        after = np.append(self._x, z - share * step)
        return float(np.abs(solve(self.residual(after, self.q))).max() / np.abs(step).max())

    def varied(self, v: Array, xs: Array, qs: Array) -> Array:
        """The solution's neighbours, [variable, variant], for slightly other x and q."""
        variants = np.vstack([xs, np.repeat(v[len(xs) :, None], qs.shape[1], axis=1)])
        residuals = np.column_stack([self.residual(own, q) for own, q in zip(variants.T, qs.T, strict=True)])
        variants[len(xs) :] -= self.factor(v)[0](residuals)
        return variants
