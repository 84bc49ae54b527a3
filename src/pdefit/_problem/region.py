"""The [region] table, and the geometry that it describes."""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import InputError, excerpt, suggestion
from .._notation.syntax import operands, sides
from .._region import Region, drawing
from .._region.blocks import Mesh
from .._region.mesh_files import read_mesh
from .._region.meshes import cells_of, meshed
from .._region.region import Limits
from . import checking as check
from .boundaries import REST, WHOLE, named_patch

_KEYS = ("shape", "mesh", "scale", "coordinates", "boundaries")
Shape = drawing.Figure | drawing.Joined


class RegionTable(dict[str, Any]):
    """The table as given. It keeps its geometry, so that a changed copy of a problem reads no mesh again."""

    def __init__(self, entries: Any, filled: bool = False) -> None:
        """Where it is `filled` with materials, a shape may serve one of them alone."""
        super().__init__(check.table(entries, "[region]"))
        self._parts: dict[object, Region] = {}
        try:
            self.geometry, self._cut = _geometry(self, filled)
        except InputError as error:
            raise InputError(f"[region]: {error}") from None

    def part(self, shape: str | None, limits: Limits) -> Region:
        """What of the region lies in a shape or a mesh's group, and within ranges of the coordinates."""
        if (key := (shape, *limits.items())) not in self._parts:
            self._parts[key] = self._cut(shape, limits)
        return self._parts[key]

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Its boundary and its materials', which are all that a solver needs of a mesh."""
        whole = self.geometry
        arrays = {
            "facets": whole.facets,
            **{f"boundary {name}": own for name, own in whole.boundaries.items()},
        }
        arrays |= {f"part {n}": own.facets for n, own in enumerate(self._parts.values())}
        return {
            "coordinates": whole.coordinates,
            "boundaries": list(whole.boundaries),
            "parts": list(self._parts),
        }, arrays

    @classmethod
    def unpack(
        cls, entries: Mapping[str, Any], meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
    ) -> "RegionTable":
        table, coordinates = cls.__new__(cls), tuple(meta["coordinates"])
        table.update(entries)
        boundaries = {name: arrays[f"boundary {name}"] for name in meta["boundaries"]}
        table.geometry, table._cut = Region(coordinates, arrays["facets"], boundaries), _uncut
        table._parts = {
            (shape, *((name, tuple(ends)) for name, ends in limits)): Region(coordinates, arrays[f"part {n}"])
            for n, (shape, *limits) in enumerate(meta["parts"])
        }
        return table


def _uncut(shape: str | None, limits: Limits) -> Region:
    raise InputError("a saved fit holds the materials' shapes, but not the mesh to cut new ones from.")


def _geometry(entries: Mapping[str, Any], filled: bool) -> tuple[Region, Callable[..., Region]]:
    coordinates = check.texts(entries.get("coordinates", ()), "coordinates")
    if "t" in coordinates or len(set(coordinates)) < len(coordinates):
        raise check.refuse("coordinates", list(coordinates), 'the names of its axes, such as ["r", "z"]')
    if "mesh" in entries:
        check.known_keys(entries, _KEYS[1:], "With a mesh, the table")
        file = entries["mesh"]
        path = Path(file if isinstance(file, PathLike) else check.text(file, "mesh"))
        scale, mesh = check.number(entries.get("scale", 1.0), "scale", positive=True), read_mesh(path)
        region = meshed(path, mesh, scale, coordinates)
        cut = partial(_of_mesh, path, mesh, scale, region)
    else:
        figures = _figures(entries, coordinates or ("x", "y"))
        shape = _whole_shape(entries, figures, filled)
        region = drawing.drawn([shape], figures, coordinates or ("x", "y"))
        cut = partial(_of_drawing, shape, figures, region)
    for name, selection in check.table(entries.get("boundaries", {}), "boundaries").items():
        region = _with_boundary(region, _name(name), selection)
    return region, cut


def _of_mesh(
    path: Path, mesh: Mesh, scale: float, whole: Region, group: str | None, limits: Limits
) -> Region:
    return meshed(path, cells_of(mesh, whole, scale, group, limits), scale, whole.coordinates)


def _of_drawing(
    shape: Shape, figures: Mapping[str, drawing.Figure], whole: Region, text: str | None, limits: Limits
) -> Region:
    ends = (
        np.clip(limits.get(name, (-np.inf, np.inf)), low - whole.size, high + whole.size).tolist()
        for name, (low, high) in whole.bounds.items()
    )
    own = [_shape(text, figures, set())] if text else []
    return drawing.drawn([shape, drawing.rectangle(*ends), *own], figures, whole.coordinates)


def _name(name: str) -> str:
    if not name.isidentifier() or name in (WHOLE, REST):
        raise InputError(
            f"'{name}' cannot name a boundary. Use a letter, then letters, digits and '_'; "
            f"'{WHOLE}' and '{REST}' are taken."
        )
    return name


def _figures(entries: Mapping[str, Any], coordinates: Sequence[str]) -> dict[str, drawing.Figure]:
    if "scale" in entries or len(coordinates) != 2:
        raise InputError('scale and a third coordinate belong to a mesh. Add mesh = "part.stl".')
    figures = {_name(k): _figure(k, entry, coordinates) for k, entry in entries.items() if k not in _KEYS}
    if not figures:
        raise InputError("it is empty. Add a shape, as in disc = { centre = [0, 0], radius = 1 }, or a mesh.")
    return figures


def _whole_shape(entries: Mapping[str, Any], figures: Mapping[str, drawing.Figure], filled: bool) -> Shape:
    if "shape" not in entries and len(figures) > 1 and not filled:
        raise InputError(f'say how its shapes combine, with + and -, as in shape = "{" - ".join(figures)}".')
    text, used = check.text(entries.get("shape", " + ".join(figures)), "shape"), set[str]()
    shape = _shape(text, figures, used)
    if not filled and (unused := [name for name in figures if name not in used]):
        raise InputError(f"{excerpt(text)} leaves out '{unused[0]}'. Use it there, or remove it.")
    return shape


def _shape(text: str, figures: Mapping[str, drawing.Figure], used: set[str]) -> Shape:
    def combined(node: ast.expr | None) -> Shape:
        match node:
            case ast.Name(name) if name in figures:
                used.add(name)
                return figures[name]
            case ast.Name(name):
                raise InputError(f"there is no shape '{name}'.{suggestion(name, figures)}")
            case ast.BinOp(_, ast.Add() | ast.Sub()):
                return drawing.Joined([(combined(n), cut) for n, cut in operands(node, ast.Add, ast.Sub)])
        raise check.refuse("shape", text, "names of shapes joined by + and -")

    trees = sides(text)
    return combined(trees[0] if len(trees) == 1 else None)


def _figure(name: str, entry: Any, coordinates: Sequence[str]) -> drawing.Figure:
    given = {k.replace("center", "centre"): v for k, v in entry.items()} if isinstance(entry, Mapping) else {}
    try:
        if set(given) == {"centre", "radius"}:
            radius = check.number(given["radius"], "radius", positive=True)
            return drawing.disc(_point(given["centre"], "centre"), radius)
        if set(given) == set(coordinates):
            return drawing.rectangle(*(_range(given[axis], axis, finite=True) for axis in coordinates))
        if set(given) == {"corners"}:
            corners = given["corners"]
            if isinstance(corners, str) or not hasattr(corners, "__len__") or len(corners) < 3:
                raise check.refuse("corners", corners, "a list of three or more points")
            return drawing.polygon([_point(corner, "A corner") for corner in corners])
    except InputError as error:
        raise InputError(f"'{name}': {error}") from None
    raise InputError(
        f"'{name}' is no shape.{suggestion(name, _KEYS) if not given else ''} "
        "Write a disc as { centre = [0, 0], radius = 1 }, a rectangle as "
        f"{{ {coordinates[0]} = [0, 2], {coordinates[1]} = [0, 1] }} "
        "and a polygon as { corners = [[0, 0], [1, 0], [0, 1]] }."
    )


def _point(value: Any, where: str) -> list[float]:
    return [check.number(part, where) for part in check.pair(value, where, "two numbers in brackets")]


def _range(value: Any, where: str, *, finite: bool) -> tuple[float, float]:
    low, high = (check.number(end, where, finite=finite) for end in check.pair(value, where, "[low, high]"))
    if not low < high:
        raise check.refuse(where, value, "[low, high] with low below high")
    return low, high


def _with_boundary(region: Region, name: str, selection: Any) -> Region:
    where = f"The boundary '{name}'"
    given = check.table(selection, where)
    check.known_keys(given, [*region.coordinates, "on"], where)
    among = named_patch(region, check.texts(given.pop("on", WHOLE), f"{where}: on"))
    limits = {}
    for axis, value in given.items():
        if isinstance(value, str) or not hasattr(value, "__len__"):
            level = check.number(value, f"{where}: {axis}")
            limits[axis] = (level, level)
        else:
            limits[axis] = _range(value, f"{where}: {axis}", finite=False)
    region = region.naming(name, limits, among.mask)
    if not region.boundaries[name].any():
        raise InputError(f"no part of the boundary lies at '{name}'. The region has {region.spans}.")
    return region
