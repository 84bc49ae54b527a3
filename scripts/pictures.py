"""Draw the manual's pictures: python scripts/pictures.py"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import pdefit

ROOT = Path(__file__).parent.parent
UNIT = np.linspace(0, 1, 401)
FIT, TRUTH = {"color": "C0", "label": "fit"}, {"color": "black", "linestyle": "--", "label": "truth"}


def fitted(name: str) -> pdefit.Result:
    """An example, run by the commands in its opening comment."""
    text = (ROOT / "examples" / f"{name}.toml").read_text(encoding="utf-8")
    with TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
        for line in re.findall(r"^# +(pdefit .*)$", text, re.M):
            subprocess.run([sys.executable, "-m", *shlex.split(line)], cwd=folder, check=True)
        return pdefit.load(Path(folder, f"{name}-fit"))


def canvas():
    figure = Figure(figsize=(8.4, 3), layout="constrained")
    return figure, *figure.subplots(1, 2)


def draw_readings(axes, traces) -> None:
    for trace in traces:
        (line,) = axes.plot(
            trace.points["t"], trace.fitted, linewidth=1, label=f"x = {trace.position['x']:g}"
        )
        axes.plot(trace.points["t"], trace.values, ".", markersize=3, color=line.get_color())
    axes.set(xlabel="t", ylabel="u", title="Readings (dots) and the fit")
    axes.legend(frameon=False, fontsize=8)


def draw_map(axes, field, name: str) -> None:
    shown = axes.contourf(5 * UNIT, UNIT, field(x=UNIT[:, None], t=5 * UNIT), 20, cmap="inferno")
    axes.figure.colorbar(shown, label=name)
    axes.set(xlabel="t", ylabel="x", title=f"The fitted {name}(x, t)")


def draw_band(axes, along: str, band, truth, name: str) -> None:
    axes.fill_between(UNIT, band.low, band.high, alpha=0.3, label="95% band")
    axes.plot(UNIT, band.value, **FIT)
    axes.plot(UNIT, truth, linewidth=1, **TRUTH)
    axes.set(xlabel=along, title=name)
    axes.legend(frameon=False, fontsize=8)


def rod() -> Figure:
    with TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pdefit", "demo", "-o", folder], check=True)
        result = pdefit.load(folder)
    figure, left, right = canvas()
    draw_readings(left, [result.traces[n] for n in (10, 4, 2, 1)])
    draw_map(right, result.solution, "u")
    return figure


def burner() -> Figure:
    q = fitted("burner").functions["q"]
    figure, left, right = canvas()
    draw_map(left, q, "q")
    draw_band(right, "x", q.band(x=UNIT, t=4), 0.8 * np.exp(-((UNIT - 0.3) ** 2) / 0.0128), "q(x, t = 4)")
    return figure


def wall() -> Figure:
    result = fitted("wall")
    figure, left, right = canvas()
    draw_readings(left, [result.traces[n] for n in (10, 6, 14, 2)])
    draw_band(right, "x", result.functions["k"].band(x=UNIT), np.where(UNIT < 0.5, 0.01, 0.02), "k(x)")
    return figure


def flux() -> Figure:
    result = fitted("flux")
    figure, left, right = canvas()
    draw_readings(left, result.traces)
    draw_band(
        right, "t", result.functions["g"].band(t=UNIT), np.interp(UNIT, [0.1, 0.4, 0.7], [0, 1, 0]), "g(t)"
    )
    return figure


if __name__ == "__main__":
    for draw in (rod, burner, wall, flux):
        path = ROOT / "docs" / "pictures" / f"{draw.__name__}.png"
        draw().savefig(path, dpi=100)
        Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)  # a third of the size
