"""A mesh file gives the whole part in its place, or a message with the cause."""

import tempfile
from pathlib import Path

import meshio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdefit._errors import InputError
from pdefit._problem import Problem
from tests.reading import PROPERTY

NODES = "*Node\n1, 0., 0.\n2, 2., 0.\n3, 2., 1.\n4, 0., 1.\n"
PLATE = NODES + "*Element, type=DC2D4\n1, 1, 2, 3, 4\n"
BRICK = [(x, y, z) for z in (0, 3) for x, y in ((0, 0), (2, 0), (2, 1), (0, 1))]
SOLID = "*Node\n" + "".join(f"{n}, {x}, {y}, {z}\n" for n, (x, y, z) in enumerate(BRICK, 1))
SOLID += "*Element, type=DC3D8\n1, 1, 2, 3, 4,\n5, 6, 7, 8\n"
POINTS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0, 0], [2, 1, 0], [3, 0.5, 0]])


def region(text, name="part.inp", **others):
    with tempfile.TemporaryDirectory() as folder:
        for file, content in {name: text, **others}.items():
            Path(folder, file).write_text(content)
        return Problem("lap(u) = 0", region={"mesh": Path(folder, name)}).models[""].region


def box(found):
    return np.ravel(list(found.bounds.values()))


def assembly(part, placement="", more="", before=""):
    return (
        f"*Heading\n** Job\n*Part, name=Part-1\n{part}*End Part\n{before}*Assembly, name=Assembly\n"
        f"*Instance, name=Part-1-1, part=Part-1\n{placement}*End Instance\n{more}*End Assembly\n"
    )


def vtu(folder, *cells):
    meshio.Mesh(POINTS, [("quad", [[0, 1, 2, 3]]), *cells]).write(folder / "part.vtu", binary=False)
    return (folder / "part.vtu").read_text()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (assembly(PLATE), [0, 2, 0, 1]),
        (assembly(PLATE, "10., -1., 0.\n"), [10, 12, -1, 0]),
        (assembly(PLATE, "10., 0., 0.\n0., 0., 0., 0., 0., 1., 90.\n").upper(), [-1, 0, 10, 12]),
        (assembly(SOLID, "0, 0, 1\n** turned\n0, 0, 1, 5, 0, 1, 90\n"), [0, 2, -3, 0, 1, 2]),
        (assembly("", "10., 0., 0.\n" + PLATE), [10, 12, 0, 1]),
        (assembly(PLATE, more="*Node\n1, 9., 9., 0.\n*Element, type=MASS\n1, 1\n"), [0, 2, 0, 1]),
        (assembly(PLATE, before=f"*Part, name=Unused\n{SOLID}*End Part\n"), [0, 2, 0, 1]),
        (PLATE + "** more\n2, 2, 5, 6, 3\n*NODE\n5, 4., 0.\n6, 4., 1.\n", [0, 4, 0, 1]),
    ],
)
def test_an_abaqus_part_is_where_its_assembly_puts_it(text, expected):
    assert box(region(text)) == pytest.approx(expected, abs=1e-12)


@PROPERTY
@given(shift=st.tuples(*[st.integers(-50, 50)] * 2), pivot=st.integers(-5, 5), angle=st.integers(-360, 360))
def test_any_instance_is_translated_and_then_turned(shift, pivot, angle):
    found = region(assembly(PLATE, f"{shift[0]}, {shift[1]}, 0\n{pivot}, 0, 0, {pivot}, 0, 2, {angle}\n"))
    corners = pivot + (np.array([0, 2, 2 + 1j, 1j]) + complex(*shift) - pivot) * np.exp(
        1j * np.radians(angle)
    )
    expected = [end(part) for part in (corners.real, corners.imag) for end in (min, max)]
    assert box(found) == pytest.approx(expected, abs=1e-9)


def test_abaqus_sets_move_with_their_instance():
    part = PLATE + "*Element, type=T2D2, elset=Top\n2, 3, 4\n*Nset, nset=Hot\n1, 4\n"
    sets = "*Nset, nset=HOT, instance=Part-1-1, generate\n2, 3, 1\n"
    sets += '*Nset, nset="cold end"\nPart-1-1.1, Part-1-1.4\n'
    found = region(assembly(part, "10., 0., 0.\n", sets))
    centres = {name: found.facets[mask].mean(axis=(0, 1)).tolist() for name, mask in found.boundaries.items()}
    assert centres == {"Top": [11, 1], "Hot": [12, 0.5], "cold_end": [10, 0.5]}


def test_an_abaqus_file_includes_others():
    text = assembly("*Include, input=mesh.inp\n", "1., 0., 0.\n")
    assert box(region(text, **{"mesh.inp": PLATE})).tolist() == [1, 3, 0, 1]
    with pytest.raises(InputError, match=r"includes .*mesh.inp, which does not exist"):
        region(text)


def test_an_abaqus_file_from_meshio(tmp_path):
    cells = [("quad", [[0, 1, 2, 3]]), ("triangle", [[1, 4, 2]]), ("line", [[3, 0]])]
    meshio.Mesh(POINTS, cells, point_sets={"bottom": np.array([0, 1, 4])}).write(tmp_path / "part.inp")
    found = region((tmp_path / "part.inp").read_text())
    assert (found.fill, found.boundaries["bottom"].sum()) == (pytest.approx(0.75), 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLATE + "*Element, type=U1\n2, 1, 2, 3\n", "unknown type U1"),
        (assembly(PLATE, more="*Instance, name=B, part=Part-1\n2., 0., 0.\n*End Instance\n"), "2 instances"),
        ("*System\n5., 0., 0.\n" + PLATE, r"\*SYSTEM"),
        (PLATE + "*Elgen\n1, 5\n", r"\*ELGEN"),
        (PLATE.replace("3, 4\n", "3, 7\n"), "names the node 7"),
        (PLATE.replace("3, 4\n", "3\n"), "element 1 has 3 nodes, but its type DC2D4 needs 4"),
        (PLATE.replace("3, 4\n", "3\n4, 1, 2, 3, 4\n"), "element 1 has 3 nodes"),
        (PLATE.replace("2., 1.", "2., l."), "'2., l.' are not all numbers"),
        (assembly(PLATE).replace("part=Part-1", "part=Lid"), "the part 'Lid'"),
        (NODES, r"no \*Element rows"),
    ],
)
def test_abaqus_files_that_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        region(text)


@pytest.mark.parametrize("kind", ["polygon", "VTK_LAGRANGE_QUADRILATERAL"])
def test_a_quadrilateral_by_another_name_is_kept(tmp_path, kind):
    assert box(region(vtu(tmp_path, (kind, [[1, 4, 5, 2]])), "part.vtu")).tolist() == [0, 2, 0, 1]


@pytest.mark.parametrize(("number", "named"), [(7, "polygon"), (6, "6"), (15, "penta_prism"), (99, "99")])
def test_unknown_vtk_cells_are_refused(tmp_path, number, named):
    text = vtu(tmp_path, ("polygon", [[1, 4, 6, 5, 2]])).replace("\n9\n7\n", f"\n9\n{number}\n")
    with pytest.raises(InputError, match=rf"unknown type {named}\. Mesh it with"):
        region(text, "part.vtu")


@pytest.mark.parametrize("number", [6, 11, 99])
def test_unknown_legacy_vtk_cells_are_refused(number):
    text = (
        "# vtk DataFile Version 4.2\npart\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 7 double\n"
        f"{' '.join(map(str, POINTS.ravel()))}\nCELLS 2 10\n4 0 1 2 3\n4 1 4 2 5\nCELL_TYPES 2\n9 {number}\n"
    )
    with pytest.raises(InputError, match="unknown type"):
        region(text, "part.vtk")


def test_unknown_nastran_cells_are_refused():
    grids = "".join(f"GRID,{n},,{x},{y},{z}\n" for n, (x, y, z) in enumerate(POINTS, 1))
    with pytest.raises(InputError, match="unknown type CQUADX"):
        region(f"BEGIN BULK\n{grids}CQUAD4,1,1,1,2,3,4\nCQUADX,2,1,2,5,6,3\nENDDATA\n", "part.bdf")


def test_nastran_points_in_a_local_system_are_refused():
    def part(system):
        grids = "".join(f"GRID,{n},{system},{x},{y},{z}\n" for n, (x, y, z) in enumerate(POINTS, 1))
        return region(f"BEGIN BULK\n{grids}CQUAD4,1,1,1,2,3,4\nENDDATA\n", "part.bdf")

    assert part(0).size == part("").size
    with pytest.raises(InputError, match="local coordinate system"):
        part(7)


def test_a_mesh_in_pieces_is_refused(tmp_path):
    text = vtu(tmp_path)
    with pytest.raises(InputError, match="several pieces"):
        region(
            text.replace("</Piece>", "</Piece>" + text[text.index("<Piece") : text.index("</Uns")]), "a.vtu"
        )


def gmsh(*cells, names='1\n2 1 "all"'):
    """Version 2, from each cell's group and nodes."""
    points = [*POINTS[:6].tolist(), [1, 0.5, 0], [2, 0.5, 0]]
    nodes = "".join(f"{n} {x} {y} {z}\n" for n, (x, y, z) in enumerate(points, 1))
    rows = "".join(f"{n} 3 2 {group} 1 {own}\n" for n, (group, own) in enumerate(cells, 1))
    return (
        f"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n{names}\n$EndPhysicalNames\n"
        f"$Nodes\n{len(points)}\n{nodes}$EndNodes\n$Elements\n{len(cells)}\n{rows}$EndElements\n"
    )


def test_a_cell_in_two_gmsh_groups_counts_once():
    text = gmsh((1, "1 2 3 4"), (2, "1 2 3 4"), (1, "2 5 6 3"), names='2\n2 1 "all"\n2 2 "left"')
    found = region(text, "part.msh")
    assert box(found) == pytest.approx([0, 2, 0, 1]) and found.fill == pytest.approx(1)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([(0, "1 2 3 4")], "Mesh.SaveAll"),
        ([(1, "1 2 3 4"), (1, "2 5 8 7"), (1, "7 8 6 3")], "touch without sharing their nodes, as at x = 1,"),
    ],
)
def test_gmsh_files_that_are_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        region(gmsh(*cells), "part.msh")


def test_a_gmsh_file_that_is_cut_off_is_refused():
    with pytest.raises(InputError, match="cut off"):
        region(gmsh((1, "1 2 3 4"), (1, "2 5 6 3")).removesuffix(" 3\n$EndElements\n"), "part.msh")
