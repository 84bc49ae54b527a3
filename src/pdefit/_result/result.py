"""The user's view of an outcome."""

import os
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from .._errors import InputError
from .._problem import Problem, checking, read_problem
from .._records import Check, Estimate, History, Outcome, Trace
from .._report import describe, summarize
from . import directory as saved
from .curves import fitted_curves
from .datasets import dataset
from .files import write_file
from .prediction import chosen_solution, predict

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

Place = str | PathLike[str]
_FORMATS = ("png", "svg", "pdf")


class Result:
    """What `fit` or `solve` found. Read `valid` first; `print` it for the verdict and the estimates."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self.valid: bool = outcome.valid
        self.checks: tuple[Check, ...] = outcome.checks
        self.params: Mapping[str, Estimate] = outcome.params
        self.derived: Mapping[str, Estimate] = outcome.derived
        self.units: Mapping[str, str] = {k: v for k, v in outcome.labels.units.items() if k.isidentifier()}
        self.correlations: Mapping[str, Mapping[str, float]] = outcome.correlations
        self.functions: Mapping[str, Any] = outcome.functions
        self.solutions: Mapping[str, Any] = outcome.solutions
        self.traces: tuple[Trace, ...] = outcome.traces
        self.history: History = outcome.history
        self.details: Mapping[str, Any] = outcome.details
        self.seconds: float = outcome.seconds
        self.numerical_error: float | None = outcome.numerical_error
        self.solver: str = outcome.solver
        self.rivals: list[Mapping[str, Any]] = list(outcome.rivals)

    @property
    def solution(self) -> Any:
        """The `Solution` or, with several experiments, a mapping from each one's name to its own."""
        return next(iter(self.solutions.values())) if len(self.solutions) == 1 else self.solutions

    def predict(
        self, at: Any, *, experiment: str | None = None, read: Any = None, changes: Any = None
    ) -> "pd.DataFrame":
        """The points, then each state and unknown function that they suffice for, with 95% limits.

        `read` adds expressions by name. Times past the record give a forecast. `changes` is a table, or a
        TOML file, of other `conditions`, `constants`, `domain` or `data` to solve with the fitted unknowns.
        """
        return predict(self._outcome, at, experiment, read, changes).frame()

    def to_xarray(self, *, experiment: str | None = None, bands: bool = False, **at: Any) -> "xr.Dataset":
        """The states on a grid, NaN outside a region. A keyword such as `t=[0, 5]` sets that axis."""
        return dataset(chosen_solution(self.solutions, experiment), at, bands, self.units)

    def to_vtk(self, path: Place, *, experiment: str | None = None, bands: bool = False) -> list[Path]:
        """Write the states for ParaView: .vtu or, for a plane or solid in time, .pvd. Returns the files."""
        from .vtk import write_vtk

        return write_vtk(Path(path), chosen_solution(self.solutions, experiment), bands)

    def to_dict(self) -> dict[str, Any]:
        """The strict JSON object that `--json` prints."""
        return summarize(self._outcome)

    def report(self, path: Place | None = None) -> str:
        """One self-contained HTML page, also written to `path` if that is given."""
        from .._report.page import page

        html = page(self._outcome, fitted_curves(self._outcome))
        if path is not None:
            write_file(Path(path), html.encode())
        return html

    def plot(self, directory: Place | None = None, *, format: str = "png") -> dict[str, "Figure"]:
        """The Matplotlib figures by name, also saved in `directory` as png, svg or pdf if that is given."""
        from .._report.figures import figures

        checking.choice(format, "format", *_FORMATS)
        if directory is not None and Path(directory).suffix.lower()[1:] in _FORMATS:
            raise InputError(
                f"plot saves several figures, so {directory} must name a directory. "
                'For one file, use result.plot()["sensors"].savefig(...).'
            )
        sections = figures(self._outcome, fitted_curves(self._outcome)).values()
        pictures = {name: p for section in sections for name, p in section.items()}
        if directory is not None:
            for name, picture in pictures.items():
                write_file(Path(directory, f"{quote(name, safe='[]')}.{format}"), picture.encoded(format))
        return dict(pictures)

    def save(self, directory: Place) -> None:
        """Write the fit and its report. An earlier fit there is replaced; other files are never touched."""
        report = None
        try:
            report = self.report()
        finally:  # a figure that cannot be drawn must not cost the fit
            saved.write(Path(directory), self._outcome, self.to_dict(), report)

    def __str__(self) -> str:
        return describe(self._outcome)

    def __repr__(self) -> str:
        values = "".join(f", {name}={estimate.value:.6g}" for name, estimate in self.params.items())
        return f"Result(valid={self.valid}{values})"

    def _repr_html_(self) -> str:
        from .._report.page import summary_html

        return summary_html(self._outcome)


def load(path: Place) -> Problem | Result:
    """Read a problem file, or a saved fit by its directory or its result.json."""
    is_fit = os.path.isdir(path) or Path(path).name == saved.SUMMARY
    return load_result(Path(path)) if is_fit else read_problem(Path(path))


def load_result(path: Path) -> Result:
    return Result(saved.read(path.parent if path.name == saved.SUMMARY else path))


def outcome_of(result: Result) -> Outcome:
    """The plain record behind a result, which is not part of the public API."""
    return result._outcome
