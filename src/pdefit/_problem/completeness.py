"""Whether the conditions determine one solution, counted from the orders of the derivatives."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from .._errors import InputError
from .._notation import Number, State, find, fix, lacks
from .model import Model, Relation

Domain = Mapping[str, tuple[float, float]]
_ABSENT = -10  # the "order" of a state that an equation lacks, low enough never to be chosen


def require_forward(model: Model, domain: Domain) -> None:
    """Refuse a forward problem that still has unknowns, or lacks a condition."""
    require_values(model)
    require_conditions(model, domain)


def require_conditions(model: Model, domain: Domain) -> None:
    if missing := free_edges(model, domain):
        where = f" in experiment '{model.experiment}'" if model.experiment else ""
        other_way = "as in u_n(rest) = 0" if model.region else "or list the coordinate in periodic"
        raise InputError(
            f"A condition is missing{where} for {'; '.join(missing)}. None is ever assumed: "
            f"add it to conditions, {other_way}."
        )


def require_values(model: Model) -> None:
    if names := list(model.unknowns):
        raise InputError(
            f"No value is set for {', '.join(names)}. Set each unknown with --set NAME=VALUE, "
            f"as in --set {names[0]}=1 (from Python, values={{'{names[0]}': 1}})."
        )


def free_edges(model: Model, domain: Domain) -> list[str]:
    """Phrases such as `u at x = 1` for the conditions that the problem needs and lacks."""
    missing = _missing_on_boundary(model)
    for coordinate in model.coordinates:
        if coordinate not in (*model.periodic, *model.scope.region):
            missing += _missing_along(model, coordinate, domain[coordinate])
    return missing


def conditions_along(model: Model, coordinate: str) -> list[Relation]:
    """The conditions on states that fix this coordinate alone: they hold on a face, not at a point."""
    others = {name for name in model.coordinates if name != coordinate}

    def on_face(condition: Relation) -> bool:
        states = [state for state in find(condition.expr, State) if coordinate not in lacks(state)]
        lacking = {name for state in states for name in lacks(state)}
        return bool(states) and others - lacking <= set(condition.free) <= others

    return [c for c in model.conditions if c.counted and not c.patch and on_face(c)]


def starts_needed(model: Model, time: str) -> dict[str, int]:
    """How many values and rates start each state. A field that starts with no extent needs none."""
    empty = model.layout and len(model.layout.born) == len(model.layout.parts)
    return {
        name: 0 if empty and name not in model.lumped else order
        for name, (order, _) in orders(model, time).items()
    }


def unstated_starts(model: Model) -> list[State]:
    """The states and rates whose values at the start are needed, and not given."""
    time = model.coordinates[-1]
    needed, stated = starts_needed(model, time), conditions_along(model, time)
    # Along space, an equation of higher order has growing solutions, which no shooting can hold.
    evolves = time == "t" or (len(model.coordinates) == 1 and max(needed.values()) == 1)
    if not evolves or time in model.periodic or len(stated) >= sum(needed.values()):
        return []
    given = {model.state(state.name, *state.by) for own in stated for state in find(own.expr, State)}
    # A pressure ties the velocities together, which are still started one by one.
    highest = dict(zip(model.states, _order_table(model, time).max(axis=0), strict=True))
    needed = highest if len(model.coordinates) > 2 else needed
    wanted = (model.state(name, *(time,) * k) for name, order in needed.items() for k in range(order))
    return [state for state in wanted if state not in given]


def orders(model: Model, coordinate: str) -> dict[str, tuple[int, Relation]]:
    """Each state's order along a coordinate, with the equation that sets it.

    Equations are paired with states so that the orders have the largest sum. That sum is the degree
    of the system's determinant, and so the number of conditions: a pressure adds none of its own.
    """
    table = _order_table(model, coordinate)
    rows, equations = _best_pairing(table), [own for own in model.equations if own.counted]
    return {
        name: (max(int(table[rows[column], column]), 0), equations[rows[column]])
        for column, name in enumerate(model.states)
    }


def highest_orders(model: Model, coordinates: Iterable[str]) -> dict[str, tuple[int, Relation]]:
    """The `orders` along whichever of these coordinates has the largest sum of them."""
    return max((orders(model, name) for name in coordinates), key=lambda own: sum(n for n, _ in own.values()))


def is_singular(equation: Relation, coordinate: str, place: float) -> bool:
    """Whether the equation divides by zero or loses its highest derivative there, as on the axis r = 0."""

    def highest(states: list[State]) -> int:
        return max((state.by.count(coordinate) for state in states), default=0)

    there = fix(equation.expr, {coordinate: Number(place)})
    return math.isfinite(place) and (
        any(math.isnan(number.value) for number in find(there, Number))
        or highest(find(there, State)) < highest(find(equation.expr, State))
    )


def _order_table(model: Model, coordinate: str) -> np.ndarray:
    """The highest derivative in each equation (row) of each state (column)."""
    table = np.full((len(model.states),) * 2, _ABSENT)
    for row, equation in zip(table, (own for own in model.equations if own.counted), strict=True):
        for state in find(equation.expr, State):
            # A state of fewer coordinates is fixed by an equation of no more.
            if coordinate not in dict(state.at) or coordinate in lacks(state) - set(equation.free):
                column = model.states.index(state.name)
                row[column] = max(row[column], state.by.count(coordinate))
    return table


def _best_pairing(gains: np.ndarray) -> dict[int, int]:
    """The row of each column in the pairing of largest total gain, by Bertsekas's auction."""
    prices = np.zeros(len(gains))
    owners: dict[int, int] = {}
    bidders = list(reversed(range(len(gains))))
    while bidders:
        row = bidders.pop()
        net = gains[row] - prices
        best = int(np.argmax(net))
        runner_up = np.delete(net, best).max() if len(net) > 1 else net[best]
        prices[best] += net[best] - runner_up + 1 / (len(net) + 1)
        if best in owners:
            bidders.append(owners[best])
        owners[best] = row
    return owners


def _missing_along(model: Model, coordinate: str, ends: tuple[float, float]) -> list[str]:
    paired = orders(model, coordinate)
    # The pairing gives the count. Users expect the conditions on the states of highest order.
    highest = zip(model.states, _order_table(model, coordinate).max(axis=0).tolist(), strict=True)
    order = {name: n for name, n in highest if n > 0 and (coordinate == "t" or paired[name][0])}
    conditions = conditions_along(model, coordinate)
    on = {name: [c for c in conditions if name in {s.name for s in find(c.expr, State)}] for name in order}
    short = sum(n for n, _ in paired.values()) - len(conditions)
    if coordinate == "t":
        starts = starts_needed(model, coordinate)
        order = {name: n for name, n in order.items() if starts[name] == paired[name][0]}
        return _missing_starts(order, on, ends[0]) if sum(starts.values()) > len(conditions) else []
    tiling = model.layout and model.layout.tiling
    spelled = [f"{end:g}" for end in ends]
    if tiling and tiling.axis == coordinate:
        spelled = [
            own if isinstance(tiling.ends[-k], Number) else tiling.texts[-k] for k, own in enumerate(spelled)
        ]

    # Boundedness on an axis, and decay towards infinity, stand for all that an end needs.
    places = model.positions(coordinate)
    far = [infinity in places for infinity in (-math.inf, math.inf)]
    held = [[c for c in conditions if _holds_at(c, coordinate, ends, side)] for side in (0, 1)]
    lacking: list[tuple[int, str]] = []
    bare = set()
    for name, n in order.items():
        given = [sum(c in held[side] for c in on[name]) for side in (0, 1)]
        for side in (0, 1):
            if is_singular(paired[name][1], coordinate, ends[side]) or (far[side] and given[side]):
                implied = max((n + 1) // 2 - given[side], 0)
                short -= implied
                given[side] += implied
            for count in range(given[side], n // 2):
                edge = f"{name} at {coordinate} = {spelled[side]}"
                lacking.append((count, f"a second condition on {edge}" if count else edge))
                if not held[side] and not count:
                    bare.add(edge)
        if n % 2 and sum(max(count, n // 2) for count in given) < n:
            either = f"{name} at {coordinate} = {spelled[0]} or {spelled[1]}"
            lacking.append((2, either if n == 1 else f"one more condition on {either}"))
    # An ODE may have all its conditions at one end; with a second coordinate, the other end stays free.
    ranked = [phrase for _, phrase in sorted(lacking, key=lambda item: item[0])]
    needed = set(ranked[: max(short, 0)]) | (bare if len(model.coordinates) > 1 else set())
    phrases = [phrase for _, phrase in lacking if phrase in needed]
    return phrases or ([f"one more condition along {coordinate}"] if short > 0 else [])


def _missing_on_boundary(model: Model) -> list[str]:
    """Phrases for what a region's boundary lacks. Each point needs half the system's order of conditions."""
    if not (region := model.region):
        return []
    paired = highest_orders(model, region.coordinates)
    order = {name: n for name, (n, _) in paired.items() if n}
    held = [
        (c.patch.mask, {state.name for state in find(c.expr, State)})
        for c in model.conditions
        if c.counted and c.patch and c.free == model.coordinates and find(c.expr, State)
    ]

    def count(states: set[str]) -> np.ndarray:
        return sum((mask for mask, own in held if own & states), np.zeros(len(region.facets), int))

    if max(order.values(), default=0) < 2:
        # Only the solution can tell where its waves come in.
        return [f"{name} where it enters the region" for name in order if not held]
    short = count(set(model.states)) < sum(n // 2 for n in order.values())
    lacking = {name: short & (count({name}) < n // 2) for name, n in order.items()}
    if not any(mask.any() for mask in lacking.values()):
        lacking = {"one more state": short}
    return [
        f"{name} on {replace(region.whole, mask=mask).describe()}"
        for name, mask in lacking.items()
        if mask.any()
    ]


def _missing_starts(order: Mapping[str, int], on: Mapping[str, list[Relation]], start: float) -> list[str]:
    missing = []
    for name, n in order.items():
        given = {s.by.count("t") for c in on[name] for s in find(c.expr, State) if s.name == name}
        absent = [k for k in range(n) if k not in given][: max(n - len(on[name]), 0)]
        missing += [f"the start of {name}{'_' * (k > 0)}{'t' * k} (t = {start:g})" for k in absent]
    return missing or ["one more condition along t"]


def _holds_at(condition: Relation, coordinate: str, ends: tuple[float, float], side: int) -> bool:
    """Whether a condition bears on one end. An integral or an unknown position may bear on either."""
    places = [position[coordinate] for position in condition.positions if coordinate in position]
    if not places or not all(isinstance(place, Number) for place in places):
        return True
    span = ends[1] - ends[0]
    slack = 1e-9 * span if math.isfinite(span) else 0.0
    values = [place.value for place in places if isinstance(place, Number)]
    return max(values) >= ends[1] - slack if side else min(values) <= ends[0] + slack
