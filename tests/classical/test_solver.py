"""The classical simulator against closed forms."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy import cos, cosh, exp, log, pi, sin, sinh, sqrt, tanh
from scipy.special import erfc, exp1, j0

from benchmarks.cases import jobs, rigs
from pdefit import Data, InputError, Problem, simulate
from pdefit._classical import Request, Unsolved, make_plan
from pdefit._classical.refine import Budget, first_resolution, resolved
from pdefit._classical.solver import Solver
from pdefit._forward import Unknowns
from pdefit._forward.splines import Spline
from pdefit._notation import State
from pdefit._readings import Run
from tests.fitting import KAPPA, rod_problem

UNIT = {"x": (0, 1), "t": (0, 1)}
ZERO_ENDS = ["u(x=0) = 0", "u(x=1) = 0"]


def rod(x, t, kappa=0.01, q=1.0):
    n = np.arange(1, 800, 2)[:, None] * pi
    return (
        q
        / kappa
        * (x * (1 - x) / 2 - np.sum(4 / n**3 * sin(n * x) * exp(-kappa * n**2 * t), axis=0))
        * (t > 0)
    )


def burgers(x, t, nu=0.05):
    """The Cole-Hopf solution from -sin(pi x)."""
    nodes, weights = np.polynomial.hermite.hermgauss(120)
    y = x - sqrt(4 * nu * t) * nodes[:, None]
    kernel = weights[:, None] * exp(-cos(pi * y) / (2 * pi * nu))
    return -np.sum(sin(pi * y) * kernel, axis=0) / np.sum(kernel, axis=0)


def miss(table, exact, column="u"):
    expected = exact(*(table[name].to_numpy() for name in table if name in "xyzrt" and name != column))
    return np.linalg.norm(table[column] - expected) / np.linalg.norm(expected - expected.mean())


def case(equations, conditions, domain, exact, at=None, **keys):
    return Problem(equations, conditions=conditions, domain=domain, simulate={"at": at or {}}, **keys), exact


CASES = {
    "rod": case("u_t = 0.01*u_xx + 1", [*ZERO_ENDS, "u(t=0) = 0"], {"x": (0, 1), "t": (0, 5)}, rod),
    "rod in other units": case(
        "2e6*u_t = 2e-9*u_xx - 2e-3",
        ["u(x=0) = 300", "u(x=1e-3) = 300", "u(t=1e9) = 300"],
        {"x": (0, 1e-3), "t": (1e9, 1.05e9)},
        lambda x, t: 300 - 1e-2 * rod(x / 1e-3, (t - 1e9) / 1e7),
    ),
    "sudden boundary value, far field": case(
        "u_t = u_xx",
        ["u(x=0) = 1", "u(x=inf) = 0", "u(t=0) = 0"],
        {},
        lambda x, t: erfc(x / (2 * sqrt(t))),
        {"x": [0, 0.05, 0.3, 2], "t": [0.01, 0.1, 1, 10]},
    ),
    "far field on the left": case(
        "u_xx = u", ["u(x=-inf) = 0", "u_x(x=0) = 1"], {}, exp, {"x": [-5, -1, -0.1, 0]}
    ),
    "pumping test": case(
        "2.5e-5*u_t = 0.046*(u_rr + u_r/r)",
        ["u_r(r=0.002) = 1/0.002", "u(r=inf) = 0", "u(t=0) = 0"],
        {},
        lambda r, t: -exp1(r**2 * 2.5e-5 / (4 * 0.046 * t)) / 2,
        {"r": [30, 90], "t": [0.1, 1, 10, 100, 850]},
    ),
    "cylinder with its axis": case(
        "u_t = u_rr + u_r/r",
        ["u(r=1) = 1 + 4*t", "u(t=0) = r^2"],
        {"r": (0, 1), "t": (0, 1)},
        lambda r, t: r**2 + 4 * t,
    ),
    "cooling sphere": case(
        "u_t = diff(r^2*u_r, r)/r^2",
        ["u(r=1) = 0", "u(t=0) = sin(pi*r)/(pi*r + 1e-300)"],
        {"r": (0, 1), "t": (0, 0.2)},
        lambda r, t: np.sinc(r) * exp(-(pi**2) * t),
        {"t": [0.01, 0.2]},
    ),
    "Bessel from the axis": case("u_rr + u_r/r + u = 0", ["u(r=0) = 1", "u_r(r=0) = 0"], {"r": (0, 10)}, j0),
    "radial over decades": case(
        "diff(r*u_r, r) = 0",
        ["u(r=1e-3) = 0", "u(r=1e3) = 1"],
        {},
        lambda r: log(r / 1e-3) / log(1e6),
        {"r": np.geomspace(1e-3, 1e3, 13)},
    ),
    "periodic advection": case(
        "u_t + u_x = 0",
        ["u(t=0) = exp(sin(2*pi*x))"],
        UNIT,
        lambda x, t: exp(sin(2 * pi * (x - t))),
        periodic=["x"],
    ),
    "inflow": case(
        "u_t + u_x = 0", ["u(t=0) = sin(3*x)", "u(x=0) = -sin(3*t)"], UNIT, lambda x, t: sin(3 * (x - t))
    ),
    "KdV soliton": case(
        "u_t + 6*u*u_x + u_xxx = 0",
        ["u(t=0) = 0.5/cosh(x/2)^2"],
        {"x": (-25, 25), "t": (0, 2)},
        lambda x, t: 0.5 / cosh((x - t) / 2) ** 2,
        periodic=["x"],
    ),
    "Burgers": case(
        "u_t + u*u_x = 0.05*u_xx",
        ["u(x=-1) = 0", "u(x=1) = 0", "u(t=0) = -sin(pi*x)"],
        {"x": (-1, 1), "t": (0, 1)},
        burgers,
    ),
    "wave": case(
        "u_tt = u_xx - 4*u",
        [*ZERO_ENDS, "u(t=0) = sin(pi*x)", "u_t(t=0) = 0"],
        UNIT,
        lambda x, t: sin(pi * x) * cos(sqrt(pi**2 + 4) * t),
    ),
    "vibrating beam": case(
        "u_tt = -u_xxxx",
        [*ZERO_ENDS, "u_xx(x=0) = 0", "u_xx(x=1) = 0", "u(t=0) = 0", "u_t(t=0) = pi^2*sin(pi*x)"],
        UNIT,
        lambda x, t: sin(pi * x) * sin(pi**2 * t),
    ),
    "cantilever": case(
        "u_xxxx = -1",
        ["u(x=0) = 0", "u_x(x=0) = 0.1", "u_xx(x=1) = 0", "u_xxx(x=1) = 0"],
        {"x": (0, 1)},
        lambda x: 0.1 * x - x**4 / 24 + x**3 / 6 - x**2 / 4,
    ),
    "mixed derivative": case(
        "u_t = u_xx + u_xxt",
        [*ZERO_ENDS, "u(t=0) = sin(pi*x)"],
        UNIT,
        lambda x, t: sin(pi * x) * exp(-t * pi**2 / (1 + pi**2)),
    ),
    "heat in flux form": case(
        ["u_t = -J_x", "J = -u_x"],
        ["u(x=0) = 0", "J(x=1) = 0", "u(t=0) = sin(pi*x/2)"],
        UNIT,
        lambda x, t: sin(pi * x / 2) * exp(-t * pi**2 / 4),
    ),
    "adsorption": case(
        ["u_t + s_t = u_xx", "s = 3*u"],
        [*ZERO_ENDS, "u(t=0) = sin(pi*x)"],
        UNIT,
        lambda x, t: sin(pi * x) * exp(-t * pi**2 / 4),
    ),
    "terminal condition": case(
        "u_t + u_xx = 0",
        [*ZERO_ENDS, "u(t=1) = sin(pi*x)"],
        UNIT,
        lambda x, t: sin(pi * x) * exp(pi**2 * (t - 1)),
    ),
    "boundary with heat capacity": case(
        "u_t = u_xx",
        ["u_t(x=0) = u_x(x=0)", "u(x=1) = exp(1 + t)", "u(t=0) = exp(x)"],
        UNIT,
        lambda x, t: exp(x + t),
    ),
    "mean in the equation": case(
        "u_t = mean(u, x) - u", ["u(t=0) = x"], UNIT, lambda x, t: 0.5 + (x - 0.5) * exp(-t)
    ),
    "integral condition": case(
        "u_xx = 2", ["u(x=0) = 0", "integral(u, x) = 1"], {"x": (0, 1)}, lambda x: x**2 + 4 * x / 3
    ),
    "source with an edge": case(
        "u_xx = step(x - 0.3)",
        ZERO_ENDS,
        {"x": (0, 1)},
        lambda x: np.maximum(x - 0.3, 0) ** 2 / 2 - 0.245 * x,
    ),
    "narrow source": case(
        "u_xx = exp(-(x - 0.337)^2/1e-6)/sqrt(pi*1e-6)",
        ZERO_ENDS,
        {"x": (0, 1)},
        lambda x: np.maximum(x - 0.337, 0) - 0.663 * x,
        {"x": [0.1, 0.3, 0.4, 0.9]},
    ),
    "layered wall": case(
        "diff((1.5 + 0.5*tanh((x - 0.43)/1e-6))*u_x, x) = 0",
        ["u(x=0) = 0", "u(x=1) = 0.715"],
        {"x": (0, 1)},
        lambda x: np.minimum(x, 0.215 + x / 2),
    ),
    "nonlinear conduction": case(
        "diff(u*u_x, x) = 0", ["u(x=0) = 300", "u(x=1) = 900"], {"x": (0, 1)}, lambda x: 300 * sqrt(1 + 8 * x)
    ),
    "boundary layer": case(
        "1e-6*u_xx = u",
        ["u(x=0) = 1", "u(x=1) = 0"],
        {},
        lambda x: exp(-1e3 * x),
        {"x": [1e-4, 1e-3, 5e-3, 0.5]},
    ),
    "flux at one end": case(
        "u_xx = 4*u",
        ["u_x(x=0) = -1", "u(x=1) = 0"],
        {"x": (0, 1)},
        lambda x: sinh(2 - 2 * x) / (2 * cosh(2)),
    ),
    "second-order reaction": case(
        "u_t = -2e-7*u^2", ["u(t=0) = 1e3"], {"t": (0, 2e4)}, lambda t: 1e3 / (1 + 2e-4 * t)
    ),
    "growth over ten decades": case(
        "u_t = u*(1 - u)", ["u(t=0) = 1e-10"], {"t": (0, 40)}, lambda t: 1 / (1 + (1e10 - 1) * exp(-t))
    ),
    "oscillator": case(
        "u_tt + 4*u = 0", ["u(t=0) = 0", "u_t(t=0) = 2"], {"t": (0, 30)}, lambda t: sin(2 * t)
    ),
    "two-point oscillator": case("u_tt + u = 0", ["u(t=0) = 0", "u(t=2) = sin(2)"], {"t": (0, 2)}, sin),
    "stiff system": case(
        ["u_t = 1e8*(v - u)", "v_t = -v"],
        ["u(t=0) = 0", "v(t=0) = 1"],
        {},
        lambda t: exp(-t),
        {"t": [0.1, 1, 3]},
    ),
    "initial values along x": case("u_x = 1 - u^2", ["u(x=0) = 0"], {"x": (0, 4)}, tanh),
    "short pulse": case(
        "u_t = step(t - 7)*step(7.1 - t)", ["u(t=0) = 0"], {"t": (0, 10)}, lambda t: np.clip(t - 7, 0, 0.1)
    ),
    "heater switched on": case(
        "u_t = 0.01*u_xx + step(t - 1)",
        [*ZERO_ENDS, "u(t=0) = 0"],
        {"x": (0, 1), "t": (0, 5)},
        lambda x, t: rod(x, np.maximum(t - 1, 0)),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_closed_form(name):
    problem, exact = CASES[name]
    table = simulate(problem)
    assert miss(table, exact) < 1e-6
    assert table.attrs["relative_error"] <= 1e-6


END_CONDITIONS = {
    "value": "u(x={end}) = exp(-t)*sin({end} + 0.3)",
    "flux": "u_x(x={end}) = exp(-t)*cos({end} + 0.3)",
    "Robin": "u_x(x={end}) + (2*{end} - 1)*u = exp(-t)*(cos(x + 0.3) + (2*x - 1)*sin(x + 0.3))",
    "radiating": "u_x(x={end}) + (2*x - 1)*u^4 = exp(-t)*cos(x + 0.3) + (2*x - 1)*(exp(-t)*sin(x + 0.3))^4",
}


@pytest.mark.parametrize("end", [0, 1])
@pytest.mark.parametrize("kind", END_CONDITIONS)
def test_each_condition_at_each_end(kind, end):
    conditions = [END_CONDITIONS[kind].format(end=end), END_CONDITIONS["value"].format(end=1 - end)]
    problem = Problem("u_t = u_xx", conditions=[*conditions, "u(t=0) = sin(x + 0.3)"], domain=UNIT)
    assert miss(simulate(problem), lambda x, t: exp(-t) * sin(x + 0.3)) < 1e-7


def test_blasius_wall_shear():
    problem = Problem(
        "f_xxx + f*f_xx/2 = 0",
        conditions=["f(x=0) = 0", "f_x(x=0) = 0", "f_x(x=inf) = 1"],
        domain={"x": (0, 5)},
        simulate={"reads": ["f_xx(x=0)"]},
    )
    assert simulate(problem)["f_xx(x=0)"].item() == pytest.approx(0.332057336215, rel=1e-7)


def test_measured_input_is_followed_through_its_corners():
    current = Data({"t": [0, 1, 1.01, 1.02, 3], "I": [0, 0, 100, 0, 0]}, {"t": "t", "I": {"input": "I"}})
    problem = Problem(
        "u_t = I",
        conditions=["u(t=0) = 0"],
        data=current,
        simulate={"at": {"t": [0.5, 1.01, 2]}, "reads": ["u"]},
    )
    assert simulate(problem)["u"].to_numpy() == pytest.approx([0, 0.5, 1], abs=1e-6)


def test_richards_equation_with_a_sharp_wetting_front():
    z, t, soil = np.array([5.0, 10, 20]), np.linspace(0, 6, 7), {"Ks": 1.04, "alpha": 0.036, "n": 1.56}
    problem = Problem(**jobs.RICHARDS, simulate={"at": {"z": z, "t": t}, "reads": ["theta"]})
    assert simulate(problem, soil)["theta"].to_numpy() == pytest.approx(
        rigs.soil(z, t, **soil, cells=1000).ravel(), abs=2e-4
    )


def test_a_failed_solve_on_finite_volumes_is_tried_on_more(monkeypatch):
    def solve(solver, values, solve=Solver.solve):
        if solver.resolution.points > 1 or len(solver.resolution.edges) <= 33:
            raise Unsolved("a step failed")
        return solve(solver, values)

    monkeypatch.setattr(Solver, "solve", solve)
    x = np.linspace(0.1, 0.9, 5)
    plan = make_plan(run_of(rod_problem().with_values({"kappa": KAPPA})), [])
    level = resolved(
        plan, [Request(State("u"), {"x": x, "t": 0 * x + 5})], first_resolution(plan), Budget(10)
    )
    assert level.values[0] == pytest.approx(sin(pi * x) * exp(-KAPPA * pi**2 * 5), rel=0.01)


def run_of(problem):
    return Run(problem.models[""], problem.domain, (), {})


@pytest.mark.parametrize("points", [2, 3, 4])
def test_order_of_convergence(points):
    problem = Problem("u_xx = -9*u", conditions=["u(x=0) = 0", "u_x(x=1) = 3*cos(3)"], domain={"x": (0, 1)})
    request = Request(State("u"), {"x": np.linspace(0, 1, 1001)})
    plan, errors = make_plan(run_of(problem), []), []
    for elements in (8, 16):
        resolution = replace(first_resolution(plan), edges=np.linspace(0, 1, elements + 1), points=points)
        (found,) = Solver(plan, [request], resolution).solve(plan.values)[1]
        errors.append(np.abs(found[:, 0] - sin(3 * request.points["x"])).max())
    assert np.log2(errors[0] / errors[1]) == pytest.approx(points + 2, abs=0.2)


@pytest.mark.parametrize(
    ("equations", "conditions", "domain", "message"),
    [
        ("u_t = lap(u)", [], {**UNIT, "y": (0, 1)}, r"2 space coordinates \(x, y\).*Use solve"),
        ("u_t = u_xx", ["u(x=0) = 0", "u(t=0) = 0"], UNIT, "missing for u at x = 1"),
        ("u_t = u_xx", [*ZERO_ENDS, "u(t=0) = 0", "u_x(x=0) = 1"], UNIT, "take 2 condition.*there are 3"),
        ("u_t = u_xx", [*ZERO_ENDS, "u(t=0) = 0", "u(x=0.5, t=1) = 1"], UNIT, "single point"),
        ("u_t = u_xx + mean(u, t)", [*ZERO_ENDS, "u(t=0) = 0"], UNIT, "at other times"),
        ("u_t = u^2", ["u(t=0) = 1"], {"t": (0, 2)}, "cannot be continued to t = 2"),
        ("u_t = sqrt(-u)", ["u(t=0) = 1"], {"t": (0, 2)}, "cannot be continued to t = 2"),
        ("u_t = u", ["u(t=0)^2 = -1"], {"t": (0, 2)}, "conditions at the start"),
        ("u_xx = 1", ["u_x(x=0) = 0", "u_x(x=1) = 0"], {"x": (0, 1)}, "no single solution"),
        ("u_xx = 0", ["u_x(x=0) = 1", "u_x(x=1) = 1"], {"x": (0, 1)}, "no single solution"),
    ],
)
def test_refusals(equations, conditions, domain, message):
    with pytest.raises(InputError, match=message):
        simulate(Problem(equations, conditions=conditions, domain=domain))


DECAY = [*ZERO_ENDS, "u(t=0) = a*sin(pi*x)"]
# Each takes another way through the solver. In all, u(0.5, t) is a*exp(-k*t).
WAYS = {
    "ODE": ("u_t = -k*u", ["u(t=0) = a"]),
    "implicit ODE": (["u_t + v_t = -2*k*u", "v = u"], ["u(t=0) = a"]),
    "modes": ("u_t = k*u_xx/pi^2", DECAY),
    "modes of a wave": ("u_tt = -k^2*u_xx/pi^2 + 9*(u_xx/pi^2 + u)", [*DECAY, "u_t(t=0) = -k*a*sin(pi*x)"]),
    "time steps": ("u_t = k*u_xx/pi^2 + t*(u_xx + pi^2*u)", DECAY),
    "Radau": ("u_t - u_xxt/pi^2 = -2*k*u", DECAY),
}


@pytest.mark.parametrize("way", WAYS)
def test_sensitivities(way):
    equations, conditions = WAYS[way]
    domain = {"t": (0, 1)} if "ODE" in way else UNIT
    problem = Problem(equations, unknowns=["a", "k"], conditions=conditions, domain=domain)
    t, unknowns = np.linspace(0.25, 1, 4), Unknowns(problem.models[""].unknowns, {"a": 2.0, "k": 0.7}, {}, {})
    request = Request(State("u"), {"t": t} if "ODE" in way else {"t": t, "x": 0.5 + 0 * t})
    plan = make_plan(run_of(problem), [request], unknowns)
    solver = Solver(plan, [request], replace(first_resolution(plan), tolerance=1e-7))
    (found,) = solver.solve(plan.values, np.eye(2))[1]
    u = 2 * exp(-0.7 * t)
    assert solver.modal == ("modes" in way)
    assert (found[:, 1::2] - found[:, 2::2]) / 2e-5 == pytest.approx(
        np.column_stack([u, -0.7 * t * u]), rel=1e-3
    )


def test_a_law_of_the_state_is_the_same_spline_as_in_a_result():
    conditions = ["u(x=0) = 0", "u(x=1) = 1"]
    problem = Problem(
        "diff(k*u_x, x) = 0", unknowns={"k": {"of": ["u"]}}, conditions=conditions, domain={"x": (0, 1)}
    )
    spline, request = Spline(("u",), ((-0.1, 1.1),), (12,)), Request(State("u"), {"x": np.linspace(0, 1, 9)})
    plan = make_plan(
        run_of(problem), [], Unknowns(problem.models[""].unknowns, {"k": 1.0}, {}, {"k": spline})
    )
    u = np.linspace(-0.1, 1.1, 50)
    coefficients = np.linalg.lstsq(spline.design([0], [u]).T, exp(u))[0]
    (found,) = Solver(plan, [request], first_resolution(plan)).solve(coefficients)[1]
    assert found[:, 0] == pytest.approx(log(1 + (np.e - 1) * request.points["x"]), abs=1e-5)


def test_a_fit_with_free_edges_leaves_casadi_unloaded():
    script = """
import sys, pdefit
from tests.fitting import rod_readings
result = pdefit.fit(pdefit.Problem("u_t = kappa*u_xx", unknowns=["kappa"]), rod_readings(0.01))
assert result.valid and "casadi" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
