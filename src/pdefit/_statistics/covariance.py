"""A fit as a linear regression, and the algebra of its covariances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._policy import POLICY
from .._records import SINGULAR, TINY, Array, Mask
from .sensors import Sensors
from .student import chi_square_limit


@dataclass(frozen=True)
class Regression:
    """The fit as a weighted regression on the unknowns, with the nuisance directions eliminated."""

    sensors: Sensors
    residual: Array
    weights: Array  # zero for a spike
    sensitivity: Array  # [reading, parameter]
    prior: Array  # the precision from priors, and from conditions on the unknowns alone
    absorbed: float  # degrees of freedom that the nuisance directions take from the readings
    nuisance: Array | None = None  # [reading, direction], whose leading singular vectors span those
    # Of its sensitivity, that each reading keeps past a limit. This goes with the noise, and is no direction.
    shares: Array | float = 1.0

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
        if not self.sensors.stated:
            return None
        return float(max(np.max(self.weights[own.rows] * own.sigma) for own in self.sensors.streams)) ** 2

    @cached_property
    def variance(self) -> float:
        """The variance of a weighted reading: as stated, unless the residuals are clearly larger."""
        freedom, squares, stated = max(self.freedom, 1 / 2), float(self.residual @ self.residual), self.stated
        if stated and squares < stated * chi_square_limit(freedom):
            return stated
        return max(squares, SINGULAR**2) / freedom

    @property
    def stderr(self) -> Array:
        """The unknowns' standard errors, were the noise white."""
        return np.sqrt(self.variance * np.diag(self.inverse))

    @cached_property
    def fitted(self) -> Array:
        """[reading, direction]: a basis of the weighted fit's directions that no prior dominates."""
        values, vectors = np.linalg.eigh(self.inverse)
        design = self.sensitivity @ (vectors * np.sqrt(np.maximum(values, 0)))
        values, vectors = np.linalg.eigh(design.T @ design)
        return (np.hstack([design @ vectors[:, values > 1 / 2], self.nuisances]).T / self.shares).T

    @property
    def moves(self) -> Array:
        """`fitted` without the weights. It has no columns if many directions are fitted."""
        if len(self.prior) + self.absorbed > POLICY.few:
            return self.sensitivity[:, :0]
        return self.fitted / np.where(self.used, self.weights, 1.0)[:, None]

    @cached_property
    def nuisances(self) -> Array:
        """[reading, direction]: the leading `absorbed` directions of the solver's nuisance parameters."""
        if self.nuisance is None:
            return self.sensitivity[:, :0]
        vectors = np.linalg.eigh(self.nuisance.T @ self.nuisance)[1][:, ::-1]
        return self.nuisance @ vectors[:, : round(self.absorbed)]


def _eigen(matrix: Array) -> tuple[Array, Array, Array]:
    """The roots of a symmetric matrix's diagonal, and its eigenvalues and vectors when scaled by those."""
    if not np.isfinite(matrix).all():
        raise FloatingPointError("The information is not finite.")
    scale = np.sqrt(np.maximum(np.diag(matrix), np.sqrt(TINY)))
    values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
    return scale[:, None], np.maximum(values, SINGULAR), vectors


def inverse(matrix: Array) -> Array:
    """The inverse of a symmetric matrix in any units. A null direction gets a huge variance, not zero."""
    scale, values, vectors = _eigen(matrix)
    return (vectors / scale / values) @ (vectors / scale).T


def directions(covariance: Array) -> Array:
    """[parameter, direction], whose product with its transpose is the covariance."""
    scale, values, vectors = _eigen(covariance)
    return (scale * vectors * np.sqrt(values))[:, values > POLICY.collinear]


def band_directions(covariance: Array, entries: np.ndarray, constants: int) -> Array:
    """`directions` of the covariance among some `entries`, with zero rows for the rest.

    Of too many directions, those that move the first so many `constants` are kept, and the others sketched.
    """
    factor = directions(covariance[np.ix_(entries, entries)])
    if factor.shape[1] > POLICY.most_directions:
        exact = entries < constants
        turn, count = np.linalg.qr(factor[exact].T, "complete")[0], exact.sum()
        rest, draws = turn[:, count:], POLICY.most_directions
        sketch = rest @ np.random.default_rng(0).normal(size=(rest.shape[1], draws)) / np.sqrt(draws)
        factor = factor @ (np.hstack([turn[:, :count], sketch]) if rest.shape[1] > draws else turn)
    whole = np.zeros((len(covariance), factor.shape[1]))
    whole[entries] = factor
    return whole


def regularized(covariance: Array, sizes: Array) -> Array:
    """The covariance after a prior with standard deviations `sizes`, which bounds its free directions."""
    values, vectors = np.linalg.eigh(covariance / sizes / sizes[:, None])
    values = np.maximum(values, 0.0)
    return (sizes[:, None] * vectors * (values / (1 + values))) @ (sizes[:, None] * vectors).T


def scaled_to(covariance: Array, variances: Array) -> Array:
    """The same correlations, with this diagonal."""
    ratios = np.sqrt(variances / np.maximum(np.diag(covariance), TINY))
    return covariance * ratios * ratios[:, None]


def widest(first: Array, second: Array, times: float = 1.0) -> Array:
    """The first covariance, with so many `times` the excess of each variance that is larger in the second."""
    return first + scaled_to(second, times * np.maximum(np.diag(second - first), 0.0))
