"""The noise of readings that are partly cut off at a limit."""

import numpy as np

from .._forward.censoring import censored
from .._policy import POLICY
from .._records import TINY, Array


def imputed(residual: Array, blurs: Array) -> tuple[Array, Array]:
    """The residual with each censored reading drawn from its conditional distribution.

    Also the share of its sensitivity that each reading keeps. The uncensored readings near a limit are those
    that the noise lifted over it, and alone would look like a lack of fit.
    """
    shares = np.ones(len(residual))
    if not len(limited := np.flatnonzero(blurs)):
        return residual, shares
    from scipy.special import ndtri_exp

    draws, residual = np.random.default_rng(0).exponential(size=len(limited)), residual.copy()
    blurs = blurs[limited]
    log_chances = -((residual[limited] / blurs) ** 2) / 2 - TINY
    residual[limited] = -blurs * ndtri_exp(log_chances - draws)
    shares[limited] = censored(-blurs * ndtri_exp(log_chances), blurs)[1]
    return residual, np.maximum(shares, POLICY.slight)


def likeliest_levels(residual: Array, weights: Array, blurs: Array) -> Array:
    """Each reading's maximum-likelihood noise under censoring, in inverse proportion to its weight."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_ndtr

    weighted = weights * residual
    plain, short = weighted[(blurs == 0) & (weights > 0)], (np.sign(blurs) * weighted)[blurs != 0]

    def cost(log: float) -> float:
        return float(
            len(plain) * log + plain @ plain * np.exp(-2 * log) / 2 - log_ndtr(-short / np.exp(log)).sum()
        )

    most = np.log(np.abs(weighted).max() + TINY)
    level = np.exp(minimize_scalar(cost, bounds=(most + np.log(POLICY.finest), most)).x)
    return level / np.where(weights > 0, weights, weights.max())
