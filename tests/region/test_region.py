"""Regions: their geometry, their boundaries' names and their errors, with no training."""

import sys

import meshio
import numpy as np
import pytest

import pdefit
from pdefit import InputError, Problem
from pdefit._network.corners import singular_parts
from pdefit._notation import Coordinate, State, evaluate, normal
from pdefit._problem import free_edges
from pdefit._readings.experiments import read
from pdefit._region.cells import filling

PLATE = {
    "shape": "plate - hole",
    "plate": {"x": [0, 4], "y": [0, 2]},
    "hole": {"centre": [1, 1], "radius": 0.5},
    "boundaries": {"heater": {"y": 0, "x": [2, 2.5]}},
}
FRAME = {"shape": "a - b", "a": {"x": [0, 3], "y": [0, 3]}, "b": {"x": [1, 2], "y": [1, 2]}}
CUBE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1.0]])
SIDES = np.array([[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]])
TRIANGLES = np.concatenate([SIDES[:, :3], SIDES[:, [0, 2, 3]]])  # facing either way


def model(*conditions, region=PLATE, equation="lap(u) = 0", **keys):
    return Problem(equation, conditions=conditions, region=region, **keys).models[""]


def lengths(*conditions, **keys):
    return [condition.patch.measure for condition in model(*conditions, **keys).conditions]


def volume(region):
    return region.fill * np.prod(np.diff(list(region.bounds.values())))


def test_points_on_a_hole_lie_on_its_circle_with_normals_out_of_the_plate():
    (condition,) = model("u(hole) = 0").conditions
    points, normals, _ = condition.patch.sample(500, 0, np.random.default_rng(0))
    np.testing.assert_allclose(np.linalg.norm(points - 1, axis=1), 0.5, rtol=4e-7)
    np.testing.assert_allclose(normals, (1 - points) / 0.5, atol=1e-6)


def test_samples_fill_the_shape_evenly():
    region = model().region
    points, _ = region.sample(4000, 0, np.random.default_rng(0))
    area = 8 - np.pi / 4
    assert volume(region) == pytest.approx(area, rel=1e-6)
    assert np.linalg.norm(points - 1, axis=1).min() > 0.4999
    assert np.mean(points[:, 0] > 2) == pytest.approx(4 / area, abs=3e-3)


def test_a_plate_with_a_thousand_holes_and_a_plug():
    holes = {f"h{n}": {"x": [n + 0.25, n + 0.75], "y": [1, 2]} for n in range(1000)}
    shapes = {"plate": {"x": [0, 1000], "y": [0, 3]}, **holes}
    plug = {"plug": {"x": [0, 1], "y": [0, 3]}, "shape": f"{' - '.join(shapes)} + plug"}
    assert volume(model(region=shapes | plug).region) == pytest.approx(3000 - 999 / 2)


def test_the_boundary_counts_as_inside():
    at = {"x": [1, 1, 1.5, 0, 4, 4.1, 3], "y": [1, 1.45, 1, 0, 2.001, 1, 1]}
    assert model().region.contains(at).tolist() == [False, False, True, True, True, False, True]


@pytest.mark.parametrize(
    ("place", "length"),
    [
        *[(place, np.pi) for place in ("hole", "boundary=hole", "on='hole'", '"hole"')],
        *[(place, 2) for place in ("left", "plate_left", "plate.left", "x=4")],
        ("plate", 12),
        ("boundary", 12 + np.pi),
        ("left, top", 6),
        ("heater", 0.5),
    ],
)
def test_ways_to_name_a_boundary(place, length):
    assert lengths(f"u({place}) = 0") == pytest.approx([length], rel=1e-6)


def test_rest_is_what_other_conditions_on_the_same_state_leave():
    found = lengths(
        "u_n(rest) = 0", "u(heater, hole) = 1", "v(rest) = 0", equation=["lap(u) = v", "lap(v) = 0"]
    )
    assert found == pytest.approx([11.5, 0.5 + np.pi, 12 + np.pi], rel=1e-6)


def test_a_union_loses_the_sides_that_it_covers():
    region = {
        "shape": "base + roof",
        "base": {"x": [0, 6], "y": [0, "0.1 + 0.2"]},
        "roof": {"corners": [[0, 0.3], [6, 0.3], [3, 4.3]]},
    }
    assert lengths("u(roof_2) = 0", "u(rest) = 1", region=region) == pytest.approx([5, 11.6])
    assert "top" not in model(region=region).region.boundaries


@pytest.mark.parametrize("slope", ["u_n(hole)", "diff(u, n)", "n_x*u_x + n_y*u_y", "flux"])
def test_the_normal_derivative(slope):
    (condition,) = model(f"{slope} = u(hole) + x", definitions={"flux": "u_n"}).conditions
    known = {State("u"): 1, State("u", ("x",)): 10, State("u", ("y",)): 100, Coordinate("x"): 2}
    assert evaluate(condition.expr, known | {normal("x"): 0.6, normal("y"): 0.8}) == pytest.approx(83)


def test_missing_conditions_are_named():
    def missing(*conditions, **keys):
        found = model(*conditions, **keys)
        return free_edges(found, found.domain)

    assert missing("u(plate) = 0") == ["u on hole"]
    assert missing("u(left) = 0", "u_n(rest) = 0") == []
    in_time = {"equation": "u_t = lap(u)", "domain": {"t": [0, 1]}}
    assert missing("u(boundary) = 0", **in_time) == ["the start of u (t = 0)"]
    assert missing("u(boundary, t=0) = 0", "u(t=0) = 0", **in_time) == ["u on plate, hole"]
    with pytest.raises(InputError, match="missing for u on hole"):
        pdefit.solve(Problem("lap(u) = 0", conditions=["u(plate) = 0"], region=PLATE))


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        (["u(hoel) = 0"], "no boundary 'hoel'. Did you mean 'hole'"),
        (["u(x=3) = 0"], "no flat part"),
        (["u(left) = u(right)"], "holds at one place"),
        (["u_n = 0"], "needs a boundary"),
        (["u = 0"], "say where it holds"),
        (["mean(u, x) = 0"], "cannot run along 'x'"),
        (["u_n(bottom) = 0", "u_n(heater) = 1"], "both hold on heater"),
    ],
)
def test_conditions_that_cannot_be_placed(conditions, message):
    with pytest.raises(InputError, match=message):
        model(*conditions)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shape": "plate * hole"}, r"joined by \+ and -"),
        ({"shape": "plate - hol"}, "Did you mean 'hole'"),
        ({"shape": "plate"}, "leaves out 'hole'"),
        ({"shape": "hole - plate"}, "Nothing is left"),
        ({"hole": {"centre": [0, 0], "radius": -1}}, "radius is '-1', but must be above zero"),
        ({"hole": {"corners": [[0, 0], [1, 1], [1, 0], [0, 1]]}}, "crosses itself"),
        ({"hole": {"radius": 1}}, "'hole' is no shape"),
        ({"boundaries": {"far": {"x": 9}}}, "no part of the boundary lies at 'far'"),
    ],
)
def test_tables_that_describe_no_region(changes, message):
    with pytest.raises(InputError, match=message):
        model(region=PLATE | changes)


def test_a_region_and_a_domain_do_not_share_a_coordinate():
    with pytest.raises(InputError, match="sets the extent of 'x'"):
        model(domain={"x": [0, 4]})


@pytest.mark.parametrize("x", [1.2, 40])
def test_a_sensor_outside_is_refused(x):
    data = {"x": [3, x, 2], "y": [1, 1, 1.0], "u": [1, 2, 3.0]}
    with pytest.raises(InputError, match=f"at x={x}, y=1 is outside the region"):
        read(Problem("lap(u) = 0", region=PLATE, data=data))


def test_simulate_declines():
    with pytest.raises(InputError, match=r"has a \[region\].*Use solve"):
        pdefit.simulate(Problem("lap(u) = 0", conditions=["u(boundary) = 0"], region=PLATE))


def test_a_missing_package_is_named_with_its_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "shapely", None)
    with pytest.raises(InputError, match=r"needs the package shapely.*pdefit\[shapes\]"):
        model()


def test_a_problem_file_reads_an_stl_beside_it(tmp_path):
    meshio.Mesh(20 * CUBE, [("triangle", TRIANGLES)]).write(tmp_path / "cube.stl")
    (tmp_path / "cube.toml").write_text(
        'equations = ["lap(u) = 0"]\nconditions = ["u(spot) = 1", "u_n(rest) = 0"]\n'
        '[region]\nmesh = "cube.stl"\nscale = 0.1\nboundaries.spot = { z = 2, x = [0.5, 1], y = [0.2, 1.8] }'
    )
    problem = pdefit.load(tmp_path / "cube.toml")
    spot, rest = problem.models[""].conditions
    assert (spot.patch.measure, rest.patch.measure) == pytest.approx((0.8, 23.2))
    assert volume(spot.patch.region) == pytest.approx(8)
    points, normals, _ = rest.patch.sample(200, 0, np.random.default_rng(0))
    np.testing.assert_allclose(np.vecdot(points - 1, normals), 1)
    assert problem.to_dict()["region"]["mesh"] == "cube.stl"


@pytest.mark.parametrize(
    ("cell", "face", "dimension"),
    [
        (("hexahedron", [range(8)]), ("quad", [[6, 5, 1, 2]]), 3),
        (("quad", [range(4)]), ("line", [[2, 1]]), 2),
    ],
)
def test_physical_groups_name_boundaries(tmp_path, cell, face, dimension):
    tags = [[1], [1]]  # Gmsh numbers each dimension's groups apart
    meshio.Mesh(
        CUBE[: 2**dimension],
        [cell, face],
        cell_data={"gmsh:physical": tags, "gmsh:geometrical": tags},
        field_data={"hot end": np.array([1, dimension - 1]), "body": np.array([1, dimension])},
    ).write(tmp_path / "part.msh", file_format="gmsh22")
    (condition,) = model("u(hot_end) = 0", region={"mesh": tmp_path / "part.msh"}).conditions
    points, normals, _ = condition.patch.sample(20, 0, np.random.default_rng(0))
    assert condition.patch.measure == pytest.approx(1)
    np.testing.assert_allclose([points[:, 0], normals[:, 0]], 1)
    assert list(condition.patch.region.boundaries) == ["hot_end"]


def test_a_mesh_that_does_not_close_is_refused(tmp_path):
    meshio.Mesh(CUBE, [("triangle", TRIANGLES[1:])]).write(tmp_path / "open.stl")
    with pytest.raises(InputError, match=r"does not close: 3 of its edges.*z = 0"):
        model(region={"mesh": tmp_path / "open.stl"})


@pytest.mark.parametrize("name", ["part.msh", "part.stl", "part.vtu", "part.step"])
def test_a_file_that_is_no_mesh_is_refused_quietly(tmp_path, capfd, name):
    (tmp_path / name).write_text("not a mesh")
    with pytest.raises(InputError, match=name):
        model(region={"mesh": tmp_path / name})
    assert capfd.readouterr() == ("", "")


def test_cells_fill_the_shape():
    points, cells = filling(model(region=FRAME).region, 20)
    areas = np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]]) / 2
    assert areas.min() > 0
    assert areas.sum() == pytest.approx(8)


def test_singular_parts_have_their_corners_powers_and_are_smooth_in_the_region():
    found = model("u_n(x=0) = 1", "u_n(rest) = 0", region=FRAME)
    wedges = singular_parts([found])
    assert [wedge.power for wedge in wedges] == pytest.approx([2 / 3] * 4 + [2] * 2 + [0])
    # A loop round the hole, which a cut from one of its corners would cross if it did not stop.
    loop = 1.5 + 1.5j + np.exp(2j * np.pi * np.arange(2000) / 2000)
    assert wedges[-1].tip == pytest.approx([1.5, 1.5])
    at, steps = {"x": loop.real, "y": loop.imag}, (np.roll(loop, -1) - np.roll(loop, 1)) / 2
    for wedge in wedges:
        value, x, y, xx, yy = (
            np.array(wedge.features(at, order)) for order in ({}, {"x": 1}, {"y": 1}, {"x": 2}, {"y": 2})
        )
        changes = (np.roll(value, -1, axis=1) - np.roll(value, 1, axis=1)) / 2
        np.testing.assert_allclose(changes, x * steps.real + y * steps.imag, atol=1e-6)
        np.testing.assert_allclose(xx, -yy, atol=1e-9)
