"""A solution as VTK files, which ParaView opens."""

import base64
import itertools
from collections.abc import Mapping
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np

from .._errors import InputError
from .._records import Array, Field
from .._report.grids import axis, region_of
from .datasets import COUNTS, material_numbers, quantities
from .files import write_files, writing

_MOMENTS = 21
_CELL_TYPES = {(1, 2): 3, (2, 3): 5, (2, 4): 9, (3, 4): 10, (3, 8): 12}  # by dimension and corners
_TYPES = {"<f8": "Float64", "<i8": "Int64", "|u1": "UInt8"}


def write_vtk(path: Path, solution: Field, with_bands: bool) -> list[Path]:
    """One .vtu file or, for a plane or solid in time, a .pvd file that lists one for each moment."""
    moves = "t" in solution.domain and len(solution.domain) > 2
    if path.suffix != (wanted := ".pvd" if moves else ".vtu"):
        kind = "a series in time" if moves else "one grid"
        raise InputError(f"For ParaView this solution is {kind}. End the name {path.name} with {wanted}.")
    points, cells = _mesh(solution, [name for name in solution.domain if not (moves and name == "t")])
    contents, listed = {}, ""
    if moves:
        for n, moment in enumerate(axis(*solution.domain["t"], _MOMENTS)):
            name = f"{path.stem}-{n:02}.vtu"
            contents[name] = _grid(points, cells, _values(solution, {**points, "t": moment}, with_bands))
            listed += f'<DataSet timestep="{moment:.17g}" file={quoteattr(name)}/>\n'
        contents[path.name] = _file("Collection", listed)
    else:
        contents[path.name] = _grid(points, cells, _values(solution, points, with_bands))
    with writing(path):
        write_files(path.parent, contents)
    return [path.parent / name for name in contents]


def _values(solution: Field, at: Mapping[str, Array], with_bands: bool) -> dict[str, Array]:
    return quantities(solution, at, with_bands) | material_numbers(solution, at)


def _mesh(solution: Field, names: list[str]) -> tuple[dict[str, Array], np.ndarray]:
    region, count = region_of(solution), COUNTS[len(names)]
    if region and set(region.coordinates) == set(names):
        from .._region.cells import filling

        nodes, cells = filling(region, count - 1)
        return {name: nodes[:, region.coordinates.index(name)] for name in names}, cells
    grids = np.meshgrid(*(axis(*solution.domain[name], count) for name in names), indexing="ij")
    points = {name: grid.ravel() for name, grid in zip(names, grids, strict=True)}
    numbers = np.arange(grids[0].size).reshape(grids[0].shape)
    corners = [corner[::-1] for corner in itertools.product((slice(-1), slice(1, None)), repeat=len(names))]
    # VTK goes round each face, where counting in binary goes to and fro.
    cells = np.stack([numbers[corners[n ^ (n >> 1 & 1)]].ravel() for n in range(len(corners))], axis=1)
    return points, cells[region.contains(points)[cells].all(axis=1)] if region else cells


def _grid(points: Mapping[str, Array], cells: np.ndarray, values: Mapping[str, Array]) -> bytes:
    places = np.pad(np.stack(list(points.values()), axis=1), ((0, 0), (0, 3 - len(points))))
    count, corners = cells.shape
    fields = "".join(_array(name, column, "<f8") for name, column in values.items())
    return _file(
        "UnstructuredGrid",
        f'<Piece NumberOfPoints="{len(places)}" NumberOfCells="{count}">\n'
        f"<Points>\n{_array('Points', places, '<f8')}</Points>\n<Cells>\n"
        + _array("connectivity", cells.ravel(), "<i8")
        + _array("offsets", corners * np.arange(1, count + 1), "<i8")
        + _array("types", np.full(count, _CELL_TYPES[len(points), corners]), "|u1")
        + f"</Cells>\n<PointData Scalars={quoteattr(next(iter(values)))}>\n{fields}</PointData>\n</Piece>\n",
    )


def _array(name: str, values: np.ndarray, dtype: str) -> str:
    raw = values.astype(dtype).tobytes()
    text = base64.b64encode(len(raw).to_bytes(4, "little") + raw).decode("ascii")
    width = f' NumberOfComponents="{values.shape[1]}"' if values.ndim > 1 else ""
    attributes = f'type="{_TYPES[dtype]}" Name={quoteattr(name)}{width} format="binary"'
    return f"<DataArray {attributes}>{text}</DataArray>\n"


def _file(kind: str, body: str) -> bytes:
    return (
        f'<?xml version="1.0"?>\n<VTKFile type="{kind}" version="0.1" byte_order="LittleEndian">\n'
        f"<{kind}>\n{body}</{kind}>\n</VTKFile>\n"
    ).encode()
