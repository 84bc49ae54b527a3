"""A mesh file to its points and cells, with none left out."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import InputError
from .abaqus import read_abaqus
from .blocks import CELLS, KNOWN_CELLS, Block, Mesh
from .extra import package

_SURFACE_FILES = (".stl", ".obj", ".ply", ".off")
_NASTRAN_FILES = (".bdf", ".nas", ".fem")
# VTK's cells of any order list their corners first, as the others do.
_ALIASES = {
    "VTK_LAGRANGE_CURVE": "line",
    "VTK_LAGRANGE_TRIANGLE": "triangle",
    "VTK_LAGRANGE_QUADRILATERAL": "quad",
    "VTK_LAGRANGE_TETRAHEDRON": "tetra",
    "VTK_LAGRANGE_HEXAHEDRON": "hexahedron",
    "VTK_LAGRANGE_WEDGE": "wedge",
}
_SKIPPED = re.compile(r"cannot handle \((type \d+)\)|Unsupported H5M element (type \S+)|Unknown (geomtype)")


def read_mesh(path: Path) -> Mesh:
    suffix = path.suffix.lower()
    reader = package("trimesh" if suffix in _SURFACE_FILES else "meshio")
    if not path.is_file():
        raise InputError(f"There is no mesh file {path}. Check the path.")
    # meshio prints its complaints and then exits; both packages raise whatever a broken file leads to.
    complaints, cause = io.StringIO(), ""
    try:
        with (
            redirect_stdout(complaints),
            redirect_stderr(complaints),
            warnings.catch_warnings(action="ignore"),
        ):
            if suffix in _SURFACE_FILES:
                surface = reader.load_mesh(path, process=False, skip_materials=True)
                mesh = Mesh(surface.vertices, [Block("triangle", np.array(surface.faces), {})], {})
            elif suffix == ".inp":
                mesh = read_abaqus(path)
            else:
                if suffix == ".msh":
                    _check_complete(path)
                found = reader.read(path)
                _check_none_skipped(path, reader, complaints.getvalue())
                if found.field_data and not any(map(np.any, found.cell_data.get("gmsh:physical", [1]))):
                    raise _saved_all(path)
                # meshio takes a Nastran point's coordinate system for a label.
                if np.any(found.point_data.get("nastran:ref", 0)):
                    raise InputError(
                        f"{path.name} has points in a local coordinate system. Export them in the basic one."
                    )
                mesh = Mesh(found.points, list(_blocks(path, found)), found.point_sets)
            blocks = [block for block in mesh.blocks if len(block.nodes)]
            if all(0 <= block.nodes.min() <= block.nodes.max() < len(mesh.points) for block in blocks):
                return Mesh(np.array(mesh.points, float), blocks, mesh.node_sets)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if "Incompatible cell data 'gmsh:physical'" in str(error):
            raise _saved_all(path) from None
        # From meshio's tables of cell types.
        if isinstance(error, KeyError) and suffix in (".msh", ".vtk", ".vtu"):
            cause = f": it may hold cells of the unknown type {error.args[0]}"
        elif "cannot handle" in " ".join(complaints.getvalue().split()):
            cause = ": it holds cells of an unknown type"
    remedy = KNOWN_CELLS if cause else "Export it as Gmsh (.msh), VTK (.vtu), Abaqus (.inp) or STL."
    raise InputError(f"Cannot read {path.name} as a mesh{cause}. {remedy}")


def _check_complete(path: Path) -> None:
    """Refuse a Gmsh file that is cut off: meshio makes a cell of whatever numbers its last row holds."""
    content = path.read_bytes()
    if b"$MeshFormat" in content and b"$EndElements" not in content:
        raise InputError(f"{path.name} ends before $EndElements, so it is cut off. Save or copy it again.")


def _check_none_skipped(path: Path, meshio: Any, complaints: str) -> None:
    """Refuse a file with cells that meshio passed over, which it does at best with a warning."""
    if skipped := _SKIPPED.search(" ".join(complaints.split())):
        raise _unknown(path, skipped[skipped.lastindex or 0])
    if path.suffix.lower() in _NASTRAN_FILES:
        cards = re.findall(r"(?im)^C(?:TRI|TRA|QU|TET|PYR|PEN|HEX)\w*", path.read_text(errors="replace"))
        if unknown := set(cards) - set(meshio.nastran._nastran.nastran_to_meshio_type):
            raise _unknown(path, f"type {min(unknown)}")
    if path.suffix.lower() == ".vtu" and path.read_bytes().count(b"<Piece ") > 1:
        raise InputError(f"{path.name} is in several pieces. Merge them, as ParaView's Merge Blocks does.")


def _saved_all(path: Path) -> InputError:
    return InputError(
        f"{path.name} was saved with Mesh.SaveAll, which hides its physical groups. "
        "Put each body in a group, and save it without that option."
    )


def _unknown(path: Path, kind: str) -> InputError:
    return InputError(f"{path.name} holds cells of the unknown {kind}. {KNOWN_CELLS}")


def _blocks(path: Path, mesh: Any) -> Iterator[Block]:
    for n, cells in enumerate(mesh.cells):
        kind = _ALIASES.get(cells.type, cells.type.rstrip("0123456789"))
        if kind == "polygon":
            kind = {3: "triangle", 4: "quad"}.get(cells.data.shape[1], kind)
        if kind == "vertex":
            continue
        if kind not in CELLS:
            raise _unknown(path, f"type {kind}")
        sets = {name: own[n] for name, own in mesh.cell_sets.items() if not name.startswith("gmsh:")}
        groups = {name: np.asarray(own, np.intp) for name, own in sets.items() if own is not None}
        if "gmsh:physical" in mesh.cell_data:
            tags = mesh.cell_data["gmsh:physical"][n]
            names = {entry[0]: name for name, entry in mesh.field_data.items() if entry[1] == CELLS[kind][0]}
            groups |= {names.get(tag, str(tag)): tags == tag for tag in np.unique(tags) if tag}
        yield Block(kind, np.asarray(cells.data, np.intp), groups)
