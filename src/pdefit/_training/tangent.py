"""The networks tangent to the trained ones, as a forward model: how they follow the unknowns."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from .._forward import Change, Prediction
from .._network.blocks import Parametrization, WeightedBlock
from .._network.formula import formula
from .._network.observations import gathered, readings_of
from .._network.residuals import ResidualBlock
from .._network.solution import Trained
from .._notation import add, multiply
from .._optimize import Block, Factor, Linear, Normal, Objective, Point, Step, gauss_newton
from .._policy import POLICY
from .._records import ROUNDING, TINY, Array, Mask
from .._statistics.covariance import inverse
from .rows import window_rms
from .state import State


@dataclass(frozen=True)
class Tangent:
    """An optimum of the linearised networks, with all that is later needed of a factor too large to keep."""

    state: State
    parametrization: Parametrization
    objective: Objective
    precision: float  # the share of the cost that a solve may leave ungained
    step: Step
    sensitivity: Array  # [reading, unknown]
    constraints: Array  # [row, unknown], of the conditions on the unknowns alone
    absorbed: float
    nuisance: Array | None  # [reading, draw]: the effect of `wander`, unless there are many readings
    schur: Array  # the cost's curvature in the unknowns, with the networks following
    response: Array  # [window, weight, unknown]: how the networks follow
    wander: Array  # [window, weight, draw]: their own uncertainty, for rows of unit variance
    spread: Array  # the same with more draws, where they infer an edge and so are truly uncertain
    slack: float  # the share of an unknown's effect that the networks could absorb by breaking the equation

    @property
    def point(self) -> Point:
        return self.step.point

    @property
    def pde_rms(self) -> float:
        """Of the scaled physics, at the points that it was solved on."""
        physics = self.step.residuals[len(self.state.space.data_blocks) :]
        return window_rms(physics, self.state.space.patches) / self.state.physics_weight

    def residual_of(self, blocks: Sequence[ResidualBlock]) -> Array:
        """Model less reading."""
        rows = [
            WeightedBlock(block, np.ones(1), self.parametrization).residual(self.point) for block in blocks
        ]
        return gathered(blocks, rows)

    def prediction(self) -> Prediction:
        blocks, weights, rows = self.state.space.data_blocks, self.state.weights, self.step.residuals
        residual = (
            gathered(blocks, rows[: len(blocks)]) / weights if weights.all() else self.residual_of(blocks)
        )
        unmet = np.concatenate([[], *(rows[index][span] for index, span in _constraints(self.objective))])
        error = window_rms(rows[len(blocks) :], 1)
        parts = self.sensitivity, unmet, self.constraints, self.absorbed, error, self.nuisance
        return Prediction(residual, weights, *parts)

    def followed(self, values: Array) -> Point:
        """The networks for other values of the unknowns, to first order."""
        return Point(self.point.local + self.response @ (values - self.point.shared), values)

    def __call__(self, unknowns: Array) -> Prediction:
        start, objective = self.followed(unknowns), self.objective
        return solved(
            self.state, self.parametrization, objective, start, self.precision, hold=True
        ).prediction()

    def without(self, groups: Iterable[Mask]) -> Iterator[Prediction]:
        blocks, whole = self.state.space.data_blocks, self.prediction()
        normal, still = Normal(self.objective, self.point), np.zeros(len(self.schur))
        for dropped in groups:
            rest = normal.without([dropped[readings_of(block)] for block in blocks])
            factor = rest.factor()
            refit = factor.step(rest.gradient, still, still)[0].local[..., None]
            moved = (
                gathered(blocks, _pushed(normal, len(blocks), factor.response(), refit)) * ~dropped[:, None]
            )
            del rest, factor
            weights = whole.weights * ~dropped
            residual = whole.residual + moved[:, -1] / np.maximum(weights, TINY)
            yield replace(whole, residual=residual, weights=weights, sensitivity=moved[:, :-1])

    def effects(self, changes: Sequence[Change]) -> Array:
        blocks, normal = self.state.space.data_blocks, Normal(self.objective, self.point)
        pushes = [
            [_changed(block, change, self.point) for block in self.objective.blocks] for change in changes
        ]
        pulls = np.stack([normal.pull(rows).local for rows in pushes], axis=-1)
        factor = normal.factor(last=True)
        moves = -factor.backward(factor.forward(pulls))
        moved = gathered(blocks, _pushed(normal, len(blocks), 0 * self.response, moves))
        return moved[:, len(self.schur) :] + np.transpose(
            [gathered(blocks, own[: len(blocks)]) for own in pushes]
        )

    def trained(self, experiment: int, covariance_factor: Array | None = None) -> Trained:
        """`covariance_factor` is [patch, weight, direction], for that experiment's patches."""
        space, own = self.state.space, self.parametrization
        groups = space.groups[experiment]
        factor = self.wander[groups, :, :0] if covariance_factor is None else covariance_factor
        weights, correction = own.network(self.point.local, groups)
        assert correction is not None
        spread = own.spread(np.swapaxes(factor, 1, 2))
        return Trained(space.frames[experiment], space.network, weights, correction, spread)


def held(objective: Objective, point: Point) -> Objective:
    return replace(objective, low=point.shared, high=point.shared)


def solved(
    state: State,
    parametrization: Parametrization,
    objective: Objective,
    start: Point,
    precision: float,
    hold: bool,
) -> Tangent:
    """The optimum by Gauss-Newton. With `hold`, the unknowns stay as in the start."""
    step, factor = gauss_newton(
        held(objective, start) if hold else objective, start, precision, POLICY.iterations
    )
    blocks, normal, count = state.space.data_blocks, factor.normal, len(start.shared)
    draws = POLICY.few if state.chunked else POLICY.draws
    wander = factor.backward(state.generator().normal(size=(*start.local.shape, draws))) / np.sqrt(draws)
    spread = _spread(state, factor, start.local.shape) if state.task.infers and not state.chunked else wander
    response, probes = factor.response(), _probes(state, factor.schur)
    sensitivities, absorbed, strain = [], 0.0, np.zeros((*start.local.shape, probes.shape[1]))
    wanders: list[Array] = []
    for index, block in enumerate(blocks):
        linear = normal.linear(index)
        moved = _push(block.groups, linear, response, wander)
        sensitivities.append(linear.shared.T + moved[:, :count])
        for group, jacobian in zip(block.groups, linear.local, strict=True):
            strain[group] += jacobian.pull(sensitivities[-1] @ probes)
        absorbed += float(np.sum(moved[:, count:] ** 2))
        wanders += [moved[:, count:]] * (state.task.sensors.count <= POLICY.many_readings)
    if 0 < state.task.sensors.count * len(start.local) <= POLICY.samples:
        absorbed = _absorbed(factor, len(blocks), start.local.shape)
    sensitivity = gathered(blocks, sensitivities).reshape(state.task.sensors.count, count)
    rows = [normal.linear(index).shared[:, span].T for index, span in _constraints(objective)]
    constraints = np.vstack([np.zeros((0, count)), *rows])
    slack = _slack(state, factor, sensitivity @ probes, strain)
    nuisance = gathered(blocks, wanders) if wanders else None
    parts = sensitivity, constraints, absorbed, nuisance, factor.schur, response, wander, spread, slack
    return Tangent(state, parametrization, objective, precision, step, *parts)


def _spread(state: State, factor: Factor, shape: tuple[int, ...]) -> Array:
    """Exact for a small network. New readings would seem to fix an edge whose every draw they see."""
    size = math.prod(shape)
    draws = int(np.clip(POLICY.saved_numbers / size, POLICY.draws, POLICY.samples))
    unit = np.eye(size) if size <= draws else state.generator().normal(size=(size, draws)) / np.sqrt(draws)
    return factor.backward(unit.reshape(*shape, -1))


def _absorbed(factor: Factor, count: int, shape: tuple[int, ...]) -> float:
    """Exactly, from the first blocks. Among few readings, a random estimate would sway a comparison."""
    total = 0.0
    for index, block in enumerate(factor.normal.objective.blocks[:count]):
        linear = factor.normal.linear(index)
        pulls = np.zeros((*shape, linear.shared.shape[1]))
        pulls[list(block.groups)] = [own.pull(np.eye(pulls.shape[-1])) for own in linear.local]
        total += float(np.sum(factor.forward(pulls) ** 2))
    return total


def _push(groups: Sequence[int], linear: Linear, *moves: Array) -> Array:
    """[row, column] from [patch, weight, column], for all the moves side by side."""
    pushed = (
        own.push(np.hstack([move[g] for move in moves])) for g, own in zip(groups, linear.local, strict=True)
    )
    return reduce(np.add, pushed)


def _pushed(normal: Normal, count: int, response: Array, moves: Array) -> list[Array]:
    """For each of the first blocks, [row, column]: its sensitivities, then the effect of each move."""
    rows = []
    for index, block in enumerate(normal.objective.blocks[:count]):
        linear = normal.linear(index)
        rows.append(_push(block.groups, linear, response, moves))
        rows[-1][:, : len(linear.shared)] += linear.shared.T
    return rows


def _changed(block: Block, change: Change, point: Point) -> Array:
    """The slope of a block's rows by the change."""
    assert isinstance(block, WeightedBlock)
    own, slopes = block.unweighted, np.zeros(block.unweighted.rows)
    for term, span in zip(own.terms, own.spans, strict=True):
        by_state = term.formula.by_state
        parts = [
            multiply(by_state[state], added) for state, added in change.terms.items() if state in by_state
        ]
        if parts and term.kind != "links" and change.read == (term.kind == "data"):
            whole = formula(add(term.formula.expr, *parts))
            alone = ResidualBlock(own.context, own.home, [replace(term, formula=whole)])
            changed = replace(block, unweighted=alone, weight=block.weight[span])
            slopes[span] = changed.residual(point) - block.residual(point)[span]
    return slopes


def _constraints(objective: Objective) -> Iterator[tuple[int, slice]]:
    """The block and rows of each condition that holds no state."""
    for index, block in enumerate(objective.blocks):
        assert isinstance(block, WeightedBlock)
        spans = zip(block.unweighted.terms, block.unweighted.spans, strict=True)
        yield from ((index, span) for term, span in spans if term.kind != "data" and not term.formula.sites)


def _probes(state: State, schur: Array) -> Array:
    """Changes of unit cost: of each constant and of each function's level, with the rest following."""
    unknowns, covariance = state.space.unknowns, inverse(schur)
    probes = [covariance[index] for index in unknowns.constants.values()]
    probes += [covariance[span].sum(axis=0) for span in unknowns.coefficients.values()]
    columns = np.transpose(probes).reshape(len(schur), len(probes))
    return columns / np.sqrt(np.abs(np.sum(columns * (schur @ columns), axis=0)) + TINY)


def _slack(state: State, factor: Factor, effects: Array, strain: Array) -> float:
    """`effects` are the probes' on the readings, and `strain` is their pull on the networks."""
    if not strain.size:
        return 1 / (1 + (state.physics_weight / POLICY.physics_weight) ** 2 / POLICY.firm_slack)
    shown = np.sum(effects**2, axis=0)
    shares = np.sum(factor.forward(strain) ** 2, axis=(0, 1)) / np.maximum(shown, TINY)
    return float(np.max(shares, where=shown > ROUNDING * shown.max(), initial=0.0))
