"""The optimiser against dense linear algebra and known minima."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from pdefit import Settings
from pdefit._network.numerics import engine_numerics
from pdefit._optimize import (
    Jacobian,
    Linear,
    Normal,
    Objective,
    Point,
    gauss_newton,
    levenberg_marquardt,
)
from pdefit._optimize.bounded import box_minimum
from pdefit._optimize.gram import HostGram

GROUPS, SIZE, SHARED, ROWS = 4, 5, 3, 12


@pytest.fixture(autouse=True)
def numerics():
    with engine_numerics(Settings()):
        yield


@dataclass
class Affine:
    groups: tuple
    local: np.ndarray
    shared: np.ndarray
    target: np.ndarray

    def residual(self, point):
        own = sum(point.local[g] @ matrix for g, matrix in zip(self.groups, self.local, strict=True))
        return own + point.shared @ self.shared - self.target

    def linear(self, point):
        return Linear(self.residual(point), tuple(Jacobian([m], ROWS) for m in self.local), self.shared)

    def dense(self):
        local = np.zeros((GROUPS, SIZE, ROWS))
        local[list(self.groups)] = self.local
        return np.vstack([local.reshape(-1, ROWS), self.shared]).T


def chain(links=((0, 1), (2, 3))):
    rng = np.random.default_rng(0)
    touched = [*((g,) for g in range(GROUPS)), *links]
    blocks = [
        Affine(
            g, rng.normal(size=(len(g), SIZE, ROWS)), rng.normal(size=(SHARED, ROWS)), rng.normal(size=ROWS)
        )
        for g in touched
    ]
    free = np.full(SHARED, np.inf)
    objective = Objective(blocks, np.zeros((0, SHARED)), np.zeros(SHARED), -free, free)
    start = Point(np.zeros((GROUPS, SIZE)), np.zeros(SHARED))
    return (
        objective,
        start,
        np.vstack([b.dense() for b in blocks]),
        np.concatenate([b.target for b in blocks]),
    )


def flat(point):
    return np.concatenate([point.local.ravel(), point.shared])


@pytest.mark.parametrize("size", [SIZE, 14], ids=["many rows", "few rows"])
@pytest.mark.parametrize("links", [[(0, 1), (2, 3)], [(0, 1), (0, 2), (0, 1, 3), (1, 2), (1, 2)]])
def test_block_elimination_gives_the_dense_solution_and_covariance(links, size, monkeypatch):
    monkeypatch.setitem(globals(), "SIZE", size)
    objective, start, matrix, target = chain(links)
    step, factor = gauss_newton(objective, start, 1e-6, 1)
    assert flat(step.point) == pytest.approx(np.linalg.lstsq(matrix, target)[0], abs=1e-10)
    covariance = np.linalg.inv(matrix.T @ matrix)[-SHARED:, -SHARED:]
    assert np.linalg.inv(factor.schur) == pytest.approx(covariance, abs=1e-10)


@pytest.mark.parametrize(("size", "closed"), [(7, False), (361, False), (900, False), (361, True)])
def test_tiles_add_up_to_the_symmetric_product(size, closed, monkeypatch):
    if closed:
        with ThreadPoolExecutor() as pool:
            monkeypatch.setattr("pdefit._optimize.gram._workers", lambda _: pool)
    batches = np.random.default_rng(0).normal(size=(5, size, 16))
    gram = HostGram(size)
    gram.add(batches[:3])
    gram.add(batches[3:])
    gram.include(np.eye(size))
    whole = np.hstack(batches)
    np.testing.assert_allclose(np.triu(gram.matrix()), np.triu(whole @ whole.T + np.eye(size)), atol=1e-11)


def test_leaving_rows_out_is_the_fit_without_them():
    objective, start, matrix, target = chain()
    dropped = np.arange(ROWS) < 4
    rest = Normal(objective, start).without([None, dropped, None, None, dropped])
    step, _ = rest.factor().step(rest.gradient, objective.low, objective.high)
    kept = np.r_[:ROWS, ROWS + 4 : 4 * ROWS, 4 * ROWS + 4 : len(target)]
    assert flat(step) == pytest.approx(np.linalg.lstsq(matrix[kept], target[kept])[0], abs=1e-10)


def test_bounds_are_approached_and_never_crossed():
    objective, start, matrix, target = chain()
    limit = np.full(SHARED, 0.02)
    steps = list(islice(levenberg_marquardt(replace(objective, low=-limit, high=limit), start, 1e-3), 15))
    limits = np.r_[np.full(GROUPS * SIZE, np.inf), limit]
    assert all(np.all(np.abs(step.point.shared) <= limit) for step in steps)
    assert flat(steps[-1].point) == pytest.approx(
        lsq_linear(matrix, target, (-limits, limits), "bvls").x, abs=1e-7
    )


@pytest.mark.parametrize("seed", range(5))
def test_an_ill_conditioned_quadratic_in_a_box(seed):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(30, 30)) * np.geomspace(1, 1e4, 30)[:, None]
    target, low, high = root @ rng.normal(size=30), np.zeros(30), np.ones(30)
    found, held = box_minimum(root.T @ root, -target @ root, low, high)
    best = lsq_linear(root, target, (low, high), "bvls", tol=1e-14)
    assert np.sum((root @ found - target) ** 2) / 2 == pytest.approx(best.cost, rel=1e-6)
    assert np.array_equal(held, best.active_mask != 0)


def test_the_corrected_steps_follow_rosenbrocks_valley():
    class Valley:
        groups = (0,)

        def residual(self, point):
            x, y = point.local[0]
            return np.array([100 * (y - x * x), 1 - x])

        def linear(self, point):
            slopes = np.array([[-200 * point.local[0, 0], -1.0], [100.0, 0.0]])
            return Linear(self.residual(point), (Jacobian([slopes], 2),), np.zeros((0, 2)))

    objective = Objective([Valley()], np.zeros((0, 0)), *np.zeros((3, 0)))
    *_, last = islice(levenberg_marquardt(objective, Point(np.array([[-1.2, 1.0]]), np.zeros(0)), 1.0), 25)
    assert last.point.local[0] == pytest.approx([1, 1], abs=1e-8)
