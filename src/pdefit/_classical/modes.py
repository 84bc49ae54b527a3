"""A linear system with constant coefficients, exact in time through its eigenvectors.

A beam or a membrane rings in modes far faster than its readings, which no stepping could afford to follow.
"""

import numpy as np

from .._notation import Call, Coordinate, Expr, Number, State, find, partial, rewrite
from .._records import Array
from .plan import Plan
from .system import System

_MOST_GAIN = 1e5  # by which the modes may cancel each other, as under strong advection


def has_modes(plan: Plan) -> bool:
    """Whether the problem is linear, and depends on time only through steps and held inputs."""

    def between_steps(node: Expr) -> Expr | None:
        is_switch = isinstance(node, Call) and node.name == "step"
        is_switch = is_switch and find(node, Coordinate) == [time] and not find(node, State)
        return Coordinate("#step") if is_switch or node in plan.held else None

    time = Coordinate(plan.time)
    exprs = [rewrite(expr, between_steps) for expr in (*plan.equations, *plan.boundary)]
    switched = any(call.name == "step" and find(call, State) for expr in exprs for call in find(expr, Call))
    slopes = (partial(expr, state) for expr in exprs for state in find(expr, State))
    return not (
        switched
        or any(time in find(expr, Coordinate) for expr in exprs)
        or any(find(slope, State) for slope in slopes if not isinstance(slope, Number))
    )


def _reduced(system: System, q: Array) -> tuple[Array, Array]:
    """The matrices that give (x', 0) and z from (x, 1)."""
    zero, count = np.zeros(system.size), system.marched
    jacobian = system.jacobian(zero, q).toarray()
    given = np.column_stack([jacobian[:, :count], system.residual(zero, q)])
    scale = np.abs(jacobian[count:, count:]).sum(axis=1, keepdims=True)
    algebraic = -np.linalg.solve(jacobian[count:, count:] / scale, given[count:] / scale)
    rates = given[:count] + jacobian[:count, count:] @ algebraic
    return np.vstack([rates, np.zeros(count + 1)]), algebraic


def by_modes(system: System, starts: Array, qs: Array, times: Array) -> Array:
    """The solution [time, variable, variant]. Later variants are pairs of linearised neighbours.

    It raises LinAlgError where the modes are no sound basis.
    """
    parts = [_reduced(system, q) for q in qs.T]
    starts = np.vstack([starts[: system.marched], np.ones(len(parts))])
    eigenvalues, vectors = np.linalg.eig(parts[0][0])
    inverse = np.linalg.inv(vectors)
    if not (np.abs(vectors) * np.abs(inverse.T)).sum(axis=0).max() < _MOST_GAIN:
        raise np.linalg.LinAlgError
    amplitudes, waves = inverse @ starts[:, 0], np.exp(np.outer(times, eigenvalues))
    x = (waves @ (vectors * amplitudes).T).real
    # The steady state that a source leads to may be far beyond reach, or, in an insulated body, not exist.
    if not np.abs(vectors * amplitudes).max() < _MOST_GAIN * np.abs(x).max():
        raise np.linalg.LinAlgError

    def whole(x: Array, variant: int) -> Array:
        return np.hstack([x[:, :-1], x @ parts[variant][1].T])

    variants, gaps = [whole(x, 0)], eigenvalues[:, None] - eigenvalues
    alike = np.abs(gaps) * np.minimum(times[-1], 1 / np.abs(eigenvalues.real).clip(1e-300)) < 1e-5
    for n in range(1, len(parts), 2):
        # The derivative of the exponential has the divided differences of exp(λt) as its weights.
        driven = inverse @ (parts[n][0] - parts[n + 1][0]) @ vectors * amplitudes / 2
        divided = np.where(alike, 0.0, driven / np.where(alike, 1.0, gaps))
        own = inverse @ (starts[:, n] - starts[:, n + 1]) / 2 + divided.sum(axis=1)
        steady, growing = vectors * own - vectors @ divided, vectors * np.sum(driven * alike, axis=1)
        moved = (waves @ steady.T).real + times[:, None] * (waves @ growing.T).real
        variants += [whole(x + moved, n), whole(x - moved, n + 1)]
    return np.stack(variants, axis=-1)
