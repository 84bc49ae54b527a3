"""The rows that a step is taken on, and the objective that they make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._network.blocks import Parametrization, WeightedBlock
from .._network.corners import taper
from .._network.observations import readings_of
from .._network.physics import physics_blocks
from .._network.residuals import ResidualBlock
from .._network.thinning import thinned
from .._optimize import Block, Objective, Point
from .._policy import POLICY
from .._records import Array
from .state import State

_PLAIN = Parametrization()


@dataclass(frozen=True)
class Pool:
    """Collocation rows to choose from, each residual scaled to the error that it would cause."""

    blocks: list[WeightedBlock]
    residuals: list[Array]
    windows: int

    @property
    def rms(self) -> float:
        return window_rms(self.residuals, self.windows)


def window_rms(residuals: Sequence[Array], windows: int) -> float:
    """The length of the weighted residual in an average window."""
    return float(np.sqrt(sum(r @ r for r in residuals) / windows))


def costs_by_patch(state: State, blocks: Sequence[Block], residuals: Sequence[Array]) -> Array:
    """A link's is shared between its patches."""
    costs = np.zeros(state.space.patches)
    for block, residual in zip(blocks, residuals, strict=True):
        costs[list(block.groups)] += residual @ residual / len(block.groups)
    return costs


def data_rows(state: State) -> list[WeightedBlock]:
    weights = state.weights
    return [WeightedBlock(block, weights[readings_of(block)]) for block in state.space.data_blocks]


def physics_rows(state: State, rng: np.random.Generator) -> list[WeightedBlock]:
    """Fresh collocation points, weighted so far only by their share of the domain."""
    return [
        WeightedBlock(
            block,
            state.trusted(block.groups[0])
            * _shares(block)
            * (taper(run.model, block) if state.tapered else 1.0),
        )
        for run, context in zip(state.space.runs, state.space.contexts, strict=True)
        for block in physics_blocks(run.model, context, state.points, rng, state.oversampling)
    ]


def _shares(block: ResidualBlock) -> Array:
    counts = [term.count for term in block.terms]
    return np.repeat(1 / np.sqrt(counts), counts)


def pooled(rows: Sequence[WeightedBlock], point: Point, parametrization: Parametrization = _PLAIN) -> Pool:
    """The rows with the residuals of these networks."""
    blocks, residuals = [], []
    for row in rows:
        block, (_, tables) = row.unweighted, replace(row, parametrization=parametrization).evaluated(point)
        weight = row.weight / block.norms(point.shared, tables)
        blocks.append(WeightedBlock(block, weight))
        residuals.append(block.residual(tables) * weight)
        block.forget()
    return Pool(blocks, residuals, len(point.local))


def collocation(
    state: State, pool: Pool, rng: np.random.Generator, times: float = 1.0
) -> list[WeightedBlock]:
    """`times` the usual number of rows, drawn from the pool."""
    chosen = []
    for block, residual in zip(pool.blocks, pool.residuals, strict=True):
        whole = block.unweighted
        rows = state.points if len(block.groups) == 1 else whole.rows / state.oversampling
        rows = min(rows, whole.rows / state.oversampling) if whole.context.layout else rows
        chosen.append(thinned(block, residual, int(times * rows), rng))
    return chosen


def objective_of(
    state: State,
    data: Sequence[WeightedBlock],
    physics: Sequence[WeightedBlock],
    physics_weight: float,
    parametrization: Parametrization = _PLAIN,
) -> Objective:
    blocks = [replace(block, parametrization=parametrization) for block in data]
    blocks += [replace(b, weight=physics_weight * b.weight, parametrization=parametrization) for b in physics]
    unknowns, devices = state.space.unknowns, state.space.devices
    if parametrization.held is not None:
        nothing = np.zeros(0)
        return Objective(blocks, np.zeros((0, 0)), nothing, nothing, nothing, devices=devices)
    low = np.where(state.signs > 0, np.maximum(unknowns.low, 0.0), unknowns.low)
    high = np.where(state.signs < 0, np.minimum(unknowns.high, 0.0), unknowns.high)
    return Objective(blocks, state.priors.penalty, state.priors.centre, low, high, devices=devices)


def free_weights(state: State, rng: np.random.Generator) -> np.ndarray | None:
    """Those that the next steps move, if not all: a random share, always with the last layer."""
    size, last = state.space.network.size, int(np.prod(state.space.network.shapes[-1]))
    if size <= POLICY.most_free:
        return None
    chosen = rng.choice(size - last, max(POLICY.most_free - last, 0), replace=False)
    return np.r_[np.sort(chosen), size - last : size]


def nominal_seconds(state: State, objective: Objective, windows: int) -> float:
    """What a step costs on two cores, from the sizes alone."""
    weights = min(state.space.network.size, POLICY.most_free)
    columns = weights + 2 * len(objective.centre)
    seconds = POLICY.flop_seconds * 2 * windows * columns**3
    for row in objective.blocks:
        assert isinstance(row, WeightedBlock)
        block = row.unweighted
        passes = sum(term.count * len(term.formula.sites) for term in block.terms) * len(block.orders)
        seconds += POLICY.block_seconds + POLICY.jet_seconds * passes * weights
        seconds += POLICY.flop_seconds * block.rows * columns**2
    return seconds
