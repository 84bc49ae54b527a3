"""How large the first networks are, and how many windows they start with."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .._forward.estimates import Estimates
from .._network.layout import lay_out
from .._network.physics import divisible, laws
from .._network.space import TrialSpace
from .._notation import Coordinate, Expr, Function, Integral, Parameter, State, evaluate, find, plain_state
from .._policy import POLICY
from .._problem import Settings
from .._readings import Run
from .._readings.repeats import group
from .._records import Array
from .._statistics.sensors import turning_points


def first_space(runs: Sequence[Run], settings: Settings, held: Estimates | None = None) -> TrialSpace:
    model = runs[0].model
    width = POLICY.widths[len(model.coordinates) - 1] + 2 * (len(model.states) - 1)
    tiles = None if len(runs) > 1 or settings.windows else _tiles(runs[0], POLICY.depth * width**2)
    frames, unknowns = lay_out(runs, [_turns(run) for run in runs], settings.windows, held, tiles)
    hidden, compiled = tuple(settings.layers or (width,) * POLICY.depth), settings.optimizer == "adam-lbfgs"
    return TrialSpace(runs, frames, hidden, unknowns, settings.devices, compiled, held)


def _tiles(run: Run, weights: int) -> dict[str, tuple[float, ...]] | None:
    """The cuts of a field that turns too often in space for one network, if it is densely read."""
    model, count = run.model, sum(len(own.values) for own in run.series)
    if count < POLICY.few * weights or len(model.coordinates) < 2 or run.inputs:
        return None
    if {plain_state(own.expr) for own in run.series} != set(model.states) or not np.isfinite(
        list(run.domain.values())
    ).all():
        return None
    if not all(divisible(run, name) for name in model.coordinates):
        return None
    first = [own for own in run.series if own.expr == run.series[0].expr]
    at = {name: np.concatenate([own.coordinates[name] for own in first]) for name in model.coordinates}
    values = np.concatenate([own.values for own in first])
    turns = {name: _usual_turns(at, values, name) for name in at}
    if max(list(turns.values())[:-1]) <= POLICY.clearly * POLICY.window_turns:
        return None
    parts = np.ceil(np.maximum(list(turns.values()), 1) / POLICY.tile_turns)
    # No patch may have fewer readings than weights.
    parts = np.maximum(parts * min(count / weights / parts.prod(), 1) ** (1 / len(parts)), 1).astype(int)
    return {
        name: tuple(np.linspace(*run.domain[name], n + 1)[1:-1].tolist())
        for name, n in zip(at, parts, strict=True)
    }


def _usual_turns(at: Mapping[str, Array], values: Array, name: str) -> float:
    """Along a sample of the lines of a grid. Scattered readings have none."""
    order, lines = group([own for other, own in at.items() if other != name], len(values))
    counts = [0]
    for line in np.unique(np.linspace(0, lines[-1], POLICY.few).astype(int)):
        rows = order[lines == line]
        rows = rows[np.argsort(at[name][rows])]
        if len(rows) > POLICY.few:
            counts.append(
                len(turning_points(at[name][rows], values[rows], POLICY.slight * float(np.ptp(values))))
            )
    return float(np.quantile(counts, POLICY.level))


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
