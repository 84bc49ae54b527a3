"""What a model of a rig most often lacks, and how each would change the readings."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._forward import Change
from .._notation import Expr, Number, State, differentiate, find, multiply
from .._policy import POLICY
from .._records import Array
from .lack_of_fit import two_digits
from .optimum import Optimum


class Cause(NamedTuple):
    describe: Callable[[Array], str]  # from the size of each column
    effect: Array  # [reading, column], weighted


class _Term(NamedTuple):
    """`state` stands for itself plus so many times `added`."""

    state: State
    added: Expr
    size: float  # a natural one for that factor
    text: str  # with a place for the factor
    read: bool = False  # whether in what the sensors read, and not in the equations and conditions


def causes(optimum: Optimum) -> Iterator[Cause]:
    """Each candidate cause of a lack of fit, with its first-order effect on the weighted readings."""
    levels = _levels(optimum)
    terms = [*_in_equations(optimum, levels), *_in_conditions(optimum, levels), *_in_readings(optimum)]
    groups: dict[str, list[_Term]] = {}
    for term in terms:
        groups.setdefault(term.text, []).append(term)
    changes = [
        Change({term.state: multiply(Number(own[0].size), term.added) for term in own}, own[0].read)
        for own in groups.values()
    ]
    sizes = [own[0].size for own in groups.values()]
    effects = dict(zip(groups, (optimum.forward.effects(changes) / sizes).T, strict=True))
    laws = [text for text, own in groups.items() if not own[0].read]
    yield from (_cause({text: effects[text]}) for text in laws)
    # Edges are often built alike, and so are wrong alike.
    for kind in (_SHIFTED, _LEAKY):
        if len(edges := [text for text in laws if kind in text]) > 1:
            yield _cause({text: effects[text] for text in edges})
    for name, (start, spread) in levels.items():
        loss, source = (text.format(name=name) for text in (_LOSS, _SOURCE))
        if loss in effects and abs(start) > spread / POLICY.clearly:
            text = f"a loss of {{}}*({name} - {two_digits(start)})"
            yield _cause({text: effects[loss] + start * effects[source]})
    yield from _of_sensors(optimum, {text: effects[text] for text in groups if text not in laws})


_LOSS, _SOURCE = "a loss of {{}}*{name}", "a steady source of {name}, of {{}}"
_SHIFTED, _LEAKY, _CLOCK = "shifted by", "a leak at", "{} off in t"


def _cause(effects: dict[str, Array]) -> Cause:
    return Cause(partial(_described, list(effects)), np.column_stack(list(effects.values())))


def _described(texts: list[str], sizes: Array) -> str:
    return " with ".join(
        text.replace("{}", two_digits(size), 1) for text, size in zip(texts, sizes, strict=True)
    )


def _levels(optimum: Optimum) -> dict[str, tuple[float, float]]:
    """For each state that is read as it is: its first readings' mean, and the spread of all."""
    series, levels = optimum.observations.series, {}
    for name in optimum.observations.runs[0].model.states:
        if read := [own.values for own in series if own.expr == State(name)]:
            levels[name] = float(np.mean([own[0] for own in read])), float(np.concatenate(read).std()) or 1.0
    return levels


def _lengths(optimum: Optimum) -> dict[str, float]:
    domain = optimum.observations.runs[0].domain
    return {name: high - low if np.isfinite(high - low) else 1.0 for name, (low, high) in domain.items()}


def _in_equations(optimum: Optimum, levels: dict[str, tuple[float, float]]) -> Iterator[_Term]:
    model, lengths = optimum.observations.runs[0].model, _lengths(optimum)
    states = [state for relation in model.equations for state in find(relation.expr, State) if not state.at]
    for name in model.states:
        own = [state for state in states if state.name == name and state.by]
        if top := max(own, key=lambda state: (state.by.count("t"), len(state.by)), default=None):
            unit, order = 1 / float(np.prod([lengths[by] for by in top.by])), top.by.count("t")
            sign = Number(1.0 if order else -1.0)
            yield _Term(top, multiply(sign, State(name)), unit, _LOSS.format(name=name))
            if order > 1:
                rate = State(name, ("t",) * (order - 1))
                yield _Term(top, rate, 1 / lengths["t"], f"a damping of {{}}*{name}_{'t' * (order - 1)}")
            if name in levels:
                yield _Term(
                    top, multiply(Number(-1.0), sign), unit * levels[name][1], _SOURCE.format(name=name)
                )


def _in_conditions(optimum: Optimum, levels: dict[str, tuple[float, float]]) -> Iterator[_Term]:
    runs, lengths = optimum.observations.runs, _lengths(optimum)
    # The places and slopes of a mapped layer are not the user's.
    models = [run.model for run in runs if not (run.model.layout and run.model.layout.mapped)]
    for relation in (relation for model in models for relation in model.conditions):
        states = find(relation.expr, State)
        state = max(states, key=lambda state: len(state.by), default=State(""))
        if len({own.at for own in states}) != 1 or len(state.at) != 1:
            continue
        ((axis, place),), name = state.at, state.name
        if not (isinstance(place, Number) and np.isfinite(place.value)):
            continue
        where, length = f"{axis} = {place.value:g}", lengths[axis]
        if name in levels and not state.by:
            yield _Term(state, Number(-1.0), levels[name][1], f"{name} at {where} being off by {{}}")
        if axis == "t" or not _carries(optimum, State(name, (axis,) * 2)):
            continue
        if not state.by:
            yield _Term(state, replace(state, by=(axis,)), length, f"the edge at {where} {_SHIFTED} {{}}")
        elif state.by == (axis,):
            text = f"{_LEAKY} the edge {where}, which adds {{}}*{name} to {name}_{axis}"
            yield _Term(state, replace(state, by=()), 1 / length, text)


def _in_readings(optimum: Optimum) -> Iterator[_Term]:
    series, lengths = optimum.observations.series, _lengths(optimum)
    for state in dict.fromkeys(state for own in series for state in find(own.expr, State) if not state.at):
        for axis, length in lengths.items():
            slope = differentiate(state, axis)
            if isinstance(slope, State) and _carries(optimum, slope):
                yield _Term(state, slope, length, f"{{}} off in {axis}", read=True)


def _carries(optimum: Optimum, wanted: State) -> bool:
    """Whether the equations hold that derivative or a higher one, so that a solver has it."""
    equations = optimum.observations.runs[0].model.equations
    return any(
        state.name == wanted.name and all(state.by.count(by) >= wanted.by.count(by) for by in wanted.by)
        for relation in equations
        for state in find(relation.expr, State)
    )


def _of_sensors(optimum: Optimum, slopes: dict[str, Array]) -> Iterator[Cause]:
    """A clock offset, and errors of position, lag, gain and zero for the worst-fitted sensors."""
    seen, own = optimum.observations, optimum.prediction
    if _CLOCK in slopes:
        yield _cause({"a clock offset of {}": slopes[_CLOCK]})
    misses = [np.sum(own.weighted[span] ** 2) for span in seen.spans]
    for n in np.argsort(misses)[::-1][: POLICY.few]:
        series, span = seen.series[n], seen.spans[n]
        if len(series.values) < POLICY.redundancy:
            continue
        name, weights = f"'{series.name}'", own.weights[span]
        model = (
            series.values * np.exp(own.residual[span])
            if series.relative
            else series.values + own.residual[span]
        )
        unit = weights / model if series.relative else weights
        effects = {f"a gain error of {{}} in {name}": unit * model, f"an offset of {{}} in {name}": unit}
        for text, slope in slopes.items():
            if text == _CLOCK and len(seen.series) > 1:
                effects[f"a lag of {{}} in {name}"] = -slope[span]
            elif text.split()[-1] in series.position:
                effects[f"the position of {name} being {text}"] = slope[span]
        for text, effect in effects.items():
            yield _cause({text: np.pad(effect, (span.start, seen.count - span.stop))})
