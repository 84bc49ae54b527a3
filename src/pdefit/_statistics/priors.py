"""What is assumed of the shared parameters before the readings: priors, offsets and smoothness."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._forward import Unknowns
from .._policy import POLICY
from .._records import Array
from .covariance import inverse
from .smoothness import Likelihood, Smoothness, maximize_evidence


@dataclass(frozen=True)
class Priors:
    """A Gaussian prior on all unknowns: `whitening @ (shared - centre)` is standard normal."""

    unknowns: Unknowns
    smoothness: Mapping[str, Smoothness]
    variance: float  # of a weighted reading, which sets the priors' weight beside the readings

    @cached_property
    def centre(self) -> Array:
        means = {
            name: unknown.prior[0] if unknown.prior else 0.0
            for name, unknown in self.unknowns.declared.items()
        }
        return self.unknowns.vector(means, 0.0) / self.unknowns.scale

    @cached_property
    def whitening(self) -> Array:
        # An offset is expected within the spread of the signal. That only settles what the readings leave
        # open, such as a common shift of all sensors.
        matrix = np.diag(self._independent(1.0))
        for name, span in self.unknowns.coefficients.items():
            matrix[span, span] = self.smoothness[name].penalty()
        return matrix

    @property
    def penalty(self) -> Array:
        """The priors as rows beside the weighted readings."""
        return np.sqrt(self.variance) * self.whitening

    @cached_property
    def curvature(self) -> Array:
        return self.penalty.T @ self.penalty

    @property
    def vague(self) -> Array:
        """The precision if offsets and functions could be anything, so that only the user's priors count."""
        precision = self._independent(POLICY.noticeable) ** 2
        for name, span in self.unknowns.coefficients.items():
            precision[span] = (POLICY.slight / self.smoothness[name].level) ** 2
        return np.diag(precision)

    def _independent(self, offsets: float) -> Array:
        unknowns = self.unknowns
        spreads = {
            name: unknown.prior[1] if unknown.prior else np.inf for name, unknown in unknowns.declared.items()
        }
        return unknowns.vector(
            {name: unknowns.magnitudes[name] / sd for name, sd in spreads.items()}, offsets
        )

    def with_best_smoothness(self, information: Array, score: Array, thorough: bool) -> "Priors":
        """Each function's smoothness chosen in turn, for the log likelihood score·z - z·information·z/2."""
        priors = self
        for name in self.smoothness:
            chosen = maximize_evidence(
                priors.smoothness[name], priors.likelihood(name, information, score)[0], thorough
            )
            priors = replace(priors, smoothness={**priors.smoothness, name: chosen})
        return priors

    def likelihood(self, name: str, information: Array, score: Array) -> tuple[Likelihood, Array]:
        """One function's marginal likelihood, and [unknown, coefficient]: how every unknown follows it."""
        span, others = self.unknowns.coefficients[name], np.ones(len(score), bool)
        others[span] = False
        precision = self.whitening[others].T @ self.whitening[others]
        joint, pull = information + precision, score + precision @ self.centre
        following = np.eye(len(score))[:, span]
        following[others] = -inverse(joint[others][:, others]) @ joint[others][:, span]
        return Likelihood.of(
            joint[span] @ following, pull @ following, self.smoothness[name].level
        ), following

    def levelled(self, shared: Array) -> "Priors":
        """With each function's free level well above its present size."""
        sizes = {
            name: float(np.sqrt(np.mean(shared[span] ** 2)))
            for name, span in self.unknowns.coefficients.items()
        }
        return replace(
            self,
            smoothness={
                n: replace(s, level=(sizes[n] or 1.0) / POLICY.slight) for n, s in self.smoothness.items()
            },
        )


def first_priors(unknowns: Unknowns, signal: float) -> Priors:
    """The priors before any fit, with the noise a small share of the weighted signal's mean square."""
    smoothness = {}
    for name, spline in unknowns.splines.items():
        given = unknowns.declared[name].smoothness
        lengths = (given or POLICY.first_length,) * len(spline.arguments)
        smoothness[name] = Smoothness(
            spline.centres, lengths, 2.0, 1 / POLICY.slight, given_lengths=given is not None
        )
    return Priors(unknowns, smoothness, POLICY.noticeable**2 * signal)
