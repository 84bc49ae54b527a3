"""The best few of many candidates, for a linear model whose directions are standard normal beforehand."""

from dataclasses import dataclass

import numpy as np

from .._policy import POLICY
from .._records import Array


@dataclass(frozen=True)
class Candidates:
    """Possible sensors. `rows` is [candidate, row, direction], of readings over their noise."""

    rows: Array
    goal: Array  # [row, direction], whose summed variance is to be least

    def costs(self, factor: Array) -> Array:
        """The goal's summed variance with each candidate added, from a covariance `factor @ factor.T`."""
        rows, goal = self.rows @ factor, self.goal @ factor
        shown = rows @ goal.T
        gains = shown * np.linalg.solve(np.eye(rows.shape[1]) + rows @ rows.swapaxes(1, 2), shown)
        return np.maximum(np.sum(goal**2) - gains.sum(axis=(1, 2)), 0.0)

    def best(self, factor: Array, count: int) -> list[int]:
        """The indices of the best `count`: chosen greedily, then each exchanged in turn for the best."""
        chosen: list[int] = []
        for turn in range(count * (1 + POLICY.passes)):
            others = [*chosen[: turn % count], *chosen[turn % count + 1 :]]
            costs = self.costs(informed(factor, self.rows[others].reshape(-1, len(factor))))
            costs[others] = np.inf
            chosen[turn % count : turn % count + 1] = [int(np.argmin(costs))]
        return chosen


def informed(factor: Array, rows: Array) -> Array:
    """The covariance's factor once these rows [row, direction] are read."""
    upper = compressed(np.vstack([np.eye(factor.shape[1]), rows @ factor]))
    return np.asarray(np.linalg.solve(upper.T, factor.T).T, float)


def compressed(rows: Array) -> Array:
    """No more rows than directions, with the same information."""
    return np.asarray(np.linalg.qr(rows, mode="r")) if rows.shape[-2] > rows.shape[-1] else rows
