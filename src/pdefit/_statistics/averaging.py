"""An unknown function's covariance, averaged over the priors that the readings allow.

The most evident prior is often the stiffest, and its band would rule out all that the readings cannot show.
"""

import heapq
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._policy import POLICY
from .._records import Array
from .optimum import Optimum
from .smoothness import KERNELS, Likelihood, Smoothness, pattern_search

_Place = tuple[int, ...]  # on a lattice: the kernel, then steps of the amplitude and of each length


class _Weighed(NamedTuple):
    prior: Smoothness
    cost: float  # minus twice the log evidence, over the chosen prior's
    variance: float  # of the noise that suits it, over the chosen prior's


def from_other_priors(optimum: Optimum) -> Array:
    """What averaging over each function's prior adds to the covariance of all unknowns."""
    fit, own, priors = optimum.regression, optimum.prediction, optimum.priors
    information, score = own.information, own.information @ optimum.values - own.gradient
    count = 1 / POLICY.finest if fit.variance == fit.stated else max(fit.used.sum() - fit.absorbed, 1.0)
    added = np.zeros_like(fit.prior)
    for name, chosen in priors.smoothness.items():
        likelihood, following = priors.likelihood(
            name, information / priors.variance, score / priors.variance
        )
        if len(likelihood.readings) and np.isfinite(likelihood.costs(chosen)[0]):
            added += following @ _Priors(chosen, likelihood, count).excess() @ following.T
    return added


@dataclass(frozen=True)
class _Priors:
    chosen: Smoothness
    likelihood: Likelihood
    count: float  # of the readings that show the noise

    def excess(self) -> Array:
        """The mean square distance from the chosen prior's estimate, beyond that prior's own covariance."""
        centre, own = self.likelihood.posterior(self.chosen)
        level = replace(self.chosen, amplitude=0.0, edges=())
        varies = self._weighed(level).cost > POLICY.decisive
        squares, shares = [], []
        for (prior, _, variance), share in self._sample() if varies else [(self._roughest(), 1.0)]:
            mean, covariance = self.likelihood.posterior(prior)
            squares.append(variance * covariance + np.outer(mean - centre, mean - centre))
            shares.append(share)
        # The rare widest would rule a mean square, and not a 95% band.
        order = np.argsort(list(map(np.trace, squares)))
        kept = (
            np.diff(np.minimum(np.cumsum(np.take(shares, order)), POLICY.level), prepend=0.0) / POLICY.level
        )
        values, vectors = np.linalg.eigh(
            sum(share * squares[n] for n, share in zip(order, kept, strict=True)) - own
        )
        return (vectors * np.maximum(values, 0.0)) @ vectors.T

    @cached_property
    def _least(self) -> tuple[float, float]:
        return self.likelihood.costs(self.chosen)

    @property
    def _shortest(self) -> Array:
        spacings = [np.diff(centres)[0] for centres in self.chosen.centres]
        return (
            np.array(self.chosen.lengths)
            if self.chosen.given_lengths
            else np.minimum(spacings, self.chosen.lengths)
        )

    def _weighed(self, prior: Smoothness) -> _Weighed:
        squares, volume = np.subtract(self.likelihood.costs(prior), self._least)
        variance = max(1 + squares / self.count, POLICY.noticeable)
        return _Weighed(prior, float(volume + self.count * np.log(variance)), variance)

    def _roughest(self) -> _Weighed:
        """The rough prior of the largest amplitude that the readings do not reject."""
        prior = replace(self.chosen, kernel="rough", lengths=tuple(self._shortest), edges=())
        low, high = np.log(prior.level * np.array([POLICY.finest, POLICY.slight]))
        for _ in range(POLICY.iterations):
            found = self._weighed(replace(prior, amplitude=np.exp(middle := (low + high) / 2)))
            low, high = (middle, high) if found.cost < POLICY.decisive else (low, middle)
        return self._weighed(replace(prior, amplitude=np.exp(low)))

    def _sample(self) -> list[tuple[_Weighed, float]]:
        """Draws from the posterior over priors, with shares. Lengths and log amplitudes start uniform."""
        chosen, kernels, size = self.chosen, list(KERNELS), self.likelihood.design.shape[1]
        found: dict[_Place, tuple[_Weighed, float]] = {}
        waiting: list[tuple[float, _Place]] = []

        def visit(place: _Place) -> None:
            lengths = np.multiply(chosen.lengths, 2.0 ** (np.array(place[2:]) / 2))
            inside = np.all(
                (self._shortest <= lengths) & (lengths <= np.maximum(1 / POLICY.slight, chosen.lengths))
            )
            if inside and place not in found and 0 <= place[0] < len(kernels):
                amplitude = chosen.amplitude * 2.0 ** place[1]
                own = self._weighed(
                    replace(chosen, kernel=kernels[place[0]], amplitude=amplitude, lengths=tuple(lengths))
                )
                found[place] = own, own.cost - 2 * np.log(lengths).mean()
                heapq.heappush(waiting, (found[place][1], place))

        for n, kernel in enumerate(kernels):
            _, tuned = pattern_search(
                lambda prior: -self._weighed(prior).cost / 2, replace(chosen, kernel=kernel)
            )
            ratios = np.divide([tuned.amplitude, *tuned.lengths], [chosen.amplitude, *chosen.lengths])
            visit((n, *np.trunc(np.log2(ratios) * [1, *(2,) * len(chosen.lengths)]).astype(int).tolist()))
        moves, best = (
            np.eye(2 + len(chosen.lengths), dtype=int)[: 2 if chosen.given_lengths else None],
            np.inf,
        )
        most = np.clip(
            POLICY.averaging / (POLICY.flop_seconds * POLICY.few * size**3), POLICY.draws, POLICY.samples / 2
        )
        while waiting and len(found) < most:
            cost, place = heapq.heappop(waiting)
            if cost - (best := min(best, cost)) > POLICY.decisive:
                break
            for move in (*moves, *-moves):
                visit(tuple((place + move).tolist()))
        priors, costs = zip(*found.values(), strict=True)
        mass = np.cumsum(np.exp((min(costs) - np.array(costs)) / 2))
        # Systematic, since each posterior costs a solve.
        picks = np.searchsorted(mass / mass[-1], (np.arange(POLICY.draws) + 1 / 2) / POLICY.draws)
        return [(priors[n], times / POLICY.draws) for n, times in enumerate(np.bincount(picks)) if times]
