"""The first choice of axes, scales, windows and function bases, made from the problem and its readings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._errors import InputError, excerpt
from .._forward.estimates import Estimates
from .._forward.inputs import events, interpolants
from .._forward.observations import Observations
from .._forward.splines import Spline
from .._forward.unknowns import NO_UNKNOWNS, Unknowns
from .._notation import THINNEST, Call, Parameter, State, find, plain_state
from .._policy import POLICY
from .._problem import Unknown, lone_unknown
from .._readings import Input, Run
from .._records import Array
from .axes import Axis
from .balance import Extent, magnitudes
from .corners import singular_parts
from .physics import divisible
from .places import scatter, typical
from .positive import positive_states
from .singularities import plain_axes, stretched, sudden_starts
from .waves import wavenumbers
from .windows import Frame

_MOST_COEFFICIENTS = 5000


def lay_out(
    runs: Sequence[Run],
    turns: Sequence[Array],
    windows: int | None,
    held: Estimates | None = None,
    tiles: Mapping[str, tuple[float, ...]] | None = None,
) -> tuple[list[Frame], Unknowns]:
    """`turns` holds, for each experiment, where its busiest sensor changes direction.

    `tiles` cut each coordinate of a lone experiment into patches that stand alone.
    """
    known = [plain_axes(run, {}) for run in runs]
    cuts = [_cuts(run, axes[-1], own, windows) for run, axes, own in zip(runs, known, turns, strict=True)]
    extents = [_extent(run, axes, len(own) + 1) for run, axes, own in zip(runs, known, cuts, strict=True)]
    if tiles:
        counts = {name: len(own) + 1 for name, own in tiles.items()}
        first = _extent(runs[0], known[0], 1)
        extents = [
            replace(first, lengths={name: own and own / counts[name] for name, own in first.lengths.items()})
        ]
        cuts = [tiles[known[0][-1].name]]
    cuts = [with_events(run, own) for run, own in zip(runs, cuts, strict=True)]
    sizes = magnitudes(runs, [replace(extent, held=held) for extent in extents])
    wedges = singular_parts([run.model for run in runs])
    kept = positive_states(runs, sizes.spreads)
    frames = [
        Frame(
            plain_axes(run, lengths),
            run.model.states,
            tuple(centres.values()),
            tuple(spreads.values()),
            own,
            run.model.region,
            wedges,
            run.model.layout.parts if run.model.layout else (),
            tuple(tuple(sorted(run.model.lumped.get(name, ()))) for name in run.model.states),
            positive=tuple(name in kept for name in run.model.states if kept),
        )
        for run, own, centres, spreads, lengths in zip(
            runs, cuts, sizes.centres, sizes.spreads, sizes.lengths, strict=True
        )
    ]
    waves = {axis.name: wavenumbers(runs, axis) for axis in known[0]}
    frames = [
        replace(
            frame,
            axes=tuple(
                replace(axis, waves=waves[axis.name])
                for axis in stretched(frame.axes, sudden_starts(run.model, frame))
            ),
        )
        for run, frame in zip(runs, frames, strict=True)
    ]
    if tiles:
        frames = [replace(frames[0], splits=tuple(tiles.values())[:-1], linked=False)]
    if held:
        return frames, NO_UNKNOWNS
    declared = Observations(runs).declared
    for run, frame in zip(runs, frames, strict=True):
        _refuse_unknown_steps(run)
        declared |= _placed(run, frame, declared)
    offsets = {}
    for run in runs:
        for series in run.series:
            if series.offset:
                offsets[series.name] = (
                    float(np.std(np.concatenate([s.values for s in run.series if s.expr == series.expr])))
                    or 1.0
                )
    splines = {name: _spline(name, unknown, runs, frames) for name, unknown in declared.items() if unknown.of}
    return frames, Unknowns(declared, sizes.unknowns, offsets, splines)


def balanced(runs: Sequence[Run], time_scale: float) -> dict[str, float]:
    """The unknowns' magnitudes if the states change by their spread within that time."""
    extents = [_extent(run, plain_axes(run, {}), 1) for run in runs]
    last = runs[0].model.coordinates[-1]
    return magnitudes(runs, [replace(e, lengths={**e.lengths, last: time_scale}) for e in extents]).unknowns


def _refuse_unknown_steps(run: Run) -> None:
    for relation in (*run.model.equations, *run.model.conditions):
        for call in find(relation.expr, Call):
            if call.name == "step" and (inside := find(call, Parameter)):
                raise InputError(
                    f"In {excerpt(relation.text)}: a sharp step gives no slope by which to find "
                    f"'{inside[0].name}'. Write step(s) as (1 + tanh(s/w))/2, with a small constant width w."
                )


def _placed(run: Run, frame: Frame, declared: Mapping[str, Unknown]) -> dict[str, Unknown]:
    """Unknown positions, kept inside the domain. A sensor starts from its middle, an edge far out."""
    placed, layout = {}, run.model.layout
    for end, start in zip(layout.tiling.ends, layout.reference, strict=True) if layout else ():
        if (found := lone_unknown(end)) and (own := declared[found[0]]).guess is None and not own.prior:
            placed[found[0]] = replace(
                own, guess=start / found[1] if own.min < start / found[1] < own.max else None
            )
    exprs = [
        *((c.expr, 1 - POLICY.corner_reach) for c in run.model.conditions),
        *((s.expr, 0.0) for s in run.series),
    ]
    for state, start in (
        (state, start) for expr, start in dict(exprs).items() for state in find(expr, State)
    ):
        for name, where in state.at:
            if found := lone_unknown(where):
                label, scale = found
                axis, unknown = frame.axes[frame.coordinates.index(name)], declared[label]
                low, high = max(unknown.min, axis.low / scale), min(unknown.max, axis.high / scale)
                guess = low + (high - low) * (1 + start) / 2 if unknown.guess is None else unknown.guess
                if not low <= guess <= high or low == high:
                    raise InputError(
                        f"The position '{label}' must lie in the domain, {name} from {axis.low:g} to "
                        f"{axis.high:g}. Widen [domain], or correct its guess, min and max."
                    )
                placed[label] = replace(unknown, min=low, max=high, guess=None if unknown.prior else guess)
    return placed


def _cuts(run: Run, axis: Axis, turns: Array, windows: int | None) -> tuple[float, ...]:
    if not divisible(run):
        if (windows or 1) > 1:
            raise InputError(
                f"This problem ties distant values of {axis.name} together. Remove the setting 'windows'."
            )
        return ()
    count = windows or 1
    if not windows and len(turns) > POLICY.window_turns + 1:
        # By the usual spacing, since gaps in a record hide turns; but a short burst must not set the pace.
        count = round(min(2 / np.median(np.diff(axis.unit(turns))), 2 * len(turns)) / POLICY.window_turns)
    return tuple(axis.point(np.linspace(-1, 1, count + 1)[1:-1]).tolist())


def with_events(run: Run, cuts: Sequence[float]) -> tuple[float, ...]:
    """A network is smooth, so a window ends at each jump of an input. Other cuts give way to those."""
    fixed = events(run) if run.inputs and divisible(run) else np.zeros(0)
    if not len(fixed):
        return tuple(cuts)
    room = np.ptp(run.domain[run.model.coordinates[-1]]) / (len(cuts) + 1) / POLICY.clearly
    return tuple(sorted([*fixed.tolist(), *(cut for cut in cuts if np.abs(fixed - cut).min() > room)]))


def _extent(run: Run, axes: Sequence[Axis], windows: int) -> Extent:
    rng = np.random.default_rng(0)
    lengths: dict[str, float | None] = {}
    for axis in axes:
        measured = np.isfinite(np.ptp(run.domain[axis.name])) and np.ptp(run.domain[axis.name]) > 0
        lengths[axis.name] = 1 / float(axis.unit(axis.point(0.0), 1)) if measured else None
    lengths[axes[-1].name] = (lengths[axes[-1].name] or 0) / windows or None
    samples = {axis.name: axis.point(rng.uniform(-1, 1, POLICY.samples)) for axis in axes}
    samples[THINNEST.name] = np.zeros(POLICY.samples)
    samples |= typical(run.model.region, POLICY.samples, rng)
    # No sample would meet an impulse, so a typical one counts as spread over the time scale.
    spread = {
        name: Input(
            np.zeros(1),
            np.abs(own.values).max(initial=0.0, keepdims=True) / (lengths[axes[-1].name] or 1.0),
            "hold",
        )
        for name, own in run.inputs.items()
        if own.between == "impulses"
    }
    curves = interpolants(replace(run, inputs={**run.inputs, **spread}))
    layout, frame = run.model.layout, Frame(tuple(axes), (), (), (), region=run.model.region)
    frame = replace(frame, parts=layout.parts) if layout else frame
    inside = [
        scatter(box, POLICY.samples, rng, frame.region_of(n)) if layout or frame.region else {}
        for n, box in enumerate(frame.boxes)
    ]
    return Extent({axis.name: axis for axis in axes}, samples, inside, lengths, curves)


def _spline(name: str, unknown: Unknown, runs: Sequence[Run], frames: Sequence[Frame]) -> Spline:
    users = [(run, frame) for run, frame in zip(runs, frames, strict=True) if name in run.model.unknowns]
    ranges = []
    for argument in unknown.of:
        ends = np.array([_range(argument, *user) for user in users])
        ranges.append((float(ends.min()), float(ends.max())))
    intervals = unknown.resolution or dict(enumerate(POLICY.spline_intervals, 1)).get(len(unknown.of), 2)
    spline = Spline(tuple(unknown.of), tuple(ranges), (intervals,) * len(ranges))
    if spline.size > _MOST_COEFFICIENTS:
        raise InputError(
            f"'{name}' would have {spline.size:,} coefficients; the limit is {_MOST_COEFFICIENTS:,}. "
            "Lower its resolution."
        )
    return spline


def _range(argument: str, run: Run, frame: Frame) -> tuple[float, float]:
    if argument in frame.coordinates:
        axis = frame.axes[frame.coordinates.index(argument)]
        return axis.low, axis.high
    index = frame.states.index(argument)
    read = [s.values for s in run.series if plain_state(s.expr) == argument]
    values = (
        np.concatenate(read) if read else frame.centre[index] + frame.spread[index] * np.array([-2.0, 2.0])
    )
    margin = POLICY.slight * float(np.ptp(values)) or frame.spread[index]
    return float(values.min() - margin), float(values.max() + margin)
