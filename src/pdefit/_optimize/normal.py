"""The normal equations: sparse in the groups, with a border for the shared parameters.

Each group is eliminated in turn. A coupling of two groups is kept as the product of two factors, which are
thin where few rows join them.
"""

from collections.abc import Sequence
from copy import copy
from itertools import combinations, combinations_with_replacement, product
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, lapack

from .._records import Array, Mask
from .bounded import box_minimum
from .devices import BATCH
from .objective import Linear, Objective, Point

Factors = tuple[Array, Array]  # of a block of the matrix, which is the first times the second's transpose
Pieces = dict[tuple[int, int], list[Factors]]  # by a later or the same group, and an earlier one


class Normal:
    """An objective to second order about a point, in the Gauss-Newton sense."""

    def __init__(self, objective: Objective, point: Point) -> None:
        self.objective, self.point = objective, point
        groups, size = point.local.shape
        self.border = np.zeros((groups, size, len(point.shared)))
        self.corner = objective.penalty.T @ objective.penalty
        self.pieces: Pieces = {}  # all that the groups' own `grams` leave out
        self.residuals: list[Array] = []
        self._kept: list[Linear | None] = []
        slope = objective.prior_slope(point)
        local, shared = slope.local, slope.shared
        grams = [objective.devices.gram(size) for _ in range(groups)]
        room = objective.devices.room - 8 * groups * size**2 / 2
        for block in objective.blocks:
            linear = block.linear(point)
            room -= 8 * size * max(len(linear.residual), BATCH) * len(block.groups)
            self._kept.append(linear if room > 0 else None)
            self.residuals.append(linear.residual)
            self.corner += linear.shared @ linear.shared.T
            shared += linear.shared @ linear.residual
            columns = np.vstack([linear.residual, linear.shared]).T
            thin = len(block.groups) > 1 and len(linear.residual) < size
            for group, jacobian in zip(block.groups, linear.local, strict=True):
                if not thin:
                    pulled = jacobian.add_and_pull(grams[group], columns, size)
                else:
                    pulled = jacobian.pull(columns)
                if group > 1:
                    grams[group - 2].matrix()  # or waiting Jacobians would fill the memory
                local[group] += pulled[:, 0]
                self.border[group] += pulled[:, 1:]
            if len(block.groups) > 1:
                self._include(block.groups, [own.dense() for own in linear.local], 1.0, thin)
        self.grams = [gram.matrix() for gram in grams]
        # The smallest shift of the diagonal that rounding errors in the matrix do not swamp.
        self._rounding = 2e-16 * max((float(gram.trace()) for gram in self.grams), default=0.0)
        self.gradient = Point(local, shared)  # of half the cost
        self.cost = objective.cost(point, self.residuals)

    def _include(self, groups: Sequence[int], rows: Sequence[Array], sign: float, whole: bool) -> None:
        """The products of rows [parameter, row] by each pair of groups and, if `whole`, by each alone."""
        pairs = (combinations_with_replacement if whole else combinations)(zip(groups, rows, strict=True), 2)
        for (first, earlier), (second, later) in pairs:
            piece = _narrow(later, earlier if sign > 0 else -earlier)
            self.pieces[second, first] = [*self.pieces.get((second, first), ()), piece]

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
        """The equations less some rows of the first blocks. Good for one factor and step."""
        rest = copy(self)
        rest.pieces, rest.border, rest.corner = dict(self.pieces), self.border.copy(), self.corner.copy()
        rest.gradient = Point(self.gradient.local.copy(), self.gradient.shared.copy())
        for index, rows in enumerate(dropped):
            if rows is not None and rows.any():
                linear, groups = self.linear(index), self.objective.blocks[index].groups
                shared, residual = linear.shared[:, rows], linear.residual[rows]
                local = [own.dense()[:, rows] for own in linear.local]
                rest._include(groups, local, -1.0, True)
                for group, own in zip(groups, local, strict=True):
                    rest.border[group] -= own @ shared.T
                    rest.gradient.local[group] -= own @ residual
                rest.corner -= shared @ shared.T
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
                again = Normal(self.objective, self.point)
                self.grams, self.pieces = again.grams, again.pieces
        raise FloatingPointError("The normal equations are not finite.")


def _narrow(left: Array, right: Array) -> Factors:
    """The same product, on factors no wider than they are tall."""
    return (np.eye(len(left)), right @ left.T) if left.shape[1] > len(left) else (left, right)


def _merged(pieces: Sequence[Factors]) -> list[Factors]:
    """One for each first factor. All that elimination fills in keeps a link's own, so none grows wider."""
    merged: dict[int, Factors] = {}
    for left, right in pieces:
        merged[id(left)] = left, right + merged[id(left)][1] if id(left) in merged else right
    return list(merged.values())


class Factor:
    """The Cholesky factor L of the groups' part, and the Schur complement left for the shared part."""

    def __init__(self, normal: Normal, damping: float, last: bool) -> None:
        self.normal, self.damping = normal, damping
        self._devices = devices = normal.objective.devices
        self._diagonal: list[Any] = []
        self._below: list[list[tuple[int, Array, Array]]] = []  # (later, b, u): L[later, group] sums b uᵀ
        nothing = np.zeros((normal.point.local.shape[1], 0))
        columns: list[dict[int, list[Factors]]] = [{} for _ in normal.grams]
        for (later, group), pieces in normal.pieces.items():
            columns[group][later] = list(pieces)
        if last:
            normal.pieces = {}
        for group, gram in enumerate(normal.grams):
            if last:
                normal.grams[group] = None
            column, columns[group] = columns[group], {}
            left, right = map(
                np.hstack, zip((nothing, nothing), *_merged(column.pop(group, [])), strict=True)
            )
            shift = damping + normal.objective.ridge
            self._diagonal.append(devices.cholesky(gram if last else gram.copy(), shift, left, right))
            below = [
                (later, b, devices.fetched(devices.solve(self._diagonal[-1], a)))
                for later, pieces in column.items()
                for b, a in _merged(pieces)
            ]
            self._below.append(below)
            for (first, a, v), (second, b, u) in product(below, repeat=2):
                if first <= second:
                    columns[first].setdefault(second, []).append((b, -a @ (v.T @ u)))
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
        result = right.copy()
        for group, lower in enumerate(self._diagonal if right.size else ()):
            result[group] = self._devices.fetched(self._devices.solve(lower, result[group]))
            for later, b, u in self._below[group]:
                result[later] -= b @ (u.T @ result[group])
        return result

    def backward(self, right: Array) -> Array:
        """L⁻ᵀ times [group, parameter, ...]."""
        result = np.empty_like(right)
        for group in reversed(range(len(self._diagonal) if right.size else 0)):
            own = right[group]
            for later, b, u in self._below[group]:
                own = own - u @ (b.T @ result[later])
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
