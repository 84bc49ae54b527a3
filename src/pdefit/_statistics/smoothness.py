"""The prior of an unknown function, chosen by the evidence.

The coefficients are a Gaussian process: a Matérn kernel with a length for each argument, a free level, and a
free step at each edge between layers. The evidence is that of the fit linearised about its optimum.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgError, cho_factor, cho_solve, solve_triangular

from .._policy import POLICY
from .._records import SINGULAR, Array

KERNELS: dict[str, Callable[[Array], Array]] = {
    "rough": lambda d: (1 + d * 3**0.5) * np.exp(-d * 3**0.5),
    "smooth": lambda d: (1 + d * 7**0.5 + 2.8 * d**2 + 7**1.5 / 15 * d**3) * np.exp(-d * 7**0.5),
    "analytic": lambda d: np.exp(-(d**2) / 2),
}


@dataclass(frozen=True)
class Smoothness:
    centres: Sequence[Array]  # of the basis functions along each argument, whose range is [0, 1]
    lengths: tuple[float, ...]
    amplitude: float
    level: float  # the standard deviation of the overall level and of each step
    kernel: str = "rough"
    edges: tuple[tuple[int, float], ...] = ()  # argument and place
    given_lengths: bool = False

    def factor(self) -> Array:
        """[coefficient, direction], whose product with its transpose is the covariance."""
        along = zip(self.centres, self.lengths, strict=True)
        factors, variances = zip(*(_modes(self.kernel, tuple(c), length) for c, length in along), strict=True)
        smooth = reduce(np.kron, factors)[:, reduce(np.kron, variances) > POLICY.collinear]
        free = [np.ones(len(smooth)), *(self.steps(argument, [place])[0] for argument, place in self.edges)]
        # The basis rounds an edge off, and its place is uncertain: the coefficients beside it are freer.
        for argument, place in self.edges:
            spacing = np.diff(self.centres[argument])[0]
            free += list(
                POLICY.step_play * np.diff(self.steps(argument, place + spacing * np.arange(-1, 2)), axis=0)
            )
        return np.column_stack([self.amplitude * smooth, self.level * np.transpose(free)])

    def steps(self, argument: int, places: ArrayLike) -> Array:
        """[place, coefficient]: a unit step across that argument."""
        along = np.meshgrid(*self.centres, indexing="ij")[argument].ravel()
        return np.clip((along - np.c_[places]) / np.diff(self.centres[argument])[0], -1 / 2, 1 / 2)

    def penalty(self) -> Array:
        """The matrix whose product with the coefficients is standard normal under the prior."""
        factor = self.factor()
        values, vectors = np.linalg.eigh(factor @ factor.T)
        return (
            vectors
            / np.sqrt(np.maximum(values, max(POLICY.collinear * self.amplitude**2, SINGULAR * values[-1])))
        ).T


@lru_cache
def _modes(kernel: str, centres: tuple[float, ...], length: float) -> tuple[Array, Array]:
    """A factor of the kernel along one argument, and each column's share of the largest variance."""
    values, vectors = np.linalg.eigh(KERNELS[kernel](np.abs(np.subtract.outer(centres, centres)) / length))
    kept = values > POLICY.collinear * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept]), values[kept] / values[-1]


@dataclass(frozen=True)
class Likelihood:
    """The likelihood of a function's coefficients, as a few independent readings of unit noise."""

    design: Array
    readings: Array

    @classmethod
    def of(cls, information: Array, score: Array, level: float) -> "Likelihood":
        """From a log likelihood of score·c - c·information·c/2."""
        values, vectors = np.linalg.eigh(information)
        # Rounding leaves slightly negative curvature, which a large prior would turn into evidence.
        real = values > max(
            -POLICY.clearly * values[0], POLICY.slight * SINGULAR * values[-1], POLICY.slight / level**2
        )
        return cls(
            (vectors[:, real] * np.sqrt(values[real])).T, score @ vectors[:, real] / np.sqrt(values[real])
        )

    def costs(self, prior: Smoothness) -> tuple[float, float]:
        """Minus twice the log evidence, in two parts: the least penalised squares, and a log determinant."""
        seen, readings = self.design @ prior.factor(), self.readings
        wide = seen.shape[1] > seen.shape[0]
        gram = seen @ seen.T if wide else seen.T @ seen
        try:
            cholesky = cho_factor(gram + np.eye(len(gram)), check_finite=False)
        except LinAlgError:
            return np.inf, np.inf
        dual = cho_solve(cholesky, readings, check_finite=False) if wide else None
        best = cho_solve(cholesky, readings @ seen, check_finite=False) if dual is None else dual @ seen
        return float(np.sum((readings - seen @ best) ** 2) + best @ best), 2 * np.log(
            np.diag(cholesky[0])
        ).sum()

    def posterior(self, prior: Smoothness) -> tuple[Array, Array]:
        """The coefficients' mean and covariance."""
        factor = prior.factor()
        seen = self.design @ factor
        upper = np.linalg.qr(np.vstack([seen, np.eye(seen.shape[1])]), "r")
        roots = solve_triangular(upper, np.column_stack([self.readings @ seen, factor.T]), "T")
        return roots[:, 0] @ roots[:, 1:], roots[:, 1:].T @ roots[:, 1:]


def maximize_evidence(start: Smoothness, likelihood: Likelihood, thorough: bool) -> Smoothness:
    """The prior of the largest evidence. Only a `thorough` search tries every kernel and first edges."""
    if not len(likelihood.readings):
        return start
    information, score = likelihood.design.T @ likelihood.design, likelihood.readings @ likelihood.design

    def evidence(prior: Smoothness) -> float:
        places = sum(np.log(len(prior.centres[argument])) + POLICY.step_cost for argument, _ in prior.edges)
        return float(-sum(likelihood.costs(prior)) / 2 - places)

    def tuned(prior: Smoothness) -> tuple[float, Smoothness]:
        return pattern_search(evidence, prior)

    kernels = list(KERNELS) if thorough else [start.kernel]
    best = max(
        (tuned(replace(start, kernel=kernel, edges=())) for kernel in kernels), key=lambda pair: pair[0]
    )
    # Edges are sought on a stiff background, since a supple one has already bent itself round them.
    stiff = replace(start, kernel="smooth", amplitude=POLICY.noticeable * start.level, edges=())
    stiff = stiff if start.given_lengths else replace(stiff, lengths=(2.0,) * len(start.lengths))
    for _ in range(POLICY.most_steps if thorough or start.edges else 0):
        stiff = _with_edge(stiff, information, score)
        if evidence(stiff) > best[0] - POLICY.step_margin:
            best = max(best, tuned(stiff), key=lambda pair: pair[0])
    return best[1]


def pattern_search(evidence: Callable[[Smoothness], float], prior: Smoothness) -> tuple[float, Smoothness]:
    """The best evidence and its prior, by a pattern search in the log amplitude and log lengths."""
    spacings = [np.diff(centres)[0] for centres in prior.centres]
    low = np.log([POLICY.noticeable * POLICY.faint * prior.level, *spacings])
    high = np.log([prior.level / POLICY.noticeable, *(1 / POLICY.slight for _ in spacings)])
    x = np.log([prior.amplitude, *prior.lengths])
    moves = list(np.eye(len(x)))[: 1 if prior.given_lengths else None]
    # Longer and larger together is a ridge of the evidence.
    moves += [] if prior.given_lengths else [np.array([1.0, *(1 / POLICY.clearly for _ in spacings)])]
    best = (evidence(prior), prior)
    for size in np.geomspace(1, POLICY.slight, POLICY.passes + 1):
        for move in moves:
            for sign in (1, -1):
                start = best[0]
                for _ in range(POLICY.few):
                    trial = np.clip(x + sign * size * move, np.minimum(low, x), np.maximum(high, x))
                    amplitude, *lengths = np.exp(trial).tolist()
                    candidate = replace(prior, amplitude=amplitude, lengths=tuple(lengths))
                    value = evidence(candidate)
                    if value < best[0] + 2 * POLICY.noticeable:
                        break
                    x, best = trial, (value, candidate)
                if best[0] > start:
                    break
    return best


def _with_edge(prior: Smoothness, information: Array, score: Array) -> Smoothness:
    """The prior with one more edge, at the place where a step explains the most. Then each edge settles."""

    def placed(rest: Smoothness) -> Smoothness:
        factor = rest.factor()
        reach = information @ factor
        gain = np.linalg.pinv(factor.T @ reach + np.eye(factor.shape[1]), hermitian=True)
        places = [
            np.linspace(POLICY.detail, 1 - POLICY.detail, POLICY.clearly * len(centres))
            for centres in prior.centres
        ]
        edges = [(argument, place) for argument, own in enumerate(places) for place in own.tolist()]
        steps = np.vstack([rest.steps(argument, own) for argument, own in enumerate(places)]).T
        overlap = steps.T @ reach
        left = np.sum(steps * (information @ steps), axis=0) - np.sum(overlap @ gain * overlap, axis=1)
        pull = score @ steps - overlap @ gain @ (score @ factor)
        return replace(rest, edges=(*rest.edges, edges[np.argmax(pull**2 / (np.abs(left) + rest.level**-2))]))

    prior = placed(prior)
    for _ in range(2 * (len(prior.edges) - 1)):
        prior = placed(replace(prior, edges=prior.edges[1:]))
    return prior


def local_evidence(centres: Sequence[Array], information: Array, size: float) -> Array:
    """For each coefficient, a quarter of the chi-square by which a narrow bump of that size would show."""
    bumps = reduce(
        np.kron, [np.exp(-(((c - c[:, None]) / max(POLICY.detail, np.diff(c)[0])) ** 2) / 2) for c in centres]
    )
    return np.maximum(np.sum(bumps * (information @ bumps), axis=0), 0.0) * (size / 2) ** 2
