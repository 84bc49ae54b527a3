"""The readings as rows of residuals."""

from collections.abc import Sequence

import numpy as np

from .._forward import Observations, Unknowns
from .._forward.censoring import BLUR, past_limit
from .._notation import Call, Expr, Number, add, material_of, multiply, power, subtract
from .._policy import POLICY
from .._readings import Series
from .._records import Array
from .context import ExperimentContext
from .formula import OFFSET, READING, formula
from .residuals import ResidualBlock, Term, blocks_of


def reading_blocks(observations: Observations, contexts: Sequence[ExperimentContext]) -> list[ResidualBlock]:
    """Blocks for each patch that has readings."""
    blocks = []
    spans = iter(observations.spans)
    for run, context in zip(observations.runs, contexts, strict=True):
        alike: dict[Expr, list[tuple[Series, np.ndarray]]] = {}
        for series in run.series:
            span, limited = next(spans), series.censored
            for expr, mask in ((_residual(series), ~limited), (past_limit(_residual(series)), limited)):
                if mask.any():
                    part = series if mask.all() else series.subset(mask)
                    alike.setdefault(expr, []).append((part, span.start + np.flatnonzero(mask)))
        by_patch: list[list[Term]] = [[] for _ in context.frame.patches]
        for expr, members in alike.items():
            points, readings, offsets = _pooled(members, context.unknowns)
            by_place = any(material_of(site) is None for site in formula(expr).sites)
            for terms, rows in zip(
                by_patch, context.frame.assign(points, len(readings), by_place), strict=True
            ):
                if len(rows):
                    at = {name: column[rows] for name, column in points.items()}
                    own = None if offsets is None else offsets[rows]
                    terms.append(Term("data", formula(expr), at, len(rows), 1.0, readings[rows], own))
        blocks += [
            block for patch, terms in enumerate(by_patch) for block in blocks_of(context, patch, terms)
        ]
    return blocks


def gathered(blocks: Sequence[ResidualBlock], rows: Sequence[Array]) -> Array:
    """The blocks' rows in the order of the readings."""
    flat = np.zeros((sum(block.rows for block in blocks), *(rows[0].shape[1:] if rows else ())))
    for block, values in zip(blocks, rows, strict=True):
        flat[readings_of(block)] = values
    return flat


def readings_of(block: ResidualBlock) -> np.ndarray:
    return np.concatenate([term.readings for term in block.terms if term.readings is not None])


def _residual(series: Series) -> Expr:
    model = add(series.expr, OFFSET) if series.offset else series.expr
    if not series.relative:
        return subtract(model, READING)
    # log(model/reading), continued as a straight line below a small ratio, where a young fit may stray.
    ratio, least = multiply(model, power(READING, Number(-1.0))), Number(POLICY.noticeable)
    below = multiply(power(least, Number(-1.0)), subtract(Call("min", (ratio, least)), least))
    return add(Call("log", (Call("max", (ratio, least)),)), below)


def _pooled(
    members: list[tuple[Series, np.ndarray]], unknowns: Unknowns
) -> tuple[dict[str, Array], np.ndarray, np.ndarray | None]:
    columns = [series.coordinates | {READING.name: series.values} for series, _ in members]
    if members[0][0].censored.any():
        for own, (series, _) in zip(columns, members, strict=True):
            own[BLUR.name] = series.signed_blur
    points = {
        name: np.concatenate([own[name] for own in columns])
        for name in columns[0]
        if all(name in c for c in columns)
    }
    readings = np.concatenate([rows for _, rows in members])
    if not members[0][0].offset:
        return points, readings, None
    return (
        points,
        readings,
        np.concatenate([np.full(len(s.values), unknowns.offset_index[s.name]) for s, _ in members]),
    )
