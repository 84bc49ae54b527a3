"""Each command as a whole process, on the packed column at two sizes."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from .. import processes
from ..summary import markdown
from . import column

SIZES = (1, 10)
_VALUES = " ".join(f"--set {name}={value}" for name, value in column.TRUTH.items())
# In an order in which each finds the files that it needs. `{}` is their folder.
LINES = {
    "simulate": f"simulate {{}}/plan.toml {_VALUES} --noise 0.01 -o {{}}/data.csv",
    "init": "init {}/data.csv -o {}/new.toml",
    "check": "check {}/plan.toml {}/data.csv",
    "fit --json": "fit {}/plan.toml {}/data.csv --json",
    "fit -o": "fit {}/plan.toml {}/data.csv -o {}/fit",
    "predict": "predict {}/fit --at {}/points.csv",
    "predict --with": "predict {}/fit --at {}/points.csv --with {}/changes.toml",
    "export": "export {}/fit -o {}/field.vtu",
    "design": f"design {{}}/plan.toml {_VALUES} --noise 0.01 --add 2",
    "solve": f"solve {{}}/plan.toml {_VALUES} --json",
}


def _prepare(folder: Path, size: int) -> None:
    (folder / "plan.toml").write_text(
        f"equations = {json.dumps([column.EQUATION])}\nconditions = {json.dumps(column.CONDITIONS)}\n"
        f"unknowns = {json.dumps(list(column.TRUTH))}\ndomain = {{ x = [0, 1], t = [0, 1] }}\n"
        f"[simulate.at]\nx = {column.SENSORS.tolist()}\nt = {{ from = 0, to = 1, count = {600 * size} }}\n"
    )
    (folder / "changes.toml").write_text('conditions = ["c(x=0) = t^2"]\n')
    points = np.random.default_rng(0).random((10_000 * size, 2))
    np.savetxt(folder / "points.csv", points, "%.6f", ",", header="x,t", comments="")


def commands() -> dict[str, bool]:
    rows, met = {name: [f"`{name}`"] for name in LINES}, {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            _prepare(Path(folder), size)
            for name, line in LINES.items():
                words = [word.replace("{}", folder) for word in line.split()]
                run = processes.run([sys.executable, "-m", "pdefit", *words], {"XDG_CACHE_HOME": folder})
                rows[name].append(f"{run.seconds:.2f} s")
    for name, (_, usual, large) in rows.items():
        met[f"{name}, at ten times the size"] = float(large[:-2]) < 12 * float(usual[:-2])
    print(markdown(["Command", "Usual", "Ten times"], list(rows.values())), end="\n\n")
    return met
