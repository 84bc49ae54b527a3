"""Text, JSON, figures and the page, from hand-made outcomes."""

import html
import json
import os
import re
import shutil
import subprocess
from itertools import pairwise
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest

from pdefit import Check, Data, Estimate, InputError, Result, fit
from pdefit._records import History
from pdefit._report.rounding import estimate_cells
from pdefit._report.typeset import typeset
from pdefit._report.viewers import films
from tests.fitting import decay, decay_problem, white
from tests.outcomes import Ramp, outcome, trace

HOSTILE = "</script><img src=x onerror=alert(1)>$\\frac$ \x1b[31m 温度"
LAW = {"k": Ramp({"u": (0.0, 1.0)}, ("k",))}


@pytest.mark.parametrize(
    ("value", "stderr", "cells"),
    [
        (0.01002345, 0.0001234, ("0.01002", "± 0.00012", "0.00978 to 0.01027")),
        (0.0100331, 0.0000172, ("0.010033", "± 0.000017", "0.009999 to 0.010068")),
        (1.23456e-7, 3.3e-10, ("1.2346e-07", "± 3.3e-10", "1.2280e-07 to 1.2412e-07")),
        (12345.0, 678.0, ("12340", "± 680", "10990 to 13700")),
        (-0.001, 0.996, ("0.0", "± 1.0", "-2.0 to 2.0")),
    ],
)
def test_estimates_are_rounded_to_their_uncertainty(value, stderr, cells):
    assert estimate_cells(Estimate(value, stderr, (value - 2 * stderr, value + 2 * stderr))) == cells


def test_text_gives_the_verdict_then_its_reasons_then_the_estimates():
    checks = (Check("bounds", "warning", False, "At a bound."), Check("fixed", "error", False, "Not fixed."))
    params = {"h": Estimate(3.0, None, None, identifiable=False)}
    lines = [
        " ".join(line.split()) for line in str(Result(outcome(checks=checks, params=params))).splitlines()
    ]
    assert lines[:3] == ["NOT VALID: do not trust this fit.", "error: Not fixed.", "warning: At a bound."]
    assert lines[5] == "h (3) not fixed by the data"


def test_text_holds_all_else_that_a_reader_needs():
    holdout = {"share": 0.2, "count": 20, "rms": 0.0512, "training_rms": 0.0497}
    text = str(Result(outcome(functions=LAW, details={"holdout": holdout})))
    assert text.startswith("Valid")
    assert "20 readings: RMS error 0.0512, against 0.0497 in training" in text
    assert "from 0.00 to 1.00, typically ± 0.1 (95%); the data inform 75% of its domain" in text
    assert "100 in 2 series; 2 set aside" in text
    assert "Both ends were inferred." in text


def test_a_long_account_of_the_data_keeps_its_units():
    text = str(Result(outcome(understood=(*(f"Line {n}." for n in range(9)), "t is in s."))))
    assert " ".join(text.split()).endswith(
        "Line 4. ... 4 more lines are in `pdefit check` and the report. t is in s."
    )


def test_json_is_strict_and_complete():
    details = {"residual": np.float64("nan"), "steps": np.int64(3)}
    summary = Result(outcome(functions=LAW, details=details)).to_dict()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert summary["params"]["q"] == {
        "value": 0.99871,
        "stderr": 0.0021,
        "interval": [0.99459, 1.00283],
        "identifiable": True,
        "unit": None,
    }
    assert (summary["format"], summary["valid"], summary["correlations"]["q"]["kappa"]) == (2, True, 0.7)
    assert summary["noise"] == {"near": 0.05, "far": 0.05}
    assert {name: offset["value"] for name, offset in summary["offsets"].items()} == {"far": 0.02}
    assert summary["functions"]["k"]["mean"] == pytest.approx(0.5)
    assert summary["details"] == {"residual": None, "steps": 3}


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("u_t = kappa*u_xx - lambda*(u - T_air)", "ut=κ⋅uxx−λ⋅(u−Tair)"),
        ("a - (b - c) = (-a)^2 - -b", "a−(b−c)=(−a)2−(−b)"),
        ("-k*u_x(x=inf) = 2e-7", "−k⋅ux(x=∞)=2×10−7"),
        ("-a*b*u = (a + b)*c*(-u*v)", "−a⋅b⋅u=(a+b)⋅c⋅(−u⋅v)"),
        ("a < b", "a &lt; b"),
    ],
)
def test_typesetting_keeps_the_meaning(text, reads):
    assert re.sub("<[^>]*>", "", str(typeset(text))) == reads


def test_figures_show_the_outcomes_numbers_and_leave_matplotlib_as_it_was():
    before, made = matplotlib.rcParams.copy(), outcome(functions=LAW)
    figures = Result(made).plot()
    assert set(figures) == {
        *("function-k", "sensors", "field-u", "surface-u", "residuals", "residual-histogram"),
        *("correlations", "loss", "unknowns"),
    }
    lines = {line.get_label(): line.get_ydata() for line in figures["sensors"].axes[1].lines}
    np.testing.assert_array_equal(lines["fit"], made.traces[1].fitted)
    np.testing.assert_array_equal(lines["held out"], made.traces[1].values[4::5])
    assert [line.get_label() for line in figures["loss"].axes[0].lines] == ["data", "equations", "held-out"]
    assert figures["field-u"].axes[0].collections[0].get_array()[-1, 0] == 5  # t runs upward
    shade = figures["function-k"].axes[0].collections[1].get_paths()[0].vertices[:, 0]
    assert (shade.min(), shade.max()) == pytest.approx((0.755, 1), abs=0.005)
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_the_labels_of_a_long_record_do_not_overprint():
    days = {"t": np.linspace(0, 172_800, 50)}
    figures = Result(outcome(traces=tuple(trace(f"s{n}", points=days) for n in range(4)))).plot()
    for name in ("sensors", "residuals"):
        figures[name].encoded()
        boxes = [label.get_window_extent() for label in figures[name].axes[0].get_xticklabels()]
        assert all(left.x1 + 10 < right.x0 for left, right in pairwise(boxes))


def test_a_glitch_does_not_flatten_the_other_readings():
    glitched = trace()
    glitched.values[glitched.spikes] = 9999
    figures = Result(outcome(traces=(glitched,))).plot()
    for name in ("sensors", "residuals"):
        (ax,) = figures[name].axes
        assert ax.get_ylim()[1] < 10 and "set aside, far above" in ax.get_legend_handles_labels()[1]


@pytest.mark.parametrize(
    ("losses", "marks"), [([0.5, 0.3], ["10⁻¹", "10⁰"]), ([2, 0.005], ["10⁻²", "10⁻¹", "10⁰"])]
)
def test_a_logarithmic_axis_marks_whole_decades(losses, marks):
    (ax,) = Result(outcome(history=History({"data": np.array(losses)}, {}, np.zeros(2)))).plot()["loss"].axes
    low, high = ax.get_ylim()
    assert [
        mark.get_text() for mark in ax.get_yticklabels() if low <= mark.get_position()[1] <= high
    ] == marks


@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_figures_are_saved_inside_the_directory(tmp_path, format, start):
    bare = outcome(
        kind="solve",
        params={},
        correlations={},
        traces=(),
        history=History({}, {}, np.zeros(0)),
        solutions={"../a": Ramp({"t": (0.0, 1.0)})},
    )
    Result(bare).plot(tmp_path, format=format)
    (file,) = tmp_path.iterdir()
    assert file.suffix == f".{format}" and file.read_bytes().startswith(start)
    with pytest.raises(InputError, match="svg"):
        Result(bare).plot(tmp_path, format="bmp")
    with pytest.raises(InputError, match="must name a directory"):
        Result(bare).plot(tmp_path / f"figure.{format}")


def test_a_shape_that_nearly_touches_zero_is_not_drawn_logarithmically():
    def plate(left):
        field = Ramp({"x": (left, 1.0), "y": (0.0, 1.0), "t": (0.0, 5.0)})
        field.region = SimpleNamespace(coordinates=("x", "y"), facets=np.array([[[left, 0], [1, 0]]]))
        return outcome(solutions={"": field})

    assert Result(plate(1e-17)).plot()["field-u"].axes[0].get_xscale() == "linear"
    assert Result(plate(1e-17)).to_xarray().x[20] == pytest.approx(0.5)
    assert films(plate(1e-17))[0]["frames"] == films(plate(0.0))[0]["frames"]


def test_a_failed_fit_with_odd_readings_still_has_a_report():
    traces = (
        trace("scattered", scattered=True, relative=True),
        trace("once", 1, points={}, noise=0.0),
        trace("lost", fitted=np.full(50, np.nan), noise=np.nan),
    )
    field = Ramp(dict.fromkeys("xyzt", (0.0, 1.0)), slope=np.nan)
    functions = {"q": Ramp({"x": (0.0, 1.0), "t": (1e-3, 1e3)}, ("q",), identifiable=False)}
    page = Result(outcome(traces=traces, solutions={"": field}, functions=functions)).report()
    assert "not fixed by the data" in page and "z = 0.5, t = 1" in page


@pytest.fixture(scope="module")
def large():
    """A million readings, with markup wherever a user's text goes."""
    traces = tuple(trace(f"{HOSTILE}{n}", 250_000, n / 4, noise=1 + abs(n - 2)) for n in range(4))
    result = Result(
        outcome(
            traces=traces,
            solutions={HOSTILE: Ramp({"x": (0.0, 1.0), "y": (0.0, 1.0), "t": (0.0, 5.0)})},
            checks=(Check(HOSTILE, "warning", False, HOSTILE),),
            understood=(HOSTILE,),
            problem={"equations": ["u_t = " + " + ".join(["kappa*u_xx"] * 12)], "data": [{"file": HOSTILE}]},
        )
    )
    return result, result.report()


def test_the_page_is_small_self_contained_and_inert(large):
    result, page = large
    assert len(page.encode()) < 10e6
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert page.index("Valid, with 1 warning") < page.index("0.01002") < page.index("<math")
    for shown in (page, result._repr_html_()):
        assert "<img src=x" not in shown and "&lt;img src=x" in shown
    assert "\x1b" not in page + str(result)


PROBE = """
const page = this.contentDocument, find = (selector) => page.querySelector(selector);
const canvas = find('canvas'), before = find('#zoom output').value, slider = find('.film input');
canvas.setPointerCapture = () => {};
canvas.onpointerdown({offsetX: 64});
canvas.onpointerup({type: 'pointerup', offsetX: 64 + (canvas.clientWidth - 84) / 4});
slider.value = 10;
slider.dispatchEvent(new Event('input'));
document.body.textContent = JSON.stringify({
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  cut: find('.estimates').parentNode.scrollWidth - find('.estimates').parentNode.clientWidth,
  broken: [...page.images].filter((image) => !image.naturalWidth).length,
  sensor: find('select').selectedIndex,
  frame: find('.film img:not([hidden])').alt,
  counts: [before, find('#zoom output').value].map((text) => +text.split(' ')[1].replace(',', '')),
});
"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_zooms_and_steps_at_phone_width(large, tmp_path):
    phone = tmp_path / "phone.html"
    frame = f'<iframe width="360" onload="{html.escape(PROBE)}" srcdoc="{html.escape(large[1])}"></iframe>'
    phone.write_text(f'<meta charset="utf-8">{frame}', encoding="utf-8")
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = ["--headless", "--no-first-run", *(f"--disable-{part}" for part in quiet)]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", phone.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    found = json.loads(re.search("<body>(.*)</body>", shown, re.S)[1])
    whole, zoomed = found.pop("counts")
    assert found == {"overflow": 0, "cut": 0, "broken": 0, "sensor": 2, "frame": "t = 2.5"}
    assert zoomed / whole == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("reads", ["u", "3*u^2"])
def test_the_fitted_line_follows_the_solution_between_few_readings(reads):
    t = np.array([0.1, 0.3, 0.6, 1, 3, 6, 7, 8])
    exact = {"u": decay, "3*u^2": lambda t: 3 * decay(t) ** 2}[reads]
    data = Data({"t": t, "y": exact(t) + 1e-3 * white(len(t))}, columns={"t": "t", "y": reads})
    (ax,) = fit(decay_problem(data=data)).plot()["sensors"].axes
    along, line = next(own for own in ax.lines if own.get_label() == "fit").get_data()
    assert np.interp(2, along, line) == pytest.approx(exact(2), rel=0.01)


def test_a_field_is_drawn_by_decades_of_time_where_it_was_read_so():
    by_decades = trace(points={"t": np.geomspace(1e-3, 5, 50)})
    scales = [
        Result(outcome(traces=(own,))).plot()["field-u"].axes[0].get_yscale() for own in (trace(), by_decades)
    ]
    assert scales == ["linear", "log"]


def test_the_fitted_line_passes_through_readings_that_are_means_over_a_window():
    t = np.arange(1.0, 9)
    means = (decay(t - 1) - decay(t)) / 0.7
    columns = {"t": "t", "y": {"reads": "u", "window": 1}}
    data = Data({"t": t, "y": means + 1e-4 * white(len(t))}, columns=columns)
    (ax,) = fit(decay_problem(data=data)).plot()["sensors"].axes
    along, line = next(own for own in ax.lines if own.get_label() == "fit").get_data()
    assert np.interp(t, along, line) == pytest.approx(means, abs=1e-3)
