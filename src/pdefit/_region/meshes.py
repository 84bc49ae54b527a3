"""A region from a mesh file: the outside of its cells, or the surface that it is."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from .._errors import InputError, excerpt, suggestion
from .blocks import CELLS, WIDTH, Block, Mesh
from .facets import ROUNDING, Indices, Mask, row_numbers
from .region import Limits, Region


def meshed(path: Path, mesh: Mesh, scale: float, coordinates: Sequence[str]) -> Region:
    """The region that a mesh fills or encloses. Default coordinates are x, y and, unless it is flat, z."""
    points, blocks, node_sets = mesh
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

    surfaces = [block for block in blocks if block.dimension == dimension - 1]
    if cells := [block.faces() for block in _distinct([own for own in blocks if own.dimension == dimension])]:
        faces = np.concatenate(cells)
        numbers = row_numbers(_keys(faces))
        faces = faces[np.bincount(numbers)[numbers] == 1]
    else:
        faces = np.concatenate(
            [np.zeros((0, WIDTH), np.intp), *(block.as_faces() for block in _distinct(surfaces))]
        )
    if not len(faces) or dimension < 2:
        raise InputError(f"{path.name} encloses nothing. Export its cells, or its closed surface.")
    named = {name: np.isin(faces, places[nodes]).all(axis=1) for name, nodes in node_sets.items()}
    for name, mask in _groups(faces, surfaces):
        named[name] = named.get(name, False) | mask

    # The second triangle of a face with three corners has no area, and is dropped.
    pieces = [[0, 1]] if dimension == 2 else [[0, 1, 2], [0, 2, 3]]
    return Region.enclosed_by(
        joined[faces[:, pieces].reshape(-1, dimension)],
        coordinates or ("x", "y", "z")[:dimension],
        {_identifier(name): np.repeat(mask, len(pieces)) for name, mask in named.items()},
    )


def cells_of(mesh: Mesh, region: Region, scale: float, group: str | None, limits: Limits) -> Mesh:
    """The cells of a group, if one is named, that lie within the limits."""
    solid = [block for block in mesh.blocks if block.dimension == len(region.coordinates)]
    groups = [{_identifier(name): own for name, own in block.groups.items()} for block in solid]
    known = list({name: None for own in groups for name in own})
    if not solid:
        raise InputError("the mesh is a surface, and has no cells to fill. Export it with its cells.")
    if group and _identifier(group) not in known:
        raise InputError(
            f"the mesh has no group of cells '{group}'.{suggestion(group, known)} "
            f"Its groups are: {excerpt(', '.join(known), 400) if known else 'none'}."
        )
    blocks = []
    for block, own in zip(solid, groups, strict=True):
        nodes = block.nodes[own.get(_identifier(group), slice(0))] if group else block.nodes
        for name, (low, high) in limits.items():
            along, slack = scale * mesh.points[nodes, region.coordinates.index(name)], ROUNDING * region.size
            nodes = nodes[((low - slack <= along) & (along <= high + slack)).all(axis=1)]
        blocks += [Block(block.kind, nodes, {})] * bool(len(nodes))
    if not blocks:
        raise InputError("no whole cell of the mesh lies there.")
    return Mesh(mesh.points, blocks, {})


def _distinct(blocks: Sequence[Block]) -> Iterator[Block]:
    """A block for each kind of cell, without the copies that Gmsh's version 2 lists for each group."""
    for kind in dict.fromkeys(block.kind for block in blocks):
        nodes = np.concatenate([block.nodes[:, : CELLS[kind][1]] for block in blocks if block.kind == kind])
        yield Block(kind, nodes[np.sort(np.unique(row_numbers(nodes), return_index=True)[1])], {})


def _keys(faces: Indices) -> Indices:
    """A row for each face, which is the same whichever node the face starts at."""
    ordered = np.sort(faces, axis=1)
    return np.sort(np.where(np.diff(ordered, axis=1, prepend=-1) == 0, -1, ordered), axis=1)


def _groups(faces: Indices, surfaces: Sequence[Block]) -> Iterator[tuple[str, Mask]]:
    for block in surfaces:
        if block.groups:
            numbers = row_numbers(_keys(np.concatenate([faces, block.as_faces()])))
            for name, cells in block.groups.items():
                yield name, np.isin(numbers[: len(faces)], numbers[len(faces) :][cells])


def _identifier(name: str) -> str:
    word = re.sub(r"\W+", "_", name.strip())
    return word if word.isidentifier() else f"group_{word}"
