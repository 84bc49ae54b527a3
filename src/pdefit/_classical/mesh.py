"""Where elements and time steps must end, so that no feature of the given coefficients is stepped over."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from numpy.polynomial import legendre

from .._forward.inputs import is_held, jumps
from .._forward.quadrature import gauss
from .._notation import WHERE, Call, Coordinate, Expr, Function, Integral, Power, State, find, subtract
from .._records import Array
from .plan import Plan

_ELEMENTS = 8
_GROWTH = 2.5  # between neighbouring elements, over decades or towards a far field
_SCAN = 4097  # points at which coefficients are searched; a bump between two of them is missed
_MOST_EDGES = 400


def space_edges(plan: Plan) -> Array:
    ends = np.unique([*plan.extent, *plan.joints])
    count = max(_ELEMENTS // (len(ends) - 1), _ELEMENTS // 3)
    edges = np.unique(np.concatenate([_layer_edges(plan, *own, count) for own in pairwise(ends)]))
    # Ahead of a front that starts at a wall, the state changes within the distance that it has come.
    for n, side in product(plan.born, (0, 1)):
        place = plan.layers[n + side]
        if place in plan.joints and place < edges[-1]:
            reach = edges[np.searchsorted(edges, place) + 2 * side - 1] - place
            edges = np.union1d(edges, place + reach * np.geomspace(1e-4, 1, 8, endpoint=False))
    return edges


def _layer_edges(plan: Plan, low: float, high: float, count: int) -> Array:
    if low > 0 and high > 30 * low:
        edges = np.geomspace(low, high, max(count, math.ceil(math.log(high / low, _GROWTH))) + 1)
    else:
        edges = np.linspace(low, high, count + 1)
    exprs = (*plan.equations, *plan.initial)
    edges = _merged(edges, _kinks(plan, exprs, plan.space, low, high))
    along = (
        own for expr in exprs for own in find(expr, Function) if own.arguments == (Coordinate(plan.space),)
    )
    knots = [] if plan.time else [plan.curves[own.name].x for own in along if own.name in plan.curves]
    return _resolving(plan, exprs, plan.space, _merged(edges, np.concatenate([[], *knots])))


def time_stops(plan: Plan) -> tuple[Array, float]:
    """The times at which the steps start anew, from the start to the end, and the longest safe step."""
    low, high = sorted(plan.period)
    exprs = (*plan.equations, *plan.boundary)
    switches, longest = [_kinks(plan, exprs, plan.time, low, high)], high - low
    for curve in (plan.curves[function.name] for function in plan.timed):
        switches.append(jumps(curve))
        if not is_held(curve):
            knots = curve.x
            gaps, moves = np.diff(knots), curve.c[:-1].any(axis=0)
            # A table may write a step as two rows very close together, and a logger as a few between rests.
            sudden = moves & ((gaps < 1e-3 * np.append(gaps[1:], 0.0)) | _between_rests(moves))
            switches += [knots[:-1][sudden], knots[1:][sudden]]
            longest = min(longest, max(gaps[moves & ~sudden].min(initial=longest), np.median(gaps) / 100))
    stops = _merged(np.array([low, high]), np.concatenate(switches))
    edges = _resolving(plan, exprs, plan.time, stops)
    added = ~np.isin(edges[1:], stops)
    longest = max(min(longest, np.diff(edges)[added].min(initial=np.inf)), (high - low) / _SCAN / 2)
    return (stops if plan.period[0] == low else stops[::-1]), longest


def _between_rests(moves: np.ndarray) -> np.ndarray:
    """A mask of the pieces in each short run, of four at most, that a far longer run follows."""
    firsts = np.flatnonzero(np.diff(moves, prepend=~moves[0]))
    lengths = np.diff(firsts, append=len(moves))
    return np.repeat((lengths <= 4) & (30 * lengths < np.append(lengths[1:], 0)), lengths)


def extended(plan: Plan, edges: Array, reach: float) -> Array:
    """The mesh with each far edge at least `reach` times the extent away."""
    low, high = plan.extent
    distance = reach * (high - low)
    while plan.far[1] and edges[-1] < high + distance:
        edges = np.append(edges, high + max(_GROWTH * (edges[-1] - high), (high - low) / 2))
    while plan.far[0] and edges[0] > low - distance:
        edges = np.append(low - max(_GROWTH * (low - edges[0]), (high - low) / 2), edges)
    return edges


def split(edges: Array, pieces: np.ndarray) -> Array:
    """Each element cut into its number of equal pieces."""
    cuts = [
        np.linspace(a, b, n, endpoint=False) for a, b, n in zip(edges[:-1], edges[1:], pieces, strict=True)
    ]
    return np.concatenate([*cuts, edges[-1:]])


def _merged(edges: Array, fixed: Array) -> Array:
    """The edges with the fixed places added, and without slivers beside those."""
    slack = 1e-11 * (edges[-1] - edges[0])
    fixed = np.sort(fixed[(fixed > edges[0] + slack) & (fixed < edges[-1] - slack)])
    fixed = fixed[np.diff(fixed, prepend=-np.inf) > slack]
    clear = np.abs(edges[1:-1, None] - fixed).min(axis=1, initial=np.inf) > 0.2 * np.diff(edges)[:-1]
    return np.sort(np.concatenate([edges[[0, -1]], edges[1:-1][clear], fixed]))


def _depends_only_on(expr: Expr, coordinate: str) -> bool:
    leaves = [node for node in find(expr, Expr) if isinstance(node, State | Integral | Coordinate)]
    return leaves == [Coordinate(coordinate)]


def _kinks(plan: Plan, exprs: Sequence[Expr], coordinate: str, low: float, high: float) -> Array:
    """Where a step, abs, min or max of this coordinate switches."""
    calls = {call: None for expr in exprs for call in find(expr, Call)}
    switches = [call.arguments[0] for call in calls if call.name in ("step", "abs")]
    switches += [subtract(*call.arguments) for call in calls if call.name in ("min", "max")]
    found = [np.empty(0)]
    scan = np.linspace(low, high, _SCAN)
    for switch in (s for s in switches if _depends_only_on(s, coordinate)):
        above = plan.value(switch, {Coordinate(coordinate): scan}) > 0
        cells = np.flatnonzero(above[:-1] != above[1:])
        left, right = scan[cells], scan[cells + 1]
        for _ in range(48 if len(cells) else 0):
            middle = (left + right) / 2
            same = (plan.value(switch, {Coordinate(coordinate): middle}) > 0) == above[cells]
            left, right = np.where(same, middle, left), np.where(same, right, middle)
        found.append((left + right) / 2)
    return np.concatenate(found)


def _resolving(plan: Plan, exprs: Sequence[Expr], coordinate: str, edges: Array) -> Array:
    """Halve elements until a polynomial follows each coefficient in them.

    Collocation sees a coefficient only at its own points, so it cannot notice a narrow source or layer.
    """
    nodes = {node: None for expr in exprs for node in find(expr, Expr)}
    coefficients = [
        node
        for node in nodes
        if isinstance(node, Call | Function | Power)
        and _depends_only_on(node, coordinate)
        and node not in plan.held
        and not any(call.name == WHERE for call in find(node, Call))
    ]
    samples = gauss(7)[0]
    to_series = np.linalg.inv(legendre.legvander(samples, 6))
    smallest = 1e-6 * (edges[-1] - edges[0])
    for coefficient in coefficients:
        scan = np.linspace(edges[0], edges[-1], _SCAN)[1:-1]
        while len(edges) < _MOST_EDGES:
            widths = np.diff(edges)
            inside = edges[:-1, None] + widths[:, None] * (samples + 1) / 2
            probes = np.concatenate([scan, edges[:-1] + 1e-3 * widths, edges[1:] - 1e-3 * widths])
            # A probe on a kink would see neither side's value.
            probes = probes + 1e-4 * smallest
            element = np.searchsorted(edges[1:-1], probes)
            local = 2 * (probes - edges[element]) / widths[element] - 1
            series = plan.value(coefficient, {Coordinate(coordinate): inside}) @ to_series.T
            exact = plan.value(coefficient, {Coordinate(coordinate): probes})
            errors = np.abs(np.sum(legendre.legvander(local, 6) * series[element], axis=1) - exact)
            rough = np.isin(
                np.arange(len(widths)), element[errors > 1e-2 * np.ptp(exact) + 1e-12 * np.abs(exact)]
            )
            rough &= widths > smallest
            # A coefficient that is infinite at an end, like 1/r, is never followed and need not be.
            ends = plan.value(coefficient, {Coordinate(coordinate): edges[[0, -1]]})
            if not rough.any() or not np.isfinite(ends).all():
                break
            edges = split(edges, 1 + rough)
    return edges
