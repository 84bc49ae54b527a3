"""Units: conversion, the check of dimensions, and the unit of each result."""

import subprocess
import sys

import numpy as np
import pint
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pdefit
from benchmarks.cases import rod as heated
from pdefit import Data, InputError, Problem
from pdefit._notation import Number
from pdefit._readings.experiments import read
from pdefit._units import measure, pretty
from tests.fitting import assert_covers, white

SI = {"x": "m", "t": "s", "T": "degC"}
REGISTRY = pint.UnitRegistry()


def same(unit, expected):
    return REGISTRY.Quantity(1.0, unit).to(expected).magnitude == pytest.approx(1)


def slab(equation="T_t = kappa*T_xx", unknowns=("kappa",), units=SI, **keys):
    return Problem(equation, unknowns=unknowns, units=units, **keys)


def constant(problem, name):
    value = next(iter(problem.models.values())).scope.names[name]
    assert isinstance(value, Number)
    return value.value


def units_of(problem, data=None):
    return read(problem.with_data(data or {"t": [0.0, 1.0], "x": [0.0, 1.0], "T": [1.0, 2.0]})).labels.units


def rod_in(time, length, temperature, to_file):
    x, t = heated.SENSORS["x"][:, 0], heated.SENSORS["t"][0]
    values = 20 + heated.series(**heated.SENSORS) + 0.05 * white((8, 50))
    columns = {
        f"T{to_file[1](place):.10g}{length} ({temperature})": to_file[2](row)
        for place, row in zip(x, values, strict=True)
    }
    return {f"time ({time})": to_file[0](t), **columns}


def test_other_units_give_the_same_answer():
    keys = {"conditions": ["T(t=0) = T0", "T(x=0) = T0", "T(x=L) = T0"], "derived": {"tau": "L^2/kappa"}}
    plain = pdefit.fit(
        slab("T_t = kappa*T_xx + q", ["kappa", "q"], {}, constants={"L": 1, "T0": 20}, **keys),
        rod_in("s", "m", "°C", [lambda v: v] * 3),
    )
    unknowns = {"kappa": {"min": 0, "unit": "cm^2/s"}, "q": {}}
    mixed = pdefit.fit(
        slab(
            "T_t = kappa*T_xx + q",
            unknowns,
            {**SI, "tau": "min"},
            constants={"L": "1000 mm", "T0": "68 °F"},
            **keys,
        ),
        rod_in("min", "cm", "°F", [lambda t: t / 60, lambda x: 100 * x, lambda c: 32 + 1.8 * c]),
    )
    assert_covers(mixed, 0.02, kappa=100, q=1)
    for name, factor, units in (
        ("kappa", 1e4, ("m^2/s", "cm^2/s")),
        ("q", 1, ("K/s", "K/s")),
        ("tau", 1 / 60, ("s", "min")),
    ):
        first, second = ({**own.params, **own.derived}[name] for own in (plain, mixed))
        assert (first.unit, second.unit) == units
        assert second.value == pytest.approx(factor * first.value, abs=0.1 * second.stderr)
        assert second.stderr == pytest.approx(factor * first.stderr, rel=0.02)
    assert "cm²/s" in str(mixed) and "cm²/s" in mixed.report() and "cm²/s" in mixed._repr_html_()
    assert mixed.to_dict()["params"]["kappa"]["unit"] == "cm^2/s"
    figures = mixed.plot()
    assert (figures["sensors"].axes[-1].get_xlabel(), figures["sensors"].axes[0].get_ylabel()) == (
        "time (s)",
        "T (°C)",
    )
    assert "°F" not in figures["sensors"].axes[0].get_title()
    assert [ax.get_ylabel() for ax in figures["field-T"].axes] == ["time (s)", "T (°C)"]
    table = mixed.predict({"x (mm)": [500], "t (min)": [0.05]}, read={"slope": "T_x"})
    assert table["T"][0] == pytest.approx(mixed.solution(x=0.5, t=3))
    assert table.attrs["units"] == {"x": "m", "t": "s", "T": "degC", "slope": "K/m"}
    assert mixed.to_xarray()["T"].attrs == {"units": "degC"}


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"equation": "T_t = kappa*T_x + kappa*T_xx"}, "'kappa*T_x' and 'kappa*T_xx' differ in dimension"),
        ({"equation": "T_t = 3 + kappa*T_x + kappa*T_xx"}, "differ in dimension"),
        ({"equation": "T_t = kappa*T_xx + 2*exp(-t)"}, "must be a pure number, but is time"),
        ({"unknowns": {"kappa": {"unit": "m/s"}}}, "'T_t' and 'kappa*T_xx' differ in dimension"),
        ({"constants": {"L": "2 s"}, "conditions": ["T(x=L) = 0"]}, "'x' and 'L' differ in dimension"),
        ({"constants": {"L": "2 parsnips"}}, "The constant 'L': 'parsnips' is not a unit"),
        ({"constants": {"L": "2 m^9^9^9"}}, "is not a unit"),
        ({"constants": {"L": "2 mm"}, "units": {}}, "add the working ones"),
        ({"units": {**SI, "Temp": "K"}}, "[units] names 'Temp'"),
        ({"equation": "T_t = kappa*T_xx - 1e-9*T^4"}, "needs kelvin"),
        ({"equation": "T_t = kappa*exp(-5000/T)*T_xx"}, "needs kelvin"),
        (
            {"constants": {"A": "5 K"}, "conditions": ["T(t=0) = A*sin(pi*x)"]},
            "a temperature or a difference",
        ),
        (
            {"equation": "T_t = kappa*b*T0*T_xx", "constants": {"T0": "25 degC", "b": 1}},
            "a temperature or a difference",
        ),
        (
            {"equation": ["s_t = v", "v_t = -kappa*s"], "units": {"t": "s", "s": "mm", "v": "m/s"}},
            "0.001 times",
        ),
        (
            {"equation": ["s_t = 2*v", "v_t = -kappa*s"], "units": {"t": "s", "s": "mm", "v": "m/s"}},
            "factor of 1000",
        ),
        ({"derived": {"wrong": "kappa + T(x=0, t=0)"}}, "differ in dimension"),
    ],
)
def test_unlike_terms_are_refused(keys, phrase):
    with pytest.raises(InputError) as error:
        slab(**keys)
    assert phrase in str(error.value)


@pytest.mark.parametrize(
    ("working", "text", "given", "expected"),
    [
        ("degC", "T(x=0) = A", "300 K", 26.85),
        ("K", "T(x=0) = A", "68 degF", 293.15),
        ("degF", "T_x(x=0) = 0.3*(T - A)", "100 °C", 212),
        ("degC", "T(x=0) = 20 + A*sin(t/10)", "5 K", 5),
        ("degC", "T(x=0) = 20 + A*sin(t/10)", "9 degF", 5),
        ("K", "T(x=0) = 300 + A", "9 delta_degF", 5),
        ("K", "T(x=0) = A*step(t - 1)", "20 degC", 293.15),
        ("degC", "T(x=0) = (A + T(x=1))/2", "300 K", 26.85),
        ("degC", "T_x(x=0) = 0.3*tanh((T - 20)/A)", "2 K", 2),
        ("degC", "T_x(x=0) = 0.3*exp(-A/(T + 273.15))", "5000 K", 5000),
    ],
)
def test_a_temperature_is_told_from_a_difference(working, text, given, expected):
    problem = slab(units={**SI, "T": working}, conditions=[text], constants={"A": given})
    assert constant(problem, "A") == pytest.approx(expected)


def test_a_difference_in_a_header_has_no_offset():
    columns = {"t": "t", "drop": "T(x=0) - T(x=1)", "end": "T(x=1)", "raw": {"reads": "T(x=0)", "unit": "K"}}
    data = Data(
        {"t (min)": [1.0, 2.0], "drop (°F)": [9.0, 18.0], "end (°F)": [32.0, 212.0], "raw": [273.15, 274.15]},
        columns,
    )
    found = {own.reads: own for own in read(slab(data=data)).runs[0].series}
    assert found["T(x=1)"].points["t"].tolist() == [60, 120]
    for text, values in (("T(x=0) - T(x=1)", [5, 10]), ("T(x=1)", [0, 100]), ("T(x=0)", [0, 1])):
        assert found[text].values == pytest.approx(values, abs=1e-9)


def test_a_header_of_another_dimension_is_refused():
    with pytest.raises(InputError, match=r"'T \(mV\)'.* is in mV.* but 'T' is temperature"):
        units_of(slab(), {"t": [0.0, 1.0], "x": [0.0, 1.0], "T (mV)": [1.0, 2.0]})


def test_constants_suit_working_units_that_are_not_si():
    constants = {"k": "45 W/(m K)", "rho": "7.8 g/cm3", "c": "0.5 kJ kg⁻¹ K⁻¹"}
    problem = slab("rho*c*T_t = k*T_xx + q", ["q"], {"x": "mm", "t": "min", "T": "degF"}, constants=constants)
    k, rho, c = (constant(problem, name) for name in constants)
    assert k / rho / c == pytest.approx(45 / 7800 / 500 * 1e6 * 60)
    heating = REGISTRY.Quantity(1 / rho / c, "delta_degF/min") * REGISTRY("7800 kg/m^3 * 500 J/kg/K")
    assert heating.to(units_of(problem)["q"]).magnitude == pytest.approx(1)


def test_materials_contacts_inputs_and_tables_are_converted():
    problem = slab(
        "C*T_t = diff(k*T_x, x)",
        {"kf": {}, "Rc": {}, "L": {"unit": "mm"}, "Ta": {}},
        conditions=["-k*T_x(x=0) = q", "-k*T_x(x=0.03) = h(T)*(T - Ta)"],
        materials={
            "a": {"x": [0, "L"], "k": "45 W/m/K", "C": 3.8e6},
            "b": {"x": ["L", "3 cm"], "k": "kf", "C": 6e5},
        },
        contacts={"between": ["a", "b"], "resistance": "Rc"},
        tables={
            "h": {"file": {"T (K)": [273.15, 373.15], "h (mW/cm2/K)": [1.0, 2.0]}, "from": "T", "to": "h"}
        },
        data=Data(
            {"t (h)": [0.0, 1.0], "heater (kW/m²)": [1.0, 2.0], "T": [20.0, 21.0]},
            {"heater": {"input": "q"}, "T": {"reads": "T", "at": {"x": "5 mm"}}},
        ),
    )
    found = read(problem)
    run, units = found.runs[0], found.labels.units
    assert [own.tolist() for own in run.inputs["q"][:2]] == [[0, 3600], [1000, 2000]]
    assert np.ravel(run.tables["h"]) == pytest.approx([0, 100, 10, 20], abs=1e-9)
    assert run.series[0].position == {"x": 0.005} and run.model.unknowns["L"].max == pytest.approx(30)
    assert (units["kf"], units["L"], units["Ta"]) == ("W/m/K", "mm", "degC") and same(units["Rc"], "m^2*K/W")


@pytest.mark.parametrize(
    ("equation", "expected"),
    [
        ("T_t = 2*a*T_xx - b*(T - c)", {"a": "cm^2/min", "b": "1/min", "c": "degF"}),
        ("T_t = a/(8900*385)*T_xx + b*sin(c*t)", {"a": None, "b": "delta_degF/min", "c": "1/min"}),
        ("T_t = a*T_xx + b*T^c", {"a": "cm^2/min", "b": None, "c": "dimensionless"}),
        (
            "T_t = a*diff((1 + b*T)*T_x, x) + c*delta(t - 1)",
            {"a": "cm^2/min", "b": "1/delta_degF", "c": "delta_degF"},
        ),
        ("T_t = T_xx + a + b + c", dict.fromkeys("abc")),
    ],
)
def test_headers_alone_name_the_results(equation, expected):
    data = {"t (min)": [0.0, 2.0], "x (cm)": [0.0, 1.0], "T (°F)": [1.0, 2.0]}
    units = units_of(slab(equation, list("abc"), {}), data)
    assert {name: units.get(name) for name in "abc"} == expected
    assert all(REGISTRY.parse_units(unit) is not None for unit in units.values())


def test_a_state_with_no_unit_is_not_taken_for_a_pure_number():
    problem = Problem("u_t = q - k*u", unknowns=["q", "k"], conditions=["u(t=0) = 1"])
    assert units_of(problem, {"t (s)": [0.0, 1.0], "u": [1.0, 2.0]}) == {"t": "s", "k": "1/s"}
    assert same(units_of(problem, {"t (s)": [0.0, 1.0], "u (mM)": [1.0, 2.0]})["q"], "mol/m^3/s")


def test_a_stated_unit_must_agree_with_headers_that_are_not_converted():
    with pytest.raises(InputError, match="The headers put 'kappa' in m²/s, and not in mm²/s"):
        units_of(
            slab(unknowns={"kappa": {"unit": "mm^2/s"}}, units={}),
            {"t (s)": [0.0, 1.0], "x (m)": [0.0, 1.0], "T": [1.0, 2.0]},
        )


def test_simulate_writes_the_units_of_its_headers_and_reads_values_in_theirs():
    problem = slab(
        "T_t = kappa*T_xx + q",
        {"kappa": {"unit": "cm^2/s"}, "q": {"of": ["x"], "unit": "K/min"}},
        conditions=["T(t=0) = 0", "T(x=0) = 0", "T(x=1) = 0"],
        domain={"x": [0, "100 cm"], "t": [0, "5000 ms"]},
        data=Data(None, {"time (ms)": "t", "T{x}cm (K)": "T"}),
        simulate={"at": {"x": ["200 mm"], "t": [5]}},
    )
    table = pdefit.simulate(problem, {"kappa": 100, "q": "60"})
    expected = {"time (ms)": 5000, "T20cm (K)": 273.15 + heated.series(np.array(0.2), np.array(5.0))}
    assert table.iloc[0].to_dict() == pytest.approx(expected)
    assert pdefit.simulate(problem, {"kappa": "0.01 m^2/s", "q": "1 K/s"}).iloc[0].to_dict() == pytest.approx(
        expected
    )


def test_plain_headers_do_not_import_pint():
    code = (
        "import sys, pdefit; from pdefit._readings.experiments import read; "
        "data = {'t (s)': [0., 1.], 'u (°C)': [1., 2.]}; "
        "found = read(pdefit.Problem('u_t = -k*u', unknowns=['k'], data=data)); "
        "print(found.labels.units['k'], 'pint' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "1/s False\n"
    )


def test_units_are_shown_as_in_print():
    assert [pretty(own) for own in ("W/m^2/K", "degC", "1/s", "kg*m^0.5", None)] == [
        "W/(m²·K)",
        "°C",
        "1/s",
        "kg·m^0.5",
        "",
    ]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("mskWK°C%/*^()-·. 129e_²⁻", max_size=12))
def test_any_text_is_a_unit_that_pint_reads_back_or_is_refused(text):
    try:
        found = measure(text)
    except InputError:
        return
    assert dict(REGISTRY.parse_units(found.text).dimensionality) == found.dimensions


def test_a_fractional_power_is_shown_as_a_power():
    assert pretty("m**0.5/s**2") == "m^0.5/s²"
