"""Each example, run by the commands in its opening comment, recovers the values it was simulated with."""

import json
import re
import runpy
import shutil
from fractions import Fraction

import numpy as np
import pytest

import pdefit
from tests.console import EXAMPLES, command, commands_of
from tests.fitting import assert_covers, relative_error

# The largest standard error, as a share of the value.
CONSTANTS = {
    "rod": 0.02,
    "rod-adam": 0.02,
    "reaction": 0.02,
    "epidemic": 0.01,
    "beam": 0.02,
    "well": 0.02,
    "string": 0.05,
    "tracer": 0.05,
    "invasion": 0.05,
    "heat-sink": 0.01,
    "lorenz": 0.01,
    "laser-flash": 0.02,
    "insulation": 0.01,
    "layers": 0.02,
    "melting": 0.02,
    "battery": 0.02,
    "doses": 0.03,
}
UNIT = np.linspace(0, 1, 101)
X, T = np.meshgrid(UNIT, 5 * UNIT)
LAYERS = np.r_[0.1:0.4:31j, 0.6:0.9:31j]
# Where the function is judged, its true values there, and the largest relative error.
FUNCTIONS = {
    "burner": ({"x": X, "t": T}, T / 5 * np.exp(-((X - 0.3) ** 2) / 0.0128), 0.06),
    "wall": ({"x": LAYERS}, np.where(LAYERS < 0.5, 0.01, 0.02), 0.05),
    "flux": ({"t": UNIT}, np.interp(UNIT, [0.1, 0.4, 0.7], [0, 1, 0]), 0.05),
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fitted(name):
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True)
    for line in commands_of(EXAMPLES / f"{name}.toml"):
        command(line)
    return pdefit.load(f"{name}-fit")


def test_every_example_is_tested():
    assert {path.stem for path in EXAMPLES.glob("*.toml")} == {*CONSTANTS, *FUNCTIONS, "bleach"}


@pytest.mark.parametrize("name", CONSTANTS)
def test_constants(name):
    given = re.findall(r'--set "?([^= ]+)=([^" ]+)', commands_of(EXAMPLES / f"{name}.toml")[0])
    result = fitted(name)
    assert set(result.params) == set(dict(given))
    assert_covers(result, CONSTANTS[name], **{unknown: float(Fraction(text)) for unknown, text in given})


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name):
    at, exact, most = FUNCTIONS[name]
    (function,) = fitted(name).functions.values()
    assert relative_error(function(**at), exact) < most


def test_the_bleached_spot():
    runpy.run_path(EXAMPLES / "bleach.py")
    assert_covers(fitted("bleach"), 0.01, D=1.5)


def test_the_notebook():
    cells = json.loads((EXAMPLES / "rod.ipynb").read_text(encoding="utf-8"))["cells"]
    names = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            assert not cell["outputs"]
            exec("".join(cell["source"]), names)
    assert_covers(names["result"], 0.02, kappa=0.01, q=1)
    assert names["profile"].valid
    assert names["profile"].functions["q"](x=[0.2, 0.5, 0.8]) == pytest.approx(1, abs=0.03)
