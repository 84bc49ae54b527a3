"""What a sensor would tell, and the places at which one more could stand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .._errors import InputError
from .._forward.response import Response
from .._forward.states import Points
from .._notation import Expr, free_coordinates
from .._policy import POLICY
from .._records import TINY, Array
from .placing import compressed

_PLACES = {1: 101, 2: 31, 3: 13}  # along each axis, by their number
_MOST_TIMES = {1: 256, 2: 48, 3: 24}  # beyond which a sample stands for the rest


@dataclass(frozen=True)
class Instrument:
    """How readings scatter, and what they cannot tell."""

    noise: float  # a standard deviation
    kind: str = "absolute"  # or "relative", or "counts"
    limits: tuple[float, float] | None = None
    offset: float = 0.0  # the standard deviation of an unknown offset

    def rows(self, values: Array, changes: Array) -> Array:
        """[..., reading, direction] over the noise, from the values [..., reading] and their changes."""
        sizes = np.abs(values) ** {"absolute": 0, "counts": 1 / 2, "relative": 1}[self.kind]
        low, high = self.limits or (-np.inf, np.inf)
        weights = np.where(
            (low < values) & (values < high) & (sizes > 0), 1 / (self.noise * sizes + TINY), 0.0
        )
        rows = np.nan_to_num(changes * weights[..., None])
        if self.offset:
            # What is left when the offset has taken its share.
            squares = np.sum(weights**2, axis=-1)[..., None, None]
            along = weights[..., None] * (weights[..., None, :] @ rows) / (squares + TINY)
            rows = rows - (1 - 1 / np.sqrt(1 + squares * self.offset**2)) * along
        return rows


@dataclass(frozen=True)
class Kind:
    """Sensors that read one expression, at some times."""

    reads: str
    expr: Expr
    instrument: Instrument
    times: Array


def places(response: Response) -> dict[str, Array]:
    """A grid over space."""
    run = response.run
    space = [name for name in run.model.coordinates if name != "t"]
    if not space:
        raise InputError(
            "The problem has no coordinate of space, along which to add a sensor. Leave out --add."
        )
    mapped = run.model.layout and run.model.layout.mapped
    ranges = [
        response.extent(n) if mapped or not np.isfinite(run.domain[n]).all() else run.domain[n] for n in space
    ]
    axes = (np.linspace(*own, _PLACES[len(space)]) for own in ranges)
    rounded = [np.array([float(f"{place:.12g}") for place in own]) for own in axes]
    return dict(zip(space, np.meshgrid(*rounded, indexing="ij"), strict=True))


def movable(kinds: Sequence[Kind], response: Response) -> list[Kind]:
    """Those that could stand anywhere, one for each expression."""
    space = tuple(name for name in response.run.model.coordinates if name != "t")
    return list(
        {own.expr: own for own in reversed(kinds) if free_coordinates(own.expr, space) == space}.values()
    )[::-1]


def candidate_rows(response: Response, kind: Kind, grid: Mapping[str, Array]) -> tuple[Array, Array]:
    """[place, row, direction], and which places lie in the domain."""
    times, found, inside = kind.times if "t" in response.run.model.coordinates else np.zeros(1), [], []
    sample = times[
        np.linspace(0, len(times) - 1, min(len(times), _MOST_TIMES[len(grid)])).round().astype(int)
    ]
    flat = {name: own.ravel() for name, own in grid.items()}
    for rows in np.array_split(
        np.arange(size := grid[next(iter(grid))].size), -(-size * len(sample) // POLICY.many_readings)
    ):
        points: Points = {name: own[rows].repeat(len(sample)) for name, own in flat.items()}
        points = {**points, "t": np.tile(sample, len(rows))} if "t" in response.run.domain else points
        values, changes = response.slopes(kind.expr, points)
        values, changes = values.reshape(len(rows), -1), changes.reshape(len(rows), len(sample), -1)
        found.append(compressed(kind.instrument.rows(values, changes) * np.sqrt(len(times) / len(sample))))
        inside.append(np.isfinite(values).any(axis=1))
    return np.concatenate(found), np.concatenate(inside)
