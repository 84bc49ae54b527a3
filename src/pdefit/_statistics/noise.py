"""How much each reading counts: a noise level that may differ by sensor and grow with the signal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._policy import POLICY
from .._records import ROUNDING, TINY, Array, Mask
from .outliers import flat_runs, spikes
from .sensors import Sensors, Stream
from .student import chi_square_limit


@dataclass(frozen=True)
class Noise:
    levels: Array  # for each reading, in its own units; their ratios set the weights
    spikes: Mask
    flat: Mask  # stuck, or at or near a limit

    @property
    def kept(self) -> Mask:
        return ~(self.spikes | self.flat)

    def weights(self, sensors: Sensors) -> Array:
        """Row weights under which the signal has a root mean square of one."""
        scale = np.sqrt(np.mean((sensors.signal / self.levels) ** 2)) if sensors.count else 1.0
        return self.kept / (self.levels * scale)


def first_noise(sensors: Sensors, plain: bool) -> Noise:
    """Before any fit: quantities count by their spread, or by the noise that the user stated for all."""
    levels = np.ones(sensors.count) if plain else sensors.signal.copy()
    for stream in sensors.streams:
        if sensors.stated:
            levels[stream.rows] = stream.sigma
        elif stream.counts and not plain:
            spread = _count_levels(stream.values + 1, POLICY.slight)
            levels[stream.rows] *= spread / np.sqrt(np.mean(spread**2))
    return Noise(levels, *np.zeros((2, sensors.count), bool))


def fitted_noise(sensors: Sensors, residual: Array, moves: Array, mature: bool) -> Noise:
    """The noise that the residuals suggest. Until a fit is `mature`, small spikes may be its own."""
    spiked, flat = np.zeros((2, sensors.count), bool)
    least = (POLICY.noticeable if mature else POLICY.large_misfit) * sensors.signal
    for stream in sensors.streams:
        rows = stream.rows
        flat[rows] = flat_runs(stream, residual[rows], sensors.signal[rows[0]])
        spiked[rows] = spikes(stream, residual[rows], ~(flat[rows] | stream.censored), least[rows[0]])
    # Below a small share of the signal, the residual is partly the solver's.
    levels = noise_levels(sensors, residual, moves, ~(spiked | flat), POLICY.noisy)
    # Where the noise grows with the signal, the largest readings only seem to be spikes.
    return Noise(levels, spiked & (np.abs(residual) > POLICY.spike * levels), flat)


def noise_levels(sensors: Sensors, residual: Array, moves: Array, kept: Mask, least: float) -> Array:
    """Each reading's standard deviation, as stated or else at least that share of the signal.

    A sensor's own level comes from its reading-to-reading scatter alone. Its whole residual would not do:
    a sensor that is followed closely, as at a free edge, would gain weight and be followed yet closer.
    `moves` are the directions [reading, direction] in which a fit with other weights would differ.
    """
    levels, kept = np.empty(sensors.count), kept & ~sensors.censored
    for streams in sensors.quantities:
        if streams[0].counts:
            rows = np.concatenate([stream.rows for stream in streams])
            means = np.concatenate([stream.values for stream in streams]) + residual[rows]
            levels[rows] = _count_levels(
                means, _dispersion(means, residual[rows], kept[rows], moves.shape[1])
            )
            continue
        shapes = _growth(streams, residual, moves, kept)
        scaled = [residual[s.rows] / np.sqrt(shape) for s, shape in zip(streams, shapes, strict=True)]
        masks = [kept[stream.rows] for stream in streams]
        counts = np.array([mask.sum() for mask in masks]) + ROUNDING
        total = sum(own**2 @ mask for own, mask in zip(scaled, masks, strict=True)) / counts.sum()
        variances = np.array(list(map(Stream.roughness, streams, scaled, masks))) ** 2
        # Differences overlap, which halves their degrees of freedom.
        if _variances_differ(variances, counts / 2):
            variances += max(total - np.average(variances, weights=counts), 0.0)
        else:
            variances[:] = total
        floor = max(total / POLICY.essential**2, (least * sensors.signal[streams[0].rows[0]]) ** 2, TINY)
        for stream, variance, shape in zip(streams, variances, shapes, strict=True):
            found = np.sqrt(np.maximum(variance * shape, floor))
            levels[stream.rows] = found if stream.sigma is None else stream.sigma
    return levels


def _count_levels(means: Array, dispersion: Array | float) -> Array:
    """The standard deviations of negative binomial counts, which are Poisson at a dispersion of zero."""
    means = np.maximum(means, POLICY.slight)
    return np.sqrt(means + dispersion * means**2)


def _dispersion(means: Array, residual: Array, kept: Mask, fitted: int) -> float:
    """One over the negative binomial's size: the least at which Pearson's sum is its degrees of freedom."""
    freedom, (low, high) = max(kept.sum() - fitted, 1), np.log([POLICY.finest, 1 / POLICY.faint])
    for _ in range(2 * POLICY.few):
        squares = (residual / _count_levels(means, np.exp(middle := (low + high) / 2))) ** 2 @ kept
        low, high = (middle, high) if squares > freedom else (low, middle)
    return float(np.exp(low))


def _growth(streams: Sequence[Stream], residual: Array, moves: Array, kept: Mask) -> list[Array]:
    """For each stream, how the variance varies with the model's value: a floor, and its size or its square.

    It must show in the residuals and in their differences alike, since a misfit grows with the signal too.
    """
    rows, ends = np.concatenate([s.rows for s in streams]), np.cumsum([len(s.rows) for s in streams])
    owner = np.searchsorted(ends, np.arange(len(rows)), side="right")
    beside = np.concatenate([s.beside + end - len(s.rows) for s, end in zip(streams, ends, strict=True)])
    errors = residual[rows]
    sizes = np.abs(np.concatenate([stream.values for stream in streams]) + errors)
    sample = np.flatnonzero(kept[rows] & kept[rows[beside]])
    sample = sample[:: 1 + len(sample) // (POLICY.few * POLICY.samples)]
    shape = np.ones(len(rows))
    if len(sample) >= POLICY.few and not streams[0].relative and sizes.any() and errors[sample].any():
        sizes /= np.sqrt(np.mean(sizes**2))
        floor, power = (own.ravel() for own in np.meshgrid(np.geomspace(1e-3, 4, POLICY.few), [1, 2]))
        pairs = np.array([sample, beside[sample]])
        shapes = np.insert(floor + sizes[pairs, None] ** power, 0, 1.0, axis=-1)
        gains = _gains(errors[pairs], moves[rows[pairs]], shapes, owner[sample])
        if gains.max() > POLICY.growth_evidence:
            chances = np.exp((gains - gains.max()) / 2)
            shape = np.exp(np.average(np.log(floor), weights=chances)) + sizes ** np.average(
                power, weights=chances
            )
    return np.split(shape / shape.mean(), ends[:-1])


def _gains(errors: Array, moves: Array, shapes: Array, owner: np.ndarray) -> Array:
    """For each later shape of the variances, twice the log of its restricted likelihood over the first's.

    Each array holds the readings, then their neighbours. Each shape gets its own fit, since under the wrong
    weights the small readings are missed by far more than their noise.
    """
    _, lengths, turn = np.linalg.svd(moves[0], full_matrices=False)
    real = (lengths > POLICY.finest * lengths.max(initial=0.0)) & (2 * np.arange(len(lengths)) < len(owner))
    moves = moves @ (turn[real].T / lengths[real])
    weighted = moves[0].T / shapes[0].T[:, None]
    information = weighted @ moves[0]
    here, there = (
        errors[..., None] - moves @ np.linalg.solve(information, weighted @ errors[0, :, None])[..., 0].T
    )
    costs = np.array([_costs(here, shapes[0], owner), _costs(here - there, shapes.sum(axis=0), owner)])
    # The fitted directions show nothing of the noise.
    costs += np.linalg.slogdet(information)[1] - real.sum() * np.log(
        np.sum(here**2 / shapes[0], axis=0) + TINY
    )
    return np.min(costs[:, :1] - costs[:, 1:], axis=0)


def _costs(errors: Array, shapes: Array, owner: np.ndarray) -> Array:
    """Minus twice each column's log likelihood, with a level for each sensor if that explains the same."""
    _, starts, counts = np.unique(owner, return_index=True, return_counts=True)
    squares = np.add.reduceat(errors**2 / shapes, starts) + TINY
    costs = counts.sum() * np.log(squares.sum(axis=0) / counts.sum())
    if len(counts) > 1:
        apart = counts @ np.log(squares / counts[:, None]) + chi_square_limit(len(counts) - 1)
        costs = np.minimum(costs, apart)
    return costs + np.log(shapes).sum(axis=0)


def _variances_differ(variances: Array, freedom: Array) -> bool:
    """Whether the variances differ by Bartlett's test, at about one false alarm in a thousand."""
    if len(variances) < 2 or not variances.any():
        return False
    pooled = np.average(variances, weights=freedom)
    statistic = freedom @ np.log(pooled / np.maximum(variances, ROUNDING * pooled))
    return bool(statistic > chi_square_limit(len(variances) - 1))
