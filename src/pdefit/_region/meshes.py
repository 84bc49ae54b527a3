"""A region from a mesh file: the outside of its cells, or the surface that it is."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError
from .extra import package
from .facets import ROUNDING, Array, Indices, Mask, row_numbers
from .region import Region

_SURFACE_FILES = (".stl", ".obj", ".ply", ".off")
_WIDTH = 4  # every face is kept as four nodes; a smaller one repeats its last

# By kind of cell: its dimension, its corners, and its faces. Nodes of higher order follow the corners.
_CELLS = {
    "line": (1, 2, ""),
    "triangle": (2, 3, "01 12 20"),
    "quad": (2, 4, "01 12 23 30"),
    "tetra": (3, 4, "012 013 023 123"),
    "pyramid": (3, 5, "0123 014 124 234 304"),
    "wedge": (3, 6, "012 345 0143 1254 2035"),
    "hexahedron": (3, 8, "0123 4567 0154 1265 2376 3047"),
}


class _Block(NamedTuple):
    kind: str
    nodes: Indices  # [cell, node]
    groups: Mapping[str, np.ndarray]  # the cells of each

    @property
    def dimension(self) -> int:
        return _CELLS[self.kind][0]

    def as_faces(self) -> Indices:
        return self._padded(range(_CELLS[self.kind][1]))

    def faces(self) -> Indices:
        return np.concatenate([self._padded(list(map(int, face))) for face in _CELLS[self.kind][2].split()])

    def _padded(self, corners: Sequence[int]) -> Indices:
        return self.nodes[:, [*corners, *[corners[-1]] * (_WIDTH - len(corners))]]


def meshed(path: Path, scale: float, coordinates: Sequence[str]) -> Region:
    """With no `coordinates`, they are x, y and, unless the mesh is flat, z."""
    points, blocks, node_sets = _read(path)
    if not blocks or not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
        raise InputError(f"{path.name} holds no cells or faces at finite places. Export the mesh again.")
    if points.shape[1] == 3 and np.ptp(points[:, 2]) <= ROUNDING * np.ptp(points, axis=0).max():
        points = points[:, :2]
    dimension = points.shape[1]
    if coordinates and len(coordinates) != dimension:
        raise InputError(f"{path.name} has {dimension} dimensions. Give as many coordinates.")
    # Cells that touch without sharing their nodes, as all do in an STL file, are joined.
    places = row_numbers(points)
    blocks = [block._replace(nodes=places[block.nodes]) for block in blocks]
    joined = np.zeros_like(points)
    joined[places] = scale * points

    skins = [block for block in blocks if block.dimension == dimension - 1]
    if cells := [block.faces() for block in blocks if block.dimension == dimension]:
        faces = np.concatenate(cells)
        numbers = row_numbers(_keys(faces))
        faces = faces[np.bincount(numbers)[numbers] == 1]
    else:
        faces = np.concatenate([np.zeros((0, _WIDTH), np.intp), *(block.as_faces() for block in skins)])
    if not len(faces) or dimension < 2:
        raise InputError(f"{path.name} encloses nothing. Export its cells, or its closed surface.")
    named = {name: np.isin(faces, places[nodes]).all(axis=1) for name, nodes in node_sets.items()}
    for name, mask in _groups(faces, skins):
        named[name] = named.get(name, False) | mask

    # The second triangle of a face with three corners has no area, and is dropped.
    pieces = [[0, 1]] if dimension == 2 else [[0, 1, 2], [0, 2, 3]]
    return Region.enclosed_by(
        joined[faces[:, pieces].reshape(-1, dimension)],
        coordinates or ("x", "y", "z")[:dimension],
        {_identifier(name): np.repeat(mask, len(pieces)) for name, mask in named.items()},
    )


def _keys(faces: Indices) -> Indices:
    """Equal for the same face, whichever node it starts at."""
    ordered = np.sort(faces, axis=1)
    return np.sort(np.where(np.diff(ordered, axis=1, prepend=-1) == 0, -1, ordered), axis=1)


def _groups(faces: Indices, skins: Sequence[_Block]) -> Iterator[tuple[str, Mask]]:
    for block in skins:
        if block.groups:
            numbers = row_numbers(_keys(np.concatenate([faces, block.as_faces()])))
            for name, cells in block.groups.items():
                yield name, np.isin(numbers[: len(faces)], numbers[len(faces) :][cells])


def _identifier(name: str) -> str:
    word = re.sub(r"\W+", "_", name.strip())
    return word if word.isidentifier() else f"group_{word}"


def _read(path: Path) -> tuple[Array, list[_Block], Mapping[str, Indices]]:
    suffix = path.suffix.lower()
    reader = package("trimesh" if suffix in _SURFACE_FILES else "meshio")
    if not path.is_file():
        raise InputError(f"There is no mesh file {path}. Check the path.")
    # meshio prints its complaints and then exits; both packages raise whatever a broken file leads to.
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if suffix in _SURFACE_FILES:
                mesh = reader.load_mesh(path, process=False, skip_materials=True)
                points, node_sets = mesh.vertices, {}
                blocks = [_Block("triangle", np.array(mesh.faces), {})]
            else:
                mesh = reader.read(path)
                points, node_sets, blocks = mesh.points, mesh.point_sets, list(_blocks(mesh))
            blocks = [block for block in blocks if len(block.nodes)]
            if all(0 <= block.nodes.min() <= block.nodes.max() < len(points) for block in blocks):
                return np.array(points, float), blocks, node_sets
    except (Exception, SystemExit):
        pass
    raise InputError(
        f"Cannot read {path.name} as a mesh. Export it as Gmsh (.msh), VTK (.vtu), Abaqus (.inp) or STL."
    )


def _blocks(mesh: Any) -> Iterator[_Block]:
    for n, cells in enumerate(mesh.cells):
        kind = cells.type.rstrip("0123456789")
        if kind not in _CELLS:
            continue
        sets = {name: own[n] for name, own in mesh.cell_sets.items() if not name.startswith("gmsh:")}
        groups = {name: np.asarray(own, np.intp) for name, own in sets.items() if own is not None}
        if "gmsh:physical" in mesh.cell_data:
            tags = mesh.cell_data["gmsh:physical"][n]
            names = {entry[0]: name for name, entry in mesh.field_data.items() if entry[1] == _CELLS[kind][0]}
            groups |= {names.get(tag, str(tag)): tags == tag for tag in np.unique(tags) if tag}
        yield _Block(kind, np.asarray(cells.data, np.intp), groups)
