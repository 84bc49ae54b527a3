"""The experiments as forward problems: each start that the user left unstated becomes one more unknown."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from .._classical import Plan, Request, Unsupported, make_plan, require_one_axis
from .._forward import Change, Observations, Unknowns
from .._forward.splines import Spline
from .._notation import (
    Coordinate,
    Expr,
    Function,
    Number,
    Parameter,
    State,
    add,
    find,
    fix,
    lacks,
    multiply,
    rewrite,
    subtract,
)
from .._policy import POLICY
from .._problem import Relation, Unknown, free_edges, unstated_starts
from .._readings import Run
from .._records import Array, Field
from .._statistics.sensors import Sensors, sensors_of
from .stacks import stacked, unlabelled


@dataclass(frozen=True)
class Sizes:
    """What the balance of terms says of a problem."""

    unknowns: Unknowns
    states: Sequence[Mapping[str, tuple[float, float]]]  # each one's centre and spread, by experiment
    balanced: Callable[[Sequence[Run], float], Mapping[str, float]]  # the unknowns' sizes for a time scale
    lengths: Mapping[str, float]  # of the coordinates that run to infinity


@dataclass(frozen=True)
class Experiments:
    observations: Observations
    sizes: Sizes
    whole: Unknowns  # the user's, and the starts
    shared: np.ndarray  # where the user's lie among those
    starts: np.ndarray  # and the rest
    plans: list[Plan]
    members: list[list[int]]  # the runs that each plan solves
    requests: list[list[Request]]  # by plan: its readings, then its conditions on the unknowns alone
    rows: list[list[np.ndarray]]  # of the requests, among all readings followed by all those conditions

    @property
    def count(self) -> int:
        return sum(len(rows) for own in self.rows for rows in own)

    @property
    def costly(self) -> bool:
        """Whether so many unknowns each cost a sensitivity that the network is the faster."""
        return bool(self.whole.splines) or any(unknown.optional for unknown in self.whole.declared.values())

    @cached_property
    def sensors(self) -> Sensors:
        return sensors_of(self.observations.runs)

    def vector(self, shared: Array) -> Array:
        """All values from the user's unknowns, with the unstated starts at their first estimates."""
        values = np.zeros(len(self.whole.scale))
        values[self.shared] = shared
        return values


def arrange(
    observations: Observations, sizes: Sizes, fields: Mapping[str, Field] | None = None
) -> Experiments:
    """The experiments as forward problems. It raises Unsupported for one beyond the classical solver.

    Unstated starts are first taken from `fields`, or else from the readings.
    """
    whole, runs, curves = sizes.unknowns, [], {}
    for run, scales in zip(observations.runs, sizes.states, strict=True):
        require_one_axis(run.model)
        time = run.model.coordinates[-1]
        (begin, end), conditions = run.domain[time], []
        for state in unstated_starts(run.model):
            space = [name for name in run.model.coordinates[:-1] if name not in lacks(state)]
            name = f"#{state.name}{len(state.by)}[{run.model.experiment}]"
            field = fields[run.model.experiment] if fields else None
            first = partial(_first_estimate, run, state, scales[state.name][0], field)
            declared, magnitudes = {**whole.declared, name: Unknown(of=space)}, dict(whole.magnitudes)
            magnitudes[name] = scales[state.name][1] * (POLICY.few / (end - begin)) ** len(state.by)
            whole = replace(whole, declared=declared, magnitudes=magnitudes)
            if space:
                spline = Spline(tuple(space), (run.domain[space[0]],), (POLICY.start_intervals,))
                whole, curves[f"{name}0"] = replace(whole, splines={**whole.splines, name: spline}), first
                value = add(*(Function(own, (Coordinate(space[0]),), (0,)) for own in (name, f"{name}0")))
            else:
                value = add(Parameter(name), Number(float(first(np.zeros(1))[0])))
            at = {time: Number(begin)}
            expr = subtract(fix(state, at), value)
            conditions.append(Relation(f"the start of {state.name}", expr, tuple(space), (at,)))
        runs.append(replace(run, model=replace(run.model, conditions=(*run.model.conditions, *conditions))))
        if edges := free_edges(runs[-1].model, run.domain):
            raise Unsupported(f"No condition is given for {'; '.join(edges)}")
    requests, rows = _requests(observations, [[n] for n in range(len(runs))])
    plans = [
        make_plan(run, own, whole, curves, sizes.lengths) for run, own in zip(runs, requests, strict=True)
    ]
    plans, members = stacked(runs, plans)
    if len(members) < len(runs):
        requests, rows = _requests(observations, members)
    own, entries = sizes.unknowns, np.arange(len(whole.scale))
    shared = np.concatenate(
        [
            entries[: len(own.constants)],
            entries[list(whole.offset_index.values())],
            *(entries[whole.coefficients[name]] for name in own.splines),
        ]
    )
    return Experiments(
        observations, sizes, whole, shared, np.setdiff1d(entries, shared), plans, members, requests, rows
    )


def with_readings(experiments: Experiments, observations: Observations) -> Experiments:
    requests, rows = _requests(observations, experiments.members)
    return replace(experiments, observations=observations, requests=requests, rows=rows)


def with_changes(experiments: Experiments, changes: Sequence[Change]) -> Experiments:
    """With the multiple of each change as one more constant, after the others. Good only for solving."""
    whole, names = experiments.whole, [f"#change {n}" for n in range(len(changes))]
    declared, magnitudes = dict.fromkeys(names, Unknown()), dict.fromkeys(names, 1.0)
    whole = replace(
        whole, declared={**whole.declared, **declared}, magnitudes={**whole.magnitudes, **magnitudes}
    )

    def changed(expr: Expr, read: bool = False, at: tuple[tuple[str, Expr], ...] = ()) -> Expr:
        def rule(node: Expr) -> Expr | None:
            if not isinstance(node, State):
                return None
            key, own = replace(node, at=node.at + at), zip(names, changes, strict=True)
            return add(
                node,
                *(multiply(Parameter(n), c.terms[key]) for n, c in own if c.read == read and key in c.terms),
            )

        return rewrite(expr, rule)

    plans = [
        replace(
            plan,
            equations=tuple(map(changed, plan.equations)),
            boundary=tuple(map(changed, plan.boundary)),
            # Relations at the start have dropped that position.
            initial=tuple(changed(expr, at=((plan.time, Number(plan.period[0])),)) for expr in plan.initial),
            unknowns=whole,
        )
        for plan in experiments.plans
    ]
    requests = [[Request(changed(expr, read=True), at) for expr, at in own] for own in experiments.requests]
    return replace(experiments, whole=whole, plans=plans, requests=requests)


def _first_estimate(
    run: Run, state: State, centre: float, field: Field | None, x: Array, _: int = 0
) -> Array:
    *space, time = run.model.coordinates
    begin, end = run.domain[time]
    if field:
        step, order = POLICY.faint / POLICY.few * (end - begin), len(state.by)
        at = {name: np.clip(x, *field.domain[name])[..., None] for name in space}
        values = field.values(**at, **{time: begin + step * np.arange(order + 3)})[state.name]
        rates = np.diff(values, order) / step**order
        # Each difference belongs to the middle of its times.
        return rates[..., 0] - order / 2 * (rates[..., 1] - rates[..., 0]) + 0 * x
    read = [series for series in run.series if series.expr == state]
    if not read:
        return np.full(np.shape(x), 0.0 if state.by else centre)
    times, values = (
        np.concatenate(part) for part in zip(*((s.coordinates[time], s.values) for s in read), strict=True)
    )
    space = [name for name in space if name not in lacks(state)]
    places = np.concatenate([s.coordinates[space[0]] for s in read]) if space else 0 * times
    early = np.argsort(times, kind="stable")[: max(len(read), int(len(times) ** 0.5) * bool(space))]
    distinct, first = np.unique(places[early], return_index=True)
    return np.interp(x, distinct, values[early][first])


def _requests(
    observations: Observations, members: Sequence[Sequence[int]]
) -> tuple[list[list[Request]], list[list[np.ndarray]]]:
    """By plan, one request for each expression that is read, and the rows that each fills."""
    spans, count, asked = iter(observations.spans), observations.count, []
    for run in observations.runs:
        asked.append([(s.expr, s.coordinates, np.r_[next(spans)]) for s in run.series])
        for expr, at in _constraints(run):
            size = max(map(len, at.values()), default=1)
            asked[-1].append((expr, at, count + np.arange(size)))
            count += size
    requests, rows = [], []
    for runs in members:
        alike: dict[tuple[Expr, frozenset[str]], list[tuple[dict[str, Array], np.ndarray]]] = {}
        for copy, n in enumerate(runs):
            for expr, at, own in asked[n]:
                if len(runs) > 1:
                    expr, at = unlabelled(expr), {**at, "": np.full(len(own), copy + 1 / 2)}
                alike.setdefault((expr, frozenset(at)), []).append((at, own))
        requests.append(
            [
                Request(expr, {name: np.concatenate([at[name] for at, _ in parts]) for name in sorted(names)})
                for (expr, names), parts in alike.items()
            ]
        )
        rows.append([np.concatenate([own for _, own in parts]) for parts in alike.values()])
    return requests, rows


def _constraints(run: Run) -> Iterator[tuple[Expr, dict[str, Array]]]:
    for condition in run.model.conditions:
        if not find(condition.expr, State):
            grids = np.meshgrid(*(np.linspace(*run.domain[name], 2 * POLICY.few) for name in condition.free))
            yield (
                condition.expr,
                {name: grid.ravel() for name, grid in zip(condition.free, grids, strict=True)},
            )
