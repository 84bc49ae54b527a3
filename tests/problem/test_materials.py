"""Materials and their joints, in both solvers, against closed forms."""

import meshio
import numpy as np
import pytest
from scipy.special import erf

import pdefit
from pdefit import InputError, Problem
from pdefit._cli.check import understanding

STEADY = "diff(k*T_x, x) = 0"
X = np.array([0.0, 0.2, 0.4999, 0.5001, 0.7, 1.0])


def wall(k=(1, 5), conditions=("T(x=0) = 0", "T(x=1) = 1"), equation=STEADY, **keys):
    # The upper layer is declared first, since the order must not matter.
    materials = {"b": {"x": [0.5, 1], "k": k[1]}, "a": {"x": [0, 0.5], "k": k[0]}}
    return Problem(equation, **{"conditions": conditions, "materials": materials, **keys})


def by_network(problem, **at):
    result = pdefit.solve(problem, solver="network")
    assert result.valid, result
    return result.solution(**at)


def simulated(problem, **at):
    return pdefit.simulate(Problem(**{**problem.to_dict(), "simulate": {"at": at}})).iloc[:, -1].to_numpy()


both = pytest.mark.parametrize("solve", [by_network, simulated])


@both
@pytest.mark.parametrize("contrast", [1e-4, 1e4])
def test_a_contact_resistance_between_very_unlike_layers(solve, contrast):
    k, resistance = np.array([1, contrast]), 0.3 / min(contrast, 1)
    flux = 1 / (0.5 * np.sum(1 / k) + resistance)
    exact = np.where(X < 0.5, flux * X / k[0], 1 - flux * (1 - X) / k[1])
    problem = wall(k, contacts=[{"between": ["b", "a"], "resistance": resistance}])
    np.testing.assert_allclose(solve(problem, x=X), exact, atol=1e-5)


@both
@pytest.mark.parametrize(("between", "partition"), [(["a", "b"], 4), (["b", "a"], 0.25)])
def test_a_partition_coefficient(solve, between, partition):
    lower = 5 / 21  # the flux is 2*lower = 10*(1 - 4*lower)
    exact = np.where(X < 0.5, 2 * lower * X, 1 - 2 * (1 - 4 * lower) * (1 - X))
    problem = wall(contacts=[{"between": between, "partition": partition}])
    np.testing.assert_allclose(solve(problem, x=X), exact, atol=1e-5)


def test_a_contact_in_a_pipe_is_for_a_unit_of_area():
    materials = {"pipe": {"r": [1, 2], "k": 3}, "lagging": {"r": [2, 3], "k": 0.5}}
    problem = Problem(
        "diff(r*k*T_r, r)/r = 0",
        conditions=["T(r=1) = 1", "T(r=3) = 0"],
        materials=materials,
        contacts={"between": ["pipe", "lagging"], "resistance": 0.4},
    )
    flow = 1 / (np.log(2) / 3 + 0.4 / 2 + np.log(1.5) / 0.5)
    exact = [1 - flow * np.log(1.5) / 3, flow * np.log(3 / 2.5) / 0.5]
    np.testing.assert_allclose(simulated(problem, r=[1.5, 2.5]), exact, rtol=1e-6)


def test_the_flux_of_a_joint_holds_all_that_is_carried():
    """With u(0) = 0 and no flux at the far end but 1, each layer has D*u_x - u = 1."""
    materials = {"a": {"x": [0, 0.5], "D": 1}, "b": {"x": [0.5, 1], "D": 2}}
    problem = Problem(
        "diff(D*u_x, x) - diff(u, x) = 0",
        conditions=["u(x=0) = 0", "D*u_x(x=1) - u = 1"],
        materials=materials,
        contacts={"between": ["a", "b"], "partition": 3},
    )
    exact = (3 * np.expm1(0.5) + 1) * np.exp(0.25) - 1
    assert simulated(problem, x=[1.0]) == pytest.approx(exact, rel=1e-6)


@both
def test_a_heater_in_a_joint_replaces_its_flux(solve):
    problem = wall(conditions=["T(x=0) = 0", "T(x=1) = 0", "jump(k*T_x, x=0.5) = -12"])
    np.testing.assert_allclose(solve(problem, x=X), 1 - np.abs(2 * X - 1), atol=1e-5)


def test_two_endless_bodies_meet_at_the_temperature_of_their_effusivities():
    materials = {
        "hot": {"x": ["-inf", 0], "k": 4, "C": 1, "T0": 1},
        "cold": {"x": [0, "inf"], "k": 1, "C": 1, "T0": 0},
    }
    conditions = ["T(t=0) = T0", "T(x=-inf) = 1", "T(x=inf) = 0"]
    problem = Problem("C*T_t = diff(k*T_x, x)", conditions=conditions, materials=materials)
    x = np.array([-1.0, 0.0, 0.5])
    exact = 2 / 3 - np.where(x < 0, erf(x / 4) / 3, 2 / 3 * erf(x / 2))
    np.testing.assert_allclose(simulated(problem, x=x, t=[1.0]), exact, atol=1e-5)


def test_sensors_read_fluxes_and_means_across_layers():
    reads = ["k*T_x", "mean(T, x)", "jump(T_x, x=0.5)"]
    table = pdefit.simulate(wall(simulate={"at": {"x": X}, "reads": reads}))
    np.testing.assert_allclose(table["k*T_x"], 5 / 3, rtol=1e-7)
    assert table.iloc[0, -2:].tolist() == pytest.approx([2 / 3, 1 / 3 - 5 / 3], rel=1e-7)


@pytest.mark.parametrize("solver", ["network", "classical"])
def test_a_joint_at_an_unknown_place(solver, tmp_path):
    x = np.linspace(0, 1, 81)
    clean = np.interp(x, [0, 0.31, 1], np.cumsum([0, 0.31, 0.69 / 4]))
    data = {"x": x, "T": clean + 1e-3 * np.random.default_rng(1).standard_normal(len(x))}
    materials = {"a": {"x": [0, "L"], "k": 1}, "b": {"x": ["L", 1], "k": "kb"}}
    problem = Problem(
        STEADY, conditions=["T(x=0) = 0", "k*T_x(x=1) = 1"], materials=materials, unknowns=["L", "kb"]
    )
    result = pdefit.fit(problem, data, solver=solver)
    assert result.valid and result.solver == solver
    for name, truth in {"L": 0.31, "kb": 4}.items():
        assert abs(result.params[name].value - truth) < 3 * result.params[name].stderr < 0.02 * truth
    result.save(tmp_path / "fit")
    solution = pdefit.load(tmp_path / "fit").solution
    np.testing.assert_allclose(solution(x=x), clean, atol=1e-3)
    assert solution.materials == ("a", "b") and solution.material(x=[0.3, 0.32]).tolist() == [0, 1]
    # In the lower layer the slope is known exactly, wherever the joint lies.
    _, low, high = solution.band(x=[0.2, 0.9])
    assert high[0] - low[0] < 0.2 * (high[1] - low[1])


def test_a_disc_that_conducts_a_hundred_times_better(tmp_path):
    region = {"plate": {"centre": [0, 0], "radius": 1}, "disc": {"centre": [0, 0], "radius": 0.4}}
    materials = {"core": {"shape": "disc", "k": 100}, "rim": {"shape": "plate - disc", "k": 1}}
    problem = Problem("div(k*grad(T)) = 0", conditions="T(boundary) = x", region=region, materials=materials)
    result = pdefit.solve(problem, tolerance=1e-3)
    x, y = np.array([[0.1, 0.3, 0.5, -0.6, 0.0], [0.0, 0.2, 0.1, 0.5, 0.9]])
    b, squares = -0.16 * 99 / 101, x**2 + y**2
    exact = x * (1 + b / np.maximum(squares, 0.16)) / (1 + b)
    result.save(tmp_path / "fit")
    solution = pdefit.load(tmp_path / "fit").solution
    assert result.valid and solution(x=x, y=y) == pytest.approx(exact, abs=1e-3)
    assert solution.material(x=[0.1, 0.5, 2.0], y=0).tolist() == [0, 1, -1]


def test_blocks_side_by_side_and_in_series():
    materials = {
        "base": {"y": [0, 0.5], "k": 2},
        "left": {"x": [0, 0.3], "y": [0.5, 1], "k": 10},
        "right": {"x": [0.3, 1], "y": [0.5, 1], "k": 10},
    }
    conditions = ["T(y=0) = 0", "k*T_y(y=1) = 1", "T_x(x=0) = 0", "T_x(x=1) = 0"]
    problem = Problem("div(k*grad(T)) = 0", conditions=conditions, materials=materials)
    result = pdefit.solve(problem)
    found = result.solution(x=[0.1, 0.1, 0.8], y=[0.25, 1, 0.75])
    assert result.valid and found == pytest.approx([0.125, 0.3, 0.275], abs=1e-5)
    # Nothing varies along x, which is no reason to crop the figure.
    axes = result.plot()["field-T"].axes[0]
    assert axes.get_xlim() == (0, 1) and {text.get_text() for text in axes.texts} == set(materials)


def test_the_groups_of_a_solid_mesh(tmp_path):
    points = [(x, y, z) for z in (0, 0.4, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
    cells = [("hexahedron", [range(8), range(4, 12)])]
    sets = {"Lower": [np.array([0])], "Upper": [np.array([1])]}
    meshio.Mesh(np.array(points, float), cells, cell_sets=sets).write(tmp_path / "stack.inp")
    problem = Problem(
        "div(k*grad(T)) = 0",
        conditions=["T(z=0) = 0", "k*T_n(z=1) = 1", "T_n(rest) = 0"],
        region={"mesh": tmp_path / "stack.inp"},
        materials={"a": {"shape": "Lower", "k": 1}, "b": {"z": [0.4, 1], "k": 6}},
    )
    result = pdefit.solve(problem, tolerance=1e-3, layers=[6, 6])
    assert result.valid and result.solution(x=0.3, y=0.6, z=[0.2, 1]) == pytest.approx([0.2, 0.5], abs=1e-3)


def test_check_shows_the_materials_and_their_joints():
    text = understanding(wall(contacts={"between": ["a", "b"], "resistance": 0.2}))
    for phrase in ("a: x from 0 to 0.5, k = 1", "flux of T from a to b is continuous", "the resistance 0.2"):
        assert phrase in text


SHAPES = {"plate": {"x": [0, 1], "y": [0, 1]}, "disc": {"centre": [0.5, 0.5], "radius": 0.2}}


def layers(*ranges):
    return {"materials": {name: {"x": own, "k": n + 1} for n, (name, own) in enumerate(zip("abc", ranges))}}  # noqa: B905


def in_plate(**materials):
    own = {name: {"k": len(name), **place} for name, place in materials.items()}
    return {
        "equation": "div(k*grad(T)) = 0",
        "conditions": "T(boundary) = 0",
        "region": SHAPES,
        "materials": own,
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (layers([0, 0.4], [0.5, 1]), "leave a gap at x = 0.4"),
        (layers([0, 0.6], [0.5, 1]), "'a' and 'b' overlap at x = 0.5"),
        (layers([0, 1], [0, 1]), "'a' and 'b' overlap"),
        (layers([0, 1], [0.2, 0.4]), "'a' and 'b' overlap at x = 0.2"),
        ({"domain": {"x": [0, 2]}}, "do not fill"),
        ({"equation": "k*T_xx = 0"}, r"diff\(k\*T_x, x\)"),
        ({"equation": "k*div(grad(T)) = 1"}, "jumps between materials"),
        ({"equation": "diff(k*T_xx, x, x) = 0"}, "second derivatives"),
        ({"materials": {"a": {"x": [0, 0.5], "k": 1}, "b": {"x": [0.5, 1]}}}, "'b' has no k"),
        ({"materials": {"a": {"k": 1}}}, "does not say where"),
        ({"contacts": {"between": ["a", "c"]}}, "no material 'c'"),
        ({"contacts": {"between": ["a", "b"], "resistance": -1}}, "zero or above"),
        ({**layers([0, 0.2], [0.2, 0.5], [0.5, 1]), "contacts": {"between": ["a", "c"]}}, "that touch"),
        ({"conditions": ["T(x=0) = 0", "jump(T, x=0.3) = 1"]}, "the joints are: 0.5"),
        ({"periodic": "x", "conditions": []}, "is periodic"),
        (in_plate(matrix={"shape": "plate"}, core={"shape": "disc"}), "'matrix' and 'core' overlap"),
        (in_plate(core={"shape": "disc"}), "leave a gap"),
        (in_plate(top={"y": [0.501, 1]}, bottom={"y": [0, 0.5]}), "leave a gap"),
        (in_plate(core={"shape": "disk"}), "no shape 'disk'"),
    ],
)
def test_bad_materials_get_one_message(keys, message):
    with pytest.raises(InputError, match=message):
        wall(**keys)


def test_a_wetting_front_crosses_a_joint():
    problem = Problem(
        "u_t = diff(k*exp(4*u)*u_x, x)",
        conditions=["u(t=0) = 0", "u(x=0) = 1", "u(x=1) = 0"],
        materials={"a": {"x": [0, 0.3], "k": 0.005}, "b": {"x": [0.3, 1], "k": 0.02}},
        domain={"t": [0, 60]},
    )
    result = pdefit.solve(problem, solver="classical", tolerance=1e-3)
    # In the end exp(4u) is straight in each layer, and the flux is the same in both.
    joint = (np.exp(4) * 0.005 / 0.3 + 0.02 / 0.7) / (0.005 / 0.3 + 0.02 / 0.7)
    exact = np.log(np.interp([0.2, 0.6], [0, 0.3, 1], [np.exp(4), joint, 1])) / 4
    assert result.valid and "cells" in result.details["mesh"], str(result)
    assert result.solution(x=[0.2, 0.6], t=60) == pytest.approx(exact, abs=2e-3)
