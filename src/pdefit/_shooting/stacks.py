"""Runs of an ODE that differ only in unknowns of their own are solved as one system.

One small system spends most of its time on starting, and little on arithmetic.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._classical import Plan
from .._notation import Call, Coordinate, Expr, Function, Parameter, Power, find, rewrite
from .._problem import declared_name
from .._readings import Run


def unlabelled(expr: Expr) -> Expr:
    """With `h` for `h[run1]`."""
    return rewrite(
        expr, lambda node: Parameter(declared_name(node.name)) if isinstance(node, Parameter) else None
    )


def stacked(runs: Sequence[Run], plans: Sequence[Plan]) -> tuple[list[Plan], list[list[int]]]:
    """The plans, and the runs that each one solves."""
    alike: dict[object, list[int]] = {}
    for n, (run, plan) in enumerate(zip(runs, plans, strict=True)):
        inputs = tuple((name, a.tobytes(), b.tobytes(), how) for name, (a, b, how) in run.inputs.items())
        # An unstated start is a constant that the run's own model does not declare.
        stated = all(own.name in run.model.unknowns for expr in plan.initial for own in find(expr, Parameter))
        fits = (
            run.series
            and stated
            and not (plan.space or plan.unknowns.splines)
            and plan.period[0] < plan.period[1]
        )
        # The time steps are laid out for the features of one run's coefficients.
        nodes = (
            node
            for expr in plan.equations
            for node in find(expr, Expr)
            if isinstance(node, Call | Function | Power)
        )
        fits = fits and not any(find(node, Parameter) and find(node, Coordinate) for node in nodes)
        key = tuple(map(unlabelled, (*plan.equations, *plan.initial))), plan.period[0], inputs
        alike.setdefault(key if fits else n, []).append(n)
    members = list(alike.values())
    return [_stack([runs[n] for n in own], [plans[n] for n in own]) for own in members], members


def _stack(runs: Sequence[Run], plans: Sequence[Plan]) -> Plan:
    longest = max(plans, key=lambda plan: plan.period[1])
    if len(plans) == 1:
        return longest
    entries = np.array([[longest.unknowns.constants[label] for label in run.model.unknowns] for run in runs])
    return replace(
        longest,
        equations=tuple(map(unlabelled, longest.equations)),
        initial=tuple(map(unlabelled, longest.initial)),
        copies=len(plans),
        each=dict(zip(map(declared_name, runs[0].model.unknowns), entries.T, strict=True)),
    )
