"""From one fit, what each smaller set of its optional terms would miss the readings by."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._records import Array
from .._statistics.covariance import inverse

Terms = frozenset[str]
_EFFORT = 25_600  # sets kept of each size, times the number of terms squared: all of them, up to ten terms


@dataclass(frozen=True)
class QuadraticModel:
    """The sum of squares near a fit's optimum, in the optional unknowns, with all else following them."""

    columns: Mapping[str, list[int]]  # of each term: several where each experiment has its own value
    root: Array  # |root @ (other - values)|² is the rise, as a share of the fit's own sum of squares
    values: Array
    low: Array
    high: Array

    @classmethod
    def of(
        cls, columns: Mapping[str, list[int]], curvature: Array, values: Array, low: Array, high: Array
    ) -> "QuadraticModel":
        """From arrays over all of a fit's parameters."""
        own = [index for indices in columns.values() for index in indices]
        others = np.setdiff1d(np.arange(len(values)), own)
        across = curvature[own][:, others]
        reduced = curvature[own][:, own] - across @ inverse(curvature[others][:, others]) @ across.T
        scale = np.sqrt(np.maximum(np.diag(curvature)[own], 1e-200))
        strengths, directions = np.linalg.eigh(reduced / scale / scale[:, None])
        return cls(
            {name: [own.index(index) for index in indices] for name, indices in columns.items()},
            np.sqrt(np.maximum(strengths, 0))[:, None] * directions.T,
            *(scale * array[own] for array in (values, low, high)),
        )

    @cached_property
    def rises(self) -> dict[Terms, float]:
        """The rise in the sum of squares for each set worth considering, by a backward beam search.

        Many sets are kept of each size: where two terms together mimic a third, the one that looks least
        needed may be the true one.
        """
        width = max(_EFFORT // max(len(self.columns), 1) ** 2, 8)
        level = [frozenset(self.columns)]
        rises = {level[0]: 0.0}
        for _ in self.columns:
            smaller = dict.fromkeys(terms - {name} for terms in level for name in sorted(terms))
            found = {terms: self._refitted(terms) for terms in smaller}
            # Beyond a bound, the best that a term can do is to be zero, and that is a smaller set.
            rises |= {terms: rise for terms, (rise, allowed) in found.items() if allowed}
            level = sorted(found, key=found.__getitem__)[:width]
        return rises

    def _refitted(self, terms: Terms) -> tuple[float, bool]:
        kept = [index for name, indices in self.columns.items() if name in terms for index in indices]
        target = self.root @ self.values
        values = np.linalg.lstsq(self.root[:, kept], target, rcond=1e-7)[0]
        left = target - self.root[:, kept] @ values
        return float(left @ left), bool(np.all((self.low[kept] <= values) & (values <= self.high[kept])))
