"""The covariance of the unknowns, from the readings' sensitivities and the residuals as they really are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from .._records import Array, Mask
from .noise import chi_square_limit, unequal
from .sensors import Sensors

_CORRELATIONS = 1 - np.geomspace(1, 1e-3, 25)
_MOST_ROWS = 40_000  # for choosing among them


@dataclass(frozen=True)
class Regression:
    """The fit as a weighted regression on the shared parameters, with the networks eliminated."""

    sensors: Sensors
    residual: Array
    weights: Array  # zero for a spike
    sensitivity: Array  # [reading, parameter]
    prior: Array  # the precision from priors, and from conditions on the unknowns alone
    absorbed: float  # degrees of freedom that the networks take from the readings

    @property
    def used(self) -> Mask:
        return self.weights > 0

    @cached_property
    def information(self) -> Array:
        return self.sensitivity.T @ self.sensitivity

    @cached_property
    def inverse(self) -> Array:
        return inverse(self.information + self.prior)

    @property
    def freedom(self) -> float:
        fitted = len(self.prior) - np.vdot(self.inverse, self.prior)
        return float(self.used.sum() - self.absorbed - fitted)

    @property
    def stated(self) -> float | None:
        """The variance of a weighted row, if the user stated every sensor's noise."""
        streams = self.sensors.streams
        if not streams or not all(stream.sigma for stream in streams):
            return None
        return float(self.weights[streams[0].rows].max() * (streams[0].sigma or 0.0)) ** 2

    @cached_property
    def variance(self) -> float:
        """Of a weighted row: as stated, unless the residuals are clearly larger."""
        freedom, squares, stated = max(self.freedom, 0.5), float(self.residual @ self.residual), self.stated
        return (
            stated
            if stated and squares < stated * chi_square_limit(freedom)
            else max(squares / freedom, 1e-34)
        )


@dataclass(frozen=True)
class Spread:
    covariance: Array
    freedom: float  # for Student's t
    correlation: float = 0.0  # of one residual with the next


def inverse(matrix: Array) -> Array:
    """Of a symmetric matrix in any units. A direction without information gets a huge variance, not none."""
    scale = np.sqrt(np.maximum(np.diag(matrix), 1e-200))
    values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
    vectors /= scale[:, None]
    return (vectors / np.maximum(values, 1e-14)) @ vectors.T


def white_spread(fit: Regression) -> Spread:
    variance = fit.variance
    return Spread(variance * fit.inverse, np.inf if variance == fit.stated else max(fit.freedom, 0.5))


def honest_spread(fit: Regression) -> Spread:
    """A sandwich estimate that allows for unequal noise and for correlation in time."""
    white, bread = white_spread(fit), fit.inverse
    streams, kept = fit.sensors.streams, fit.used.sum() / max(fit.freedom, 0.5)
    counts = np.array([max(fit.used[stream.rows].sum(), 1) for stream in streams])
    variances = np.array([np.sum(fit.residual[stream.rows] ** 2) for stream in streams]) / counts
    shape = np.ones(fit.sensors.count)
    if unequal(variances, counts / 4):
        for stream, variance in zip(streams, variances, strict=True):
            shape[stream.rows] = np.sqrt(max(variance * kept / fit.variance, 1e-2))
    influence = fit.sensitivity @ bread
    from_priors = fit.variance * bread @ fit.prior @ bread

    chances, scales = _correlation_posterior(fit, shape)
    if chances[0] < 1:
        scaled = influence * shape[:, None]
        likely = np.flatnonzero(chances > 0.01)
        mix = chances[likely] / chances[likely].sum()
        covariance = sum(
            m * scales[k] * _correlated_square(fit, scaled, _CORRELATIONS[k])
            for m, k in zip(mix, likely, strict=True)
        )
        correlation = float(mix @ _CORRELATIONS[likely])
        independent = white.freedom * (1 - correlation) / (1 + correlation)
        return Spread(widest(white.covariance, covariance + from_priors), max(independent, 4.0), correlation)
    if white.freedom == np.inf or white.freedom < 30:
        return white
    rowwise = influence * fit.residual[:, None]
    return Spread(widest(white.covariance, kept * rowwise.T @ rowwise + from_priors), white.freedom)


def widest(first: Array, second: Array) -> Array:
    """The first covariance, widened in each direction in which the second is wider."""
    scale = np.sqrt(np.maximum(np.diag(first), 1e-200))
    values, vectors = np.linalg.eigh(first / scale / scale[:, None])
    roots = np.sqrt(np.maximum(values, 1e-12))
    whiten = vectors / roots / scale[:, None]
    ratios, directions = np.linalg.eigh(whiten.T @ second @ whiten)
    factor = (scale[:, None] * vectors * roots) @ directions
    return (factor * np.maximum(ratios, 1.0)) @ factor.T


def _follows(fit: Regression) -> Mask:
    """For each reading, whether the one before it is the same sensor's previous reading."""
    follows = np.zeros(fit.sensors.count, bool)
    for stream in fit.sensors.streams:
        follows[stream.rows[1:]] = stream.ordered
    return follows


def _correlation_posterior(fit: Regression, shape: Array) -> tuple[Array, Array]:
    """The chance of each AR(1) correlation by restricted likelihood, and the variance that goes with it."""
    rows = np.flatnonzero(fit.used)
    if len(rows) > _MOST_ROWS:
        rows = rows[(np.arange(len(rows)) // 1000) % -(-len(rows) // _MOST_ROWS) == 0]
    follows = _follows(fit)[rows][1:] & (np.diff(rows) <= 3)
    # Only the directions that the data, and not a prior, have fitted.
    values, vectors = np.linalg.eigh(fit.inverse)
    design = fit.sensitivity[rows] @ (vectors * np.sqrt(np.maximum(values, 0)))
    values, vectors = np.linalg.eigh(design.T @ design * fit.used.sum() / len(rows))
    table = np.column_stack([design @ vectors[:, values > 0.5], fit.residual[rows]]) / shape[rows, None]
    now, before = table[1:][follows], table[:-1][follows]
    later, cross, earlier = now.T @ now, now.T @ before, before.T @ before
    starts = table.T @ table - later
    freedom = len(rows) - table.shape[1] + 1
    chances, scales = np.zeros(len(_CORRELATIONS)), np.zeros(len(_CORRELATIONS))
    if freedom > 2 and follows.sum() > 8 and table[:, -1].any():
        for k, rho in enumerate(_CORRELATIONS):
            gram = starts + (later - rho * (cross + cross.T) + rho**2 * earlier) / (1 - rho**2)
            regressors = np.linalg.slogdet(gram[:-1, :-1])[1]
            squares = np.linalg.slogdet(gram)[1] - regressors
            chances[k] = -(freedom * squares + regressors + follows.sum() * np.log(1 - rho**2)) / 2
            scales[k] = np.exp(squares) / freedom
    if not chances.max() - chances[0] > 3.3:  # one false alarm in two hundred
        return np.eye(len(chances))[0], scales
    # A correlation time beyond the record cannot be told from an offset, and would have no finite variance.
    longest = max(len(stream.rows) for stream in fit.sensors.streams if stream.ordered)
    chances[1 - 2 / longest < _CORRELATIONS] = -np.inf
    chances = np.exp(chances - chances.max())
    return chances / chances.sum(), scales


def _correlated_square(fit: Regression, rows: Array, rho: float) -> Array:
    """rowsᵀ R rows, where R is the AR(1) correlation within each sensor's record."""
    if not rows.size:  # LAPACK's wrapper corrupts memory when given no columns
        return rows.T @ rows
    band = np.array([np.ones(len(rows)), -rho * np.roll(_follows(fit), -1)], order="F")
    remembered = lapack.dtbtrs(band, rows, uplo="L")[0]
    half = rows.T @ remembered
    return half + half.T - rows.T @ rows
