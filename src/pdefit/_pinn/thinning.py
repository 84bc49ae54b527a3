"""Importance sampling of a sheet's rows: few points, most of them where the residual is large."""

from dataclasses import replace

import numpy as np

from .._records import Array
from .blocks import Weighted
from .sheet import Sheet, Term

_FEW = 24  # a term with no more rows than this keeps them all


def thinned(
    block: Weighted, residual: Array, rows: int, rng: np.random.Generator, focus: float = 0.0
) -> Weighted:
    """At most about `rows` rows. With no `focus` their weights keep the expected sum of squares."""
    sheet = block.sheet
    if sheet.rows <= rows:
        return block
    few = sum(term.count for term in sheet.terms if term.count <= _FEW)
    rate = max(rows - few, rows / 2) / max(sheet.rows - few, 1)
    terms, weights = [], []
    for term, span in zip(sheet.terms, sheet.spans, strict=True):
        count = term.count if term.count <= _FEW else max(int(rate * term.count), 8)
        kept, chance = _draw(term, residual[span], count, rng)
        emphasis = chance ** (focus - 1)
        terms.append(_subset(term, kept))
        weights.append(block.weight[span][kept] * np.sqrt(emphasis * term.count / emphasis.sum()))
    windows = tuple(group - sheet.setting.first_group for group in sheet.groups)
    return replace(block, sheet=Sheet(sheet.setting, windows, terms), weight=np.concatenate(weights))


def _draw(term: Term, residual: Array, count: int, rng: np.random.Generator) -> tuple[np.ndarray, Array]:
    if count >= term.count:
        return np.arange(term.count), np.ones(term.count)
    size = np.nan_to_num(np.abs(residual), posinf=0.0)
    chance = 1 + size / (size.mean() or 1.0)
    for _ in range(4):
        chance = np.minimum(chance * count / chance.sum(), 1.0)
    # Systematic sampling along a sweep through strips of the domain keeps the points evenly spread.
    *across, along = [c for name, c in term.points.items() if name[0] != "#" and np.ptp(c)] or [size]
    strips = count ** (1 / (len(across) + 1))
    sweep = np.lexsort([along, *(np.argsort(np.argsort(c)) * strips // len(c) for c in across)])
    total = np.cumsum(chance[sweep])
    kept = sweep[np.searchsorted(total, (rng.random() + np.arange(count)) * total[-1] / count)]
    return kept, chance[kept]


def _subset(term: Term, rows: np.ndarray) -> Term:
    return replace(
        term,
        points={name: column[rows] for name, column in term.points.items()},
        count=len(rows),
        readings=None if term.readings is None else term.readings[rows],
        offsets=None if term.offsets is None else term.offsets[rows],
    )
