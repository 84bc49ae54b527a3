"""A problem with some of its optional terms left out."""

import re
from collections.abc import Collection, Iterator

from .._errors import InputError
from .._notation import ZERO, Function, Parameter, Scope, find, parse
from .._problem import Problem, declared_name
from .._readings import Readings
from .._readings.experiments import read

_PIECES = re.compile(r"[^\W\d]\w*|[\d.]+(?:[eE][-+]?\d+)?|\s+|.")


def require_removable(problem: Problem, optional: Collection[str]) -> None:
    for name in optional:
        try:
            problem.with_values({name: 0.0})
        except InputError as error:
            raise InputError(
                f"'{name}' is optional, but the problem makes no sense with {name} = 0. Make it a factor of "
                f"the term that may be absent. ({error})"
            ) from None


def without(problem: Problem, dropped: Collection[str]) -> tuple[Problem, Readings]:
    """The problem with those unknowns at zero, and its readings.

    Unknowns that only the dropped terms held go with them, as b does in a*exp(-b*u).
    """
    reduced = problem.with_values(dict.fromkeys(dropped, 0.0))
    readings = read(reduced)
    exprs = [r.expr for run in readings.runs for r in (*run.model.equations, *run.model.conditions)]
    exprs += [series.expr for run in readings.runs for series in run.series]
    held = {declared_name(constant.name) for expr in exprs for constant in find(expr, Parameter)}
    held |= {declared_name(function.name) for expr in exprs for function in find(expr, Function)}
    if idle := [name for name in reduced.unknowns if name not in held]:
        reduced = reduced.with_values(dict.fromkeys(idle, 1.0))
        readings = read(reduced)
    return reduced, readings


def shortened(problem: Problem) -> list[str]:
    """The equations in the user's own words, less the terms that are zero in every experiment."""
    scopes = [model.scope for model in problem.models.values()]

    def side(terms: list[str]) -> str:
        kept = "".join(term for term in terms if not all(_is_zero(term, scope) for scope in scopes))
        return kept.strip().removeprefix("+").strip() or "0"

    return [" = ".join(map(side, _sides(text))) for text in problem.equations]


def _is_zero(term: str, scope: Scope) -> bool:
    return parse(term, scope).expr == ZERO


def _sides(equation: str) -> Iterator[list[str]]:
    """The outermost terms of each side, with their signs."""
    terms, depth, after_value = [""], 0, False
    for piece in _PIECES.findall(equation):
        depth += (piece == "(") - (piece == ")")
        if piece == "=" and not depth:
            yield terms
            terms = [""]
        elif piece in "+-−–" and after_value and not depth:
            terms.append(piece)
        else:
            terms[-1] += piece
        if not piece.isspace():
            after_value = piece[-1].isalnum() or piece[-1] in ")._"
    yield terms
