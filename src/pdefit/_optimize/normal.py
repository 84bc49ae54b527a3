"""The normal equations: block-tridiagonal in the groups, with a border for the shared parameters.

Each group is eliminated in turn, so time and memory are linear in the number of groups.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, lapack

from .._records import Array, Mask
from .bounded import box_minimum
from .devices import BATCH
from .objective import Linear, Objective, Point


class Normal:
    """An objective to second order about a point, in the Gauss-Newton sense."""

    def __init__(self, objective: Objective, point: Point) -> None:
        self.objective, self.point = objective, point
        groups, size = point.local.shape
        self.border = np.zeros((groups, size, len(point.shared)))
        self.corner = objective.penalty.T @ objective.penalty
        self.links: dict[int, tuple[Array, Array]] = {}  # group -> the factors of its coupling to the next
        self.dropped: dict[int, Array] = {}  # group -> the derivatives of the rows that are left out
        self.residuals: list[Array] = []
        self._kept: list[Linear | None] = []
        slope = objective.prior_slope(point)
        local, shared = slope.local, slope.shared
        grams = [objective.devices.gram(size) for _ in range(groups)]
        room = objective.devices.room
        for block in objective.blocks:
            linear = block.linear(point)
            room -= 8 * size * max(len(linear.residual), BATCH) * len(block.groups)
            self._kept.append(linear if room > 0 else None)
            self.residuals.append(linear.residual)
            self.corner += linear.shared @ linear.shared.T
            shared += linear.shared @ linear.residual
            columns = np.vstack([linear.residual, linear.shared]).T
            for group, jacobian in zip(block.groups, linear.local, strict=True):
                if len(block.groups) == 1:
                    pulled = jacobian.add_and_pull(grams[group], columns, size)
                else:
                    pulled = jacobian.pull(columns)
                if group > 1:
                    grams[group - 2].matrix()  # or waiting Jacobians would fill the memory
                local[group] += pulled[:, 0]
                self.border[group] += pulled[:, 1:]
            if len(block.groups) == 2:
                self.links[block.groups[0]] = (linear.local[0].dense(), linear.local[1].dense())
        self.grams = [gram.matrix() for gram in grams]
        # The smallest shift of the diagonal that rounding errors in the matrix do not swamp.
        self._rounding = 2e-16 * max((float(gram.trace()) for gram in self.grams), default=0.0)
        self.gradient = Point(local, shared)  # of half the cost
        self.cost = objective.cost(point, self.residuals)

    def linear(self, index: int) -> Linear:
        return self._kept[index] or self.objective.blocks[index].linear(self.point)

    def pull(self, rows: Sequence[Array]) -> Point:
        """Jᵀ times one vector per block."""
        local, shared = np.zeros_like(self.point.local), np.zeros_like(self.point.shared)
        for index, (block, vector) in enumerate(zip(self.objective.blocks, rows, strict=True)):
            linear = self.linear(index)
            shared += linear.shared @ vector
            for group, jacobian in zip(block.groups, linear.local, strict=True):
                local[group] += jacobian.pull(vector)
        return Point(local, shared)

    def without(self, dropped: Sequence[Mask | None]) -> "Normal":
        """The equations less some rows, of at most one block for each group. Good for one factor and step."""
        rest = copy(self)
        rest.dropped, rest.border, rest.corner = {}, self.border.copy(), self.corner.copy()
        rest.gradient = Point(self.gradient.local.copy(), self.gradient.shared.copy())
        for index, rows in enumerate(dropped):
            if rows is not None and rows.any():
                linear, (group,) = self.linear(index), self.objective.blocks[index].groups
                local, shared, residual = (
                    linear.local[0].dense()[:, rows],
                    linear.shared[:, rows],
                    linear.residual[rows],
                )
                rest.dropped[group] = local
                rest.border[group] -= local @ shared.T
                rest.corner -= shared @ shared.T
                rest.gradient.local[group] -= local @ residual
                rest.gradient.shared[:] -= shared @ residual
        return rest

    def factor(self, damping: float = 0.0, last: bool = False) -> "Factor":
        """Factor with at least this damping, and more if rounding makes the matrix indefinite.

        The `last` factor takes the matrix's place in memory.
        """
        damping = max(damping, self._rounding - self.objective.ridge, 0.0)
        for _ in range(12):
            try:
                return Factor(self, damping, last)
            except LinAlgError:
                damping = max(10 * damping, self._rounding, 1e-300)
            if last:
                self.grams = Normal(self.objective, self.point).grams
        raise FloatingPointError("The normal equations are not finite.")


class Factor:
    """The Cholesky factor L of the groups' part, and the Schur complement left for the shared part."""

    def __init__(self, normal: Normal, damping: float, last: bool) -> None:
        self.normal, self.damping = normal, damping
        self._devices = devices = normal.objective.devices
        self._diagonal: list[Any] = []
        self._below: dict[int, tuple[Array, Array]] = {}  # L[k + 1, k] = b uᵀ, as (b, u)
        nothing = np.zeros((normal.point.local.shape[1], 0))
        for group, gram in enumerate(normal.grams):
            if last:
                normal.grams[group] = None
            dropped = normal.dropped.get(group, nothing)
            a, following = normal.links.get(group, (nothing, nothing))
            b, u = self._below.get(group - 1, (nothing, nothing))
            left, right = np.hstack([-dropped, a, b - b @ (u.T @ u)]), np.hstack([dropped, a, b])
            shift = damping + normal.objective.ridge
            self._diagonal.append(devices.cholesky(gram if last else gram.copy(), shift, left, right))
            if group in normal.links:
                self._below[group] = following, devices.fetched(devices.solve(self._diagonal[-1], a))
        self._border = self.forward(normal.border)
        flat = self._border.reshape(normal.point.local.size, len(normal.corner))
        self.schur = normal.corner - flat.T @ flat
        # The shared parameters are damped by their own curvature where that is slight, so that a poor
        # choice of their scales does not hold them back.
        curvature = np.diag(normal.corner)
        self.shared_damping = damping * np.minimum(curvature, 1.0) + 1e-14 * curvature + 1e-150
        self._damped = self.schur + np.diag(self.shared_damping)
        if len(self._damped) and (not np.isfinite(self._damped).all() or lapack.dpotrf(self._damped)[1]):
            raise LinAlgError

    def forward(self, right: Array) -> Array:
        """L⁻¹ times [group, parameter, ...]."""
        result = np.empty_like(right)
        for group, lower in enumerate(self._diagonal if right.size else ()):
            own = right[group]
            if group - 1 in self._below:
                b, u = self._below[group - 1]
                own = own - b @ (u.T @ result[group - 1])
            result[group] = self._devices.fetched(self._devices.solve(lower, own))
        return result

    def backward(self, right: Array) -> Array:
        """L⁻ᵀ times [group, parameter, ...]."""
        result = np.empty_like(right)
        for group in reversed(range(len(self._diagonal) if right.size else 0)):
            own = right[group]
            if group in self._below:
                b, u = self._below[group]
                own = own - u @ (b.T @ result[group + 1])
            result[group] = self._devices.fetched(self._devices.solve(self._diagonal[group], own, True))
        return result

    def response(self) -> Array:
        """How the best local parameters follow each shared one: [group, parameter, shared]."""
        return -self.backward(self._border)

    def reduced(self, gradient: Point) -> tuple[Array, Array]:
        """The gradient after forward substitution: the local part, and what is left for the shared part."""
        local = self.forward(gradient.local)
        return local, gradient.shared - local.ravel() @ self._border.reshape(local.size, len(self.schur))

    def step(self, gradient: Point, low: Array, high: Array) -> tuple[Point, Mask]:
        """The minimiser of the damped quadratic with its shared part in [low, high], and which are held."""
        local, slope = self.reduced(gradient)
        shared, held = box_minimum(self._damped, slope, low, high)
        return Point(-self.backward(local + self._border @ shared), shared), held
