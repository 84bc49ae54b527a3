"""Whether points lie inside a closed boundary, by counting the facets above each."""

from collections.abc import Iterator

import numpy as np

from .facets import Array, Indices, Mask, distances, extent, runs

_MOST_PAIRS = 500_000  # of a point and a facet, at one time
# Moves a point off the edges between facets, which a ray would cross twice or not at all.
_NUDGE = 1e-10 * np.array([0.7548776662, 0.5698402910, 0.3247179572])


class Columns:
    """The facets sorted into upright columns, so that a point is compared with only a few."""

    def __init__(self, facets: Array, margin: float) -> None:
        self.facets, self.margin = facets, margin
        self.lows, self.highs = facets.min(axis=1) - margin, facets.max(axis=1) + margin
        self.low, self.high = self.lows.min(axis=0), self.highs.max(axis=0)
        self.nudge = extent(facets) * _NUDGE[: len(self.low)]
        across = len(self.low) - 1
        self.count = 1024 if across == 1 else 96
        first, last = self._cells(self.lows), self._cells(self.highs)
        owners, columns = np.arange(len(facets)), np.zeros(len(facets), np.intp)
        for axis in range(across):
            source, cells = runs(first[owners, axis], (last - first + 1)[owners, axis])
            owners, columns = owners[source], columns[source] * self.count + cells
        self.members = owners[np.argsort(columns, kind="stable")]
        self.sizes = np.bincount(columns, minlength=self.count**across)
        self.starts = np.cumsum(self.sizes) - self.sizes

    def inside(self, points: Array) -> Mask:
        points = points + self.nudge
        crossings = np.zeros(len(points), np.intp)
        for rows, facets in self._pairs(points):
            high_enough = self.highs[facets, -1] > points[rows, -1]
            rows, around = rows[high_enough], self.facets[facets[high_enough]]
            around -= points[rows, None]
            x, y = around[..., 0], around[..., 1]
            # The ray's barycentric coordinates in the facet, up to a common factor.
            if around.shape[1] == 2:
                shares = x[:, ::-1] * [1, -1]
            else:
                shares = x[:, [1, 2, 0]] * y[:, [2, 0, 1]] - x[:, [2, 0, 1]] * y[:, [1, 2, 0]]
            hit = (shares * shares[:, :1] > 0).all(axis=1)
            hit &= np.vecdot(shares, around[..., -1]) * shares[:, 0] > 0
            crossings += np.bincount(rows[hit], minlength=len(points))
        return crossings % 2 == 1

    def near(self, points: Array) -> Mask:
        """Whether each point is within the margin of a facet."""
        near = np.zeros(len(points), bool)
        for rows, facets in self._pairs(points):
            close = ((self.lows[facets] <= points[rows]) & (points[rows] <= self.highs[facets])).all(axis=1)
            rows, facets = rows[close], facets[close]
            near[rows[distances(points[rows], self.facets[facets]) <= self.margin]] = True
        return near

    def _cells(self, points: Array) -> Indices:
        shares = np.nan_to_num((points - self.low) / (self.high - self.low))[:, :-1]
        return np.clip(shares * self.count, 0, self.count - 1).astype(np.intp)

    def _pairs(self, points: Array) -> Iterator[tuple[Indices, Indices]]:
        """Each point with each facet of its column."""
        cells = self._cells(points)
        columns = cells @ self.count ** np.arange(cells.shape[1])[::-1]
        for rows in np.array_split(np.arange(len(points)), 1 + self.sizes[columns].sum() // _MOST_PAIRS):
            source, entries = runs(self.starts[columns[rows]], self.sizes[columns[rows]])
            yield rows[source], self.members[entries]
