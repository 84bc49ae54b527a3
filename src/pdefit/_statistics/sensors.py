"""The readings as statistics sees them: which belong together, and which lie next to which."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._policy import POLICY
from .._readings import Run, Series
from .._records import ROUNDING, TINY, Array, Mask


@dataclass(frozen=True)
class Stream:
    """Readings that share a noise level: one sensor's record, or the scattered readings of one quantity."""

    name: str
    quantity: int  # streams of the same quantity in the same experiment share a number
    rows: np.ndarray  # among all readings
    values: Array  # logarithms, for relative noise
    places: Array  # [reading, coordinate], each coordinate by rank in [0, 1]
    ordered: bool  # whether only one coordinate varies
    sigma: Array | None  # of each reading, if stated
    relative: bool
    counts: bool
    censored: Mask
    experiment: int

    @property
    def stated(self) -> bool:
        return self.sigma is not None

    @cached_property
    def _nearest(self) -> np.ndarray:
        from scipy.spatial import KDTree

        ranks = list(range(2, 2 + min(POLICY.neighbours, len(self.rows) - 1)))
        return np.asarray(KDTree(self.places).query(self.places, ranks)[1])

    def neighbours(self, own: np.ndarray) -> np.ndarray:
        """For some of the readings, by their place in the stream, the nearest others."""
        if not self.ordered:
            return self._nearest[own]
        count = min(POLICY.neighbours, len(self.rows) - 1)
        around = np.clip(own - count // 2, 0, len(self.rows) - 1 - count)[:, None] + np.arange(count)
        return around + (around >= own[:, None])

    @cached_property
    def beside(self) -> np.ndarray:
        """For each reading, the place of the one before it, or of the nearest."""
        if self.ordered or len(self.rows) < 2:
            return np.abs(np.arange(len(self.rows)) - 1) % len(self.rows)
        return self._nearest[:, 0]

    def roughness(self, numbers: Array, kept: Mask | None = None) -> float:
        """The standard deviation of the white part, which differs from one reading to its neighbour."""
        kept = np.ones(len(numbers), bool) if kept is None else kept
        scatter = numbers[kept]
        if self.ordered and len(scatter) >= POLICY.redundancy:
            scatter = np.diff(scatter, 2) / 6**0.5
        elif np.sum(pairs := kept & kept[self.beside]) >= POLICY.redundancy:
            scatter = (numbers - numbers[self.beside])[pairs] / 2**0.5
        return float(np.sqrt(scatter @ scatter / max(len(scatter), 1)))

    @cached_property
    def _levels(self) -> tuple[Array, np.ndarray]:
        return np.unique(self.values, return_counts=True)

    @cached_property
    def resolution(self) -> float:
        """The step to which the readings are rounded, or zero if their values do not recur."""
        distinct, counts = self._levels
        gaps = np.diff(distinct)
        gaps = gaps[gaps > ROUNDING**2 * np.abs(distinct).max()]
        return float(gaps.min()) if len(gaps) and np.sum(counts > 1) > 2 and not self.counts else 0.0

    @cached_property
    def repeats(self) -> list[np.ndarray]:
        """The places of equal readings that rounding does not explain: a pile at an extreme, or a run."""
        (distinct, counts), values = self._levels, self.values
        if len(distinct) < POLICY.redundancy or self.counts:
            return []
        found = [
            np.flatnonzero(values == distinct[end])
            for end, inner in ((0, 1), (-1, -2))
            if counts[end] > 2 * counts[inner]
        ]
        ends = np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan) != 0)
        long = np.flatnonzero(np.diff(ends) >= POLICY.clearly) if self.ordered else ends[:0]
        starts, stops, steps = ends[long], ends[long + 1], np.abs(np.diff(values))
        reach = np.arange(POLICY.neighbours // 2)
        around = np.hstack([starts[:, None] - 1 - reach, stops[:, None] - 1 + reach])
        inside = (around >= 0) & (around < len(steps))
        usual = np.ma.median(np.ma.array(steps.take(around, mode="clip"), mask=~inside), axis=1).filled(0.0)
        # The chance that so many readings in a row round alike, where their neighbours differ by so much.
        chances = (self.resolution / np.maximum(usual, self.resolution + TINY)) ** (stops - starts - 1)
        rare = (len(values) * chances < POLICY.faint) & (usual > 0)
        return found + list(map(np.arange, starts[rare], stops[rare]))


@dataclass(frozen=True)
class Sensors:
    streams: tuple[Stream, ...]
    count: int
    moments: np.ndarray  # for each reading, a number that it shares with those taken at the same time
    clocks: list[np.ndarray]  # for each experiment, those numbers in order

    @property
    def stated(self) -> bool:
        """Whether the user gave the noise of every reading."""
        return bool(self.streams) and all(stream.stated for stream in self.streams)

    @cached_property
    def censored(self) -> Mask:
        censored = np.zeros(self.count, bool)
        for stream in self.streams:
            censored[stream.rows] = stream.censored
        return censored

    @cached_property
    def quantities(self) -> list[list[Stream]]:
        groups: dict[int, list[Stream]] = {}
        for stream in self.streams:
            groups.setdefault(stream.quantity, []).append(stream)
        return list(groups.values())

    @cached_property
    def signal(self) -> Array:
        """For each reading, the spread of its quantity."""
        signal = np.ones(self.count)
        for streams in self.quantities:
            values = np.concatenate([stream.values for stream in streams])
            spread = values.std() if np.ptp(values) else abs(values[0]) or 1.0
            for stream in streams:
                signal[stream.rows] = spread
        return signal


def sensors_of(runs: Sequence[Run]) -> Sensors:
    pools: dict[tuple[Any, ...], list[tuple[Series, np.ndarray]]] = {}
    count, rng = 0, np.random.default_rng(0)
    for index, run in enumerate(runs):
        for series in run.series:
            own = series.name if len(series.values) >= POLICY.few else None
            what = (series.instrument, series.reads) if series.instrument else (index, series.expr)
            key = ((*what, series.relative, series.counts), index, own, series.sigma is None)
            shuffled, order = _with_shuffled_replicates(series, rng)
            pools.setdefault(key, []).append((shuffled, count + order))
            count += len(series.values)
    numbers = {quantity: n for n, quantity in enumerate(dict.fromkeys(key[0] for key in pools))}
    streams = tuple(_stream(numbers[key[0]], key[1], members) for key, members in pools.items())
    moments, clocks = [np.zeros(0, int)], list[np.ndarray]()
    for run in runs:
        last = run.model.coordinates[-1]
        times = [own.coordinates.get(last, np.full(len(own.values), np.nan)) for own in run.series]
        distinct, places = np.unique(np.concatenate([[], *times]), return_inverse=True, equal_nan=False)
        first = sum(map(len, clocks))
        moments.append(first + places)
        clocks.append(first + np.arange(len(distinct)))
    return Sensors(streams, count, np.concatenate(moments), clocks)


def _with_shuffled_replicates(series: Series, rng: np.random.Generator) -> tuple[Series, np.ndarray]:
    """The series with the readings at each point in a random order, and their former indices.

    They arrive sorted by value, which would make white noise look small and strongly correlated.
    """
    order = np.arange(len(series.values))
    moved = np.zeros(len(order), bool)
    for along in series.points.values():
        moved[1:] |= along[1:] != along[:-1]
    if moved[1:].all():
        return series, order
    order = np.lexsort([rng.random(len(order)), np.cumsum(moved)])
    return series.subset(order), order


def _stream(quantity: int, experiment: int, members: list[tuple[Series, np.ndarray]]) -> Stream:
    first = members[0][0]
    values = np.concatenate([series.values for series, _ in members])
    ordered = len(members) == 1 and len(first.points) <= 1
    places = np.zeros((len(values), 1))
    if not ordered:
        where = [series.coordinates for series, _ in members]
        columns = [
            np.concatenate([own[name] for own in where]) for name in where[0] if all(name in w for w in where)
        ]
        ranks = [np.unique(column, return_inverse=True)[1] for column in columns]
        places = np.column_stack([rank / max(rank.max(), 1) for rank in ranks] or [places])
    name = first.name if len(members) == 1 else first.reads
    rows = np.concatenate([rows for _, rows in members])
    return Stream(
        name,
        quantity,
        rows,
        np.log(np.abs(values)) if first.relative else values,
        places,
        ordered,
        None if first.sigma is None else np.concatenate([own.sigma for own, _ in members]),
        first.relative,
        first.counts,
        np.concatenate([series.censored for series, _ in members]),
        experiment,
    )


def turning_points(along: Array, values: Array, least: float) -> Array:
    """Where a record changes direction by more than `least`, and by far more than its noise."""
    if len(values) < POLICY.few:
        return along[:0]
    smooth = np.sort([values[:-2], values[1:-1], values[2:]], axis=0)[1]
    moving = np.flatnonzero(np.diff(smooth))
    peaks = moving[1:][np.diff(np.sign(np.diff(smooth)[moving])) != 0]
    if not len(peaks):
        return along[:0]
    least = max(
        least,
        min(
            POLICY.spike * float(np.median(np.abs(np.diff(values, 2)))),
            float(np.ptp(values)) / POLICY.clearly,
        ),
    )
    turns, direction, extreme, level = [], 0.0, 0, float(smooth[0])
    for index, value in zip([*peaks.tolist(), len(smooth) - 1], smooth[[*peaks, -1]].tolist(), strict=True):
        if (value - level) * direction > 0:
            extreme, level = index, value
        elif abs(value - level) > least:
            turns += [extreme] if direction else []
            direction, extreme, level = np.sign(value - level), index, value
    return along[1:-1][turns]
