"""The equations and conditions of an experiment, as terms at collocation points."""

from dataclasses import dataclass, replace

import numpy as np

from .._notation import (
    ONE,
    Expr,
    Number,
    State,
    add,
    find,
    fix,
    lacks,
    material_of,
    multiply,
    subtract,
    terms,
)
from .._policy import POLICY
from .._problem import Model, Relation
from .._readings import Run
from .._region import Patch
from .axes import Axis
from .context import ExperimentContext
from .formula import NEXT, formula, without_integrals
from .gauge import gauged
from .places import scatter, scatter_on
from .residuals import Kind, ResidualBlock, Term, blocks_of
from .singularities import starts_nothing
from .windows import Frame


@dataclass(frozen=True)
class Law:
    """An expression that must vanish at all values of the `free` coordinates."""

    kind: Kind
    text: str
    expr: Expr
    free: tuple[str, ...]
    patch: Patch | None = None  # the part of a region's boundary to which it is confined
    material: int = 0


def laws(model: Model) -> list[Law]:
    def law(kind: Kind, own: Relation) -> Law:
        expr = (
            own.expr if own.factor == ONE else add(*(multiply(own.factor, term) for term in terms(own.expr)))
        )
        return Law(kind, own.text, expr, own.free, own.patch, own.material)

    return [
        *(law("equations", own) for own in model.equations),
        *(law("conditions", own) for own in model.conditions if not starts_nothing(model, own)),
    ]


def divisible(run: Run, name: str | None = None) -> bool:
    """Whether a coordinate, by default the last, can be cut: every residual looks at one place along it."""
    last = name or run.model.coordinates[-1]
    if last != run.model.coordinates[-1] and (run.model.layout or run.model.lumped):
        return False

    def places(expr: Expr) -> set[Expr | None]:
        return {dict(state.at).get(last) for state in find(without_integrals(expr), State)}

    relations = [places(law.expr) for law in laws(run.model)]
    return (
        last not in run.model.scope.region
        and (last not in run.model.periodic or last != run.model.coordinates[-1])
        and not (run.model.layout and last != "t")
        and all(len(own) <= 1 and all(p is None or isinstance(p, Number) for p in own) for own in relations)
        and all(places(expr) <= {None} for expr in {series.expr for series in run.series})
    )


def derivatives(run: Run) -> set[tuple[str, ...]]:
    """Every derivative that the network must carry."""
    exprs = {*(law.expr for law in laws(run.model)), *(series.expr for series in run.series)}
    return {(), *(state.by for expr in exprs for states in formula(expr).sites.values() for state in states)}


def links(model: Model, last: str) -> list[Law]:
    """What neighbours along a coordinate must agree on: as many derivatives as would start the upper."""
    rest = [name for name in model.coordinates if name != last]
    orders: dict[str, int] = {}
    for state in (s for equation in model.equations for s in find(equation.expr, State)):
        orders[state.name] = max(orders.get(state.name, 0), state.by.count(last))
    states = [model.state(name, *(last,) * n) for name, order in orders.items() for n in range(max(order, 1))]
    return [
        Law(
            "links",
            "",
            subtract(own, fix(own, {NEXT + last: ONE})),
            tuple(c for c in rest if c not in lacks(own)),
            None,
            n,
        )
        for own in states
        for n in range(len(model.layout.parts) if model.layout and not lacks(own) else 1)
    ]


def physics_blocks(
    model: Model, context: ExperimentContext, points: int, rng: np.random.Generator, oversampling: int = 1
) -> list[ResidualBlock]:
    """About `points` rows in each patch, times `oversampling`, and the rows that join the patches."""
    frame = context.frame
    cut = [name for name, own in zip(frame.coordinates, frame.splits, strict=False) if own] + [
        frame.coordinates[-1]
    ]
    own, across = laws(model), {name: links(model, name) for name in cut if frame.linked}
    joints = [law for each in across.values() for law in each]
    counts: dict[Law, int] = {}
    for n in range(frame.materials):
        ours, shared = ([law for law in each if law.material == n] for each in (own, joints))
        counts |= _counts(ours, shared, frame, points)

    def term(law: Law, axes: tuple[Axis, ...], **fixed: float) -> Term:
        count, region = counts[law] * (oversampling if law.free else 1), frame.region_of(law.material)
        free = [_shared(axis, law, frame) for axis in axes if axis.name in law.free]
        at = scatter_on(law.patch, free, count, rng) if law.patch else scatter(free, count, rng, region)
        at |= {name: np.full(count, value) for name, value in fixed.items()}
        expr, columns = gauged(law.expr, context, axes, at) if law.kind == "equations" else (law.expr, {})
        return Term(law.kind, formula(expr), at | columns, count, 1 / count, text=law.text)

    homes, blocks = {law: _homes(law, frame) for law in own}, []
    for patch, axes in enumerate(frame.patches):
        blocks += blocks_of(context, patch, [term(law, axes) for law in own if patch in homes[law]])
    for name, each in across.items():
        n = frame.coordinates.index(name)
        for patch, axes in enumerate(frame.patches):
            if axes[n].circle or axes[n].high < frame.boxes[patch % frame.materials][n].high:
                here = [law for law in each if law.material == patch % frame.materials]
                blocks += blocks_of(context, patch, [term(law, axes, **{name: axes[n].high}) for law in here])
    return blocks


def _shared(axis: Axis, law: Law, frame: Frame) -> Axis:
    """Two blocks may touch along only a part of their sides."""
    for state in find(law.expr, State):
        if (n := material_of(state.at)) is not None and axis.name not in dict(state.at):
            other = frame.boxes[n][frame.coordinates.index(axis.name)]
            axis = replace(axis, low=max(axis.low, other.low), high=min(axis.high, other.high))
    return axis


def _homes(law: Law, frame: Frame) -> set[int]:
    """The patches of its material that hold the places at which a law is fixed."""
    homes = set(range(law.material, len(frame.patches), frame.materials))
    for name, cuts in zip(frame.coordinates[::-1], (frame.cuts, *frame.splits[::-1]), strict=False):
        if cuts and name not in law.free:
            places = [dict(state.at).get(name) for state in find(law.expr, State)]
            at = next((place.value for place in places if isinstance(place, Number)), -np.inf)
            index, stride = np.searchsorted(cuts, at, side="right"), frame.stride(name)
            homes = {patch for patch in homes if patch // stride % (len(cuts) + 1) == index}
    return homes


def _counts(own: list[Law], joints: list[Law], frame: Frame, points: int) -> dict[Law, int]:
    """Rows for each law. Faces are sampled a little more densely than the interior, which gets the rest."""
    equations = [law for law in own if law.kind == "equations" and law.free == frame.coordinates]
    along = (points / max(len(equations), 1)) ** (1 / len(frame.axes))
    counts = {
        law: int(POLICY.face_density * _spacings(law, along))
        for law in (*own, *joints)
        if law not in equations
    }
    rest = max(points - sum(counts[law] for law in own if law in counts), points // 2)
    return counts | dict.fromkeys(equations, rest // max(len(equations), 1))


def _spacings(law: Law, along: float) -> float:
    """How many points the law's place holds, with `along` on each side of the box."""
    if not law.patch:
        return along ** len(law.free)
    region = law.patch.region
    faces = law.patch.measure / region.size ** (len(region.coordinates) - 1)
    # A small hole or heater shapes the solution as much as a long side does.
    return min(max(POLICY.face_density * faces, 1.0), 2 * len(region.coordinates)) * along ** (
        len(law.free) - 1
    )
