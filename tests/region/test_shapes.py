"""Fits and solves on regions, and solutions as they are exported."""

from xml.etree import ElementTree

import meshio
import numpy as np
import pytest

import pdefit
from benchmarks.cases import make
from pdefit import InputError, Result
from tests.outcomes import Ramp, outcome


@pytest.fixture(scope="module")
def l_plate():
    case = make("l-plate")
    return case, case.run()


def test_the_annulus_matches_its_closed_form():
    case = make("annulus")
    assert case.misses(case.run()) == []


def test_a_plate_with_an_inward_corner_gives_its_conductivity_and_cooling(l_plate):
    case, result = l_plate
    assert case.misses(result) == []
    assert "cross_check" not in [check.name for check in result.checks]


def test_a_saved_fit_keeps_its_shape(l_plate, tmp_path):
    _, result = l_plate
    result.save(tmp_path)
    at = {"x": [0.02, 0.05, 0.08, 0.3], "y": [0.08, 0.05, 0.08, 0.0]}
    table = pdefit.load(tmp_path).predict(at)
    assert table["u"].isna().tolist() == table["u_low"].isna().tolist() == [False, False, True, True]
    np.testing.assert_allclose(table["u"], result.solution(**at))
    with pytest.raises(InputError, match="All the points are outside the region"):
        result.predict({"x": [20.0], "y": [80.0]})


def test_a_region_exports_with_its_shape(l_plate, tmp_path):
    _, result = l_plate
    assert result.to_xarray()["u"].notnull().mean() == pytest.approx(0.75, abs=0.01)
    mesh = meshio.read(*result.to_vtk(tmp_path / "plate.vtu"))
    corners = mesh.points[mesh.cells_dict["triangle"], :2]
    assert np.linalg.det(corners[:, 1:] - corners[:, :1]).sum() / 2 == pytest.approx(0.0075)
    exact = result.solution(x=mesh.points[:, 0], y=mesh.points[:, 1])
    np.testing.assert_allclose(mesh.point_data["u"], exact, equal_nan=False)


def box(*names):
    return Result(outcome(solutions={"": Ramp(dict.fromkeys(names, (0.0, 2.0)))}))


def test_a_box_exports_to_xarray():
    dataset = box("x", "y", "t").to_xarray(t=1.5, y=[0, 1], bands=True)
    assert dataset["u"].dims == ("x", "y")
    assert dataset["u_high"].sel(x=2, y=1) == pytest.approx(4.6)


def test_a_solid_box_exports_as_hexahedra_in_the_order_of_vtk(tmp_path):
    mesh = meshio.read(*box("x", "y", "z").to_vtk(tmp_path / "box.vtu"))
    first = mesh.points[mesh.cells_dict["hexahedron"][0]]
    square = [(0, 0), (1, 0), (1, 1), (0, 1)]
    np.testing.assert_allclose(first / first.max(), [(*corner, z) for z in (0, 1) for corner in square])
    np.testing.assert_allclose(mesh.point_data["u"], mesh.points.sum(axis=1))


def test_a_plane_in_time_exports_as_a_series(tmp_path):
    result = box("x", "y", "t")
    with pytest.raises(InputError, match=r"End the name film.vtu with \.pvd"):
        result.to_vtk(tmp_path / "film.vtu")
    result.to_vtk(tmp_path / "film.pvd")
    *_, last = ElementTree.parse(tmp_path / "film.pvd").iter("DataSet")
    mesh = meshio.read(tmp_path / last.get("file"))
    assert float(last.get("timestep")) == 2
    np.testing.assert_allclose(mesh.point_data["u"], mesh.points.sum(axis=1) + 2)
