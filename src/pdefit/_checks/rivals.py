"""Whether another optimum fits about as well."""

from collections.abc import Mapping, Sequence

import numpy as np

from .._forward.symmetry import same_model
from .._policy import POLICY
from .._records import TINY, Check, Estimate
from .._statistics.optimum import Optimum, Rival
from .verdict import listed


def rivals_check(
    optimum: Optimum, rivals: Sequence[Rival], params: Mapping[str, Estimate], redundancy: float
) -> Check:
    """The check `rivals`. `redundancy` is the number of readings that count as one."""
    values = optimum.unknowns.values(optimum.values)
    # An alias needs a finer mesh than the search can pay for, so its excess may be the mesh's.
    close = [own for own in rivals if own.faster or own.excess < POLICY.decisive * redundancy]
    equal = [own for own in close if _apart(own, params)]
    if not equal:
        return Check("rivals", "error", True, "No other optimum that fits as well was found.")

    def harmless(rival: Rival) -> bool:
        ours, theirs = (np.abs(list(own.values())) for own in (values, rival.params))
        if np.allclose(ours, theirs, POLICY.lopsided, 0) or rival.faster:
            return rival.excess > -POLICY.decisive * redundancy
        # The same equations, as after a full turn of a phase. Unknowns that change places are not the same.
        swapped = np.allclose(np.sort(ours), np.sort(theirs), POLICY.lopsided, 0)
        return not swapped and same_model(optimum.observations, values, rival.params, POLICY.slight)

    serious = [rival for rival in equal if not harmless(rival)]
    shown = (serious or equal)[: POLICY.clearly]
    others = "; or ".join(_written(rival.params, _apart(rival, params)) for rival in shown)
    name = _apart(shown[0], params)[0]
    bounds = _bounds(name, values[name], shown[0].params[name])
    if not serious:
        message = f"The readings fit about as well with {others}. That is a change of sign or an alias,"
        return Check("rivals", "warning", False, f"{message} and the plainest answer is given. {bounds}")
    ours = _written(values, _apart(shown[0], params))
    verb = "better" if shown[0].excess < -POLICY.decisive * redundancy else "about as well"
    message = f"This answer has {ours}, but the readings fit {verb} with {others}. {bounds}"
    return Check("rivals", "error", False, message)


def _apart(rival: Rival, params: Mapping[str, Estimate]) -> list[str]:
    """The unknowns that lie well outside their intervals, the furthest first."""
    distances = {}
    for name, own in params.items():
        if own.interval and (gap := rival.params[name] - own.value):
            reach = abs(own.interval[gap > 0] - own.value)
            distances[name] = abs(gap) / max(POLICY.growth * reach, POLICY.noticeable * abs(own.value), TINY)
    return sorted(
        (name for name in distances if distances[name] > 1), key=distances.__getitem__, reverse=True
    )


def _written(values: Mapping[str, float], names: Sequence[str]) -> str:
    return listed(
        [f"{name} = {value:.4g}" for name, value in values.items() if name in names[: POLICY.named]]
    )


def _bounds(name: str, ours: float, theirs: float) -> str:
    middle = 0.0 if ours * theirs < 0 else (ours + theirs) / 2
    # With no more digits than part the two.
    middle = round(middle, 1 - int(np.floor(np.log10(abs(ours - theirs)))))
    keep, change = ("min", "max") if ours > theirs else ("max", "min")
    return f"For {name}, {keep} = {middle:g} chooses this answer, and {change} = {middle:g} the other."
