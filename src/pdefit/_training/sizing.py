"""How large the first networks are, and how many windows they start with."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._forward.estimates import Estimates
from .._network.layout import lay_out
from .._network.physics import laws
from .._network.space import TrialSpace
from .._notation import Coordinate, Expr, Function, Integral, Parameter, State, evaluate, find
from .._policy import POLICY
from .._problem import Settings
from .._readings import Run
from .._records import Array
from .._statistics.sensors import turning_points


def first_space(runs: Sequence[Run], settings: Settings, held: Estimates | None = None) -> TrialSpace:
    frames, unknowns = lay_out(runs, [_turns(run) for run in runs], settings.windows, held)
    model = runs[0].model
    width = POLICY.widths[len(model.coordinates) - 1] + 2 * (len(model.states) - 1)
    return TrialSpace(
        runs, frames, tuple(settings.layers or (width,) * POLICY.depth), unknowns, settings.devices, held
    )


def _turns(run: Run) -> Array:
    """Where the busiest sensor, input or forcing term changes direction along the last coordinate."""
    last = run.model.coordinates[-1]
    records: list[tuple[Array, Array, object]]
    records = [(s.points[last], s.values, s.expr) for s in run.series if list(s.points) == [last]]
    records += [(own.times, own.values, name) for name, own in run.inputs.items() if not own.stepwise]
    reach: dict[object, float] = {}
    for _, values, quantity in records:
        reach[quantity] = max(reach.get(quantity, 0.0), float(np.ptp(values)))
    turns = [
        turning_points(along, values, 2 * POLICY.noticeable * reach[quantity])
        for along, values, quantity in records
    ]
    # Where there are readings, they show better how much of a forcing reaches the solution.
    return max(turns if run.series else [*turns, *_forced_turns(run, last)], key=len, default=np.zeros(0))


def _forced_turns(run: Run, name: str) -> Iterator[Array]:
    along = np.linspace(*run.domain[name], POLICY.few * POLICY.samples)
    for part in (part for law in laws(run.model) for part in _forcings(law.expr, Coordinate(name))):
        values = evaluate(part, {Coordinate(name): along})
        if np.isfinite(values).all():
            turns = turning_points(along, values, 2 * POLICY.noticeable * float(np.ptp(values)))
            # Each counts twice, since a forward solution is wanted to more digits than readings have.
            doubled = np.sort(np.r_[turns, (turns[1:] + turns[:-1]) / 2])
            yield from [doubled] * (len(turns) < POLICY.samples)


def _forcings(expr: Expr, coordinate: Coordinate) -> Iterator[Expr]:
    """The largest parts that depend on that coordinate and on nothing else."""
    leaves = {
        leaf for kind in (Coordinate, State, Parameter, Function, Integral) for leaf in find(expr, kind)
    }
    if leaves == {coordinate}:
        yield expr
    elif coordinate in leaves:
        for child in expr.children:
            yield from _forcings(child, coordinate)
