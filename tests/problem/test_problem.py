"""How a problem is understood, and how a faulty one is refused."""

import json
import math
import os
import pickle
import subprocess
import sys

import pytest

from pdefit import Data, InputError, Problem
from pdefit._notation import Number, Parameter, State, find
from pdefit._problem import free_edges, read_problem, require_forward

UNIT = {"x": (0, 1), "t": (0, 1)}


def model(equations, **keys):
    return Problem(equations, **keys).models[""]


@pytest.mark.parametrize(
    ("equations", "keys", "coordinates", "states"),
    [
        ("u_t = u_xx", {}, "x t", "u"),
        ("T_t = diff(x*T_x, x)", {}, "x t", "T"),
        ("diff(u, t) = π*diff(π*u, z, z)", {}, "z t", "u"),
        ("u_t = lap(u)", {"domain": {"y": (0, 1), "x": (0, 1)}}, "x y t", "u"),
        ("u_ss = u", {"domain": {"s": (0, 1)}}, "s", "u"),
        ("y_t = 1 - y", {"domain": {"x": (0, 1)}}, "x t", "y"),
        ("y_xx = -y", {}, "x", "y"),
        (["x_t = y - x", "y_t = x*z", "z_t = -y"], {}, "t", "x y z"),
        ("N_t = r*N", {"unknowns": ["r"]}, "t", "N"),
        ("u_t = -diff(flux, x)", {"definitions": {"flux": "-u_x"}}, "x t", "u"),
        ("u_t = heat", {"definitions": {"heat": "u_xx"}}, "x t", "u"),
        ("u_t = -u", {"conditions": ["u_x(x=0) = 0"]}, "x t", "u"),
        (["u_t = p", "p = -u"], {"states": ["p"]}, "t", "u p"),
        (["u_t = p", "p = -u"], {"conditions": ["p_t(t=0) = 1"]}, "t", "u p"),
    ],
)
def test_coordinates_and_states(equations, keys, coordinates, states):
    found = model(equations, **keys)
    assert (found.coordinates, found.states) == (tuple(coordinates.split()), tuple(states.split()))


@pytest.mark.parametrize(
    "name", ["T_air", "c_p", "k_x", "lambda", "E", "I", "N", "gamma", "κ", "µ", "pi", "step"]
)
def test_a_declared_name_always_wins(name):
    found = model(f"u_t = {name}*u_xx", unknowns=[name])
    assert found.states == ("u",)
    assert find(found.equations[0].expr, Parameter) == [Parameter(name)]


def test_bare_terms_take_the_position_of_their_condition():
    bare, spelled, two = model(
        "u_t = u_xx", conditions=["u_x(x=1) = -x*u", "u_x(x=1) = -u(x=1)", "u(x=0) = u(x=1)"]
    ).conditions
    assert (bare.expr, bare.free) == (spelled.expr, ("t",))
    assert [dict(state.at)["x"] for state in find(two.expr, State)] == [Number(0), Number(1)]


def test_a_sensor_keeps_its_known_position_apart():
    found = model("u_t = u_xx", unknowns=["p"], domain=UNIT)
    near = found.sensor("u(x=0.1)")
    assert (near.expr, near.position, near.free) == (State("u"), {"x": 0.1}, ("t",))
    assert found.sensor("u(x=p)").position == {}
    assert found.sensor("mean(u, x)").free == ("t",)


def test_an_experiment_has_its_own_constants_conditions_and_unknowns():
    problem = Problem(
        "u_t = -h*u",
        unknowns={"h": {"each": True}},
        constants={"a": 1, "b": "2*a"},
        conditions=["u(t=0) = b"],
        experiments={"one": {"constants": {"a": 5}}, "two": {"conditions": ["u(t = 0) = 7"]}},
    )
    assert [list(m.unknowns) for m in problem.models.values()] == [["h[one]"], ["h[two]"]]
    starts = [
        [n.value for c in m.conditions for n in find(c.expr, Number) if n.value]
        for m in problem.models.values()
    ]
    assert starts == [[-10], [-7]]
    with pytest.raises(InputError, match=r"'h\[two\]' has no value"):
        problem.with_values({"h[one]": 1})


@pytest.mark.parametrize("term", ["u(t = 0)", "u(t=0.0)", "u( t=0e0 )"])
def test_an_experiment_replaces_a_condition_however_its_position_is_spelled(term):
    problem = Problem(
        "u_t = -u", conditions=["u(t=0) = 1"], experiments={"a": {"conditions": [f"{term} = 7"]}}
    )
    assert [c.text for c in problem.models["a"].conditions] == [f"{term} = 7"]


def test_a_problem_pickled_in_another_process_is_the_same_problem():
    script = (
        "import pickle, sys, pdefit;"
        "sys.stdout.buffer.write(pickle.dumps(pdefit.Problem('u_t = u_xx', conditions=['u(x=0) = 1'])))"
    )
    sent = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "1"})
    assert pickle.loads(sent).models[""] == model("u_t = u_xx", conditions=["u(x=0) = 1"])


def test_a_function_set_to_a_number_may_still_be_differentiated():
    problem = Problem("u_t = k_x*u_x + k*u_xx", unknowns={"k": {"of": ["x"]}}, conditions=["k(x=0) = 2"])
    found = problem.with_values({"k": 2}).models[""]
    assert found.equations[0].expr == model("u_t = 2*u_xx").equations[0].expr
    assert not found.conditions


@pytest.mark.parametrize(
    ("equations", "keys", "message"),
    [
        ("u_t = kapa*u_xx", {"unknowns": ["kappa"]}, "'kapa' is not declared. Did you mean 'kappa'"),
        ("u_t = diff(kapa*u_x, x)", {"unknowns": ["kappa"]}, "2 state.*Did you mean 'kappa'"),
        ("diff(kapa*u_x, x) = u_t", {"unknowns": ["kappa"]}, "2 state.*Did you mean 'kappa'"),
        ("u_t = uu_xx", {}, "1 equation.*2 state.*Did you mean 'u'"),
        (["u_t = 1", "u = 2"], {}, r"2 equation.*1 state.*states = \[...\]"),
        ("u_t = u_xx", {"conditions": ["uu_x(x=0) = 0"]}, r"In 'uu_x\(x=0\) = 0'.*Did you mean 'u'"),
        ("u_t = -u", {"conditions": ["u(t=0) = x"]}, r"'x' is not declared.*\[domain\]"),
        ("u_t = u_xx", {"conditions": ["u = 0"]}, "does not say where it holds"),
        ("u_t = u_xx", {"conditions": ["u(x=0) = u(x=1) + u"]}, "every term its own position"),
        ("u_t - u_xx", {}, "exactly one '='"),
        ("u = 1", {}, "no coordinate"),
        ([], {}, "no equation"),
        ("u_t = lap(u)", {"domain": {"r": (0, 1)}}, r"u_rr \+ u_r/r"),
        ("u_t = lap(u)", {}, r"List them in \[domain\]"),
        ("u_t = u_xx", {"periodic": ["x"]}, "periodic coordinate 'x' needs its range"),
        ("u_t = k", {"unknowns": ["k"], "constants": {"k": 1}}, "both an unknown and a constant"),
        ("u_t = 1", {"unknowns": ["2k"]}, "cannot name an unknown"),
        ("u_t = q", {"unknowns": {"q": {"of": ["w"]}}}, "cannot be a function of 'w'"),
        ("u_t = k", {"unknowns": {"k": {"gues": 1}}}, "unknown key 'gues'. Did you mean 'guess'"),
        ("u_t = k", {"unknowns": {"k": {"min": 1, "max": 0}}}, "'k': min .* below max"),
        ("u_t = k", {"unknowns": {"k": {"min": 1, "guess": 0}}}, "guess .* between"),
        ("u_t = k", {"unknowns": {"k": {"prior": [1, 0]}}}, "sd .* above zero"),
        ("u_t = 1", {"domain": {"t": (1, 0)}}, "low below high"),
        ("u_t = 1", {"domain": {"t": (0, "--inf")}}, "must be a number"),
        ("u_t = 1", {"constants": {"a": 10**400}}, "too large"),
        ("u_t = 1", {"settings": {"sead": 1}}, "Did you mean 'seed'"),
        ("u_t = 1", {"settings": {"seed": "3"}}, "whole number .*, without quotes"),
        ("u_t = k", {"unknowns": {"k": {"each": "true"}}}, "true or false, without quotes"),
        ("u_t = 1", {"settings": {"optimizer": "sgd"}}, "adam-lbfgs"),
        ("u_t = 1", {"data": ["a.csv", "b.csv"]}, "each needs an experiment name"),
    ],
)
def test_faults_are_named(equations, keys, message):
    with pytest.raises(InputError, match=message):
        Problem(equations, **keys)


KEYS = "conditions periodic states domain constants definitions unknowns data experiments simulate settings"
NESTED = [
    "domain.t",
    "constants.a",
    "definitions.a",
    "unknowns.a",
    "simulate.at",
    "simulate.at.t",
    "simulate.reads",
]
NESTED += [f"unknowns.a.{key}" for key in ("guess", "min", "prior", "of", "each", "resolution")]
NESTED += [f"settings.{key}" for key in ("seed", "layers", "optimizer", "holdout", "max_seconds")]
NESTED += [
    f"data.{key}" for key in ("file", "columns", "columns.a", "columns.a.reads", "experiment", "where")
]
NESTED += ["experiments.a", "experiments.a.constants", "experiments.a.conditions"]


@pytest.mark.parametrize("key", [*KEYS.split(), *NESTED])
def test_a_value_of_any_type_is_taken_or_refused(key, tmp_path):
    path = tmp_path / "problem.toml"
    for value in [
        "1",
        "nan",
        "true",
        '"a"',
        '""',
        "[]",
        "[1, 2]",
        "[[1]]",
        "[{}]",
        "{ a = [] }",
        "2024-01-01",
        "07:00:00",
    ]:
        path.write_text(f'equations = "u_t = 1"\n{key} = {value}')
        try:
            json.dumps(read_problem(path).to_dict(), allow_nan=False)
        except InputError as error:
            assert str(path) in str(error)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no equations"),
        ('equation = "u_t = 1"', "unknown key 'equation'. Did you mean 'equations'"),
        ("equations = [u_t]", "not a TOML problem file.*line 1"),
        (
            'equations = "u_t = 1"\n[domain]\nt = [0, 1]\nconditions = ["u(t=0) = 1"]',
            r"inside \[domain\]. Move it",
        ),
        ('equations = "u_t = 1"\n[[data]]\nfiles = "a.csv"', "entry 1 has an unknown key 'files'"),
        ('equations =\xa0"u_t = 1"', r"line 1.*That place holds NO-BREAK SPACE"),
        ("equations = [“u_t = 1”]", "That place holds LEFT DOUBLE QUOTATION MARK"),
        ('equations = "u_t = 1"\ndata = "C:\\Users\\a.csv"', r"line 2.*Write a path with /"),
        ('equations = "u_t = 1"\nconstants.' + "a." * 3000 + "a = 1", "problem.toml"),
        ("#" * 1_000_001, r"^\S+ is over .* the limit for a problem file"),
        (None, "Cannot read .*Check the path"),
    ],
    ids=range(11),
)
def test_faulty_files(text, message, tmp_path):
    if text is not None:
        (tmp_path / "problem.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_problem(tmp_path / "problem.toml")


def test_what_is_no_path_is_refused():
    with pytest.raises(InputError, match="must be a Problem, or the path of a problem file"):
        read_problem({"equations": "u_t = 1"})


def test_data_paths_are_relative_to_the_file_and_exported_as_names(tmp_path):
    (tmp_path / "problem.toml").write_text('equations = "u_t = 1"\n[[data]]\nfile = "runs/a.csv"')
    problem = read_problem(tmp_path / "problem.toml")
    assert problem.data[0].file == tmp_path / "runs" / "a.csv"
    assert problem.to_dict() == {"equations": ["u_t = 1"], "data": [{"file": "a.csv"}]}


def test_export_is_strict_json_that_gives_the_problem_back():
    keys = {
        "equations": ["u_t = k*u_xx + q"],
        "unknowns": {"k": {"min": 0.0, "prior": [1.0, 2.0]}, "q": {}},
        "domain": {"x": [0.0, "inf"], "t": ["2024-01-01T00:00:00", "2024-02-01T00:00:00"]},
        "settings": {"seed": 4},
    }
    assert Problem(**keys).to_dict() == keys
    assert Problem("u_t = 1", data=Data({"t": [math.nan]})).to_dict()["data"] == [
        {"file": "(dict in memory)"}
    ]


FLOW = ["u_t + u*u_x + v*u_y = lap(u) - p_x", "v_t + u*v_x + v*v_y = lap(v) - p_y", "u_x + v_y = 0"]
WALLS = "; ".join(f"{s}({c}={end})" for s in "uv" for c, end in ["x0", "x1", "y0", "y1", "t0"])


@pytest.mark.parametrize(
    ("equations", "conditions", "missing"),
    [
        ("u_t = u_xx", "u(x=0); u_x(x=1); u(t=0)", []),
        ("u_t = u_xx", "", ["u at x = 0", "u at x = 1", "the start of u (t = 0)"]),
        ("u_t = u_xx", "u(x=0); u_x(x=0); u(t=0)", ["u at x = 1"]),
        ("u_t = u_xx", "u(x=0); u(x=1, t=0.5); u(t=0)", ["u at x = 1"]),
        ("u_t = u_xx", "u(x=0); u(x=inf); u(t=0)", []),
        ("u_t = u_xx", "u(x=0); u(x=L); u(t=0)", []),
        ("u_t = u_xx", "u(x=0); mean(u, x); u(t=0)", []),
        ("u_t = u_xx", "u(x=0) - u(x=1); u_x(x=0) - u_x(x=1); u(t=0)", []),
        ("u_t = u_xxx", "u(x=-inf); u(x=inf); u(t=0)", []),
        ("u_t = u_xxx", "u(x=0); u(x=1); u(t=0)", ["one more condition on u at x = 0 or 1"]),
        ("u_t = -u_x", "u(t=0)", ["u at x = 0 or 1"]),
        ("u_tt = u_xx", "u(x=0); u(x=1); u(t=0)", ["the start of u_t (t = 0)"]),
        ("u_xxxx = 1", "u(x=0); u_x(x=0); u_xx(x=1)", ["a second condition on u at x = 1"]),
        ("u_xx = 1", "u(x=0); u_x(x=0)", []),
        ("u_tt = -u", "u(t=0); u(t=1)", []),
        ("u_t = u_rr + u_r/r", "u(r=1); u(t=0)", []),
        ("u_t = u_rr + u_r/r", "u(t=0)", ["u at r = 1"]),
        ("u_t = diff(x*(1 - x)*u_x, x)", "u(t=0)", []),
        (["u_t = v", "v_t = -u"], "u(t=0)", ["the start of v (t = 0)"]),
        (["u_t = v_x", "v_t = u_x"], "u(x=0); u(x=1); u(t=0); v(t=0)", []),
        (["u_t = u_xx - v", "v_t = u"], "u(x=0); u(x=1); u(t=0); v(t=0)", []),
        (["u_t = u_xx", "v_xx = u"], "u(x=0); u(x=1); v(x=0); u(t=0)", ["v at x = 1"]),
        (FLOW, WALLS, []),
        (FLOW, WALLS.replace("v(y=1); ", ""), ["v at y = 1"]),
    ],
)
def test_free_edges(equations, conditions, missing):
    text = str(equations)
    domain = {name: (0.0, 1.0) for name in "xyrt" if f"_{name}" in text}
    stated = [f"{term} = 0" for term in conditions.split("; ") if term]
    assert free_edges(model(equations, conditions=stated, domain=domain, unknowns=["L"]), domain) == missing


def test_a_forward_problem_needs_values_and_conditions():
    problem = Problem("u_t = k*u_xx", unknowns=["k"], domain=UNIT, periodic=["x"])
    with pytest.raises(InputError, match=r"No value is set for k.*--set NAME=VALUE"):
        require_forward(problem.models[""], UNIT)
    with pytest.raises(InputError, match=r"missing for the start of u \(t = 0\)\. None is ever assumed"):
        require_forward(problem.with_values({"k": 1}).models[""], UNIT)


@pytest.mark.parametrize("term", ["(1 + a)*u_x(x={})", "-exp(u)*u_x(x={})", "u(x=(1 - 1)*a + {})"])
def test_an_experiment_keeps_the_other_end_whose_condition_has_the_same_factor(term):
    left, right, own = f"{term.format(0)} = 1", f"{term.format(1)} = 0", f"{term.format(0)} = 2"
    runs = {"hot": {"conditions": [own]}}
    problem = Problem("u_t = u_xx", conditions=[left, right], constants={"a": 1}, experiments=runs)
    assert [condition.text for condition in problem.models["hot"].conditions] == [right, own]


def test_an_experiment_keeps_the_other_boundary_whose_condition_has_the_same_factor():
    sides = {"west": {"x": 0}, "east": {"x": 1}}
    problem = Problem(
        "lap(u) = 0",
        region={"plate": {"x": [0, 1], "y": [0, 1]}, "boundaries": sides},
        conditions=["exp(u)*u_n(west) + u = 1", "exp(u)*u_n(east) = 0"],
        experiments={"hot": {"conditions": ["exp(u)*u_n(west) = 2"]}},
    )
    texts = [condition.text for condition in problem.models["hot"].conditions]
    assert texts == ["exp(u)*u_n(east) = 0", "exp(u)*u_n(west) = 2"]


def test_odd_problems_among_materials_raise_no_traceback():
    layers = {"a": {"x": [0, 1], "k": 1}, "b": {"x": [1, 2], "k": 2}}
    switched = model("u_t = diff(k*u_x, x)", materials=layers, conditions=["step(u(x=0)) = 1"])
    assert len(switched.conditions) == 1
    with pytest.raises(InputError):
        Problem("k = x", materials=layers, units={"x": "m"}, contacts=[{"between": ["a", "b"]}])
