"""Importance sampling of a block's rows: few points, most of them where the residual is large."""

from dataclasses import replace

import numpy as np

from .._policy import POLICY
from .._records import Array
from .blocks import WeightedBlock
from .residuals import ResidualBlock, Term


def thinned(block: WeightedBlock, residual: Array, rows: int, rng: np.random.Generator) -> WeightedBlock:
    """At most about `rows` rows, with weights that keep the expected sum of squares."""
    whole, least = block.unweighted, POLICY.few
    if whole.rows <= rows:
        return block
    few = sum(term.count for term in whole.terms if term.count <= least)
    rate = max(rows - few, rows / 2) / max(whole.rows - few, 1)
    terms, weights = [], []
    for term, span in zip(whole.terms, whole.spans, strict=True):
        count = term.count if term.count <= least else max(int(rate * term.count), least)
        kept, chance = _draw(term, residual[span], count, rng)
        emphasis = 1 / chance
        terms.append(_subset(term, kept))
        weights.append(block.weight[span][kept] * np.sqrt(emphasis * term.count / emphasis.sum()))
    return replace(
        block, unweighted=ResidualBlock(whole.context, whole.home, terms), weight=np.concatenate(weights)
    )


def _draw(term: Term, residual: Array, count: int, rng: np.random.Generator) -> tuple[np.ndarray, Array]:
    if count >= term.count:
        return np.arange(term.count), np.ones(term.count)
    size = np.nan_to_num(np.abs(residual), posinf=0.0)
    chance = 1 + size / (size.mean() or 1.0)
    for _ in range(POLICY.passes):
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
