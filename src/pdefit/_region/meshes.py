"""A region from a mesh file: the outside of its cells, or the surface that it is."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from .._errors import InputError
from .blocks import WIDTH, Block
from .facets import ROUNDING, Indices, Mask, row_numbers
from .mesh_files import read_mesh
from .region import Region


def meshed(path: Path, scale: float, coordinates: Sequence[str]) -> Region:
    """With no `coordinates`, they are x, y and, unless the mesh is flat, z."""
    points, blocks, node_sets = read_mesh(path)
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
        faces = np.concatenate([np.zeros((0, WIDTH), np.intp), *(block.as_faces() for block in skins)])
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


def _groups(faces: Indices, skins: Sequence[Block]) -> Iterator[tuple[str, Mask]]:
    for block in skins:
        if block.groups:
            numbers = row_numbers(_keys(np.concatenate([faces, block.as_faces()])))
            for name, cells in block.groups.items():
                yield name, np.isin(numbers[: len(faces)], numbers[len(faces) :][cells])


def _identifier(name: str) -> str:
    word = re.sub(r"\W+", "_", name.strip())
    return word if word.isidentifier() else f"group_{word}"
