"""Which unknowns the readings cannot fix, and which combinations of them they do."""

from dataclasses import dataclass

import numpy as np

from .._notation import Call, Parameter, find, partial, terms
from .._policy import POLICY
from .._records import ROUNDING, Array
from .combinations import fixed_combinations
from .covariance import inverse
from .optimum import Optimum


@dataclass(frozen=True)
class Identified:
    unfixed: list[str]  # constants and functions
    companions: list[str]  # functions and offsets from which only a prior separates those
    combinations: list[str]


def identify(optimum: Optimum) -> Identified:
    unknowns = optimum.unknowns
    indices = unfixed_constants(optimum)
    names = [name for name, index in unknowns.constants.items() if index in indices]
    confounded = _by_prior_alone(optimum)
    companions = []
    if confounded:
        companions = [name for name in unknowns.splines if name not in confounded]
        companions += ["the sensor offsets"] * bool(unknowns.offsets)
    combinations = []
    if len(indices) > 1:
        information = inverse(optimum.regression.inverse[np.ix_(indices, indices)])
        scale = unknowns.scale[indices]
        values = optimum.values[indices] * scale
        combinations = fixed_combinations(
            names, values, information / scale / scale[:, None], _multiplying(optimum, names)
        )
    return Identified(list(dict.fromkeys(names + confounded)), companions, combinations)


def unfixed_constants(optimum: Optimum) -> list[int]:
    """The indices of the constants without a prior that the readings do not determine."""
    fit, size = optimum.regression, np.abs(optimum.values)
    marginal = np.diag(fit.inverse)
    stderr, inflation = fit.stderr, marginal * np.diag(fit.information)
    # The readings' response to a doubling, as a share of the signal, with all else making up for it.
    response = np.maximum(size, stderr) / np.sqrt(marginal * optimum.energy)
    faint = (response < optimum.data_rms / POLICY.slight) & (inflation > 1 / POLICY.noticeable)
    doubtful = faint | (response < POLICY.clean)
    hopeless = (inflation > 1 / POLICY.collinear) | (stderr > np.maximum(size, 1.0))
    return [
        i
        for name, i in optimum.unknowns.constants.items()
        if optimum.unknowns.declared[name].prior is None
        and (hopeless[i] or (doubtful[i] and _flat(optimum, i, stderr[i])))
    ]


def _flat(optimum: Optimum, index: int, stderr: float) -> bool:
    """Whether the fit is about as good far away.

    Noise and rounding give a solution small features of their own, which seem to fix an unknown. Further off
    those features fade at little cost, while true information costs more and more.
    """
    value, unknowns = optimum.values[index], optimum.unknowns
    distance = max(stderr / POLICY.slight, POLICY.far_off * abs(value), ROUNDING)
    ends = [
        end
        for end in (value + distance, value - distance)
        if unknowns.low[index] < end < unknowns.high[index]
    ]
    ends.sort(key=lambda end: end * value < 0)
    tolerated = POLICY.clearly * (optimum.cost + optimum.prediction.error**2)
    # On exact readings the cost is the solver's own error, which changes by its own size for no reason.
    if optimum.data_rms > POLICY.field_tolerance:
        tolerated = min(tolerated, POLICY.slight * (distance / stderr) ** 2 * optimum.regression.variance)
    return bool(ends) and optimum.profile_rise(index, ends[0]) < tolerated


def _by_prior_alone(optimum: Optimum) -> list[str]:
    """Unknowns whose effect on the readings a function or the offsets could copy, were they free."""
    fit, unknowns, shared = optimum.regression, optimum.unknowns, optimum.values
    if len(unknowns.constants) == len(shared):
        return []
    information = optimum.prediction.information + fit.variance * optimum.priors.vague
    changes: dict[str, tuple[slice, Array]] = {
        name: (slice(i, i + 1), np.maximum(np.abs(shared[i : i + 1]), POLICY.slight))
        for name, i in unknowns.constants.items()
    }
    changes |= {name: (span, shared[span]) for name, span in unknowns.coefficients.items()}
    found = []
    for name, (span, change) in changes.items():
        others = np.ones(len(shared), bool)
        others[span] = False
        shown = information[:, span] @ change
        alone = float(change @ shown[span])
        left = alone - shown[others] @ inverse(information[others][:, others]) @ shown[others]
        if left < POLICY.faint * alone and left < max(
            fit.variance / POLICY.slight, POLICY.slight * ROUNDING * alone
        ):
            found.append(name)
    return found


def _multiplying(optimum: Optimum, names: list[str]) -> list[bool]:
    """For each constant, whether it is best described by its logarithm."""
    exprs, own = optimum.observations.expressions, set(map(Parameter, names))
    slopes = [partial(expr, unknown) for expr in exprs for unknown in own]
    homogeneous = any(all(own & set(find(term, Parameter)) for term in terms(expr)) for expr in exprs)
    if not homogeneous and not any(own & set(find(slope, Parameter)) for slope in slopes):
        return [False] * len(names)
    exponentials = [call for expr in exprs for call in find(expr, Call) if call.name == "exp"]
    inside = {parameter for call in exponentials for parameter in find(call, Parameter)}
    return [Parameter(name) not in inside for name in names]
