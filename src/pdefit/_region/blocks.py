"""A mesh as blocks of cells, each of one kind."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .facets import Array, Indices

WIDTH = 4  # every face is kept as four nodes; a smaller one repeats its last

# By kind of cell: its dimension, its corners, and its faces. Nodes of higher order follow the corners.
CELLS = {
    "line": (1, 2, ""),
    "triangle": (2, 3, "01 12 20"),
    "quad": (2, 4, "01 12 23 30"),
    "tetra": (3, 4, "012 013 023 123"),
    "pyramid": (3, 5, "0123 014 124 234 304"),
    "wedge": (3, 6, "012 345 0143 1254 2035"),
    "hexahedron": (3, 8, "0123 4567 0154 1265 2376 3047"),
}
KNOWN_CELLS = "Mesh it with triangles, quadrilaterals, tetrahedra, pyramids, wedges or hexahedra."


class Block(NamedTuple):
    kind: str
    nodes: Indices  # [cell, node]
    groups: Mapping[str, np.ndarray]  # the cells of each

    @property
    def dimension(self) -> int:
        return CELLS[self.kind][0]

    def as_faces(self) -> Indices:
        return self._padded(range(CELLS[self.kind][1]))

    def faces(self) -> Indices:
        return np.concatenate([self._padded(list(map(int, face))) for face in CELLS[self.kind][2].split()])

    def _padded(self, corners: Sequence[int]) -> Indices:
        return self.nodes[:, [*corners, *[corners[-1]] * (WIDTH - len(corners))]]


class Mesh(NamedTuple):
    points: Array
    blocks: list[Block]
    node_sets: Mapping[str, Indices]
