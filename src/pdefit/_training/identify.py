"""Which unknowns the readings cannot fix, and which combinations of them they do."""

from dataclasses import dataclass

import numpy as np

from .._inference.combinations import fixed_combinations
from .._inference.covariance import inverse
from .._notation import Call, Parameter, find, terms
from .._pinn.formula import formula
from .._pinn.physics import laws
from .._records import Array
from .polished import Polished


@dataclass(frozen=True)
class Identified:
    unfixed: list[str]  # constants and functions
    companions: list[str]  # functions and offsets from which only a prior separates those
    combinations: list[str]


def identify(polished: Polished) -> Identified:
    unknowns = polished.shape.unknowns
    indices = unfixed_constants(polished)
    names = [name for name, index in unknowns.constants.items() if index in indices]
    confounded = _by_prior_alone(polished)
    companions = []
    if confounded:
        companions = [name for name in unknowns.splines if name not in confounded]
        companions += ["the sensor offsets"] * bool(unknowns.offsets)
    combinations = []
    if len(indices) > 1:
        information = inverse(polished.regression.inverse[np.ix_(indices, indices)])
        scale = unknowns.scale[indices]
        values = polished.point.shared[indices] * scale
        combinations = fixed_combinations(
            names, values, information / scale / scale[:, None], _multiplying(polished, names)
        )
    return Identified(list(dict.fromkeys(names + confounded)), companions, combinations)


def unfixed_constants(polished: Polished) -> list[int]:
    fit, constants = polished.regression, list(polished.shape.unknowns.constants.values())
    marginal = np.diag(fit.inverse)
    stderr = np.sqrt(fit.variance * marginal)
    inflation = marginal * np.diag(fit.information)
    from_readings = np.diag(inverse(polished.tangent.schur)) / marginal
    structural = np.diag(inverse(polished.tangent.direct)) * np.diag(polished.tangent.direct) > 1e11
    size = np.abs(polished.point.shared)
    # The readings' response to a doubling, as a share of the signal, with all else making up for it.
    response = np.maximum(size, stderr) / np.sqrt(marginal * polished.shape.windows)
    doubtful = (response < max(10 * polished.misfit, 1e-3)) & ((inflation > 100) | (from_readings < 0.2))
    hopeless = structural | (stderr > np.maximum(size, 1.0))
    stated = [
        unknown.prior is not None for unknown in polished.shape.unknowns.declared.values() if not unknown.of
    ]
    return [
        i
        for i in constants
        if not stated[i] and (hopeless[i] or (doubtful[i] and _flat(polished, i, stderr[i])))
    ]


def _flat(polished: Polished, index: int, stderr: float) -> bool:
    """Whether the fit is about as good far away.

    Noise and rounding give a solution small features of their own, which seem to fix an unknown. Further off
    those features fade at little cost, while true information costs more and more.
    """
    value, objective = polished.point.shared[index], polished.objective
    distance = max(10 * stderr, 0.2 * abs(value), 1e-6)  # the last, to stay clear of rounding
    expected = (distance / stderr) ** 2 * polished.regression.variance
    ends = [
        end
        for end in (value + distance, value - distance)
        if objective.low[index] < end < objective.high[index]
    ]
    ends.sort(key=lambda end: end * value < 0)
    # On exact readings the cost is the networks' own error, which changes by its own size for no reason.
    tolerated = (
        3 * polished.step.cost if polished.misfit < 1e-5 else min(0.1 * expected, 3 * polished.step.cost)
    )
    return bool(ends) and polished.rise_at(index, ends[0]) < tolerated


def _by_prior_alone(polished: Polished) -> list[str]:
    """Unknowns whose effect on the readings a function or the offsets could copy, were they free."""
    fit, unknowns, shared = polished.regression, polished.shape.unknowns, polished.point.shared
    if len(unknowns.constants) == len(shared):
        return []
    information = polished.tangent.information + fit.variance * polished.priors.vague
    changes: dict[str, tuple[slice, Array]] = {
        name: (slice(i, i + 1), np.maximum(np.abs(shared[i : i + 1]), 0.1))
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
        if left < 1e-3 * alone and left < max(10 * fit.variance, 1e-7 * alone):
            found.append(name)
    return found


def _multiplying(polished: Polished, names: list[str]) -> list[bool]:
    """For each constant, whether it is best described by its logarithm."""
    formulas = [formula(law.expr) for run in polished.shape.runs for law in laws(run.model)]
    formulas += [formula(expr) for expr in {s.expr for run in polished.shape.runs for s in run.series}]
    own = set(map(Parameter, names))
    slopes = [slope for f in formulas for unknown, slope in f.by_unknown.items() if unknown in own]
    homogeneous = any(all(own & set(find(term, Parameter)) for term in terms(f.expr)) for f in formulas)
    if not homogeneous and not any(own & set(find(slope, Parameter)) for slope in slopes):
        return [False] * len(names)
    inside = {
        p
        for f in formulas
        for call in find(f.expr, Call)
        if call.name == "exp"
        for p in find(call, Parameter)
    }
    return [Parameter(name) not in inside for name in names]
