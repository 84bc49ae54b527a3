"""Newton's method for what does not march: steady problems, and the values at the start."""

from typing import Any

import numpy as np

from .._notation import Coordinate, Expr, Number, State, add, find, multiply, partial
from .._records import Array
from .plan import Plan, Unsolved
from .system import System

_NO_TIME = np.zeros(1)


def initial_values(plan: Plan, x: Array) -> dict[State, Array]:
    """The states and rates that the conditions at the start fix, at the points x."""
    leaves = list({state: None for expr in plan.initial for state in find(expr, State)})
    slopes = [partial(expr, leaf) for expr in plan.initial for leaf in leaves]

    def table(exprs: Any, values: Array) -> Array:
        known: dict[Expr, Any] = {Coordinate(plan.space): x, Coordinate(plan.time): plan.period[0]}
        known.update(zip(leaves, values.T, strict=True))
        return np.stack([np.broadcast_to(plan.value(expr, known), len(x)) for expr in exprs], axis=1)

    values = np.ones((len(x), len(leaves)))
    for _ in range(60 if leaves else 0):
        try:
            jacobian = table(slopes, values).reshape(len(x), len(leaves), len(leaves))
            change = np.linalg.solve(jacobian, table(plan.initial, values)[..., None])[..., 0]
        except np.linalg.LinAlgError:
            break
        values = values - change
        if (np.abs(change) <= 1e-13 * np.abs(values).max(axis=0)).all():
            return dict(zip(leaves, values.T, strict=True))
    if leaves:
        raise Unsolved("the conditions at the start do not give a finite value of each state everywhere")
    return {}


def steady(system: System, guess: Array | None, tolerance: float) -> Array:
    """The coefficients that solve a steady system: from the guess if there is one, or from plain shapes."""
    if guess is not None and (found := _damped(system, guess, tolerance)) is not None:
        return found
    zero = np.zeros(system.size)
    plain = _damped(system.with_equations(_straightening(system)), zero, 1e-3)
    ones = zero.copy()
    for name, columns in system.space.slices.items():
        ones[columns][:: system.space.terms[name]] = 1
    for start in ([] if plain is None else [plain, plain + ones]) + [zero, ones]:
        if (found := _damped(system, start, tolerance)) is not None:
            return found
    raise Unsolved("Newton's method found no single solution")


def _straightening(system: System) -> tuple[Expr, ...]:
    """Equations for nearly the simplest polynomials that meet the conditions, even flux conditions."""
    length = np.ptp(system.space.edges)
    return tuple(
        add(State(name, (system.plan.space,) * order), multiply(Number(-1e-2 / length**order), State(name)))
        for name, order in system.plan.space_orders.items()
    )


def _damped(system: System, y: Array, tolerance: float) -> Array | None:
    """Steps are shortened until the next correction shrinks, a test that no choice of units can upset."""

    def largest(coefficients: Array) -> Array:
        return np.abs(system.at_gauss(coefficients[:, None])).max(axis=(1, 2))

    damping = 1.0
    for _ in range(60):
        try:
            solve, rounding = system.factor(0.0, y, np.ones(1))
        except np.linalg.LinAlgError:
            return None
        step = solve(system.residual(_NO_TIME, y).T)[0]
        scale = np.maximum(largest(y), largest(y - step)) + 1e-300
        noise = 100 * largest(solve(rounding)[0])
        if (largest(step) <= 1e-3 * tolerance * scale + noise).all():
            # Where rounding alone moves the answer this much, the problem has no single solution.
            return y - step if (noise <= 1e-2 * scale).any() else None
        damping = min(1.0, 4 * damping)
        scale += 1e3 * noise
        while True:
            following = solve(system.residual(_NO_TIME, y - damping * step).T)[0]
            if np.max(largest(following) / scale) < (1 - damping / 4) * np.max(largest(step) / scale):
                break
            damping /= 2
            if damping < 1e-6:
                return None
        y = y - damping * step
    return None
