"""Levenberg-Marquardt with geodesic acceleration, and Gauss-Newton for nearly quadratic objectives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._records import Array
from .normal import Factor, Normal
from .objective import Objective, Point

_PROBE = 0.1  # share of a step at which its curvature is measured
_TRIALS = 10


@dataclass(frozen=True)
class Step:
    point: Point
    residuals: list[Array]
    cost: float
    damping: float = 0.0

    @classmethod
    def at(cls, objective: Objective, point: Point, damping: float = 0.0) -> "Step":
        residuals = objective.residuals(point)
        return cls(point, residuals, objective.cost(point, residuals), damping)


def room(objective: Objective, point: Point) -> tuple[Array, Array]:
    """How far the shared parameters may move. A bound is never quite reached: 1/L may be wanted there."""
    share = np.where(objective.low == objective.high, 1.0, 0.95)
    # Left alone, a parameter in a denominator squares itself with every step towards infinity.
    most = 5 * np.maximum(np.abs(point.shared), 1.0)
    return np.maximum(share * (objective.low - point.shared), -most), np.minimum(
        share * (objective.high - point.shared), most
    )


def levenberg_marquardt(objective: Objective, point: Point, damping: float) -> Iterator[Step]:
    """Yield each step that lowers the cost, until none does."""
    while True:
        normal = Normal(objective, point)
        if not np.isfinite(normal.cost):
            return
        for _ in range(_TRIALS):
            factor = normal.factor(damping)
            damping = factor.damping
            trial = _accelerated(factor)
            step = None if trial is None else Step.at(objective, trial, damping)
            del factor
            if step is not None and step.cost < normal.cost:
                break
            damping = max(3 * damping, 1e-16)
        else:
            return
        del normal
        point, damping = step.point, damping / 3
        yield step


def _accelerated(factor: Factor) -> Point | None:
    """The damped step, bent to follow the valley. None where the bend is too sharp to trust."""
    normal = factor.normal
    objective, point = normal.objective, normal.point
    low, high = room(objective, point)
    velocity, held = factor.step(normal.gradient, low, high)
    probed = objective.residuals(point.moved(velocity, _PROBE))
    # Jᵀ J v is known from the equations just solved, which saves a pass through the Jacobian.
    change = normal.pull([ahead - here for ahead, here in zip(probed, normal.residuals, strict=True)])
    prior = objective.penalty.T @ (objective.penalty @ velocity.shared)
    straight = Point(
        normal.gradient.local + (factor.damping + objective.ridge) * velocity.local,
        normal.gradient.shared + factor.shared_damping * velocity.shared + prior,
    )
    bend = Point(straight.local / _PROBE, straight.shared / _PROBE).moved(change, _PROBE**-2)
    if not np.isfinite(bend.dot(bend)):
        return None
    turn, _ = factor.step(bend, *(np.where(held, 0.0, limit - velocity.shared) for limit in (low, high)))
    if np.sum(turn.local**2) > 0.5 * np.sum(velocity.local**2):
        return None
    return point.moved(velocity).moved(turn)


def gauss_newton(objective: Objective, point: Point, tolerance: float, most: int) -> tuple[Step, Factor]:
    """Undamped steps, shortened where they overshoot, until under `tolerance` of the cost is left to gain."""
    while True:
        normal = Normal(objective, point)
        factor = normal.factor(last=True)
        direction, _ = factor.step(normal.gradient, *room(objective, point))
        for length in 0.5 ** np.arange(_TRIALS):
            step = Step.at(objective, point.moved(direction, length))
            if step.cost < normal.cost:
                break
        else:
            return Step(point, normal.residuals, normal.cost), factor
        # A step that delivers what it promised has reached the minimum of a quadratic.
        shortfall = abs(normal.cost + normal.gradient.dot(direction) - step.cost)
        most -= 1
        if most <= 0 or min(shortfall, normal.cost - step.cost) < tolerance * sum(
            r @ r for r in step.residuals
        ):
            return step, factor
        point = step.point
        del normal, factor
