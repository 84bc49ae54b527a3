"""The noise's spectrum, own and shared, as a posterior over a family of shapes.

Each sensor's record is taken to its cosine transform, in which drift, 1/f noise and exponential correlation
are all nearly independent from one frequency to the next. Only the sums over a few dozen bands are needed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._policy import POLICY
from .._records import SINGULAR, TINY, Array, Mask
from .sensors import Sensors

_BANDS_PER_OCTAVE = 2.5  # which leaves the first five cosines a band each
_FEWEST = 10  # independent readings that a record is worth, however smooth its residuals
_MEAN = 0.4  # the half-cycles that a record's mean stands for; a random walk's mean has this variance


@dataclass(frozen=True)
class Bands:
    """An orthogonal split of the readings: by frequency, and into what sensors share and the rest."""

    sensors: Sensors
    used: Mask

    @cached_property
    def _members(self) -> np.ndarray:
        """For each moment, how many readings were taken at it: zero for fewer than two."""
        members = np.bincount(self.sensors.moments, self.used)
        return members * (members > 1)

    @cached_property
    def _records(self) -> list[np.ndarray]:
        """[record, place], for each length. The moments' common parts follow the readings as more rows."""
        own = [stream.rows[self.used[stream.rows]] for stream in self.sensors.streams]
        common = [self.sensors.count + moments[self._members[moments] > 0] for moments in self.sensors.clocks]
        alike: dict[tuple[bool, int], list[np.ndarray]] = {}
        for rows in filter(len, own + common):
            alike.setdefault((rows[0] >= self.sensors.count, len(rows)), []).append(rows)
        return list(map(np.array, alike.values()))

    @cached_property
    def _layout(self) -> tuple[list[np.ndarray], Array, Array, Mask]:
        """Each cosine's band; and each band's count, frequency, and whether it is of the common part."""
        cycles = [np.maximum(np.arange(n), _MEAN) / (2 * n) for _, n in map(np.shape, self._records)]
        keys = [
            2 * np.floor(-_BANDS_PER_OCTAVE * np.log2(own)).astype(int) + (rows[0, 0] >= self.sensors.count)
            for own, rows in zip(cycles, self._records, strict=True)
        ]
        distinct, labels = np.unique(np.concatenate(keys), return_inverse=True)
        repeats = np.repeat(list(map(len, self._records)), list(map(len, cycles)))
        counts, shared = np.bincount(labels, repeats).astype(float), distinct % 2 == 1
        frequencies = np.exp(np.bincount(labels, repeats * np.log(np.concatenate(cycles))) / counts)
        counts[~shared] *= 1 - counts[shared].sum() / self.used.sum()
        return np.split(labels, np.cumsum(list(map(len, cycles)))[:-1]), counts, frequencies, shared

    @property
    def counts(self) -> Array:
        return self._layout[1]

    @property
    def frequencies(self) -> Array:
        """In cycles per reading."""
        return self._layout[2]

    @property
    def shared(self) -> Mask:
        return self._layout[3]

    def split(self, table: Array) -> list[Array]:
        """For each band, its coefficients of [reading, column]."""
        parts: list[list[Array]] = [[] for _ in self.counts]
        for band, coefficients in self._transformed(table):
            parts[band].append(coefficients)
        return list(map(np.concatenate, parts))

    def _transformed(self, table: Array) -> Iterator[tuple[int, Array]]:
        moments, members = self.sensors.moments, self._members[:, None]
        means = np.zeros((len(members), table.shape[1]))
        for column, own in enumerate(table.T):
            means[:, column] = np.bincount(moments, own * self.used)
        means *= (members > 0) / np.maximum(members, 1)
        rows = np.vstack([table - means[moments], means * np.sqrt(members)])
        for records, labels in zip(self._records, self._layout[0], strict=True):
            cosines = np.zeros((*records.T.shape, table.shape[1]))
            for column, own in enumerate(rows.T):
                cosines[..., column] = _cosine_transform(own[records]).T
            bands, starts = np.unique(labels, return_index=True)
            for band, start, count in zip(bands, starts, np.bincount(labels)[bands], strict=True):
                yield band, cosines[start : start + count].reshape(count * len(records), -1)


def _cosine_transform(records: Array) -> Array:
    """The orthonormal DCT-II, through NumPy: SciPy's takes longer to import than a small fit has."""
    count = records.shape[-1]
    turned = np.fft.rfft(records, 2 * count)[..., :count] * np.exp(-0.5j * np.pi * np.arange(count) / count)
    return turned.real * np.sqrt(np.where(np.arange(count), 2, 1) / count)


@dataclass(frozen=True)
class Spectrum:
    """A posterior over the noise's spectrum: the likely shapes, each scaled to the residuals."""

    bands: Bands
    variances: Array  # [shape, band]
    chances: Array
    white: float  # the chance that the readings' noises are independent
    slow: float  # and that each sensor has a slow part of its own
    leverage: Array  # the degrees of freedom that the fit takes from each band

    @property
    def independent(self) -> bool:
        return _surely_white(self.white)

    @cached_property
    def mean(self) -> Array:
        return self.chances @ self.variances

    @property
    def correlation(self) -> float:
        """The noise's autocorrelation at a lag of one reading."""
        power = self.bands.counts * self.mean
        return float(power @ np.cos(2 * np.pi * self.bands.frequencies) / max(power.sum(), TINY))

    @property
    def redundancy(self) -> float:
        """The readings that count as one: the noise's variance along the fit over its mean variance."""
        felt, usual = (
            np.average(self.mean, weights=own + TINY) for own in (self.leverage, self.bands.counts)
        )
        return float(np.clip(felt / max(usual, TINY), 1, max(self.bands.counts.sum() / _FEWEST, 1)))

    def products(self, table: Array) -> tuple[Array, Array]:
        """For [reading, column]: tableᵀ Σ table on average, and its diagonal for each shape."""
        parts = self.bands.split(table)
        squares = np.array([np.sum(own**2, axis=0) for own in parts])
        mean = sum(variance * own.T @ own for variance, own in zip(self.mean, parts, strict=True))
        return np.asarray(mean), self.variances @ squares


def fitted_spectrum(bands: Bands, residual: Array, fitted: Array) -> Spectrum:
    """The spectrum's posterior by restricted likelihood, given the `fitted` [reading, direction].

    A fit follows the slowest noise, so the residual alone would show too little of it.
    """
    parts = bands.split(np.column_stack([np.linalg.qr(fitted * bands.used[:, None])[0], residual]))
    grams = np.array([own.T @ own for own in parts])
    leverage = np.trace(grams[:, :-1, :-1], axis1=1, axis2=2)
    shapes, prior, slow = _family(bands)
    rough = _rough_costs(shapes, bands.counts, grams) - 2 * np.log(prior)
    rough[0] = -np.inf
    most = int(POLICY.noticeable / POLICY.flop_seconds / POLICY.few / (grams.size + len(grams[0]) ** 3))
    tried = np.argsort(rough)[: np.clip(most, POLICY.draws, POLICY.samples)]
    whitened = np.tensordot(1 / shapes[tried], grams, 1)
    whitened += SINGULAR * whitened * np.eye(len(grams[0]))
    volume, freedom = np.linalg.slogdet(whitened[:, :-1, :-1])[1], bands.counts.sum() - fitted.shape[1]
    scales = np.maximum(np.linalg.slogdet(whitened)[1] - volume, np.log(TINY)) - np.log(max(freedom, 1.0))
    costs = np.log(shapes[tried]) @ bands.counts + volume + freedom * scales
    chances = prior[tried] * np.exp((costs.min() - costs) / 2)
    chances /= chances.sum()
    likely = tried == 0 if _surely_white(chances[0]) else chances > POLICY.faint / len(chances)
    variances = (np.exp(scales)[:, None] * shapes[tried])[likely]
    return Spectrum(
        bands,
        variances,
        chances[likely] / chances[likely].sum(),
        float(chances[0]),
        float(chances @ slow[tried]),
        leverage,
    )


def _surely_white(chance: float) -> bool:
    """Whether to take the noise as white. The mixture alone would widen one white record in six."""
    return bool(chance > POLICY.clearly * (1 - chance))


def _rough_costs(shapes: Array, counts: Array, grams: Array) -> Array:
    """Minus twice each shape's log likelihood, as if the residual's bands were independent."""
    directions = grams[:, :-1, :-1].reshape(len(grams), -1)
    # What each band of the noise leaves in each band of the residual.
    transfer = directions @ directions.T + np.diag(
        counts - 2 * np.trace(grams[:, :-1, :-1], axis1=1, axis2=2)
    )
    transfer = np.maximum(transfer, SINGULAR * np.eye(len(grams)))
    freedom, expected = transfer.sum(axis=0), shapes @ transfer
    return np.log(expected) @ freedom + freedom.sum() * np.log((freedom / expected) @ grams[:, -1, -1] + TINY)


def _family(bands: Bands) -> tuple[Array, Array, Mask]:
    """[shape, band] with white first, each shape's prior chance, and whether its own part is slow."""
    rates = 2 * np.sin(np.pi * bands.frequencies)
    # Many bands show a short correlation, and so its length must be closer.
    lengths = 2.0 ** np.append(np.arange(-1, 2, 1 / 2), np.arange(2, np.log2(1 / rates.min()) + 3 / 2))
    # The powers give 1/f, exponential correlation or a random walk, and what is smoother still.
    length, power = (own.ravel() for own in np.meshgrid(lengths, [1 / 2, 1, 2]))
    kernels = np.where(power[:, None] < 1, 2 * np.pi * bands.frequencies, rates) * length[:, None]
    kernels = (1 + kernels**2) ** -power[:, None]
    kernels /= kernels.max(axis=1, keepdims=True)
    heights = 2.0 ** np.arange(-np.log2(POLICY.collinear))
    # Beyond some height no white part is left, and the shape stays the same.
    kind, height = np.nonzero(np.outer(kernels.min(axis=1), heights) < 2 * POLICY.few)
    coloured = 1 + heights[height, None] * kernels[kind]
    # Random walks, 1/f and plain exponential correlation are each as likely as all the other shapes.
    long, pure = length[kind] * rates.min() > 1 / 2, np.append(np.diff(kind), 1) > 0
    usual = [long & (power[kind] == 1), long & (power[kind] < 1), pure & (power[kind] == 1), kind >= 0]
    shares = np.dot(POLICY.colours, [own / own.sum() for own in usual])
    groups = [(coloured, shares, True)]
    if bands.shared.any():
        louder = np.where(bands.shared, heights[1 : POLICY.few + 1, None], 1.0)
        both = (louder[1:-1:2, None] * coloured).reshape(-1, len(rates))
        groups += [
            (louder, np.full(len(louder), 1 / 2 / len(louder)), False),
            (np.where(bands.shared, coloured, 1.0), shares / 2, False),
            (both, np.resize(shares, len(both)) * len(shares) / len(both) * POLICY.slight, True),
        ]
    return (
        np.vstack([np.ones(len(rates)), *(shapes for shapes, _, _ in groups)]),
        np.concatenate([[POLICY.white_odds], *(prior for _, prior, _ in groups)]),
        np.concatenate([[False], *(np.full(len(prior), slow) for _, prior, slow in groups)]),
    )
