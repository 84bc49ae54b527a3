"""An experiment's known functions of time: measured inputs, and the impulses in its equations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._errors import InputError
from .._notation import Function, find, impulses
from .channels import Source
from .records import Input, Run
from .table import listing


def measured_input(name: str, sources: Sequence[Source]) -> Input:
    """The input of that name, joined from all the files that give it and sorted by time."""
    channels = [channel for source in sources for channel in source.channels if channel.column.input == name]
    if len(channels) > sum(any(c.column.input == name for c in s.channels) for s in sources):
        raise InputError(
            f"The columns {listing(c.header for c in channels)} all give the input '{name}'. Keep one."
        )
    between, *others = {channel.column.between for channel in channels}
    if others:
        raise InputError(f"The files that give the input '{name}' differ in between. Give all the same.")
    times = np.concatenate([points for channel in channels for points in channel.points.values()])
    values = np.concatenate([channel.values for channel in channels])[np.argsort(times, kind="stable")]
    distinct, first = np.unique(np.sort(times), return_index=True)
    if len(distinct) < {"smooth": 2, "hold": 1, "impulses": 0}[between]:
        wanted = "values at two times or more" if between == "smooth" else "a value"
        raise InputError(
            f"The input '{name}' needs {wanted}, in column '{channels[0].header}'. "
            "Add them, or make it a constant."
        )
    if between == "impulses":
        doses = np.add.reduceat(values, first) if len(values) else values
        return Input(distinct[doses != 0], doses[doses != 0], between)
    before, after = values[first], values[np.append(first[1:], len(times)) - 1]
    if between == "hold":
        return Input(distinct, after, between)
    # Two values at one time are how a table writes a step: the second takes over just after.
    steps = np.flatnonzero((before != after)[:-1])
    return Input(np.insert(distinct, steps + 1, distinct[steps]), np.insert(before, steps + 1, after[steps]))


def with_impulses(run: Run) -> Run:
    """The run with each `delta()` as one more input."""
    times = {name: time for expr in run.expressions for name, time in impulses(expr).items()}
    inputs = {**run.inputs, **{n: Input(np.array([t]), np.ones(1), "impulses") for n, t in times.items()}}
    for function in (own for expr in run.expressions for own in find(expr, Function) if any(own.orders)):
        own = inputs.get(function.name)
        if own and (own.stepwise or not np.diff(own.times).all()):
            subject = "delta()" if function.name in times else f"The input '{function.name}'"
            raise InputError(
                f"{subject} is differentiated, "
                "which would lose its jumps. Write the equation for a state that takes them in."
            )
    return replace(run, inputs=inputs)
